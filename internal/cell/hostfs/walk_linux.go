package hostfs

import (
	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/context"
	"gvisor.dev/gvisor/pkg/errors/linuxerr"
	"gvisor.dev/gvisor/pkg/sentry/vfs"

	"cordon/internal/cell/broker"
)

// Every function here that gives a node gives a reference with it. The host resolves only single
// names and follows no link: links are the guest's to resolve, within the guest's tree.

// walk goes on until arrived.
func (fs *filesystem) walk(ctx context.Context, rp *vfs.ResolvingPath, arrived func() bool) (*node, error) {
	n := nodeOf(rp.Start())
	err := n.refresh()
	if err == nil && n == fs.root && fs.followsPath() {
		err = fs.follow()
	}
	if err != nil {
		return nil, err
	}
	n.IncRef()
	return walkFrom(ctx, rp, n, arrived)
}

func (fs *filesystem) followsPath() bool { return fs.Granted && fs.Name == "" }

// walkFrom takes over the reference on n.
func walkFrom(ctx context.Context, rp *vfs.ResolvingPath, n *node, arrived func() bool) (*node, error) {
	for !arrived() {
		next, err := n.step(ctx, rp)
		n.DecRef(ctx)
		if err != nil {
			return nil, err
		}
		n = next
	}
	return n, nil
}

// resolve gives what the whole path names.
func (fs *filesystem) resolve(ctx context.Context, rp *vfs.ResolvingPath) (*node, error) {
	n, err := fs.walk(ctx, rp, rp.Done)
	if err == nil && rp.MustBeDir() && !n.is(unix.S_IFDIR) {
		n.DecRef(ctx)
		return nil, linuxerr.ENOTDIR
	}
	return n, err
}

// resolveParent gives the folder of the path's last name.
func (fs *filesystem) resolveParent(ctx context.Context, rp *vfs.ResolvingPath) (*node, error) {
	n, err := fs.walk(ctx, rp, rp.Final)
	if err != nil {
		return nil, err
	}
	if err := n.admit(ctx, rp); err != nil {
		n.DecRef(ctx)
		return nil, err
	}
	return n, nil
}

// admit checks that the path's next name can be looked up in this node.
func (n *node) admit(ctx context.Context, rp *vfs.ResolvingPath) error {
	switch {
	case !n.is(unix.S_IFDIR):
		return linuxerr.ENOTDIR
	case len(rp.Component()) > unix.NAME_MAX:
		return linuxerr.ENAMETOOLONG
	case n.isOverlay():
		return n.fs.passOn(ctx, rp)
	}
	return n.may(rp.Credentials(), vfs.MayExec)
}

// step takes one name of the path. After a link, it gives the folder that the link's target starts from.
func (n *node) step(ctx context.Context, rp *vfs.ResolvingPath) (*node, error) {
	if err := n.admit(ctx, rp); err != nil {
		return nil, err
	}
	next, err := n.next(ctx, rp)
	if err != nil {
		return nil, err
	}
	if next != n {
		err = rp.CheckMount(ctx, &next.dentry)
	}
	switch {
	case err != nil:
	case next.is(unix.S_IFLNK) && rp.ShouldFollowSymlink():
		var target string
		if target, err = next.readlink(); err == nil {
			_, err = rp.HandleSymlink(target)
		}
		n.IncRef()
		next.DecRef(ctx)
		next = n
	default:
		rp.Advance()
	}
	if err != nil {
		next.DecRef(ctx)
		return nil, err
	}
	return next, nil
}

func (n *node) next(ctx context.Context, rp *vfs.ResolvingPath) (*node, error) {
	name := rp.Component()
	if name == ".." {
		atRoot, err := rp.CheckRoot(ctx, &n.dentry)
		if err != nil {
			return nil, err
		} else if !atRoot {
			parent, _ := n.whereabouts()
			_ = parent.refresh()
			return parent, nil
		}
	}
	if name == "." || name == ".." {
		n.IncRef()
		return n, nil
	}
	return n.lookup(ctx, name)
}

func (n *node) lookup(ctx context.Context, name string) (*node, error) {
	known := n.child(name)
	if known != nil && (known.made != nil || n.stillHolds(name, known)) {
		return known, nil
	}
	found, err := n.find(name)
	switch {
	case known == nil:
	case err == nil && idOf(found.seen.Load()) == idOf(known.seen.Load()):
		known.seen.Store(found.seen.Load())
		found.DecRef(ctx)
		return known, nil
	case known.pinned:
		known.catchUp(ctx, found)
		return known, nil
	default:
		known.DecRef(ctx)
	}
	if err != nil {
		return nil, err
	}
	n.fs.tree.Lock()
	defer n.fs.tree.Unlock()
	found.enter(n, name)
	if found.is(unix.S_IFDIR) {
		n.fs.recent.keep(found)
	}
	return found, nil
}

// stillHolds reports whether the host has the same file under that name, and brings its status up to date.
// No other file can have its number while it is open.
func (n *node) stillHolds(name string, known *node) bool {
	if n.made != nil || n.isOverlay() {
		return false
	}
	now, err := statusAt(n.fd, name)
	if err != nil || idOf(now) != idOf(known.seen.Load()) || n.hides(name, true) {
		return false
	}
	known.seen.Store(now)
	return true
}

// catchUp lets a pinned folder stand for the one that has taken its name. found may be nil.
func (n *node) catchUp(ctx context.Context, found *node) {
	if found == nil {
		return
	}
	defer found.DecRef(ctx)
	if fd, err := unix.Dup(found.fd); err == nil && n.is(unix.S_IFDIR) && found.is(unix.S_IFDIR) {
		_ = n.become(fd)
	} else {
		_ = unix.Close(fd)
	}
}

// find asks the host, and gives a node that is in no folder yet.
func (n *node) find(name string) (*node, error) {
	var fd int
	var err error
	switch {
	case n.isOverlay():
		fd, err = n.fs.askFile(broker.Request{Op: broker.Find, At: n.holding(name)})
	case n.made != nil:
		err = linuxerr.ENOENT
	default:
		fd, err = unix.Openat(n.fd, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err == nil && n.hides(name, true) {
			_, err = unix.Close(fd), linuxerr.ENOENT
		}
	}
	if err != nil {
		return nil, guestError(err)
	}
	return n.fs.newNode(fd)
}

func (n *node) hides(name string, sought bool) bool {
	if !n.fs.Granted || !n.fs.asked.Match(name) {
		return false
	}
	request := broker.Request{Op: broker.Hidden, At: n.holding(name)}
	if sought {
		request.Flags = 1
	}
	return n.fs.ask(request) != nil
}

func (n *node) readlink() (string, error) {
	target := make([]byte, unix.PathMax)
	size, err := unix.Readlinkat(n.fd, "", target)
	return string(target[:max(size, 0)]), guestError(err)
}
