package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"time"
)

// stamp is the time of every member. SOURCE_DATE_EPOCH makes two builds equal byte for byte.
func stamp() time.Time {
	if seconds, err := strconv.ParseInt(os.Getenv("SOURCE_DATE_EPOCH"), 10, 64); err == nil {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Now().Truncate(time.Second)
}

// tarOf makes a gzipped tar, with each folder before its files, as dpkg needs.
func tarOf(members []file) ([]byte, error) {
	var out bytes.Buffer
	archive, listed := tar.NewWriter(&out), map[string]bool{}
	var err error
	add := func(kind byte, f file) {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{
			Typeflag: kind, Name: f.name, Mode: f.mode, Size: int64(len(f.data)), ModTime: stamp(), Uname: "root", Gname: "root", Format: tar.FormatGNU,
		}))
		_, writeErr := archive.Write(f.data)
		err = errors.Join(err, writeErr)
	}
	for _, f := range members {
		for i := range len(f.name) {
			if folder := f.name[:i+1]; f.name[i] == '/' && !listed[folder] {
				listed[folder] = true
				add(tar.TypeDir, file{name: folder, mode: 0o755})
			}
		}
		add(tar.TypeReg, f)
	}
	err = errors.Join(err, archive.Close())
	return gzipped(out.Bytes()), err
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	_, _ = compressor.Write(data) // a buffer takes everything
	compressor.Close()
	return out.Bytes()
}

func zipOf(members []file) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, f := range members {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: stamp()}
		header.SetMode(fs.FileMode(f.mode))
		member, err := archive.CreateHeader(header)
		if err == nil {
			_, err = member.Write(f.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
