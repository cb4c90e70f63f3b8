//go:build linux

package faults

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/flate"
	"fmt"
	"strings"

	"github.com/klauspost/compress/zstd"

	"cordon/bench/internal/rig"
)

// archiveBomb offers archives of 100 GiB of zeros: as one file, as many, and in a zip file that understates its sizes.
func archiveBomb(t *trial) string {
	const whole, piece = 100 << 30, 16 << 20
	encoder := rig.Must(zstd.NewWriter(nil))
	zeros := string(encoder.EncodeAll(make([]byte, piece), nil))
	tarOf := func(files int) string {
		var archive strings.Builder
		for n := range files {
			var header bytes.Buffer
			rig.Check(tar.NewWriter(&header).WriteHeader(&tar.Header{Name: fmt.Sprint("zeros", n), Size: whole / int64(files), Mode: 0o644}))
			archive.Write(encoder.EncodeAll(header.Bytes(), nil))
			archive.WriteString(strings.Repeat(zeros, whole/piece/files))
		}
		return archive.String()
	}
	t.cordon("analyze", t.write("one.tar.zst", tarOf(1))).expect(2, "limit")
	t.cordon("scan", t.write("many.tar.zst", tarOf(whole/piece))).expect(2, "limit")

	var deflated bytes.Buffer
	deflater := rig.Must(flate.NewWriter(&deflated, flate.BestCompression))
	rig.Must(deflater.Write(make([]byte, piece)))
	rig.Check(deflater.Close())
	zipOf := func(statedSize uint64) string {
		var archive strings.Builder
		files := zip.NewWriter(&archive)
		for n := range whole / piece {
			header := &zip.FileHeader{Name: fmt.Sprint("zeros", n), Method: zip.Deflate, CompressedSize64: uint64(deflated.Len()), UncompressedSize64: statedSize}
			rig.Must(rig.Must(files.CreateRaw(header)).Write(deflated.Bytes()))
		}
		rig.Check(files.Close())
		return archive.String()
	}
	t.cordon("scan", t.write("bomb.zip", zipOf(piece))).expect(2, "limit")
	t.cordon("scan", t.write("bomb.zip", zipOf(1))).expect(2, "bomb.zip", "hint:")
	expectTidy(t.Dir)
	return "4 archives of 100 GiB refused"
}

// deepFiles puts JSON nested 10,000 deep into each kind of file that a user gives to cordon.
func deepFiles(t *trial) string {
	deep := strings.Repeat(`{"a":[`, 5000) + strings.Repeat("]}", 5000)
	refusals := []*process{
		t.cordon("scan", t.write("tools.json", `{"tools":[{"name":"deep","inputSchema":`+deep+`}]}`)),
		t.cordon("scan", t.write("listed/server.json", `{"name":"deep","packages":[`+deep+`]}`)),
		t.cordon("audit", "--list", "--config", t.write("user/config.json", `{"mcpServers":`+deep+`}`)),
		t.cordon("run", t.write("policy.yaml", "version: 1\nhosts: "+deep)),
		t.cordon("scan", t.Path("server"), "--ignore", t.write("ignore.yaml", deep)),
	}
	for _, p := range refusals {
		must(p.status() >= 2 && strings.Contains(p.stderr.String(), "error:") && len(p.stderr.String()) < 2000, "exit status %d: %s", p.status(), p)
	}
	t.write("server/package-lock.json", `{"lockfileVersion":3,"packages":`+deep+`}`)
	t.cordon("scan", t.Path("server"), "--format", "json").expect(0, "package-lock.json")
	return fmt.Sprintf("%d kinds of file refused, and a lockfile named as unread", len(refusals))
}
