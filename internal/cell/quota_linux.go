package cell

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

// A quota bounds the growth of the host folders that a guest writes to.
type quota struct {
	folders []string
	ceiling int64
	busy    atomic.Bool
}

func measureQuota(spec Spec) *quota {
	q := &quota{}
	for _, m := range spec.Mounts {
		if m.Mode == Kept || m.Mode == KeptShared {
			folder, _ := filepath.EvalSymlinks(m.Source)
			q.folders = append(q.folders, folder)
		}
	}
	q.ceiling = q.use() + cmp.Or(spec.Limits.Kept, spec.Limits.Disk*int64(len(q.folders)))
	return q
}

func (q *quota) use() (total int64) {
	for _, folder := range q.folders {
		total += diskUse(folder)
	}
	return total
}

// check measures in the background, unless it is still resting from the last time. sleep reports
// whether the cell still runs.
func (q *quota) check(kernel int, sleep func(time.Duration) bool, exceeded func()) {
	if len(q.folders) == 0 || q.busy.Swap(true) {
		return
	}
	go func() {
		defer q.busy.Store(false)
		for {
			start, free := time.Now(), q.free()
			room := q.ceiling - q.use() - q.unlinked(kernel)
			if room < 0 {
				exceeded()
			}
			// A large tree costs a fifth of a core at most.
			if !sleep(4*time.Since(start)) || !q.fallsBelow(free-room/2, sleep) {
				return
			}
		}
	}()
}

// fallsBelow watches the free space for a second, which costs far less than a walk. It is only a
// hint, since others use the disk too.
func (q *quota) fallsBelow(mark int64, sleep func(time.Duration) bool) bool {
	for range 10 {
		if !sleep(100 * time.Millisecond) {
			break
		}
		if q.free() <= mark {
			return true
		}
	}
	return false
}

// free sums what the folders' file systems have left, with an inode as a block.
func (q *quota) free() (total int64) {
	for _, folder := range q.folders {
		var state syscall.Statfs_t
		if syscall.Statfs(folder, &state) == nil {
			total += int64(state.Bfree)*state.Bsize + int64(state.Ffree)*4096
		}
	}
	return total
}

// unlinked is the size of the files that the guest has deleted but still holds open.
func (q *quota) unlinked(kernel int) (total int64) {
	devices, counted := map[uint64]bool{}, map[uint64]bool{}
	var stat syscall.Stat_t
	for _, folder := range q.folders {
		if syscall.Stat(folder, &stat) == nil {
			devices[stat.Dev] = true
		}
	}
	open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", kernel))
	for _, file := range open {
		if syscall.Stat(file, &stat) == nil && stat.Nlink == 0 && devices[stat.Dev] && !counted[stat.Ino] {
			counted[stat.Ino], total = true, total+stat.Blocks*512
		}
	}
	return total
}

// diskUse counts at least a block for each entry, so that empty files are not free.
func diskUse(folder string) (total int64) {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // the guest deletes as we walk
		}
		if info, err := entry.Info(); err == nil {
			total += max(4096, info.Sys().(*syscall.Stat_t).Blocks*512)
			if info.IsDir() && info.Mode()&0o500 != 0o500 {
				reopen(folder, path, info.Mode())
			}
		}
		return nil
	})
	return total
}

// reopen makes a folder readable again that the guest closed to hide its size.
func reopen(folder, path string, mode fs.FileMode) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		_ = os.Chmod(folder, 0o700)
		return
	}
	defer root.Close()
	if name, err := filepath.Rel(folder, path); err == nil {
		_ = root.Chmod(name, mode.Perm()|0o500)
	}
}
