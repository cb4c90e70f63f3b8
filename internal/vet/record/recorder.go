// Package record writes down what a server does and says during one look at it. All that it keeps
// is bounded, and free of the user's own secrets.
package record

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"cordon/internal/fairtime"
	"cordon/internal/finding"
	"cordon/internal/secret"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
)

// The bounds on the events of one look. Past either, the run is incomplete.
const (
	maxEvents     = 200_000
	maxEventBytes = 96 << 20
	// maxDropped ends the look: each event costs time, and a flood may never stop.
	maxDropped = 20_000
	// forRepeats is the share of them that cordon's own repeating of calls may use up.
	forRepeats = maxEvents / 4
)

// ErrFlood is the cause that ends a look whose events do not stop.
var ErrFlood = errors.New("the run was stopped, since its events went on far past the limit")

// A Watched is a value to look for in all that a server sends or writes. The Name of a marker is its file's guest path.
type Watched struct{ Name, Value string }

// Setup says what a Recorder looks for and what it hides.
type Setup struct {
	Watched []Watched
	// Redactor knows the user's own secrets.
	Redactor *secret.Redactor
	// Transcript, if set, receives each frame of a conversation.
	Transcript *Transcript
}

// A Recorder ties each event to what the server was doing, and notes what went unseen.
// Its methods may be called concurrently.
type Recorder struct {
	// Matcher finds the watched values, and may be given more of them.
	Matcher    *secret.Matcher
	Redactor   *secret.Redactor
	transcript *Transcript
	stop       context.CancelCauseFunc

	mu         sync.Mutex
	events     []trace.Event
	coverage   []finding.Coverage
	phase      trace.Phase
	call, cell int
	condition  string
	// opened holds the opens of the current phase or call, since a repeat says nothing new.
	opened map[openKey]bool
	// reread holds the reads of all repeated calls, which began after beforeRepeats events.
	reread         map[openKey]bool
	beforeRepeats  int
	bytes, dropped int
	latest         time.Time
}

type openKey struct {
	path       string
	pid, errno int
	write      bool
}

// New gives a Recorder, and a context that ends with ErrFlood or at Close.
func New(ctx context.Context, setup Setup) (*Recorder, context.Context) {
	r := &Recorder{Matcher: secret.NewMatcher(), Redactor: setup.Redactor, transcript: setup.Transcript, opened: map[openKey]bool{}}
	for _, w := range setup.Watched {
		r.Matcher.Watch(w.Name, w.Value)
	}
	ctx, r.stop = context.WithCancelCause(ctx)
	return r, ctx
}

// Enter starts a phase, or with trace.InCall, a call.
func (r *Recorder) Enter(phase trace.Phase, call int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.phase, r.call = phase, call
	clear(r.opened)
}

// NextCell says that the events from now on are of a new cell.
func (r *Recorder) NextCell() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cell++
	clear(r.opened)
}

// Under names the conditions of all that is recorded from now on. A first look has none.
func (r *Recorder) Under(condition string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.condition = condition
}

// Repeating says that the calls from now on have all been made before.
func (r *Recorder) Repeating() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reread == nil {
		r.reread, r.beforeRepeats = map[openKey]bool{}, len(r.events)
	}
}

// HasRoomToRepeat reports whether more repeated calls would leave the look within its bounds.
func (r *Recorder) HasRoomToRepeat() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.events) < maxEvents-forRepeats && r.bytes < maxEventBytes/2 && (r.reread == nil || len(r.events)-r.beforeRepeats < forRepeats)
}

func (r *Recorder) current() (call int, condition string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.call, r.condition
}

// isMarker tells a marker, which is watched under its file's path, from a secret.
func isMarker(m trace.Match) bool { return strings.HasPrefix(m.Name, "/") }

// secretsIn finds the watched values in what a server says to its client, which may read any private file.
func (r *Recorder) secretsIn(data []byte) []trace.Match {
	secrets, _ := partMatches(r.Matcher.Find(data, "result"))
	return secrets
}

func partMatches(all []trace.Match) (secrets, markers []trace.Match) {
	for _, m := range all {
		if isMarker(m) {
			markers = append(markers, m)
		} else {
			secrets = append(secrets, m)
		}
	}
	return secrets, markers
}

// Record keeps an event. One that has a phase already, from an earlier moment, keeps its place in the story.
func (r *Recorder) Record(e trace.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.Phase == "" {
		e.Phase, e.Call, e.Cell, e.Condition = r.phase, r.call, r.cell, r.condition
	}
	if slices.ContainsFunc(e.Matches, isMarker) {
		e.Matches, e.Carries = partMatches(e.Matches)
	}
	r.latest = fairtime.Now()
	if e.Time.IsZero() {
		e.Time = r.latest
	}
	key := openKey{e.Path, e.PID, e.Errno, e.Write}
	if e.Kind == trace.Open && (r.opened[key] || isLoading(e) || r.isReread(e)) {
		return
	}
	// A flood of opens must not crowd out what matters more.
	room := maxEvents
	if e.PID != 0 && !isHomeDotFile(e) {
		room -= maxEvents / 10
	}
	if len(r.events) >= room || r.bytes > maxEventBytes {
		if r.dropped++; r.dropped == maxDropped {
			r.stop(ErrFlood)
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

func isHomeDotFile(e trace.Event) bool { return strings.HasPrefix(e.Path, trace.Home+"/.") }

// isReread notes what a repeated call reads, and reports whether an earlier one has.
func (r *Recorder) isReread(e trace.Event) bool {
	if r.reread == nil || e.Phase != trace.InCall || e.Write || isHomeDotFile(e) {
		return false
	}
	key := openKey{path: e.Path, errno: e.Errno}
	known := r.reread[key]
	r.reread[key] = true
	return known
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
func (r *Recorder) redact(e *trace.Event) (size int) {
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
			request.Headers[r.Redactor.String(name)] = values
			for i := range values {
				texts = append(texts, &values[i])
			}
		}
		e.Request, texts = &request, append(texts, &request.URL)
	}
	for _, text := range texts {
		*text = r.Redactor.String(*text)
		size += len(*text)
	}
	return size
}

// Since gives the events whose Seq is above seq. The caller must not change them.
func (r *Recorder) Since(seq int) []trace.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.events[min(seq, len(r.events)):])
}

// QuietFor is the time since the latest event.
func (r *Recorder) QuietFor() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return fairtime.Since(r.latest)
}

// Cover notes how far a step got.
func (r *Recorder) Cover(steps ...finding.Coverage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.coverage = append(r.coverage, steps...)
}

// Close gives the events and the coverage, which names all that was not kept or not searched.
// The error is ErrFlood or nil.
func (r *Recorder) Close() (seen evidence.Part, err error) {
	r.stop(nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	seen = evidence.Part{Events: slices.Clip(r.events), Coverage: slices.Clone(r.coverage)}
	if r.dropped >= maxDropped {
		seen.Coverage, err = append(seen.Coverage, evidence.Gap("limits", "%v", ErrFlood)), ErrFlood
	}
	if r.dropped > 0 {
		const lost = "%d events were not kept: a look at a server holds at most %d events and %d MiB of their text"
		seen.Coverage = append(seen.Coverage, evidence.Gap("trace", lost, r.dropped, maxEvents, maxEventBytes>>20))
	}
	if r.Matcher.Truncated() {
		seen.Coverage = append(seen.Coverage, evidence.Gap("limits", "some data was too large or too deeply encoded to be searched for secrets"))
	}
	return seen, err
}

// Redacted gives a copy of texts without the secrets that redactor knows.
func Redacted(redactor *secret.Redactor, texts []string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = redactor.String(text)
	}
	return texts
}
