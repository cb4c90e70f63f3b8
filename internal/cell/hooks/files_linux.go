package hooks

import (
	"path"
	"strconv"
	"strings"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/fspath"
	"gvisor.dev/gvisor/pkg/hostarch"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/vfs"

	"cordon/internal/trace"
)

// pathArgs says which arguments of a call hold a folder's descriptor and a path.
type pathArgs struct{ dir, name int }

const none = -1

func (p pathArgs) read(t *kernel.Task, args arch.SyscallArguments) (dir int32, typed string) {
	dir = linux.AT_FDCWD
	if p.dir != none {
		dir = args[p.dir].Int()
	}
	if p.name != none {
		typed, _ = t.CopyInString(args[p.name].Pointer(), linux.PATH_MAX)
	}
	return dir, typed
}

func (tr *tracer) watchFiles() {
	plain, at := pathArgs{none, 0}, pathArgs{0, 1}
	wrap("open", tr.open(plain, func(_ *kernel.Task, a arch.SyscallArguments) uint32 { return a[1].Uint() }))
	wrap("openat", tr.open(at, func(_ *kernel.Task, a arch.SyscallArguments) uint32 { return a[2].Uint() }))
	wrap("creat", tr.open(plain, func(*kernel.Task, arch.SyscallArguments) uint32 { return linux.O_CREAT }))
	wrap("openat2", tr.open(at, func(t *kernel.Task, a arch.SyscallArguments) uint32 {
		var flags [4]byte
		_, _ = t.CopyInBytes(a[2].Pointer(), flags[:])
		return hostarch.ByteOrder.Uint32(flags[:])
	}))
	for name, c := range map[string]change{
		"rename":    {trace.Rename, pathArgs{none, 1}, plain},
		"renameat":  {trace.Rename, pathArgs{2, 3}, at},
		"renameat2": {trace.Rename, pathArgs{2, 3}, at},
		"link":      {trace.Link, pathArgs{none, 1}, plain},
		"linkat":    {trace.Link, pathArgs{2, 3}, at},
		"symlink":   {trace.Symlink, pathArgs{none, 1}, plain},
		"symlinkat": {trace.Symlink, pathArgs{1, 2}, plain},
		"unlink":    {kind: trace.Remove, target: plain},
		"rmdir":     {kind: trace.Remove, target: plain},
		"unlinkat":  {kind: trace.Remove, target: at},
		"mkdir":     {kind: trace.Mkdir, target: plain},
		"mkdirat":   {kind: trace.Mkdir, target: at},
		"chmod":     {kind: trace.Chmod, target: plain},
		"fchmod":    {kind: trace.Chmod, target: pathArgs{0, none}},
		"fchmodat":  {kind: trace.Chmod, target: at},
	} {
		wrap(name, tr.change(c))
	}
}

func (tr *tracer) open(where pathArgs, readFlags func(*kernel.Task, arch.SyscallArguments) uint32) hook {
	return after(func(t *kernel.Task, args arch.SyscallArguments, result uintptr, err error) {
		dir, typed := where.read(t, args)
		flags := readFlags(t, args)
		e := trace.Event{
			Kind: trace.Open, PID: int(t.TGIDInRoot()), Errno: errno(err),
			Write:  flags&(linux.O_ACCMODE|linux.O_CREAT|linux.O_TRUNC) != 0,
			Folder: flags&linux.O_DIRECTORY != 0,
		}
		if err == nil {
			// The descriptor, not the arguments, says what was opened: another thread can rewrite those.
			if file := t.GetFile(int32(result)); file != nil {
				defer file.DecRef(t)
				if file.StatusFlags()&linux.O_PATH != 0 {
					return
				}
				e.Path, e.Write = nameOf(t, file.VirtualDentry()), e.Write || file.IsWritable()
				e.WriteOnly = !file.IsReadable()
			}
		}
		switch {
		case e.Path != "":
		case err == nil:
			e.Path = resolve(t, dir, typed)
		default:
			e.Path = absolute(t, dir, typed)
		}
		if e.Write && err == nil {
			tr.written.add(e.Path)
		}
		if typed != e.Path {
			e.Typed = typed
		}
		tr.emit(e)
	})
}

// A change is a call that alters names or modes.
type change struct {
	kind           trace.Kind
	target, source pathArgs
}

func (tr *tracer) change(c change) hook {
	return func(inner kernel.SyscallFn) kernel.SyscallFn {
		return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
			dir, typed := c.target.read(t, args)
			e := trace.Event{Kind: c.kind, PID: int(t.TGIDInRoot()), Path: resolveParent(t, dir, typed)}
			switch c.kind {
			case trace.Rename:
				dir, typed = c.source.read(t, args)
				e.From = resolveParent(t, dir, typed)
			case trace.Link:
				dir, typed = c.source.read(t, args)
				e.From = resolve(t, dir, typed)
			case trace.Symlink:
				_, e.Typed = c.source.read(t, args)
			case trace.Chmod:
				e.Path = resolve(t, dir, typed)
				e.Detail = strconv.FormatUint(uint64(args[max(c.target.dir, c.target.name)+1].ModeT()&0o7777), 8)
			}
			result, control, err := inner(t, number, args)
			if err == nil {
				if tr.written.has(e.From) {
					tr.written.add(e.Path)
				}
				tr.emit(e)
			}
			return result, control, err
		}
	}
}

// nameOf gives the path from the cell's root, whatever the guest has made its own root.
func nameOf(t *kernel.Task, entry vfs.VirtualDentry) string {
	root := t.MountNamespace().Root(t)
	defer root.DecRef(t)
	name, _ := t.Kernel().VFS().PathnameWithDeleted(t, root, entry)
	return strings.TrimSuffix(name, " (deleted)")
}

// lookUp follows every link in typed. It gives "" for a path that does not exist.
func lookUp(t *kernel.Task, dir int32, typed string) string {
	root := t.FSContext().RootDirectory()
	defer root.DecRef(t)
	start := root
	switch {
	case path.IsAbs(typed):
	case dir == linux.AT_FDCWD:
		start = t.FSContext().WorkingDirectory()
		defer start.DecRef(t)
	default:
		file := t.GetFile(dir)
		if file == nil {
			return ""
		}
		defer file.DecRef(t)
		start = file.VirtualDentry()
	}
	if typed == "" {
		return nameOf(t, start)
	}
	operation := &vfs.PathOperation{Root: root, Start: start, Path: fspath.Parse(typed), FollowFinalSymlink: true}
	entry, err := t.Kernel().VFS().GetDentryAt(t, t.Credentials(), operation, &vfs.GetDentryOptions{})
	if err != nil {
		return ""
	}
	defer entry.DecRef(t)
	return nameOf(t, entry)
}

func absolute(t *kernel.Task, dir int32, typed string) string {
	if path.IsAbs(typed) {
		return path.Clean(typed)
	}
	return path.Join(lookUp(t, dir, ""), typed)
}

func resolve(t *kernel.Task, dir int32, typed string) string {
	if name := lookUp(t, dir, typed); name != "" {
		return name
	}
	return absolute(t, dir, typed)
}

// resolveParent follows every link but the last part of typed.
func resolveParent(t *kernel.Task, dir int32, typed string) string {
	parent, base := path.Split(strings.TrimRight(typed, "/"))
	return path.Join(resolve(t, dir, parent), base)
}
