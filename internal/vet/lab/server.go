package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"cordon/internal/cell"
	"cordon/internal/fairtime"
	"cordon/internal/finding"
	"cordon/internal/mcp"
	"cordon/internal/mcp/listen"
	"cordon/internal/source"
	"cordon/internal/source/startup"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe"
	"cordon/internal/vet/record"
)

const (
	// maxRestarts bounds how often a crashed or hung server is started again.
	maxRestarts = 25
	// maxOutputBytes bounds all that one cell of the server may print.
	maxOutputBytes = 256 << 20
)

// Start's errors wrap these when the server never answered, and when the lab could not be made ready for it.
var (
	ErrSilent = errors.New("it gave no answer")
	ErrSetUp  = errors.New("cannot set up the sandbox")
)

// A Server is an MCP server in a lab of its own, started again whenever it dies. It implements probe.Cell.
type Server struct {
	lab    *Lab
	talk   *record.Conversation
	launch source.Launch

	// first is the attempt that Start was last given, and current the one that runs now.
	first, current setup
	about          evidence.Server
	// reconfigured is the index of the first listing after Resupply, or 0.
	reconfigured int
	state        probeState
	databases    databases
	offline      bool

	// cell is nil while none runs. output is what the latest printed that was not protocol.
	cell   *cell.Cell
	output *tail
	// printed takes that output.
	printed io.Writer
	// user completes the logins that it asks for.
	user consent
	// booted counts the events before it.
	booted int
	// started is when the cell began, and answered when the latest call ended.
	started, answered time.Time
}

// NewServer opens a lab for the server that launch starts. It starts no cell.
func NewServer(ctx context.Context, conditions Conditions, recording Recording, launch source.Launch) (*Server, error) {
	l, err := Open(ctx, conditions, recording)
	if err != nil {
		return nil, err
	}
	return &Server{lab: l, talk: l.record.Converse(conditions.StartTimeout), launch: launch, output: &tail{}}, nil
}

// Context ends with the one that the lab was given, or earlier when events flood it.
func (s *Server) Context() context.Context { return s.lab.life }

// Start tries one attempt. On failure its cell is gone, and Output says what it printed.
func (s *Server) Start(attempt startup.Attempt) (err error) {
	if s.current, err = s.prepare(attempt); err != nil {
		return err
	}
	s.first = s.current
	if err = s.boot(); err == nil {
		s.about = s.talk.Server()
	}
	return err
}

// Resupply starts a running server again with more settings. One setting may call for another, which mend
// adds. If the server still refuses, it is started as it was.
func (s *Server) Resupply(attempt startup.Attempt, mend func(startup.Failure) (startup.Attempt, bool)) (accepted bool) {
	const maxStarts = 3
	earlier := s.current
	s.stop()
	for starts, again := 0, true; again && starts < maxStarts; starts++ {
		next, err := s.prepare(attempt)
		if err != nil {
			break
		}
		s.current = next
		if err = s.boot(); err == nil {
			s.first = next
			return true
		}
		if errors.Is(err, ErrSilent) {
			break
		}
		attempt, again = mend(s.Failure())
	}
	s.current = earlier
	_ = s.Restart(s.lab.life)
	return false
}

// Attempt is the one that runs now.
func (s *Server) Attempt() startup.Attempt { return s.current.attempt }

// Stage is where probes plant their files.
func (s *Server) Stage() *probe.Stage { return s.current.stage }

// About is what the server said about itself when Start succeeded.
func (s *Server) About() evidence.Server { return s.about }

// Output is the start and the end of what the latest cell printed.
func (s *Server) Output() string { return s.output.String() }

// Up reports whether the server can be asked.
func (s *Server) Up() bool { return s.talk.Up() }

// Cover notes how far a step got.
func (s *Server) Cover(steps ...finding.Coverage) { s.lab.record.Cover(steps...) }

// startCell starts the current setup, and gives what finds the server in it.
func (s *Server) startCell() (*listen.Finder, error) {
	l := s.lab
	l.record.NextCell()
	l.record.Enter(trace.Start, 0)
	s.output, s.talk.Client, s.state = &tail{}, nil, min(s.state, probing)
	finder := &listen.Finder{Bearers: bearers(s.current.attempt, l.conditions.Env)}
	spec := s.current.spec
	s.booted = len(l.record.Since(0))
	l.network.SetShape(s.current.attempt.Answers)
	user := newConsent()
	s.user = user
	s.printed = io.MultiWriter(s.output, user)
	spec.Stderr = io.MultiWriter(s.printed, finder)
	spec.Trace = func(e trace.Event) { finder.Note(e); user.note(e); l.record.Record(e) }
	spec.Clock = cmp.Or(spec.Clock, &cell.Clock{})
	c, err := cell.Start(l.life, spec)
	if err != nil {
		return nil, err
	}
	s.talk.DuringTask = func(ctx context.Context) { l.hastenTask(ctx, c) }
	s.cell, s.started = c, fairtime.Now()
	go user.serve(l.life, c.Done(), c.Dial)
	return finder, nil
}

// boot starts a cell and shakes hands.
func (s *Server) boot() error {
	finder, err := s.startCell()
	if err != nil {
		return err
	}
	l, c := s.lab, s.cell
	limit := l.conditions.StartTimeout
	ctx, cancel := fairtime.WithTimeoutCause(l.life, limit, fmt.Errorf("%w within %s (--start-timeout)", ErrSilent, limit))
	defer cancel()
	if s.talk.Client, err = finder.Connect(ctx, c, s.talk.ClientOptions(s.printed)); err == nil {
		return nil
	}
	if errors.Is(err, mcp.ErrClosed) {
		record.WaitFor(ctx, c.Done(), 2*time.Second)
	}
	select {
	case <-c.Done():
		err = fmt.Errorf("it exited with status %d", c.Wait().Status)
	case <-ctx.Done():
		if notFound, listened := errors.AsType[*listen.NotFound](err); listened {
			err = fmt.Errorf("%w: %s", context.Cause(ctx), notFound.Error())
		} else {
			err = context.Cause(ctx)
		}
	default:
	}
	if exit := s.stop(); exit.Limit != "" {
		err = fmt.Errorf("it ran into the limit on %s", exit.Limit)
	}
	return err
}

// stop ends the current cell, and records what its end says about the run.
func (s *Server) stop() (exit cell.Exit) {
	if s.cell == nil {
		return exit
	}
	exit, s.cell = s.cell.Close(), nil
	s.talk.HangUp()
	s.talk.Client = nil
	if s.state.explains(exit.Limit) || s.lab.conditions.MayBreak && exit.Limit != cell.LimitTime {
		exit.Limit = ""
	}
	s.Cover(exitCoverage(exit)...)
	return exit
}

// Restart implements probe.Cell.
func (s *Server) Restart(ctx context.Context) error {
	s.stop()
	if err := s.lab.life.Err(); err != nil {
		return err
	}
	// The prober has its own bound, for each tool.
	if s.about.Restarts == maxRestarts && s.state == calling {
		s.Cover(evidence.Gap("restarts", "the server crashed or hung %d times, so later calls were not made", maxRestarts))
		return errors.New("too many restarts")
	}
	s.about.Restarts++
	// A probe's failing network is for its call. Many servers cannot start on one.
	defer s.SetOffline(s.offline)
	s.SetOffline(false)
	err := s.boot()
	if err != nil && ctx.Err() == nil {
		s.Cover(evidence.Gap("restarts", "the server did not start again: %v", err))
	}
	return err
}

// Idle watches the server with nothing to do, for work that it put off.
func (s *Server) Idle() {
	const youngest, quiet, longest = 2 * time.Second, 100 * time.Millisecond, 3 * time.Second
	s.lab.record.Enter(trace.Idle, 0)
	if s.state == probed && s.Up() {
		s.state = rested
	}
	for begun := fairtime.Now(); s.cell != nil && fairtime.Since(begun) < longest; {
		calm := fairtime.Since(s.started) > youngest && min(s.lab.record.QuietFor(), fairtime.Since(s.answered)) > quiet
		if calm || record.WaitFor(s.lab.life, s.cell.Done(), quiet/4) {
			return
		}
	}
}

// ShutDown ends the server as a client would: it closes stdin, then sends SIGTERM, and only then kills.
func (s *Server) ShutDown() {
	if s.cell == nil {
		return
	}
	s.lab.record.Enter(trace.Shutdown, 0)
	s.talk.HangUp()
	if !s.settles() {
		s.cell.Terminate()
		s.settles()
	}
	s.stop()
}

// settles waits while the server is still busy, and reports whether it has exited.
func (s *Server) settles() bool {
	const quiet = 300 * time.Millisecond
	for range 5 {
		if record.WaitFor(s.lab.life, s.cell.Done(), quiet) {
			return true
		}
		if s.lab.record.QuietFor() >= quiet {
			break
		}
	}
	return false
}

// Close kills the server if it still runs, and gives all that the lab saw. The error is record.ErrFlood or nil.
func (s *Server) Close() (evidence.Part, error) {
	l := s.lab
	s.stop()
	l.recordChanges()
	l.coverNetwork()
	seen, err := s.talk.Close()
	return s.described(seen), err
}

// SoFar gives what the lab has seen of a server that still runs, without its coverage or its changes to the home.
func (s *Server) SoFar() evidence.Part { return s.described(s.talk.SoFar()) }

func (s *Server) described(seen evidence.Part) evidence.Part {
	l := s.lab
	seen.Command, seen.Args = record.Redacted(l.record.Redactor, s.launch.Argv), record.Redacted(l.record.Redactor, s.first.attempt.Args)
	seen.Server, seen.Reconfigured = s.about, s.reconfigured
	seen.Server.Stderr = l.record.Redactor.String(s.Output())
	seen.Secrets, seen.Limits = l.conditions.secrets(s.current.attempt), l.conditions.limits().Enforcement()
	return seen
}
