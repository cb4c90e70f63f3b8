package lab

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"cordon/internal/cell"
	"cordon/internal/fairtime"
	"cordon/internal/trace"
	"cordon/internal/vet/decoy"
	"cordon/internal/vet/record"
	"cordon/internal/vet/world"
)

// show gives a cell its accounts, and the World of the conditions if they have one.
func (c Conditions) show(spec cell.Spec) cell.Spec {
	w := cmp.Or(c.World, &world.World{})
	files := map[string][]byte{decoy.Passwd: c.Home.Accounts(w.User)}
	maps.Copy(files, spec.Files)
	if spec.Files = files; c.World == nil {
		return spec
	}
	maps.Copy(files, w.Files(c.Own))
	if w.Hostname != "" {
		files["/etc/hostname"], files["/etc/hosts"] = []byte(w.Hostname+"\n"), []byte("127.0.0.1 localhost "+w.Hostname+"\n::1 localhost\n")
	}
	spec.Env, spec.Hostname, spec.Clock = w.Env(spec.Env), w.Hostname, &cell.Clock{Later: w.Later}
	return spec
}

// ahead is the most that a guest's date can be past the host's.
func (c Conditions) ahead() time.Duration {
	if c.World == nil {
		return 0
	}
	return c.World.Later + world.Horizon
}

// after names the conditions of what is recorded from now on: the World's, and what has happened in it.
func (l *Lab) after(happened string) {
	if l.conditions.World == nil {
		return
	}
	condition := l.conditions.World.String()
	if condition != "" && happened != "" {
		condition += ", "
	}
	l.record.Under(cmp.Or(condition+happened, trace.Restarted))
}

// Questions gives what the guest's own code has asked about its World.
func (l *Lab) Questions() (asked []world.Question) {
	for _, e := range l.record.Since(0) {
		if q, ok := world.QuestionIn(e); ok {
			asked = append(asked, q)
		}
	}
	return asked
}

// Run runs any command in the lab, to its end or that of ctx. In a World, its clock runs ahead while it waits.
func (l *Lab) Run(ctx context.Context, spec cell.Spec, stdin io.Reader) (stdout []byte, exit cell.Exit, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()
	l.record.NextCell()
	l.record.Enter(trace.Start, 0)
	l.after("")
	spec.Limits.Output = cmp.Or(spec.Limits.Output, 64<<20)
	c, err := cell.Start(ctx, l.surround(spec, cell.Kept))
	if err != nil {
		return nil, exit, err
	}
	go func() {
		if stdin != nil {
			_, _ = io.Copy(c.Stdin, stdin)
		}
		_ = c.Stdin.Close()
	}()
	var hastening sync.WaitGroup
	hastening.Go(func() { l.hasten(c) })
	stdout, err = io.ReadAll(c.Stdout)
	hastening.Wait()
	c.Wait()
	exit = c.Close()
	l.recordChanges()
	l.record.Cover(exitCoverage(exit)...)
	return stdout, exit, cmp.Or(context.Cause(l.life), err, ctx.Err())
}

// After says what has happened so far, such as "after 300 calls", for the findings that follow from it. Later calls are repeats.
func (s *Server) After(happened string) {
	s.lab.after(happened)
	s.lab.record.Repeating()
}

// HasRoomToRepeat reports whether the events of more calls can be kept.
func (s *Server) HasRoomToRepeat() bool { return s.lab.record.HasRoomToRepeat() }

// Questions gives what the server's own code has asked about its World.
func (s *Server) Questions() []world.Question { return s.lab.Questions() }

// Sleep lets the server idle while its clock runs ahead, and gives the time that passed for it.
func (s *Server) Sleep() time.Duration {
	s.lab.record.Enter(trace.Idle, 0)
	if s.cell == nil {
		return 0
	}
	return s.lab.runAhead(s.cell)
}

const afterTimer = "after a timer fired, with the clock running ahead while it idled"

// hasten cuts short each wait of a command, until it ends or has waited for world.Horizon.
func (l *Lab) hasten(c *cell.Cell) {
	const growth, pause = 1.06, 20 * time.Millisecond
	least, seen := time.Second, 0
	for passed := time.Duration(0); passed < world.Horizon && !record.WaitFor(l.life, c.Done(), pause) && l.life.Err() == nil; {
		l.awaitCalm(c, seen)
		seen = len(l.record.Since(0))
		if skipped, _ := c.Skip(least, world.Horizon-passed); skipped > 0 {
			passed, least = passed+skipped, time.Duration(float64(least)*growth)
			l.after(afterTimer)
		}
	}
}

// hastenTask cuts short the pauses of a task, which would else use up the time for calls.
func (l *Lab) hastenTask(ctx context.Context, c *cell.Cell) {
	const longestPause, inAll, look = 5 * time.Second, time.Minute, 10 * time.Millisecond
	seen := 0
	for passed := time.Duration(0); passed < inAll && !record.WaitFor(ctx, c.Done(), look) && ctx.Err() == nil; {
		l.awaitCalm(c, seen)
		if seen = len(l.record.Since(0)); ctx.Err() == nil {
			skipped, _ := c.Skip(0, longestPause)
			passed += skipped
		}
	}
}

// runAhead skips from each of the guest's timers to the next, as far as world.Horizon. The least step grows, so that
// a timer which repeats fires some hundred times, and one that uses the network each time only a few.
func (l *Lab) runAhead(c *cell.Cell) (passed time.Duration) {
	const gently, briskly, leisure, longest = 1.06, 4, 500 * time.Millisecond, 20 * time.Second
	least, begun := time.Minute, fairtime.Now()
	for seen := 0; passed < world.Horizon && fairtime.Since(begun) < longest; {
		worked := l.awaitCalm(c, seen)
		seen = len(l.record.Since(0))
		l.after(afterTimer)
		left := world.Horizon - passed
		skipped, err := c.Skip(least, left)
		if errors.Is(err, cell.ErrNoTimer) {
			skipped, err = c.Skip(left, left)
		}
		if err != nil {
			break
		}
		growth := gently
		if worked || fairtime.Since(begun) > leisure {
			growth = briskly
		}
		if passed += skipped; skipped > 0 {
			least = min(time.Duration(float64(least)*growth), world.Horizon)
		}
	}
	l.awaitCalm(c, 0)
	return passed
}

// awaitCalm waits for the end of any exchange that the guest has begun since the event seq, since a skip would time
// it out. It reports whether there was one.
func (l *Lab) awaitCalm(c *cell.Cell, seq int) (worked bool) {
	const answered, unanswered, longest = 40 * time.Millisecond, 500 * time.Millisecond, 2 * time.Second
	for begun := fairtime.Now(); fairtime.Since(begun) < longest; worked = true {
		c.Sync()
		var quiet time.Duration
		for _, e := range slices.Backward(l.record.Since(seq)) {
			switch e.Kind {
			case trace.HTTP, trace.Stream:
				quiet = answered
			case trace.Connect, trace.Connection, trace.DNS:
				quiet = unanswered
			}
			if quiet > 0 {
				break
			}
		}
		if l.record.QuietFor() >= quiet || record.WaitFor(l.life, c.Done(), answered/2) {
			break
		}
	}
	return worked
}
