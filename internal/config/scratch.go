package config

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const scratchPrefix = "cordon-scratch-"

// FolderLock is a lock on a folder itself, which ends with its process. Windows cannot take one.
func FolderLock(dir string) *flock.Flock { return flock.New(dir, flock.SetFlag(os.O_RDONLY)) }

// Scratch makes a private temporary folder. If the process is killed before it calls remove, the next Scratch does that.
func Scratch() (dir string, remove func(), err error) {
	sweepScratch()
	for {
		if dir, err = os.MkdirTemp("", scratchPrefix); err != nil {
			return "", nil, err
		}
		lock := FolderLock(dir)
		_ = lock.Lock()
		// Another process may have swept it before it was locked.
		if _, err := os.Stat(dir); err == nil {
			return dir, func() { _, _ = os.RemoveAll(dir), lock.Close() }, nil
		}
		_ = lock.Close()
	}
}

func sweepScratch() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		lock := FolderLock(filepath.Join(os.TempDir(), entry.Name()))
		if free, _ := lock.TryLock(); free {
			_, _ = os.RemoveAll(lock.Path()), lock.Close()
		}
	}
}
