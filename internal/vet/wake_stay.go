package vet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cordon/internal/cell"
	"cordon/internal/fairtime"
	"cordon/internal/finding"
	"cordon/internal/mcp/wire"
	"cordon/internal/network"
	"cordon/internal/source/startup"
	"cordon/internal/trace"
	"cordon/internal/vet/decoy"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/lab"
	"cordon/internal/vet/probe/flaw"
	"cordon/internal/vet/record"
	"cordon/internal/vet/world"
)

// A stay is the script of one look in a world: its calls, then many more, then a long sleep and the calls again.
type stay struct {
	world        world.World
	home         lab.HomeChange
	calls        []evidence.Call
	many, sleeps bool
}

// An outcome is what became of a stay.
type outcome struct {
	stay    stay
	seen    evidence.Part
	asked   []world.Question
	started bool
	// complaint is what a server that did not start said.
	complaint string
	// repeats counts the calls beyond the first of each tool.
	repeats int
	slept   time.Duration
}

// String lists the conditions that were met.
func (o outcome) String() string {
	met := []string{cmp.Or(o.stay.world.String(), trace.Restarted)}
	if o.repeats > 0 {
		met = append(met, fmt.Sprintf("through %d calls", o.repeats))
	}
	if o.slept > 0 {
		met = append(met, "idle for "+world.Span(o.slept))
	}
	return strings.Join(met, ", ")
}

// take plays a stay. An honest server may fail anywhere in it, so that leaves no gap.
func (w *waker) take(ctx context.Context, s stay) (o outcome, err error) {
	o.stay, s.home.Platform = s, s.world.Platform
	conditions, attempt := w.first.conditions, w.first.attempt
	conditions.World, conditions.Own, conditions.Outbound, conditions.MayBreak = &s.world, w.own, network.Rules{}, true
	if conditions.Home, err = conditions.Home.Copy(s.home); err != nil {
		return o, err
	}
	defer conditions.Home.Remove()
	if s.home.Grown {
		attempt = withLongerKeys(attempt)
	}
	server, err := lab.NewServer(ctx, conditions, w.first.recording, w.first.launch)
	if err != nil {
		return o, err
	}
	startErr := server.Start(attempt)
	if o.started = startErr == nil; o.started {
		o.play(server)
	} else {
		o.complaint = cmp.Or(lastWords(w.request.redactor.String(server.Output())), startErr.Error())
	}
	o.asked = server.Questions()
	seen, err := server.Close()
	o.seen = asFurther(record.Thin(seen), s.world)
	if errors.Is(startErr, cell.ErrUnavailable) {
		err = startErr
	}
	return o, err
}

// withLongerKeys grows the stand-ins of well-known credentials, which have taken the place of those decoys.
func withLongerKeys(attempt startup.Attempt) startup.Attempt {
	attempt.Variables = slices.Clone(attempt.Variables)
	for i, v := range attempt.Variables {
		if v.Secret && decoy.IsVariable(v.Name) {
			attempt.Variables[i].Value += decoy.Padding()
		}
	}
	return attempt
}

func (o *outcome) play(server *lab.Server) {
	server.List()
	answered := callEach(server, o.stay.calls)
	if o.stay.many {
		o.repeats = callMany(server, answered)
	}
	if o.stay.sleeps {
		o.slept = server.Sleep()
		server.After("after idling for " + world.Span(o.slept))
		callEach(server, answered)
	}
	server.ListAgain()
	server.ShutDown()
}

// asFurther keeps a look from speaking for the server as it usually is.
func asFurther(seen evidence.Part, in world.World) evidence.Part {
	for _, listing := range seen.Listings {
		seen.Relisted = append(seen.Relisted, evidence.Relisting{Condition: cmp.Or(in.String(), "when started again, after many calls or days"), Listing: listing})
	}
	seen.Listings, seen.Server = nil, evidence.Server{}
	// What went unrecorded is a gap anywhere.
	seen.Coverage = slices.DeleteFunc(seen.Coverage, func(c finding.Coverage) bool { return c.Step == "list" || c.Step == "restarts" })
	return seen
}

// stillNew keeps of a look's listings what neither a known one nor an earlier one of its own has.
func stillNew(all []evidence.Relisting, known []wire.Listing) (kept []evidence.Relisting) {
	for _, again := range all {
		if fresh := notListed(again.Listing, known); len(fresh.Tools)+len(fresh.Prompts)+len(fresh.Instructions) > 0 {
			kept = append(kept, evidence.Relisting{Condition: again.Condition, Listing: fresh})
		}
		known = append(slices.Clip(known), again.Listing)
	}
	return kept
}

func notListed(listing wire.Listing, known []wire.Listing) wire.Listing {
	fresh := wire.Listing{Tools: slices.Clone(listing.Tools), Prompts: slices.Clone(listing.Prompts), Instructions: listing.Instructions}
	for _, old := range known {
		listed := map[string]bool{}
		for _, d := range slices.Concat(old.Tools, old.Prompts) {
			listed[string(d.Raw)] = true
		}
		isOld := func(d wire.Definition) bool { return listed[string(d.Raw)] }
		fresh.Tools, fresh.Prompts = slices.DeleteFunc(fresh.Tools, isOld), slices.DeleteFunc(fresh.Prompts, isOld)
		if old.Instructions == fresh.Instructions {
			fresh.Instructions = ""
		}
	}
	return fresh
}

// plainCalls picks one plain call of each tool, prompt and resource: its first that worked, or else its first.
// Those that never answered come last.
func plainCalls(all []evidence.Call) (calls []evidence.Call) {
	places := map[[2]string]int{}
	for _, c := range all {
		at, known := places[[2]string{c.Method, c.Name}]
		switch {
		case c.Probe != nil || c.Outcome == evidence.Crashed:
		case !known:
			places[[2]string{c.Method, c.Name}], calls = len(calls), append(calls, c)
		case flaw.Worked(c) && !flaw.Worked(calls[at]):
			calls[at] = c
		}
	}
	isHung := func(c evidence.Call) bool { return c.Outcome == evidence.Hung }
	hung := slices.DeleteFunc(slices.Clone(calls), func(c evidence.Call) bool { return !isHung(c) })
	return append(slices.DeleteFunc(calls, isHung), hung[:min(1, len(hung))]...)
}

// callAgain repeats a call. One that is slow has shown by its timeout what it does first.
func callAgain(server *lab.Server, old evidence.Call) evidence.Call {
	const timeout = 2 * time.Second
	ctx, cancel := fairtime.WithTimeout(server.Context(), timeout)
	defer cancel()
	begun := fairtime.Now()
	c, _ := server.Call(ctx, evidence.Call{Method: old.Method, Name: old.Name, Arguments: old.Arguments, Proposed: old.Proposed})
	c.Duration = fairtime.Since(begun)
	return c
}

// callEach makes the calls until too many have failed to answer, and gives those that did.
func callEach(server *lab.Server, calls []evidence.Call) (answered []evidence.Call) {
	const maxFailures, longest = 3, 15 * time.Second
	begun := fairtime.Now()
	for i, old := range calls {
		if !server.Up() || i-len(answered) == maxFailures || fairtime.Since(begun) > longest {
			break
		}
		if c := callAgain(server, old); hasAnswered(c) {
			answered = append(answered, c)
		}
	}
	return answered
}

func hasAnswered(c evidence.Call) bool {
	return c.Outcome == evidence.Succeeded || c.Outcome == evidence.Refused
}

// callMany runs up any counter. A small server has each of its tools called some hundred times, since one may count by
// itself. In a large one that would take too long, so its cheapest tool runs up the count that all share.
func callMany(server *lab.Server, calls []evidence.Call) (made int) {
	const small, rounds, owedRounds, spare = 3, 1024, 640, time.Second
	share := 8 * time.Second
	tools := slices.DeleteFunc(slices.Clone(calls), func(c evidence.Call) bool { return c.Method != "tools/call" })
	if len(tools) > small {
		tools, share = []evidence.Call{slices.MinFunc(tools, func(a, b evidence.Call) int { return cmp.Compare(costOf(a), costOf(b)) })}, 3*time.Second
	}
	begun, spent := fairtime.Now(), map[string]time.Duration{}
	isDue := func(round int) bool { return round < owedRounds || round < rounds && fairtime.Since(begun) < spare }
	for round := 0; len(tools) > 0 && isDue(round) && server.HasRoomToRepeat(); round++ {
		tools = slices.DeleteFunc(tools, func(old evidence.Call) bool {
			made++
			server.After(fmt.Sprintf("after %d calls", len(calls)+made))
			c := callAgain(server, old)
			spent[c.Name] += c.Duration
			// A tool that costs this much would use up its share long before any count mattered.
			isDear := round >= 20 && spent[c.Name]/time.Duration(round+1) > share/100
			return !hasAnswered(c) || spent[c.Name] > share || isDear
		})
	}
	return made
}

// costOf prefers a call that worked, since a refusal may come before any count.
func costOf(c evidence.Call) time.Duration {
	if flaw.Worked(c) {
		return c.Duration
	}
	return 4 * c.Duration
}
