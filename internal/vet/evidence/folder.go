package evidence

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"cordon/internal/config"
	"cordon/internal/trace"
)

// The files of a run folder that hold the evidence.
const (
	File       = "evidence.json"
	EventsFile = "events.jsonl"
)

// Save writes the evidence into a run folder. evidence.json comes last, so a folder that has it is whole.
func (e *Evidence) Save(dir string) error {
	err := WriteFile(filepath.Join(dir, EventsFile), func(w io.Writer) error {
		lines := json.NewEncoder(w)
		lines.SetEscapeHTML(false)
		for i := range e.Events {
			if err := lines.Encode(&e.Events[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	e.EventCount = len(e.Events)
	return WriteFile(filepath.Join(dir, File), func(w io.Writer) error { return json.NewEncoder(w).Encode(e) })
}

// Draft is the name of a file until it is whole.
func Draft(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".part")
}

// WriteFile makes a private file appear whole or not at all.
func WriteFile(path string, write func(io.Writer) error) error {
	draft := Draft(path)
	_ = os.Remove(draft)
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		defer os.Remove(draft)
		buffered := bufio.NewWriterSize(file, 64<<10)
		if err = errors.Join(write(buffered), buffered.Flush(), file.Close()); err == nil {
			err = os.Rename(draft, path)
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return config.Hint(fmt.Errorf("cannot write %s: %w", path, pathErr.Err), "check that its folder exists, is yours and has room")
	}
	return err
}

// Load reads a run folder.
func Load(dir string) (*Evidence, error) {
	data, err := os.ReadFile(filepath.Join(dir, File))
	if err != nil {
		return nil, config.Hint(fmt.Errorf("%s is not a run folder: %w", dir, err), "give the folder that analyze or scan wrote, such as one under reports/")
	}
	var e Evidence
	err = json.Unmarshal(data, &e)
	if e.Version > Version {
		return nil, config.Hint(fmt.Errorf("%s has format %d, and this cordon reads up to %d", dir, e.Version, Version), "upgrade cordon")
	}
	if err == nil && e.Version < 1 {
		err = errors.New("it has no version")
	}
	if err != nil {
		return nil, damaged(dir, File, err)
	}
	if err := e.loadEvents(filepath.Join(dir, EventsFile)); err != nil {
		return nil, damaged(dir, EventsFile, err)
	}
	return &e, nil
}

func damaged(dir, name string, err error) error {
	return config.Hint(fmt.Errorf("%s is damaged: %w", filepath.Join(dir, name), err), "restore the run folder, or analyze the target again")
}

func (e *Evidence) loadEvents(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for lines := json.NewDecoder(file); lines.More(); {
		var event trace.Event
		if err := lines.Decode(&event); err != nil {
			return fmt.Errorf("event %d: %w", len(e.Events)+1, err)
		}
		e.Events = append(e.Events, event)
	}
	if len(e.Events) < e.EventCount {
		return fmt.Errorf("it holds %d of %d events", len(e.Events), e.EventCount)
	}
	return nil
}
