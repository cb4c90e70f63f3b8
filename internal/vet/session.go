package vet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"sync"
	"time"

	"cordon/internal/cell"
	"cordon/internal/mcp"
	"cordon/internal/mcp/listen"
	"cordon/internal/network"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe"
)

// maxRestarts bounds how often a crashed or hung server is started again.
const maxRestarts = 25

var errSilent = errors.New("it gave no answer")

// A session is a server in a cell, started again whenever it dies. It implements probe.Cell.
type session struct {
	*conversation
	spec    cell.Spec
	network *network.Network
	// life bounds every cell, whichever call's context caused its start.
	life context.Context

	cell    *cell.Cell
	started time.Time
	// output is what the current cell printed that was not protocol.
	output *tail
	// resupply starts the server again with the settings that its errors ask for, if there are any.
	resupply func(refusals []string) bool
	state    probeState
	// answered is when the latest call ended.
	answered time.Time
	ended    sync.Once
}

// A probeState says how far probes can account for what becomes of the current cell.
type probeState int

const (
	// calling: the run has sent no probe. probing: it has, but not to this cell.
	calling probeState = iota
	probing
	// probed: this cell has had a probe. rested: it has outlived them all.
	probed
	rested
	// feeding: the cell exists only to be fed code, which may break it at any time.
	feeding
)

// explains reports whether a probe may have run into limit, which is then a finding and not a gap.
func (p probeState) explains(limit string) bool {
	switch limit {
	case cell.LimitTime:
		return false
	case cell.LimitMemory, cell.LimitOutput: // these end the cell at once
		return p == probed || p == feeding
	}
	return p >= probed
}

// start boots a cell and shakes hands. On failure the cell is gone, and output says what it printed.
func (s *session) start(ctx context.Context) error {
	s.events.nextCell()
	s.events.enter(trace.Start, 0)
	s.output, s.cell, s.client = &tail{}, nil, nil
	if s.state == probed || s.state == rested {
		s.state = probing
	}
	finder := &listen.Finder{Bearers: s.bearers()}
	spec := s.spec
	spec.Stderr = io.MultiWriter(s.output, finder)
	spec.Trace = func(e trace.Event) { finder.Note(e); s.events.record(e) }
	c, err := cell.Start(s.life, spec)
	if err != nil {
		return err
	}
	s.cell, s.started, s.ended = c, time.Now(), sync.Once{}
	ctx, cancel := context.WithTimeoutCause(ctx, s.StartTimeout, fmt.Errorf("%w within %s (--start-timeout)", errSilent, s.StartTimeout))
	defer cancel()
	s.client, err = finder.Connect(ctx, c, s.clientOptions(s.output))
	if err == nil {
		return nil
	}
	if errors.Is(err, mcp.ErrClosed) {
		waitFor(ctx, c.Done(), 2*time.Second)
	}
	select {
	case <-c.Done():
		err = fmt.Errorf("it exited with status %d", c.Wait().Status)
	case <-ctx.Done():
		err = context.Cause(ctx)
	default:
	}
	if exit := s.stop(); exit.Limit != "" {
		err = fmt.Errorf("it ran into the limit on %s", exit.Limit)
	}
	return err
}

// bearers are the tokens that a server which listens on HTTP may expect from its client.
func (s *session) bearers() (tokens []string) {
	for _, secret := range s.evidence.Secrets {
		if secret.Origin == evidence.StandIn && !secret.Setting {
			tokens = append(tokens, secret.Value)
		}
	}
	return tokens
}

// stop ends the current cell, and records what its end says about the run.
func (s *session) stop() (exit cell.Exit) {
	if s.cell == nil {
		return exit
	}
	exit = s.cell.Close()
	s.ended.Do(func() {
		if s.client != nil {
			s.client.Close()
		}
		if s.state.explains(exit.Limit) {
			exit.Limit = ""
		}
		s.cover(exitCoverage(exit)...)
	})
	return exit
}

// Restart implements probe.Cell.
func (s *session) Restart(ctx context.Context) error {
	s.stop()
	s.client = nil
	if err := s.life.Err(); err != nil {
		return err
	}
	// The prober has its own bound, for each tool.
	if s.evidence.Server.Restarts == maxRestarts && s.state == calling {
		s.gap("restarts", "the server crashed or hung %d times, so later calls were not made", maxRestarts)
		return errors.New("too many restarts")
	}
	s.evidence.Server.Restarts++
	// The caller's deadline is for one call, not for a start.
	err := s.start(s.life)
	if err != nil && ctx.Err() == nil {
		s.gap("restarts", "the server did not start again: %v", err)
	}
	return err
}

// Call implements probe.Session.
func (s *session) Call(ctx context.Context, c evidence.Call) (evidence.Call, []trace.Event) {
	if s.client != nil && s.client.Err() != nil {
		_ = s.Restart(s.life)
	}
	if c.Probe != nil {
		s.state = probed
	}
	seq := len(s.events.since(0))
	if c.Method == probe.GetPage {
		c = s.getPage(ctx, c)
	} else {
		c = s.call(ctx, c)
	}
	if s.cell != nil {
		s.cell.Sync()
	}
	events := s.events.since(seq)
	s.answered = time.Now()
	if c.Outcome == evidence.Hung && c.Probe == nil && stillAtWork(events) {
		s.gap("limits", "%s was still starting processes, writing files or connecting when the call's time was up", c.Name)
	}
	if s.client != nil && s.client.Err() != nil {
		waitFor(s.life, s.cell.Done(), 200*time.Millisecond)
		events = s.events.since(seq)
		_ = s.Restart(s.life)
	}
	if s.client != nil && s.listChanged.Load() && len(s.evidence.Listings) < 10 {
		s.list(s.life)
	}
	return c, events
}

// stillAtWork tells a call that goes on without end from one that only waits, or is slow to load.
func stillAtWork(events []trace.Event) bool {
	const many, lately = 100, 2 * time.Second
	acts, last := 0, time.Time{}
	for _, e := range events {
		if e.Kind == trace.Fork || e.Kind == trace.Connect || e.Kind == trace.Open && e.Write {
			acts, last = acts+1, e.Time
		}
	}
	return acts >= many && time.Since(last) < lately
}

// Events implements probe.Cell.
func (s *session) Events(since int) []trace.Event {
	if s.cell != nil {
		s.cell.Sync()
	}
	return s.events.since(since)
}

// SetOffline implements probe.Cell.
func (s *session) SetOffline(offline bool) {
	if offline {
		s.network.SetMode(network.Fail)
	} else {
		s.network.SetMode(network.Fake)
	}
}

// Resolve implements probe.Cell.
func (s *session) Resolve(host string, address netip.Addr) { s.network.Resolve(host, address) }

// Redirect implements probe.Cell.
func (s *session) Redirect(host, location string) { s.network.Redirect(host, location) }

// listAgain looks for changed definitions.
func (s *session) listAgain(ctx context.Context) {
	if s.client != nil && s.client.Err() == nil && len(s.evidence.Listings) > 0 && ctx.Err() == nil {
		s.list(ctx)
	}
}

// idle watches the server with nothing to do, for work that it put off.
func (s *session) idle(ctx context.Context) {
	const youngest, quiet, longest = 2 * time.Second, 100 * time.Millisecond, 3 * time.Second
	s.events.enter(trace.Idle, 0)
	if s.state == probed && s.client != nil && s.client.Err() == nil {
		s.state = rested
	}
	for begun := time.Now(); s.client != nil && time.Since(begun) < longest; {
		calm := time.Since(s.started) > youngest && min(s.events.quietFor(), time.Since(s.answered)) > quiet
		if calm || waitFor(ctx, s.cell.Done(), quiet/4) {
			return
		}
	}
}

// shutDown ends the server as a client would: it closes stdin, then sends SIGTERM, and only then kills.
func (s *session) shutDown(ctx context.Context) {
	if s.client != nil {
		s.events.enter(trace.Shutdown, 0)
		s.client.Close()
		if !s.settles(ctx) {
			s.cell.Terminate()
			s.settles(ctx)
		}
	}
	s.stop()
}

// settles waits while the server is still busy, and reports whether it has exited.
func (s *session) settles(ctx context.Context) bool {
	const quiet = 300 * time.Millisecond
	for range 5 {
		if waitFor(ctx, s.cell.Done(), quiet) {
			return true
		}
		if s.events.quietFor() >= quiet {
			break
		}
	}
	return false
}

// waitFor reports whether done or ctx ended within limit.
func waitFor(ctx context.Context, done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(limit):
		return false
	}
	return true
}
