package osv

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// searchArchive reads only the entries of a zip that name a wanted package. A whole ecosystem has
// hundreds of thousands, so an index is built on first use and kept until the zip changes.
func searchArchive(ctx context.Context, path, cacheDir string, wanted map[string]bool, visit func([]byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	index, err := archiveIndex(ctx, file, cacheDir)
	if err != nil {
		return err
	}
	var last []byte
	for line := range bytes.Lines(index) {
		key, place, _ := bytes.Cut(line, []byte{'\t'})
		if !wanted[string(key)] || bytes.Equal(place, last) {
			continue
		}
		last = place
		var offset, size int64
		var method uint16
		if _, err := fmt.Sscan(string(place), &offset, &size, &method); err != nil {
			return err
		}
		var entry io.Reader = io.NewSectionReader(file, offset, size)
		if method == zip.Deflate {
			entry = flate.NewReader(entry)
		}
		data, err := io.ReadAll(io.LimitReader(entry, maxRecord))
		if err == nil {
			err = visit(data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// archiveIndex gives lines of "KEY<tab>OFFSET SIZE METHOD", after one that identifies the zip's content.
func archiveIndex(ctx context.Context, file *os.File, cacheDir string) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	absolute, _ := filepath.Abs(file.Name())
	path := filepath.Join(cacheDir, "osv", "index-v1", fmt.Sprintf("%x", sha256.Sum256([]byte(absolute))))
	stamp := fmt.Appendf(nil, "%d %d\n", info.Size(), info.ModTime().UnixNano())
	if index, err := os.ReadFile(path); err == nil && bytes.HasPrefix(index, stamp) {
		return index, nil
	}
	index, err := appendIndex(ctx, stamp, file, info.Size())
	if err == nil {
		_ = writeAtomically(path, func(to *os.File) error { _, err := to.Write(index); return err })
	}
	return index, err
}

func appendIndex(ctx context.Context, index []byte, file io.ReaderAt, size int64) ([]byte, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, err
	}
	for _, entry := range archive.File {
		if !strings.HasSuffix(entry.Name, ".json") || strings.HasPrefix(entry.Name, "__MACOSX/") {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		data, err := readEntry(entry)
		offset, _ := entry.DataOffset()
		if err == nil {
			err = eachRecord(data, func(r *Record, _ []byte) {
				for _, a := range r.Affected {
					if key := a.Package.key(); !strings.ContainsAny(key, "\t\n") {
						index = fmt.Appendf(index, "%s\t%d %d %d\n", key, offset, entry.CompressedSize64, entry.Method)
					}
				}
			})
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name, err)
		}
	}
	return index, nil
}

func readEntry(entry *zip.File) ([]byte, error) {
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, maxRecord))
}
