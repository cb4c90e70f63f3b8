package vet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/source"
	"cordon/internal/vet/evidence"
)

const maxRetries = 3

// A trial is one install of a server, with its first look and its inspection.
type trial struct {
	request   request
	code      *source.Fetched
	installed installation
	first     look
	err       error
	inspected func() inspection
	// wake ends the looks under other conditions, given the first look and the evidence so far. It must be called if the trial worked.
	wake func(look, evidence.Evidence) ([]evidence.Part, error)
	// others is what was seen in the trials that this one replaced or outlasted.
	others []evidence.Part
}

func try(ctx context.Context, r request, folder *runFolder, code *source.Fetched, installed installation) trial {
	t := trial{request: r, code: code, installed: installed, inspected: inspectMeanwhile(ctx, r, code, installed)}
	t.wake = func(first look, known evidence.Evidence) ([]evidence.Part, error) {
		return wake(ctx, r, first, installed.tree, known)
	}
	t.first, t.err = exercise(ctx, r, folder, code, installed, func(called look) { t.wakeMeanwhile(ctx, called) })
	return t
}

func (t trial) worked() bool { return len(t.first.seen.Listings) > 0 }

// failure is what the server printed, and what cordon said of its start.
func (t trial) failure() source.Failure {
	output := t.first.seen.Server.Stderr
	for _, step := range t.first.seen.Coverage {
		if step.Incomplete {
			output += "\n" + step.Reason
		}
	}
	return source.Failure{Code: t.code, Tree: t.installed.tree, Output: output}
}

// deeds is what a trial's code did. It is judged although another tree is pinned, since the user's client may well run this one.
func (t trial) deeds() (parts []evidence.Part) {
	for _, seen := range []evidence.Part{t.installed.seen, t.first.seen} {
		// Gaps in what was watched still count. That the server did not work no longer does.
		unseen := slices.DeleteFunc(slices.Clone(seen.Coverage), func(c finding.Coverage) bool {
			return !c.Incomplete || slices.Contains([]string{"install", "start", "list"}, c.Step)
		})
		parts = append(parts, evidence.Part{Events: seen.Events, Secrets: seen.Secrets, Coverage: unseen})
	}
	return parts
}

// tryUntilItWorks exercises a server. If it lists nothing, it is tried again on another runtime, or with its
// dependencies as of its release. If that does not help, the first trial stands.
func tryUntilItWorks(ctx context.Context, r request, folder *runFolder, code *source.Fetched, installed installation) trial {
	original := try(ctx, r, folder, code, installed)
	latest, remedies := original, []string(nil)
	for range maxRetries {
		if latest.worked() || latest.err != nil || ctx.Err() != nil {
			break
		}
		remedy, found := source.FindRemedy(ctx, latest.failure())
		if !found {
			break
		}
		remedies = append(remedies, remedy.How)
		r.Progress("Trying again " + remedy.How)
		next, err := latest.retry(ctx, folder, remedy)
		if err == nil && next.worked() {
			original.inspected()
			said := fmt.Sprintf("it was examined, and is pinned, %s, since it failed as first installed (%s)", strings.Join(remedies, ", and "), original.why())
			next.others = slices.Concat(original.deeds(), original.others, []evidence.Part{retried(said)})
			return next
		}
		if original.others = append(original.others, next.deeds()...); err != nil {
			remedies[len(remedies)-1] += fmt.Sprintf(" (%v)", err)
			break
		}
		next.inspected()
		latest = next
	}
	if remedies != nil {
		original.others = append(original.others, retried("it did not work either "+strings.Join(remedies, ", or ")))
	}
	if other := installed.tree.OtherServer(); !original.worked() && other != "" && r.Command == "" {
		original.others = append(original.others, evidence.Covering(evidence.Gap("start", "another of its programs may be the server: try --command %s", other)))
	}
	return original
}

func retried(reason string) evidence.Part {
	return evidence.Covering(finding.Coverage{Step: finding.RetryStep, State: finding.Partial, Reason: reason})
}

func (t trial) why() string {
	if said := lastWords(t.request.redactor.String(t.first.seen.Server.Stderr)); said != "" {
		return said
	}
	return "it gave no reason"
}

// retry makes the next trial. After an error it holds only what its install did.
func (t trial) retry(ctx context.Context, folder *runFolder, remedy source.Remedy) (trial, error) {
	r := t.request
	installed, err := install(ctx, r, folder, remedy.Code)
	if err != nil {
		return trial{installed: installed}, err
	}
	if installed.tree.SameAs(t.installed.tree) {
		// The failure stands, and the next remedy may build on this one's choices.
		done := func() (none inspection) { return none }
		return trial{request: r, code: remedy.Code, installed: installation{tree: installed.tree}, first: look{seen: evidence.Part{Server: t.first.seen.Server}}, inspected: done}, nil
	}
	return try(ctx, r, folder, remedy.Code, installed), nil
}
