package evidence

import (
	"cmp"
	"fmt"
	"slices"

	"cordon/internal/finding"
	"cordon/internal/mcp/wire"
	"cordon/internal/trace"
)

// A Part is what one step of an analysis saw. Its calls, events and cells count from 1, as if no
// other step had run. The fields mean what those of Evidence and Target do.
type Part struct {
	Digest              string
	Lock, Command, Args []string

	Static       *Static
	Server       Server
	Remote       *Remote
	Secrets      []Secret
	Listings     []wire.Listing
	Reconfigured int
	Relisted     []Relisting
	Calls        []Call
	Asked        []Ask
	Opinions     []Opinion
	Limits       map[string]string
	Coverage     []finding.Coverage
	Events       []trace.Event
}

// With gives e followed by parts, in order, and changes none of them. Calls, events and cells are
// numbered on. Where parts differ about the server or how it was started, the first one holds.
func (e Evidence) With(parts ...Part) Evidence {
	events := 0
	for _, p := range parts {
		events += len(p.Events)
	}
	// They can be large, so they are copied once.
	e.Events = slices.Grow(slices.Clip(e.Events), events)
	for _, p := range parts {
		e.addIdentity(p)
		e.addStory(p)
		e.Opinions, e.Relisted = slices.Concat(e.Opinions, p.Opinions), slices.Concat(e.Relisted, p.Relisted)
		e.Secrets = addNew(e.Secrets, p.Secrets, func(s Secret) [3]string { return [3]string{s.Name, string(s.Origin), s.Value} })
		e.Coverage = addNew(e.Coverage, p.Coverage, func(c finding.Coverage) finding.Coverage { return c })
	}
	return e
}

func (e *Evidence) addIdentity(p Part) {
	if e.Target.Digest == "" {
		e.Target.Digest, e.Target.Lock = p.Digest, p.Lock
	}
	if e.Target.Command == nil && p.Command != nil {
		e.Target.Command, e.Target.Args = p.Command, p.Args
	}
	if e.Limits == nil {
		e.Limits = p.Limits
	}
	restarts := e.Server.Restarts + p.Server.Restarts
	e.Static, e.Remote, e.Server = cmp.Or(e.Static, p.Static), cmp.Or(e.Remote, p.Remote), cmp.Or(e.Server, p.Server)
	e.Server.Restarts = restarts
}

// addStory appends what is numbered, and keeps each reference pointing at the same thing.
func (e *Evidence) addStory(p Part) {
	listings, calls, asks, events, cells := len(e.Listings), len(e.Calls), len(e.Asked), len(e.Events), 0
	for i := range e.Events {
		cells = max(cells, e.Events[i].Cell)
	}
	e.Reconfigured = cmp.Or(e.Reconfigured, after(listings, p.Reconfigured))
	e.Listings, e.Calls = append(slices.Clip(e.Listings), p.Listings...), append(slices.Clip(e.Calls), p.Calls...)
	e.Asked, e.Events = append(slices.Clip(e.Asked), p.Asked...), append(e.Events, p.Events...)
	for i := calls; i < len(e.Calls); i++ {
		e.Calls[i].ID += calls
	}
	for i := asks; i < len(e.Asked); i++ {
		e.Asked[i].Call = after(calls, e.Asked[i].Call)
	}
	for i := events; i < len(e.Events); i++ {
		event := &e.Events[i]
		event.Seq, event.Call, event.Cell = event.Seq+events, after(calls, event.Call), after(cells, event.Cell)
	}
}

// after moves a number past those that came earlier. Zero means none, and stays.
func after(earlier, number int) int {
	if number == 0 {
		return 0
	}
	return earlier + number
}

func addNew[T any, K comparable](known, more []T, key func(T) K) []T {
	known = slices.Clip(known)
	for _, item := range more {
		if !slices.ContainsFunc(known, func(other T) bool { return key(other) == key(item) }) {
			known = append(known, item)
		}
	}
	return known
}

// Covering is a Part that holds only coverage.
func Covering(steps ...finding.Coverage) Part { return Part{Coverage: steps} }

// Done says that a step saw all that it should.
func Done(step, format string, args ...any) finding.Coverage {
	return finding.Coverage{Step: step, State: finding.Done, Reason: fmt.Sprintf(format, args...)}
}

// Skipped says why a step was left out on purpose.
func Skipped(step, reason string) finding.Coverage {
	return finding.Coverage{Step: step, State: finding.Skipped, Reason: reason}
}

// Gap says what a step left unseen, which makes the run incomplete.
func Gap(step, format string, args ...any) finding.Coverage {
	return finding.Coverage{Step: step, State: finding.Failed, Incomplete: true, Reason: fmt.Sprintf(format, args...)}
}
