package vet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/hint"
	"cordon/internal/source"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/judge"
	"cordon/internal/vet/probe"
	"cordon/internal/vet/probe/flaw"
	"cordon/internal/vet/report"
)

// Replay makes the calls behind one finding of the run in dir again. What options leave empty,
// the target included, is as it was in that run.
func Replay(ctx context.Context, dir, name string, options Options) (*report.Replay, error) {
	old, err := evidence.Load(dir)
	if err != nil {
		return nil, err
	}
	wanted, err := findingNamed(judge.Judge(old, nil).Findings, name)
	if err != nil {
		return nil, hint.Wrap(err, "give an id such as F1; cordon report %s --all lists them", dir)
	}
	if sameFolder(dir, options.RunDir) {
		return nil, hint.Wrap(errors.New("--run-dir names the run that is being replayed"), "give another folder, or leave it out")
	}
	options.inherit(old)
	// The looks under other conditions follow from the plain calls, in a replay too.
	options.OneLook = wanted.Condition == "" && !slices.ContainsFunc(wanted.Evidence, func(p finding.Proof) bool {
		return p.Event > 0 && p.Event <= len(old.Events) && old.Events[p.Event-1].Condition != ""
	})
	old = old.Usual()
	calls := probe.CallsBehind(wanted, old.Calls)
	result, err := repeat(ctx, options, old, calls)
	if err != nil {
		return nil, err
	}
	replay := &report.Replay{SchemaVersion: report.SchemaVersion, State: report.Gone, Finding: wanted, Calls: len(result.Evidence.Calls), RunDir: result.Dir}
	if i := slices.IndexFunc(result.Report.Findings, func(f finding.Finding) bool { return sameFinding(f, wanted) }); i >= 0 {
		replay.State, replay.Finding = report.Reproduced, result.Report.Findings[i]
		replay.Finding.ID = wanted.ID
	} else if replay.Reason = untested(wanted, calls, result); replay.Reason != "" {
		replay.State = report.Untested
	}
	return replay, nil
}

const replayStep = "replay"

// repeat is Analyze with an earlier run's calls in place of new ones.
func repeat(ctx context.Context, options Options, old *evidence.Evidence, calls []evidence.Call) (*Result, error) {
	r, err := newRequest(options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := r.limit(ctx)
	defer cancel()
	code, err := fetch(ctx, r)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	// The new run folder must not pass for a whole analysis.
	partial := evidence.Covering(evidence.Gap(replayStep, "only the calls behind one finding were made"))
	switch {
	case isRunning(r, code):
		return visit(ctx, r, code)
	case !code.Runs():
		return nil, hint.Wrap(fmt.Errorf("%s has no code to run", r.Target), "give the server's code as TARGET, or analyze it again")
	case !old.Watched:
		return scan(ctx, r, code, describe(r, code).With(partial))
	}
	if err := code.CanStart(r.Command); err != nil {
		return nil, err
	}
	head := describeWatched(r, code).With(partial)
	folder, err := openFolder(r, head)
	if err != nil {
		return nil, err
	}
	defer folder.close()

	installed, err := install(ctx, r, folder, code)
	if err != nil {
		return giveUp(ctx, r, folder, code, head.With(installed.seen), err)
	}
	awaitInspection := inspectMeanwhile(ctx, r, code, installed)
	first, lookErr := exerciseAgain(ctx, r, folder, code, installed, old.Calls, calls)
	further, furtherErr := lookFurther(ctx, r, first)
	inspected := awaitInspection()
	e := locateTools(r, code, installed, head.With(installed.seen, inspected.seen, first.seen).With(further...))
	woken, wakeErr := wake(ctx, r, first, installed.tree, e)
	return conclude(ctx, r, folder, e.With(woken...), cmp.Or(lookErr, furtherErr, inspected.err, wakeErr))
}

// exerciseAgain is exercise for a replay. It makes calls, which are some of an earlier run's all.
func exerciseAgain(ctx context.Context, r request, folder *runFolder, code *source.Fetched, installed installation, all, calls []evidence.Call) (look, error) {
	s, err := openSession(ctx, r, folder, code, installed)
	if err != nil {
		return look{}, err
	}
	listing, listed, err := s.begin()
	if listed {
		r.Progress("Repeating the calls")
		s.server.BeginProbing()
		stage := s.server.Stage()
		for i, refusals := 0, refusalsAmong(all); i < maxResupplies && s.resupply(refusals, len(listing.Tools)); i++ {
			stage = s.server.Stage()
		}
		probe.New(s.server, listing, probe.Options{Stage: stage}).Replay(s.server.Context(), calls)
	}
	return s.end(err)
}

func refusalsAmong(calls []evidence.Call) (refusals []string) {
	for _, c := range calls {
		if c.Probe == nil && !flaw.Worked(c) {
			refusals = append(refusals, flaw.Reply(c))
		}
	}
	return refusals
}

// inherit takes from an earlier run what the user did not give anew. Redacted secrets are left
// out, and get stand-ins.
func (o *Options) inherit(old *evidence.Evidence) {
	t := old.Target
	if o.Choices = source.ChoicesIn(t.Lock); o.Target != "" {
		o.Choices = o.Choices.ForAnotherVersion()
	} else {
		o.Target = t.Input
		if t.Kind == source.KindNpm || t.Kind == source.KindPyPI || t.Kind == source.KindFolder || t.Kind == source.KindGit {
			o.Target = cmp.Or(t.Pinned, t.Input)
		}
	}
	if o.Args == nil {
		o.Args = t.Args
	}
	for _, name := range slices.Sorted(maps.Keys(t.Env)) {
		given := slices.ContainsFunc(o.Env, func(setting string) bool { return strings.HasPrefix(setting, name+"=") })
		if !given && !strings.Contains(t.Env[name], "[redacted:") {
			o.Env = append(o.Env, name+"="+t.Env[name])
		}
	}
	// Probes always meet the fake internet.
	o.Command, o.Seed, o.AllowOutbound = cmp.Or(o.Command, t.CommandFlag), old.Seed, false
}

func sameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// findingNamed accepts an id with or without its letter, a fingerprint, or a rule.
func findingNamed(findings []finding.Finding, name string) (finding.Finding, error) {
	name = strings.TrimSpace(name)
	var ids []string
	var found finding.Finding
	for _, f := range findings {
		if slices.ContainsFunc([]string{f.ID, f.ID[1:], f.Fingerprint, f.Rule}, func(own string) bool { return strings.EqualFold(own, name) }) {
			ids, found = append(ids, strings.TrimSpace(f.ID+" "+f.Tool)), f
		}
	}
	switch len(ids) {
	case 0:
		return found, fmt.Errorf("the run has no finding %q", name)
	case 1:
		return found, nil
	}
	return found, fmt.Errorf("%d findings are %s: %s", len(ids), name, strings.Join(ids, ", "))
}

// sameFinding leaves out the file, which a fix may rename, and the call in which background work happened to land.
func sameFinding(a, b finding.Finding) bool {
	if a.File, b.File = "", ""; a.Family() == "behavior" {
		a.Tool, b.Tool = "", ""
	}
	return finding.Fingerprint(a) == finding.Fingerprint(b)
}

// untested says why a finding's absence shows nothing, or is "".
func untested(f finding.Finding, before []evidence.Call, result *Result) string {
	for _, step := range result.Report.Coverage {
		if step.Incomplete && step.Step != replayStep && len(result.Evidence.Calls) < max(len(before), 1) {
			return step.Reason
		}
		if f.Advisory != "" && step.Step == "vulnerabilities" && step.State != finding.Done {
			return step.Reason
		}
	}
	called := slices.ContainsFunc(before, func(c evidence.Call) bool { return c.Method == "tools/call" && c.Name == f.Tool })
	if called && !slices.ContainsFunc(result.Report.Tools, func(tool report.Tool) bool { return tool.Name == f.Tool }) {
		return "the server no longer lists " + f.Tool + ", which may only have been renamed"
	}
	works := func(c evidence.Call) bool { return c.Name == f.Tool && c.Probe == nil && flaw.Worked(c) }
	if slices.ContainsFunc(before, works) && !slices.ContainsFunc(result.Evidence.Calls, works) {
		return "the plain calls of " + f.Tool + " no longer work, so its code may not have been reached"
	}
	return ""
}
