package hooks

import (
	"encoding/json"
	"os"
	"sync"

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/errors"
	"gvisor.dev/gvisor/pkg/errors/linuxerr"
	"gvisor.dev/gvisor/pkg/sentry/arch"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/vfs"
	"gvisor.dev/gvisor/pkg/usermem"

	"cordon/internal/trace"
)

type tracer struct {
	Options
	// fd is a blocking pipe: a slow reader slows the guest, and no event is ever dropped.
	fd        int
	writing   sync.Mutex
	limitsHit sync.Map
	listening sync.Map
	written   fileSet
}

// A hook wraps one system call.
type hook func(inner kernel.SyscallFn) kernel.SyscallFn

// Install hooks the kernel before it boots. Events go to fd as lines of JSON. prepare runs before the
// guest's first system call.
func Install(fd int, options Options, prepare func(*kernel.Task) error) {
	tr := &tracer{Options: options, fd: fd}
	for _, name := range []string{"mount", "umount2", "move_mount", "open_tree", "fsopen", "pivot_root"} {
		wrap(name, refuse)
	}
	finishWrites()
	tr.watchLimits()
	tr.watchSockets()
	if options.Linger > 0 {
		wrap("exit_group", tr.linger)
	}
	if options.Trace {
		tr.watchFiles()
		tr.watchProcesses()
	}
	first := beforeFirst(prepare)
	for _, table := range kernel.SyscallTables() {
		for number, call := range table.Table {
			call.Fn = first(call.Fn)
			table.Table[number] = call
		}
		table.Init()
	}
}

// beforeFirst ends the guest, with the reason on its error output, if prepare fails.
func beforeFirst(prepare func(*kernel.Task) error) hook {
	var once sync.Once
	return func(inner kernel.SyscallFn) kernel.SyscallFn {
		return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
			once.Do(func() {
				tune(t.Kernel())
				if err := prepare(t); err != nil {
					_, _ = t.GetFile(2).Write(t, usermem.BytesIOSequence([]byte(err.Error()+"\n")), vfs.WriteOptions{})
					os.Exit(128)
				}
			})
			return inner(t, number, args)
		}
	}
}

// wrap passes over a call that this architecture lacks.
func wrap(name string, with hook) {
	for _, table := range kernel.SyscallTables() {
		if number, err := table.LookupNo(name); err == nil {
			call := table.Table[number]
			call.Fn = with(call.Fn)
			table.Table[number] = call
		}
	}
}

// after calls observe once the call has returned, before the guest goes on.
func after(observe func(t *kernel.Task, args arch.SyscallArguments, result uintptr, err error)) hook {
	return func(inner kernel.SyscallFn) kernel.SyscallFn {
		return func(t *kernel.Task, number uintptr, args arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
			result, control, err := inner(t, number, args)
			observe(t, args, result, err)
			return result, control, err
		}
	}
}

// refuse keeps a guest in a user namespace of its own from giving a watched file another path.
func refuse(kernel.SyscallFn) kernel.SyscallFn {
	return func(*kernel.Task, uintptr, arch.SyscallArguments) (uintptr, *kernel.SyscallControl, error) {
		return 0, nil, linuxerr.EPERM
	}
}

func (tr *tracer) emit(e trace.Event) {
	line, _ := json.Marshal(e)
	line = append(line, '\n')
	tr.writing.Lock()
	defer tr.writing.Unlock()
	for len(line) > 0 {
		n, err := unix.Write(tr.fd, line)
		if err != nil && err != unix.EINTR {
			panic("nobody reads the trace: " + err.Error())
		}
		line = line[max(n, 0):]
	}
}

func errno(err error) int {
	if err == nil {
		return 0
	}
	return kernel.ExtractErrno(err, 0)
}

func (tr *tracer) watchLimits() {
	watch := func(limit string, sign *errors.Error, names ...string) {
		for _, name := range names {
			wrap(name, after(func(_ *kernel.Task, _ arch.SyscallArguments, _ uintptr, err error) {
				if !linuxerr.Equals(sign, err) {
					return
				}
				if _, told := tr.limitsHit.LoadOrStore(limit, true); !told {
					tr.emit(trace.Event{Kind: Limit, Detail: limit})
				}
			}))
		}
	}
	watch("processes", linuxerr.EAGAIN, "clone", "clone3", "fork", "vfork")
	watch("open files", linuxerr.EMFILE, "open", "openat", "socket", "pipe2", "dup")
	watch("disk", linuxerr.ENOSPC, "write", "writev", "pwrite64", "fallocate")
}
