package hostfs

import (
	"sync/atomic"

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/context"
	"gvisor.dev/gvisor/pkg/sentry/kernel/auth"
	"gvisor.dev/gvisor/pkg/sentry/vfs"

	"cordon/internal/cell/broker"
)

// A node is a name that was looked up. It lives only while something refers to it.
type node struct {
	dentry vfs.Dentry
	fs     *filesystem
	refs   atomic.Int64
	// fd names the file on the host, and is -1 for one that exists only in the guest.
	fd   int
	made *madeFile
	// seen is its status when it was last looked up.
	seen atomic.Pointer[unix.Statx_t]
	// pinned is set on the way to a mount. Such a node stays, whatever the host does to its name.
	pinned  bool
	watches atomic.Pointer[watchSet]

	parent   *node
	name     string
	children map[string]*node
}

func nodeOf(d *vfs.Dentry) *node { return d.Impl().(*node) }

func status(fd int) (*unix.Statx_t, error) { return statusAt(fd, "") }

func statusAt(folder int, name string) (*unix.Statx_t, error) {
	var s unix.Statx_t
	return &s, guestError(unix.Statx(folder, name, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &s))
}

type fileID struct {
	device [2]uint32
	inode  uint64
}

func idOf(s *unix.Statx_t) fileID { return fileID{[2]uint32{s.Dev_major, s.Dev_minor}, s.Ino} }

// newNode takes over fd, and has one reference.
func (fs *filesystem) newNode(fd int) (*node, error) {
	s, err := status(fd)
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return fs.nodeWith(fd, s), nil
}

func (fs *filesystem) nodeWith(fd int, s *unix.Statx_t) *node {
	n := &node{fs: fs, fd: fd}
	n.dentry.Init(n)
	n.refs.Store(1)
	n.seen.Store(s)
	return n
}

func (n *node) IncRef() { n.refs.Add(1) }

func (n *node) TryIncRef() bool {
	for {
		refs := n.refs.Load()
		if refs == 0 || n.refs.CompareAndSwap(refs, refs+1) {
			return refs != 0
		}
	}
}

func (n *node) DecRef(ctx context.Context) {
	if n.refs.Add(-1) > 0 {
		return
	}
	n.fs.tree.Lock()
	parent := n.parent
	n.leave()
	n.fs.tree.Unlock()
	if n.fd >= 0 {
		_ = unix.Close(n.fd)
	}
	if parent != nil {
		parent.DecRef(ctx)
	}
}

// leave takes the node out of its parent's children. It keeps its name, as a deleted file does.
func (n *node) leave() {
	if n.parent != nil && n.parent.children[n.name] == n {
		delete(n.parent.children, n.name)
	}
}

// enter is leave's opposite. The caller drops the reference on an earlier parent.
func (n *node) enter(parent *node, name string) {
	parent.IncRef()
	n.parent, n.name = parent, name
	if parent.children == nil {
		parent.children = map[string]*node{}
	}
	parent.children[name] = n
}

// child gives the node of that name that is in use, with a reference, or nil.
func (n *node) child(name string) *node {
	n.fs.tree.Lock()
	defer n.fs.tree.Unlock()
	if child := n.children[name]; child != nil && child.TryIncRef() {
		return child
	}
	return nil
}

// become makes the node stand for another file, whose fd it takes over.
func (n *node) become(fd int) error {
	defer unix.Close(fd)
	if err := unix.Dup3(fd, n.fd, unix.O_CLOEXEC); err != nil {
		return guestError(err)
	}
	return n.refresh()
}

func (n *node) refresh() error {
	if n.fd < 0 {
		return nil
	}
	s, err := status(n.fd)
	if err == nil {
		n.seen.Store(s)
	}
	return err
}

func (n *node) is(kind uint16) bool { return n.seen.Load().Mode&unix.S_IFMT == kind }

// may checks the mode, because the kernel's own rights on the host pass over it for the user's files.
func (n *node) may(creds *auth.Credentials, access vfs.AccessTypes) error {
	s := n.seen.Load()
	mode := linux.FileMode(s.Mode)
	if n.made == nil && auth.KGID(s.Gid) != creds.EffectiveKGID {
		mode |= mode >> 3 & 0o7 // only the host knows the user's other groups, and it checks again
	}
	return vfs.GenericCheckPermissions(creds, access, mode, nil, auth.KUID(s.Uid), auth.KGID(s.Gid))
}

// holding is the place of name in this folder.
func (n *node) holding(name string) broker.Place {
	place := broker.Place{Share: n.fs.number, Name: broker.Text(name)}
	if n.fd >= 0 {
		place.Folder = &n.fd
	}
	return place
}

// atPlace calls do with the node's own place, which is valid until do returns.
func (n *node) atPlace(ctx context.Context, do func(broker.Place) error) error {
	if n.is(unix.S_IFDIR) {
		return do(n.holding("."))
	}
	parent, name := n.whereabouts()
	defer parent.DecRef(ctx)
	place := parent.holding(name)
	place.Inode = n.seen.Load().Ino
	return do(place)
}

// whereabouts gives the parent with a reference. The root is its own parent.
func (n *node) whereabouts() (parent *node, name string) {
	n.fs.tree.Lock()
	defer n.fs.tree.Unlock()
	if parent = n.parent; parent == nil {
		parent = n
	}
	parent.IncRef()
	return parent, n.name
}

// guestStatus gives the host's devices numbers that none of the guest's own has.
func (h *host) guestStatus(s *unix.Statx_t) linux.Statx {
	h.tree.Lock()
	device := idOf(s).device
	minor, known := h.devices[device]
	if !known {
		minor, _ = h.vfs.GetAnonBlockDevMinor()
		h.devices[device] = minor
	}
	h.tree.Unlock()
	at := func(t unix.StatxTimestamp) linux.StatxTimestamp {
		return linux.StatxTimestamp{Sec: t.Sec, Nsec: t.Nsec}
	}
	return linux.Statx{
		Mask: s.Mask & (unix.STATX_BASIC_STATS | unix.STATX_BTIME), Blksize: s.Blksize, Nlink: s.Nlink, UID: s.Uid, GID: s.Gid,
		Mode: s.Mode, Ino: s.Ino, Size: s.Size, Blocks: s.Blocks, DevMinor: minor,
		Atime: at(s.Atime), Btime: at(s.Btime), Ctime: at(s.Ctime), Mtime: at(s.Mtime),
	}
}
