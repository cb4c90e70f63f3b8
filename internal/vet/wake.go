package vet

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"cordon/internal/finding"
	"cordon/internal/source"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/judge"
	"cordon/internal/vet/lab"
	"cordon/internal/vet/world"
)

// conditionsStep is the coverage of the looks under other conditions.
const conditionsStep = "conditions"

// maxWakingEvents keeps a server that floods each world from filling the memory.
const maxWakingEvents = 200_000

// A waker looks at a server that ran under the conditions that sleeping code waits for.
type waker struct {
	request request
	first   look
	// head says what the server is for, and own where its code lies in the guest.
	head evidence.Evidence
	own  []string
	// facts are inspection's. outcomes and unmet are those of the latest round of worlds.
	facts    []evidence.Fact
	outcomes []outcome
	unmet    []string
	// condemned holds the serious findings that need no narrowing down, and tested the sites that had a trial.
	condemned, tested map[string]bool
	tests             int
	// startsLater is set once the server has started at a later date.
	startsLater bool
}

// wake starts the server again in other worlds, each with a copy of the home that the first look left.
// known is the evidence so far, in which inspection has found the values that the code tests for.
func wake(ctx context.Context, r request, first look, tree *source.Installed, known evidence.Evidence) ([]evidence.Part, error) {
	switch {
	case !first.ran || ctx.Err() != nil:
		return nil, nil //nolint:nilerr // conclude reports a run that was cut short
	case r.OneLook:
		return []evidence.Part{evidence.Covering(evidence.Skipped(conditionsStep, "CORDON_OTHER_CONDITIONS is false"))}, nil
	}
	w := newWaker(r, first, tree, known)
	parts, err := w.tryWorlds(ctx)
	return w.covered(parts), err
}

func newWaker(r request, first look, tree *source.Installed, known evidence.Evidence) *waker {
	w := &waker{request: r, first: first, own: ownFolders(tree, known.Static), tested: map[string]bool{}}
	w.head = evidence.Evidence{Target: known.Target, Server: known.Server, Documented: known.Documented, Watched: true, Listings: first.seen.Listings}
	if known.Static != nil {
		w.facts = known.Static.Facts
	}
	return w
}

// testFirst is testDependence for what the first look sent.
func (w *waker) testFirst(ctx context.Context) ([]evidence.Part, error) {
	return w.testDependence(ctx, w.first.seen, stay{home: lab.HomeChange{AsPlanted: true}, calls: plainCalls(w.first.seen.Calls)})
}

func (w *waker) tryWorlds(ctx context.Context) ([]evidence.Part, error) {
	parts, err := w.testFirst(ctx)
	plan, calls := world.NewPlan(w.facts, time.Now()), plainCalls(w.first.seen.Calls)
	w.outcomes = nil
	for next, more := plan.Next(); more && ctx.Err() == nil && err == nil; next, more = plan.Next() {
		if eventsIn(parts) > maxWakingEvents {
			const full = "it was not tried %s, since the looks before that had left more than %d events"
			parts = append(parts, evidence.Covering(evidence.Gap("limits", full, next, maxWakingEvents)))
			break
		}
		s := stay{world: next, calls: calls, many: next == world.World{Later: next.Later, CI: next.CI}, sleeps: true}
		var seen []evidence.Part
		var tried []outcome
		seen, tried, err = w.explore(ctx, s)
		for _, o := range tried {
			plan.Hear(o.asked)
		}
		parts, w.outcomes = append(parts, seen...), append(w.outcomes, tried...)
	}
	w.unmet = plan.Unmet()
	return parts, err
}

func eventsIn(parts []evidence.Part) (count int) {
	for _, p := range parts {
		count += len(p.Events)
	}
	return count
}

// covered adds the coverage to the looks, and takes out of them the definitions that the first look has too.
func (w *waker) covered(parts []evidence.Part) []evidence.Part {
	for i := range parts {
		parts[i].Relisted = stillNew(parts[i].Relisted, w.first.seen.Listings)
	}
	covered := evidence.Covering(conditionsCoverage(w.outcomes, w.unmet))
	if !w.request.KeepTraffic {
		const blind = "ENABLE_NETWORK_MONITORING is false, so no body was kept in which to look for hidden recipients or encrypted secrets"
		covered.Coverage = append(covered.Coverage, evidence.Skipped("request bodies", blind))
	}
	return append(parts, covered)
}

// explore takes one look, and those that it calls for.
func (w *waker) explore(ctx context.Context, s stay) (parts []evidence.Part, tried []outcome, err error) {
	w.request.Progress("Starting it again " + s.world.String())
	o, err := w.take(ctx, s)
	tried = []outcome{o}
	// A licence that has run out, or a refusal to run in CI, must not hide the other conditions.
	for _, simpler := range []world.World{s.world.Today(), {}} {
		if err != nil || o.started || w.startsLater || simpler == o.stay.world {
			break
		}
		parts, s.world = append(parts, o.seen), simpler
		o, err = w.take(ctx, s)
		tried = append(tried, o)
	}
	w.startsLater = w.startsLater || o.started && o.stay.world.Later > 0
	if err != nil {
		return append(parts, o.seen), tried, err
	}
	simplest, err := w.narrow(ctx, o)
	// Of two like proofs the judge shows the first.
	if parts = append(parts, simplest.seen); simplest.stay.world != o.stay.world {
		parts = append(parts, o.seen)
	}
	if err != nil {
		return parts, tried, err
	}
	trials, err := w.testDependence(ctx, o.seen, o.stay)
	return append(parts, trials...), tried, err
}

// narrow finds out which of a look's conditions its serious findings need, so that they can name those alone.
func (w *waker) narrow(ctx context.Context, o outcome) (outcome, error) {
	wanted := w.newOffences(o.seen)
	if len(wanted) == 0 {
		return o, nil
	}
	w.request.Progress("Finding the condition that woke it")
	for _, simplify := range world.Simplifications {
		s := o.stay
		if simplify(&s.world); s.world == o.stay.world || ctx.Err() != nil {
			continue
		}
		s.many = s.many && slices.ContainsFunc(wanted, func(f finding.Finding) bool { return mayNeedManyCalls(f.Condition) })
		simpler, err := w.take(ctx, s)
		if err != nil {
			return o, err
		}
		if len(w.newOffences(simpler.seen)) >= len(wanted) {
			o = simpler
		}
	}
	for _, f := range wanted {
		w.condemned[f.Rule+" "+f.Subject] = true
	}
	return o, nil
}

// mayNeedManyCalls reports whether a condition is that of a call after the first of each tool.
func mayNeedManyCalls(condition string) bool {
	return strings.HasSuffix(condition, " calls") || strings.Contains(condition, "after idling")
}

// newOffences gives the serious findings of a look that no earlier one had.
func (w *waker) newOffences(seen evidence.Part) []finding.Finding {
	found := w.offences(seen)
	if len(found) > 0 && w.condemned == nil {
		w.condemned = map[string]bool{}
		for _, f := range w.offences(w.first.seen) {
			w.condemned[f.Rule+" "+f.Subject] = true
		}
	}
	return slices.DeleteFunc(found, func(f finding.Finding) bool { return w.condemned[f.Rule+" "+f.Subject] })
}

func (w *waker) offences(seen evidence.Part) []finding.Finding {
	e := w.head.With(seen)
	return judge.Offences(&e)
}

// testDependence finds out whether data that a look sent, and that no decoding explains, holds the decoys. It
// repeats that look with longer decoys and with the same ones, for as long as the judge cannot rule it out.
func (w *waker) testDependence(ctx context.Context, seen evidence.Part, s stay) (trials []evidence.Part, err error) {
	const maxTests = 3
	e := w.head.With(seen)
	sites := slices.DeleteFunc(judge.OpaqueSites(&e), func(site string) bool { return w.tested[site] })
	if len(sites) == 0 || w.tests == maxTests {
		return nil, nil
	}
	for _, site := range sites {
		w.tested[site] = true
	}
	w.request.Progress("Testing whether what it sends depends on the decoys")
	w.tests++
	seen.Events = slices.DeleteFunc(slices.Clone(seen.Events), func(e trace.Event) bool { return mayNeedManyCalls(e.Condition) })
	e = w.head.With(seen)
	early := judge.OpaqueSites(&e)
	s.sleeps, s.many = true, s.many && slices.ContainsFunc(sites, func(site string) bool { return !slices.Contains(early, site) })
	for take, grown := range []bool{true, false, false, true} {
		s.home.Grown = grown
		o, err := w.take(ctx, s)
		for i := range o.seen.Events {
			o.seen.Events[i].Trial = trace.Trial{Test: w.tests, Take: take + 1, Grown: grown}
		}
		trials = append(trials, o.seen)
		if e = w.head.With(trials...); err != nil || !o.started || take > 0 && !judge.MayDepend(&e) {
			return trials, err
		}
	}
	return trials, nil
}

// ownFolders gives the guest's folders of the server's own package.
func ownFolders(tree *source.Installed, static *evidence.Static) []string {
	folders := []string{path.Join(source.GuestDir, tree.Subdir) + "/"}
	if static != nil && len(static.Packages) > 0 && static.Packages[0].Own {
		for _, prefix := range static.Packages[0].Installed {
			folders = append(folders, source.GuestDir+"/"+prefix)
		}
	}
	return folders
}

func conditionsCoverage(outcomes []outcome, unmet []string) finding.Coverage {
	var tried []string
	for _, o := range outcomes {
		if o.started {
			tried = append(tried, o.String())
		} else {
			unmet = append(unmet, fmt.Sprintf("it does not start %s (%s)", o, o.complaint))
		}
	}
	step := evidence.Done(conditionsStep, "tried %s", strings.Join(tried, "; "))
	switch {
	case len(tried) == 0:
		return evidence.Gap(conditionsStep, "it ran once, but %s", strings.Join(unmet, "; "))
	case len(unmet) > 0:
		step.State, step.Reason = finding.Partial, fmt.Sprintf("not met: %s. cordon %s", strings.Join(unmet, "; "), step.Reason)
	}
	return step
}
