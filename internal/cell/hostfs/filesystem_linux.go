package hostfs

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/context"
	"gvisor.dev/gvisor/pkg/errors/linuxerr"
	"gvisor.dev/gvisor/pkg/fspath"
	"gvisor.dev/gvisor/pkg/sentry/kernel/auth"
	"gvisor.dev/gvisor/pkg/sentry/vfs"

	"cordon/internal/cell/broker"
	"cordon/internal/sensitive"
)

// host is what all of a cell's shares have in common.
type host struct {
	*broker.Client
	vfs *vfs.VirtualFilesystem
	// creds are root's.
	creds   *auth.Credentials
	asked   sensitive.Filter
	shares  int
	watcher watcher
	recent  recentFolders

	// tree guards the names, parents and children of all nodes, and devices.
	tree sync.Mutex
	// devices gives each of the host's a minor number in the guest.
	devices map[[2]uint32]uint32

	locking sync.Mutex
	holders map[holderKey]*holder
}

// A filesystem is one share.
type filesystem struct {
	vfsfs vfs.Filesystem
	*host
	broker.Share
	number int
	root   *node

	// under is the guest's folder that a single file is laid over.
	under   vfs.VirtualDentry
	crowded bool

	following sync.Mutex
	// followed is when the broker last said that root is still the granted folder.
	followed time.Time
}

// guestError gives gVisor's own value for an error of the host, as it compares some by identity.
func guestError(err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return linuxerr.ErrorFromUnix(errno)
	}
	return err
}

func (h *host) ask(request broker.Request) error {
	_, err := h.Ask(request)
	return guestError(err)
}

func (h *host) askFile(request broker.Request) (int, error) {
	reply, err := h.Ask(request)
	if err != nil {
		return -1, guestError(err)
	} else if len(reply.Files) != 1 {
		return -1, linuxerr.EMFILE
	}
	return reply.Files[0], nil
}

func (fs *filesystem) openRoot() error {
	fd, err := fs.askFile(broker.Request{Op: broker.Root, At: broker.Place{Share: fs.number}})
	if err == nil {
		fs.root, err = fs.newNode(fd)
	}
	return err
}

// follow moves the root to the granted path's folder of now. To rename or remove a folder changes its
// status time, which is as coarse as a tick of the kernel. Only a rename further up takes a moment to show.
func (fs *filesystem) follow() error {
	const tick, moment = 20 * time.Millisecond, 100 * time.Millisecond
	fs.following.Lock()
	defer fs.following.Unlock()
	now, status := time.Now(), fs.root.seen.Load().Ctime
	if now.Sub(fs.followed) < moment && time.Unix(status.Sec, int64(status.Nsec)).Add(tick).Before(fs.followed) {
		return nil
	}
	reply, err := fs.Ask(broker.Request{Op: broker.Root, At: broker.Place{Share: fs.number}})
	if err != nil {
		fs.followed = time.Time{}
		return guestError(err)
	}
	if fs.followed = now; len(reply.Files) == 0 {
		return nil
	}
	return fs.root.become(reply.Files[0])
}

func (*filesystem) Release(context.Context) {}
func (*filesystem) MountOptions() string    { return "" }

// Sync has nothing to write, as nothing is cached.
func (*filesystem) Sync(context.Context) error { return nil }

func (fs *filesystem) PrependPath(_ context.Context, root, at vfs.VirtualDentry, b *fspath.Builder) error {
	fs.tree.Lock()
	defer fs.tree.Unlock()
	for n := nodeOf(at.Dentry()); ; n = n.parent {
		switch {
		case at.Mount() == root.Mount() && &n.dentry == root.Dentry():
			return vfs.PrependPathAtVFSRootError{}
		case at.Mount() != nil && &n.dentry == at.Mount().Root():
			return nil
		case n.parent == nil:
			return vfs.PrependPathAtNonMountRootError{}
		}
		b.PrependComponent(n.name)
	}
}

func (fs *filesystem) IsDescendant(root, at vfs.VirtualDentry) bool {
	fs.tree.Lock()
	defer fs.tree.Unlock()
	n := nodeOf(at.Dentry())
	for n != nil && &n.dentry != root.Dentry() {
		n = n.parent
	}
	return n != nil
}
