package hooks

import (
	"sync"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/fspath"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/vfs"
	"gvisor.dev/gvisor/pkg/usermem"
)

// A fileSet remembers paths. The kernel's heap counts against the cell's memory, which bounds it.
type fileSet struct{ paths sync.Map }

func (s *fileSet) add(path string) { s.paths.Store(path, true) }

func (s *fileSet) has(path string) bool {
	_, ok := s.paths.Load(path)
	return ok
}

// head reads the start of a file.
func head(t *kernel.Task, path string) string {
	root := t.MountNamespace().Root(t)
	defer root.DecRef(t)
	operation := &vfs.PathOperation{Root: root, Start: root, Path: fspath.Parse(path)}
	file, err := t.Kernel().VFS().OpenAt(t, t.Credentials(), operation, &vfs.OpenOptions{Flags: linux.O_RDONLY | linux.O_NONBLOCK})
	if err != nil {
		return ""
	}
	defer file.DecRef(t)
	data := make([]byte, 4096)
	n, _ := file.PRead(t, usermem.BytesIOSequence(data), 0, vfs.ReadOptions{})
	return string(data[:n])
}
