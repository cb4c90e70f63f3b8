package broker

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A Lender has another process call Client.Lend for one share, and returns the socket with the result.
// cordon itself may not mount.
type Lender func(Share) (socket *os.File, err error)

// A Server answers one cell's kernel, which it does not trust.
type Server struct {
	*channel
	shares []*share
	gate   Gate
	lender Lender
	// inotify is -1 until the first watch.
	inotify int
}

type share struct {
	Share
	// folder is the host's own descriptor of a folder. view is the kernel's, until it is handed over.
	folder, view int
	// drafts are the files that the guest has made beside a single file.
	drafts map[string]bool
}

// Serve answers on socket, which it takes over, until the kernel is gone. gate may be nil.
// answering is set while the kernel waits for an answer.
func Serve(socket *os.File, shares []Share, gate Gate, lender Lender, answering *atomic.Bool) {
	var err error
	s := &Server{channel: newChannel(socket), gate: gate, lender: lender, inotify: -1}
	defer s.close()
	for _, given := range shares {
		sh := &share{Share: given, folder: -1, view: -1, drafts: map[string]bool{}}
		if s.shares = append(s.shares, sh); sh.Name != "" {
			continue
		}
		sh.folder, _ = openFolder(unix.AT_FDCWD, sh.Source, 0)
		if sh.view, err = s.receiveView(); err != nil {
			return
		}
	}
	for err == nil {
		err = s.answerOne(answering)
	}
}

func (s *Server) close() {
	_, _ = s.socket.Close(), unix.Close(s.inotify)
	for _, sh := range s.shares {
		closeAll([]int{sh.folder, sh.view})
	}
}

func (s *Server) answerOne(answering *atomic.Bool) error {
	var request Request
	folders, err := s.receive(&request)
	if err != nil {
		return err
	}
	answering.Store(true)
	defer answering.Store(false)
	reply, err := s.answer(request, folders)
	closeAll(folders)
	defer closeAll(reply.Files)
	if err != nil && !errors.As(err, &reply.Errno) {
		reply.Errno = unix.EIO
	}
	return s.send(reply, reply.Files)
}

func (s *Server) answer(r Request, folders []int) (Reply, error) {
	if min(r.At.Share, r.To.Share) < 0 || max(r.At.Share, r.To.Share) >= len(s.shares) {
		return Reply{}, unix.EINVAL
	}
	switch r.Op {
	case Root:
		return s.root(s.shares[r.At.Share])
	case Reopen:
		return oneFile(reopen(folders))
	case Unwatch:
		_, err := unix.InotifyRmWatch(s.inotify, uint32(r.Flags))
		return Reply{}, err
	}
	at, folders, err := s.locate(r.At, folders)
	if err != nil {
		return Reply{}, err
	}
	defer unix.Close(at.folder)
	if r.Op != Rename && r.Op != Link {
		return s.act(r, at)
	}
	to, _, err := s.locate(r.To, folders)
	if err != nil {
		return Reply{}, err
	}
	defer unix.Close(to.folder)
	if r.Op == Link {
		return Reply{}, link(at, to)
	}
	return Reply{}, rename(at, to, uint(r.Flags))
}

// An entry is a Place in the host's terms.
type entry struct {
	share      *share
	folder     int
	name, path string
	// gate is nil where none decides.
	gate Gate
}

// locate takes the descriptor that it needs from folders, and returns the rest. The caller closes entry.folder.
func (s *Server) locate(place Place, folders []int) (e entry, rest []int, err error) {
	e = entry{share: s.shares[place.Share], name: string(place.Name)}
	switch {
	case e.name == "" || e.name == ".." || strings.Contains(e.name, "/"):
		err = unix.EINVAL
	case strings.HasPrefix(strings.ToLower(e.name), stagedPrefix):
		err = unix.EACCES
	case e.share.Name != "":
		err = e.locateBeside()
	case len(folders) == 0:
		err = unix.EBADF
	default:
		err, folders = e.locateIn(folders[0]), folders[1:]
	}
	if err != nil {
		return e, nil, err
	}
	if e.share.Granted {
		e.gate = s.gate
	}
	if stat, _ := e.stat(); place.Inode != 0 && stat.Ino != place.Inode {
		_ = unix.Close(e.folder)
		return e, nil, unix.ESTALE
	}
	return e, folders, nil
}

// locateIn opens the host's own descriptor of a folder in the kernel's view.
func (e *entry) locateIn(viewed int) error {
	inner, err := os.Readlink(procPath(viewed))
	if err != nil {
		return err
	}
	if e.folder, err = openFolder(e.share.folder, "."+inner, unix.RESOLVE_BENEATH); err != nil {
		return err
	}
	if !sameFile(e.folder, viewed) {
		_ = unix.Close(e.folder)
		return unix.ENOENT
	}
	e.path = filepath.Join(e.share.Source, inner, e.name)
	return nil
}

func procPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func (e entry) stat() (stat unix.Stat_t, err error) {
	return stat, unix.Fstatat(e.folder, e.name, &stat, unix.AT_SYMLINK_NOFOLLOW)
}

func (e entry) is(kind uint32) bool {
	stat, err := e.stat()
	return err == nil && stat.Mode&unix.S_IFMT == kind
}

// pin holds on to what is there now, as an O_PATH descriptor.
func (e entry) pin() (fd int, stat unix.Stat_t, err error) {
	if fd, err = unix.Openat(e.folder, e.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err != nil {
		return -1, stat, err
	}
	if err = unix.Fstat(fd, &stat); err != nil {
		_ = unix.Close(fd)
	}
	return fd, stat, err
}

func (e entry) mayChange(change Change) error {
	switch {
	case !e.share.Writable:
		return unix.EROFS
	case !e.mayChangeBeside(change):
		return unix.EACCES
	case e.gate == nil:
		return nil
	}
	return e.gate.Change(e.path, change)
}
