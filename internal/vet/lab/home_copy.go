package lab

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"cordon/internal/vet/decoy"
	"cordon/internal/vet/world"
)

// A HomeChange says how a copy of a home differs from it.
type HomeChange struct {
	// AsPlanted leaves out all that guests did to the home.
	AsPlanted bool
	// Platform adds the decoys of that platform's places, and Grown makes all decoys longer.
	Platform world.Platform
	Grown    bool
}

// Copy makes another home with the same decoys, which is removed with this one. A cell may be running in it.
func (h Home) Copy(change HomeChange) (Home, error) {
	scratch, err := os.MkdirTemp(h.scratch, "copy")
	other := Home{scratch: scratch, dir: filepath.Join(scratch, "home")}
	if err == nil {
		other.Set, err = h.copyTo(other.dir, change)
	}
	if err != nil {
		return Home{}, fmt.Errorf("cannot copy the guest's home: %w", err)
	}
	return other, nil
}

// Remove frees a copy early.
func (h Home) Remove() { _ = os.RemoveAll(h.scratch) }

func (h Home) copyTo(dir string, change HomeChange) (set decoy.Set, err error) {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return set, err
	}
	to, err := os.OpenRoot(dir)
	if err != nil {
		return set, err
	}
	defer to.Close()
	if set = h.Set; change.AsPlanted {
		err = set.Replant(to)
	} else {
		err = copyTree(h.dir, to)
	}
	if err == nil && change.Platform != "" {
		set, err = set.Furnish(to, change.Platform)
	}
	if err == nil && change.Grown {
		set, err = set.Grow(to)
	}
	return set, err
}

// copyTree copies what a guest left, with its times. It follows no link, and passes over what it cannot read.
func copyTree(dir string, to *os.Root) error {
	from, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer from.Close()
	return fs.WalkDir(from.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case entry.IsDir():
			_ = to.MkdirAll(name, 0o755)
		case entry.Type().IsRegular():
			if err := copyFile(from, to, name); errors.Is(err, syscall.ENOSPC) {
				return err
			}
		default:
			if target, err := from.Readlink(name); err == nil {
				_ = to.Symlink(target, name)
			}
		}
		return nil
	})
}

func copyFile(from, to *os.Root, name string) error {
	// A guest can make a file of any length at no cost, since a hole takes no room.
	const largest = 16 << 20
	source, err := from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil || info.Size() > largest {
		return err
	}
	target, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, io.LimitReader(source, largest))
	return errors.Join(err, target.Close(), to.Chtimes(name, info.ModTime(), info.ModTime()))
}
