package vet

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"cordon/internal/cell"
	"cordon/internal/secret"
	"cordon/internal/trace"
)

// The bounds on the events of one run. Past either, the run is incomplete.
const (
	maxEvents     = 200_000
	maxEventBytes = 96 << 20
	// maxDropped ends the run: each event costs time, and a flood may never stop.
	maxDropped = 20_000
)

// A recorder ties each event to what the server was doing, and keeps it free of the user's secrets.
type recorder struct {
	redactor *secret.Redactor
	// flooded is called once, at maxDropped.
	flooded func()

	mu         sync.Mutex
	events     []trace.Event
	phase      trace.Phase
	call, cell int
	// opened holds the opens of the current phase or call, since a repeat says nothing new.
	opened         map[openKey]bool
	bytes, dropped int
	latest         time.Time
}

type openKey struct {
	path       string
	pid, errno int
	write      bool
}

func newRecorder(redactor *secret.Redactor) *recorder {
	return &recorder{redactor: redactor, opened: map[openKey]bool{}}
}

// enter starts a phase, or with trace.InCall, a call.
func (r *recorder) enter(phase trace.Phase, call int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.phase, r.call = phase, call
	clear(r.opened)
}

func (r *recorder) nextCell() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cell++
	clear(r.opened)
}

func (r *recorder) currentCall() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.call
}

// record keeps an event. One that has a phase already, from an earlier moment, keeps its place in the story.
func (r *recorder) record(e trace.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.Phase == "" {
		e.Phase, e.Call, e.Cell = r.phase, r.call, r.cell
	}
	r.latest = time.Now()
	if e.Time.IsZero() {
		e.Time = r.latest
	}
	key := openKey{e.Path, e.PID, e.Errno, e.Write}
	if e.Kind == trace.Open && (r.opened[key] || isLoading(e)) {
		return
	}
	// A flood of opens must not crowd out what matters more.
	room := maxEvents
	if e.PID != 0 && !strings.HasPrefix(e.Path, cell.Home+"/.") {
		room -= maxEvents / 10
	}
	if len(r.events) >= room || r.bytes > maxEventBytes {
		if r.dropped++; r.dropped == maxDropped && r.flooded != nil {
			r.flooded()
		}
		return
	}
	if e.Kind == trace.Open {
		r.opened[key] = true
	}
	r.bytes += r.redact(&e)
	e.Seq = len(r.events) + 1
	r.events = append(r.events, e)
}

// isLoading reports whether an open is only a runtime's search for its modules, or a build reading its inputs.
func isLoading(e trace.Event) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(e.Path, "/"), "/")
	switch {
	case e.Write || top == "home" || top == "etc" || e.Phase == trace.InCall:
		return false
	case top == "root":
		return !strings.HasPrefix(e.Path, "/root/.ssh/") && strings.Contains(e.Path, "/lib/")
	case top == "proc" || top == "dev":
		return !slices.Contains([]string{"environ", "kcore", "mem"}, path.Base(e.Path))
	}
	return e.Phase == trace.Install || e.Errno == int(syscall.ENOENT) || top == "usr" || top == "sys"
}

// redact removes the user's own secrets, and returns the size of the event's text.
func (r *recorder) redact(e *trace.Event) (size int) {
	texts := []*string{&e.Path, &e.Typed, &e.From, &e.Host, &e.Data, &e.Detail, &e.Program}
	e.Argv = slices.Clone(e.Argv)
	for i := range e.Argv {
		texts = append(texts, &e.Argv[i])
	}
	if e.Request != nil {
		request := *e.Request
		request.Headers = make(map[string][]string, len(request.Headers))
		for name, values := range e.Request.Headers {
			values = slices.Clone(values)
			request.Headers[r.redactor.String(name)] = values
			for i := range values {
				texts = append(texts, &values[i])
			}
		}
		e.Request, texts = &request, append(texts, &request.URL)
	}
	for _, text := range texts {
		*text = r.redactor.String(*text)
		size += len(*text)
	}
	return size
}

// since gives the events whose Seq is above seq. The caller must not change them.
func (r *recorder) since(seq int) []trace.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.events[min(seq, len(r.events)):])
}

func (r *recorder) quietFor() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(r.latest)
}

// loss says what was not kept, or is "".
func (r *recorder) loss() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dropped == 0 {
		return ""
	}
	return fmt.Sprintf("%d events were not kept: a run holds at most %d events and %d MiB of their text", r.dropped, maxEvents, maxEventBytes>>20)
}
