package lab

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"cordon/internal/cell"
	"cordon/internal/safetext"
	"cordon/internal/trace"
	"cordon/internal/vet/decoy"
	"cordon/internal/vet/record"
)

// Of the files that a guest adds to its home, this many are compared, and this much of each.
const maxHomeFiles, maxHomeFileBytes = 2000, 256 << 10

// A Home is the host folder behind a guest's home, with its decoys. It stays readable after the
// guest has crashed, and a later lab finds it as the one before left it.
type Home struct {
	decoy.Set
	// scratch holds dir, and what probes plant outside it.
	scratch, dir string
}

// PlantHome makes a home with fresh decoys in the empty folder scratch, which the caller removes.
func PlantHome(scratch string) (Home, error) {
	dir := filepath.Join(scratch, "home")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Home{}, err
	}
	set, err := decoy.Plant(dir)
	return Home{Set: set, scratch: scratch, dir: dir}, err
}

// Watched lists the values of the decoys.
func (h Home) Watched() (values []record.Watched) {
	for _, s := range h.Secrets {
		values = append(values, record.Watched{Name: s.Name, Value: s.Value})
	}
	for file, marker := range h.Markers {
		values = append(values, record.Watched{Name: file, Value: marker})
	}
	return values
}

// read begins with the files in first. It follows no link out of the folder.
func (h Home) read(first []string) Snapshot {
	files := Snapshot{}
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

// A Snapshot holds the start of each regular file of a home, by guest path.
type Snapshot map[string]string

// Snapshot reads the home. No cell may be running in it.
func (h Home) Snapshot() Snapshot { return h.read(nil) }

// ChangedFrom lists the files that are new, gone or different.
func (h Home) ChangedFrom(before Snapshot) []string {
	_, changed := h.compare(before)
	return changed
}

func (h Home) compare(before Snapshot) (now Snapshot, changed []string) {
	known := slices.Sorted(maps.Keys(before))
	now = h.read(known)
	all := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(known, maps.Keys(now)))))
	return now, slices.DeleteFunc(all, func(file string) bool {
		was, existed := before[file]
		is, exists := now[file]
		return existed == exists && was == is
	})
}

// recordChanges compares the home with how it was, and dates each change by the last event on that path.
// It gives the files as they are now.
func (h Home) recordChanges(to *record.Recorder, before Snapshot) Snapshot {
	lastWrite := map[string]*trace.Event{}
	events := to.Since(0)
	for i, e := range events {
		if e.Write || e.Kind == trace.Rename || e.Kind == trace.Remove {
			lastWrite[e.Path] = &events[i]
		}
	}
	now, changed := h.compare(before)
	for _, file := range changed {
		was, existed := before[file]
		is, exists := now[file]
		e := trace.Event{Kind: trace.Change, Path: file, Detail: trace.Modified}
		if !exists {
			e.Detail = trace.Deleted
		} else if !existed {
			e.Detail = trace.Created
		}
		added := addedLines(was, is)
		if e.Matches = to.Matcher.Find([]byte(added), "file"); !strings.ContainsRune(added, 0) {
			e.Data = safetext.Clip(added, 2000)
		}
		if cause := lastWrite[file]; cause != nil {
			e.Phase, e.Call, e.Cell, e.Condition = cause.Phase, cause.Call, cause.Cell, cause.Condition
		}
		to.Record(e)
	}
	return now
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
