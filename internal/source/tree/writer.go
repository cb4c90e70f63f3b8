package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
)

// A writer creates files below one folder, within a budget.
type writer struct {
	root         *os.Root
	made         map[string]bool
	bytes, files int64
	// over says which limit the budget stands for.
	over   error
	buffer []byte
}

func newWriter(to Dir, under string) (*writer, error) {
	w := &writer{
		made: map[string]bool{".": true}, bytes: MaxBytes, files: MaxFiles, buffer: make([]byte, 64<<10),
		over: fmt.Errorf("%w: the limit is %d GiB and %d files", ErrTooLarge, MaxBytes>>30, MaxFiles),
	}
	if err := os.MkdirAll(string(to), 0o755); err != nil {
		return nil, err
	}
	return w, to.In(func(root *os.Root) (err error) {
		if err = root.MkdirAll(under, 0o755); err == nil {
			w.root, err = root.OpenRoot(under)
		}
		return err
	})
}

func (w *writer) close() { w.root.Close() }

func (w *writer) count() error {
	if w.files--; w.files < 0 {
		return w.over
	}
	return nil
}

func (w *writer) mkdir(name string) error {
	if w.made[name] {
		return nil
	}
	w.made[name] = true
	if err := w.count(); err != nil {
		return err
	}
	return w.root.MkdirAll(name, 0o755)
}

// create calls attempt, and once more after removing what is in the way: the last entry of a name wins.
func (w *writer) create(name string, attempt func() error) error {
	if err := errors.Join(w.count(), w.mkdir(path.Dir(name))); err != nil {
		return err
	}
	if err := attempt(); !errors.Is(err, fs.ErrExist) {
		return err
	}
	clear(w.made)
	if err := w.root.RemoveAll(name); err != nil {
		return err
	}
	return attempt()
}

func (w *writer) symlink(name, target string) error {
	return w.create(name, func() error { return w.root.Symlink(target, name) })
}

func (w *writer) file(name string, mode fs.FileMode, content io.Reader) error {
	perm := fs.FileMode(0o644)
	if mode&0o111 != 0 {
		perm = 0o755
	}
	return w.create(name, func() error {
		file, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
		if err != nil {
			return err
		}
		n, err := io.CopyBuffer(struct{ io.Writer }{file}, io.LimitReader(content, w.bytes+1), w.buffer)
		if w.bytes -= n; w.bytes < 0 {
			err = w.over
		}
		return errors.Join(err, file.Close())
	})
}
