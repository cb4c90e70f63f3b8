package store

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

// An index is SQLite's -shm file, which shows commits and writers without the cost of a transaction.
// Its layout is fixed: https://sqlite.org/walformat.html
type index struct{ fd int }

// A commit is the index's header, which changes with each one.
type commit [48]byte

// writeLock is the byte that a writer locks.
const writeLock = 120

// openIndex returns nil if it fails. The file is never closed, as that would drop this process's SQLite locks.
func openIndex(database string) *index {
	path, err := filepath.EvalSymlinks(database)
	if err != nil {
		return nil
	}
	fd, err := unix.Open(path+"-shm", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return &index{fd}
}

// lastCommit is zero if it cannot be read.
func (x *index) lastCommit() (header commit) {
	if n, _ := unix.Pread(x.fd, header[:], 0); n != len(header) {
		return commit{}
	}
	return header
}

func (x *index) locked() bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: writeLock, Len: 1}
	return unix.FcntlFlock(uintptr(x.fd), unix.F_OFD_GETLK, &lock) != nil || lock.Type != unix.F_UNLCK
}
