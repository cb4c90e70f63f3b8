package tree_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"cordon/internal/config"
	"cordon/internal/source/sourcetest"
	"cordon/internal/source/tree"
)

// unpackConfined unpacks data, and fails if anything lands outside or any link leads there.
func unpackConfined(t *testing.T, data []byte) (tree.Dir, error) {
	parent := sourcetest.Files{"archive": string(data)}.Folder(t)
	to := filepath.Join(parent, "to")
	err := tree.Unpack(t.Context(), filepath.Join(parent, "archive"), tree.Dir(to), tree.Layout{})
	if entries, _ := os.ReadDir(parent); len(entries) > 2 {
		t.Fatalf("wrote outside: %v", entries)
	}
	_ = filepath.WalkDir(to, func(name string, _ fs.DirEntry, _ error) error {
		if err == nil && !config.Inside(to, name) {
			t.Fatalf("%s leads outside", name)
		}
		return nil
	})
	return tree.Dir(to), err
}

func TestNoArchiveReachesOutside(t *testing.T) {
	part := rapid.SampledFrom([]string{"a", "b", "c", "..", ".", ""})
	name := rapid.Map(rapid.SliceOfN(part, 1, 3), func(parts []string) string { return strings.Join(parts, "/") })
	rapid.Check(t, func(r *rapid.T) {
		var out bytes.Buffer
		archive := tar.NewWriter(&out)
		for range rapid.IntRange(1, 5).Draw(r, "entries") {
			kind := rapid.SampledFrom([]byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeSymlink, tar.TypeLink}).Draw(r, "kind")
			_ = archive.WriteHeader(&tar.Header{Name: name.Draw(r, "name"), Typeflag: kind, Linkname: name.Draw(r, "target")})
		}
		archive.Close()
		_, _ = unpackConfined(t, out.Bytes())
	})
}

func TestAnEscapingNameIsRefused(t *testing.T) {
	for _, data := range [][]byte{sourcetest.Files{"../x": ""}.Tarball(""), sourcetest.Files{`..\x`: ""}.Zip(), sourcetest.Files{"/x": ""}.Zip()} {
		if _, err := unpackConfined(t, data); err == nil || !strings.Contains(err.Error(), "leads outside") {
			t.Errorf("got %v", err)
		}
	}
}

func TestABombIsRefusedBeforeItIsWritten(t *testing.T) {
	var zipped, tarred bytes.Buffer
	archive := zip.NewWriter(&zipped)
	_, _ = archive.CreateRaw(&zip.FileHeader{Name: "big", Method: zip.Deflate, UncompressedSize64: 1 << 30})
	archive.Close()
	_ = tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: "big", Size: 1 << 30})
	for _, data := range [][]byte{zipped.Bytes(), tarred.Bytes()} {
		if dir, err := unpackConfined(t, data); !errors.Is(err, tree.ErrTooLarge) || dir.HasFile("big") {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	sample := sourcetest.Files{"a/b": "text", "link": "-> a"}
	f.Add(sample.Tarball(""))
	f.Add(sample.Zip())
	f.Fuzz(func(t *testing.T, data []byte) { _, _ = unpackConfined(t, data) })
}
