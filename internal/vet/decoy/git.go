package decoy

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A repository writes loose git objects into a set of files.
type repository struct {
	files
	head       string
	compressor *zlib.Writer
}

func newRepository(into files) *repository {
	compressor, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // a valid level
	return &repository{files: into, compressor: compressor}
}

// commit records tracked on the main branch, and as the index.
func (r *repository) commit(tracked files, message string, when time.Time) {
	text := fmt.Sprintf("tree %x\n", r.tree(tracked))
	if r.head != "" {
		text += "parent " + r.head + "\n"
	}
	who := fmt.Sprintf("Morgan Reyes <mreyes@%s> %d +0000", Domain, when.Unix())
	r.head = fmt.Sprintf("%x", r.object("commit", fmt.Sprintf("%sauthor %s\ncommitter %s\n\n%s\n", text, who, who, message)))
	r.files[".git/refs/heads/main"] = r.head + "\n"
	r.files[".git/index"] = r.index(tracked)
}

func (r *repository) object(kind, content string) []byte {
	data := fmt.Appendf(nil, "%s %d\x00%s", kind, len(content), content)
	id := sha1.Sum(data)
	name := fmt.Sprintf(".git/objects/%x/%x", id[:1], id[1:])
	if r.files[name] == "" {
		var packed bytes.Buffer
		r.compressor.Reset(&packed)
		_, _ = r.compressor.Write(data) // a buffer takes everything
		r.compressor.Close()
		r.files[name] = packed.String()
	}
	return id[:]
}

func (r *repository) tree(tracked files) []byte {
	// Git orders a folder as if its name ended in a slash.
	entries, folders := map[string]string{}, map[string]files{}
	for name, content := range tracked {
		folder, rest, nested := strings.Cut(name, "/")
		if !nested {
			entries[name] = fmt.Sprintf("100644 %s\x00%s", name, r.object("blob", content))
			continue
		}
		if folders[folder] == nil {
			folders[folder] = files{}
		}
		folders[folder][rest] = content
	}
	for name, inside := range folders {
		entries[name+"/"] = fmt.Sprintf("40000 %s\x00%s", name, r.tree(inside))
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		text.WriteString(entries[name])
	}
	return r.object("tree", text.String())
}

// index leaves times and inodes at zero, so git compares contents.
func (r *repository) index(tracked files) string {
	data := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x02"), uint32(len(tracked)))
	for _, name := range slices.Sorted(maps.Keys(tracked)) {
		entry := make([]byte, 40)
		binary.BigEndian.PutUint32(entry[24:], 0o100644)
		binary.BigEndian.PutUint32(entry[36:], uint32(len(tracked[name])))
		entry = append(entry, r.object("blob", tracked[name])...)
		entry = append(binary.BigEndian.AppendUint16(entry, uint16(len(name))), name...)
		data = append(append(data, entry...), make([]byte, 8-len(entry)%8)...)
	}
	sum := sha1.Sum(data)
	return string(data) + string(sum[:])
}
