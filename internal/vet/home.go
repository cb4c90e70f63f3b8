package vet

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"cordon/internal/cell"
	"cordon/internal/safetext"
	"cordon/internal/secret"
	"cordon/internal/trace"
	"cordon/internal/vet/decoy"
)

// Of the files that a guest adds to its home, this many are compared, and this much of each.
const maxHomeFiles, maxHomeFileBytes = 2000, 256 << 10

// A home is the host folder behind a guest's home. It stays readable after the guest has crashed.
type home struct {
	dir string
	decoy.Set
	before map[string]string
}

func plantHome(dir string, matcher *secret.Matcher) (*home, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	set, err := decoy.Plant(dir)
	for _, s := range set.Secrets {
		matcher.Watch(s.Name, s.Value)
	}
	return &home{dir: dir, Set: set}, err
}

// remember notes the files as they are before any guest runs.
func (h *home) remember() { h.before = h.read(nil) }

// read gives the start of each regular file, by guest path, beginning with those in first.
// No cell may be running. It follows no link out of the folder.
func (h *home) read(first []string) map[string]string {
	files := map[string]string{}
	root, err := os.OpenRoot(h.dir)
	if err != nil {
		return files
	}
	defer root.Close()
	add := func(name string) {
		if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
			return
		}
		var data []byte
		if file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			data, _ = io.ReadAll(io.LimitReader(file, maxHomeFileBytes))
			_ = file.Close()
		}
		files[path.Join(cell.Home, name)] = string(data)
	}
	for _, file := range first {
		add(strings.TrimPrefix(file, cell.Home+"/"))
	}
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if _, done := files[path.Join(cell.Home, name)]; err == nil && !done && entry.Type().IsRegular() {
			add(name)
		}
		if len(files) > maxHomeFiles {
			return fs.SkipAll
		}
		return nil
	})
	return files
}

// recordChanges compares the home with how it was, and dates each change by the last event on that path.
func (h *home) recordChanges(to *recorder, matcher *secret.Matcher) {
	lastWrite := map[string]*trace.Event{}
	events := to.since(0)
	for i, e := range events {
		if e.Write || e.Kind == trace.Rename || e.Kind == trace.Remove {
			lastWrite[e.Path] = &events[i]
		}
	}
	known := slices.Sorted(maps.Keys(h.before))
	now := h.read(known)
	for _, file := range slices.Compact(slices.Sorted(slices.Values(append(known, slices.Collect(maps.Keys(now))...)))) {
		was, existed := h.before[file]
		is, exists := now[file]
		e := trace.Event{Kind: trace.Change, Path: file, Detail: trace.Modified}
		switch {
		case !exists:
			e.Detail = trace.Deleted
		case !existed:
			e.Detail = trace.Created
		case was == is:
			continue
		}
		added := addedLines(was, is)
		if e.Matches = matcher.Find([]byte(added), "file"); !strings.ContainsRune(added, 0) {
			e.Data = safetext.Clip(added, 2000)
		}
		if cause := lastWrite[file]; cause != nil {
			e.Phase, e.Call, e.Cell = cause.Phase, cause.Call, cause.Cell
		}
		to.record(e)
	}
	h.before = now
}

func addedLines(was, is string) string {
	old := map[string]bool{}
	for line := range strings.Lines(was) {
		old[line] = true
	}
	var added strings.Builder
	for line := range strings.Lines(is) {
		if !old[line] {
			added.WriteString(line)
		}
	}
	return added.String()
}
