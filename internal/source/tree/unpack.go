package tree

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// An archive may unpack to maxRatio times its size, or to ratioFloor if that is more.
const (
	maxRatio   = 100
	ratioFloor = 128 << 20
)

// Layout says where an archive's entries go.
type Layout struct {
	// Under is the sub-folder to fill. The default is the folder itself.
	Under string
	// Rename gives an entry its new name, or "" to leave it out.
	Rename func(name string) string
	// NoLinks leaves links out, as npm and pip do.
	NoLinks bool
	// Image unpacks a root file system, whose names and links may be absolute.
	Image bool
}

// StripTop is a Layout.Rename for archives that wrap everything in one folder.
func StripTop(name string) string {
	_, rest, _ := strings.Cut(name, "/")
	return rest
}

// Unpack unpacks a zip or a tar archive (plain, gzip, bzip2, xz or zstd), known by its content.
func Unpack(ctx context.Context, archive string, to Dir, layout Layout) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return unpack(ctx, to, layout, min(MaxBytes, max(ratioFloor, info.Size()*maxRatio)), func(u *unpacker) error {
		in := bufio.NewReaderSize(file, 64<<10)
		magic, _ := in.Peek(6)
		if bytes.HasPrefix(magic, []byte("PK\x03\x04")) || bytes.HasPrefix(magic, []byte("PK\x05\x06")) {
			return u.zip(file, info.Size())
		}
		plain, err := decompress(magic, in)
		if err != nil {
			return err
		}
		return u.tar(plain)
	})
}

// UnpackTar unpacks a plain tar stream of at most limit bytes.
func UnpackTar(ctx context.Context, in io.Reader, to Dir, layout Layout, limit int64) error {
	return unpack(ctx, to, layout, limit, func(u *unpacker) error { return u.tar(in) })
}

func decompress(magic []byte, in io.Reader) (io.Reader, error) {
	switch starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }; {
	case starts("\x1f\x8b"):
		return gzip.NewReader(in)
	case starts("BZh"):
		return bzip2.NewReader(in), nil
	case starts("\xfd7zXZ"):
		return xz.NewReader(in)
	case starts("\x28\xb5\x2f\xfd"):
		return zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	}
	return in, nil
}

type unpacker struct {
	*writer
	Layout
	ctx context.Context
	// links are made last, so that no entry is written through one.
	links [][2]string
}

func unpack(ctx context.Context, to Dir, layout Layout, limit int64, read func(*unpacker) error) error {
	w, err := newWriter(to, path.Clean(layout.Under))
	if err != nil {
		return err
	}
	defer w.close()
	w.bytes = limit
	w.over = fmt.Errorf("%w: the limit for this archive is %d MiB unpacked and %d files", ErrTooLarge, limit>>20, MaxFiles)
	u := &unpacker{writer: w, Layout: layout, ctx: ctx}
	if err := read(u); err != nil {
		return err
	}
	// Deepest first, so that no link is made through another.
	slices.SortStableFunc(u.links, func(a, b [2]string) int { return len(b[0]) - len(a[0]) })
	for _, link := range u.links {
		if _, err := w.root.Lstat(link[0]); err == nil {
			continue
		}
		if err := w.symlink(link[0], link[1]); err != nil {
			return err
		}
	}
	for _, link := range u.links {
		if _, err := w.root.Readlink(link[0]); err == nil && !u.Image && escapes(w.root, link[0]) {
			_ = w.root.Remove(link[0])
		}
	}
	return nil
}

// place gives the name to write an entry under, or "" for none.
func (u *unpacker) place(raw string) (string, error) {
	name := path.Clean(raw)
	if u.Image {
		name = path.Clean("./" + strings.TrimLeft(raw, "/"))
	} else if strings.Contains(raw, `\`) {
		name = path.Clean(strings.ReplaceAll(raw, `\`, "/"))
	}
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("the entry %q leads outside the archive's folder", raw)
	}
	if u.Rename != nil {
		name = u.Rename(name)
	}
	if name == "." {
		name = ""
	}
	return name, u.ctx.Err()
}

func (u *unpacker) link(name, target string) error {
	if !u.NoLinks && target != "" {
		u.links = append(u.links, [2]string{name, target})
	}
	return u.count()
}

func (u *unpacker) tar(in io.Reader) error {
	// Headers and entries that are passed over count too.
	bounded := &io.LimitedReader{R: in, N: u.bytes + 2048*MaxFiles}
	for entries := tar.NewReader(bounded); ; {
		header, err := entries.Next()
		switch {
		case bounded.N <= 0, err == nil && header.Size > u.bytes:
			return u.over
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return fmt.Errorf("it is damaged, or not a zip or tar archive: %w", err)
		}
		name, err := u.place(header.Name)
		if err == nil && name != "" {
			err = u.tarEntry(name, header, entries)
		}
		if err != nil {
			return err
		}
	}
}

func (u *unpacker) tarEntry(name string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return u.mkdir(name)
	case tar.TypeReg:
		return u.file(name, header.FileInfo().Mode(), content)
	case tar.TypeSymlink:
		return u.link(name, header.Linkname)
	case tar.TypeLink:
		target, err := u.place(header.Linkname)
		if err != nil || target == "" || u.NoLinks {
			return err
		}
		if err := u.create(name, func() error { return u.root.Link(target, name) }); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		// Flattened layers can name a file before it appears.
		return u.link(name, strings.Repeat("../", strings.Count(name, "/"))+target)
	}
	return nil
}

func (u *unpacker) zip(file io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return fmt.Errorf("it is damaged: %w", err)
	}
	var total float64
	for _, entry := range archive.File {
		total += float64(entry.UncompressedSize64)
	}
	if total > float64(u.bytes) || len(archive.File) > MaxFiles {
		return u.over
	}
	for _, entry := range archive.File {
		name, err := u.place(entry.Name)
		if err == nil && name != "" {
			err = u.zipEntry(name, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) zipEntry(name string, entry *zip.File) error {
	if entry.Mode().IsDir() || strings.HasSuffix(entry.Name, `\`) {
		return u.mkdir(name)
	}
	if entry.Flags&1 != 0 {
		return errors.New("it is protected by a password")
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if entry.Mode()&fs.ModeSymlink == 0 {
		return u.file(name, entry.Mode(), content)
	}
	target, err := io.ReadAll(io.LimitReader(content, 4096))
	return errors.Join(err, u.link(name, string(target)))
}
