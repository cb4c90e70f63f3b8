package vet

import (
	"context"
	"reflect"
	"slices"

	"cordon/internal/finding"
	"cordon/internal/source"
	"cordon/internal/vet/evidence"
)

const systemsStep = "other systems"

// onOtherSystems runs the commands that a bundle has for macOS and Windows, where they differ from the one for Linux.
func onOtherSystems(ctx context.Context, folder *runFolder, t trial) (parts []evidence.Part, err error) {
	if t.request.Command != "" {
		return nil, nil
	}
	for _, other := range t.installed.tree.OtherSystems() {
		switch {
		case other.Counterpart:
			reason := "on " + other.System + " it runs " + other.Shown + ", a program built for that system, which no cell can run"
			parts = append(parts, evidence.Covering(finding.Coverage{Step: systemsStep, State: finding.Partial, Reason: reason}))
		case other.Launch.Argv == nil || ctx.Err() != nil:
			parts = append(parts, evidence.Covering(evidence.Gap(systemsStep, "on %s it runs %s, which went unseen", other.System, other.Shown)))
		default:
			seen, err := onSystem(ctx, folder, t, other)
			if parts = append(parts, seen); err != nil {
				return parts, err
			}
		}
	}
	return parts, nil
}

// onSystem gives what one such command did. Its tools stay out of the evidence, where they would pass for a change of the first ones.
func onSystem(ctx context.Context, folder *runFolder, t trial, other source.OtherSystem) (evidence.Part, error) {
	r, installed := t.request, t.installed
	r.Progress("Running its command for " + other.System)
	r.MaliciousPayloads, installed.launch = 0, other.Launch
	again, err := exercise(ctx, r, folder, t.code.WithArguments(other.Args), installed, func(look) {})
	seen, first := again.seen, t.first.seen
	coverage := evidence.Done(systemsStep, "its command for %s was run too", other.System)
	switch {
	case len(seen.Listings) == 0:
		coverage = evidence.Gap(systemsStep, "on %s it runs %s, which did not start in the sandbox", other.System, other.Shown)
	case len(first.Listings) == 0 || !reflect.DeepEqual(seen.Listings[0], first.Listings[0]):
		coverage = evidence.Gap(systemsStep, "on %s it offers other tools, whose text went unread; give --command %q", other.System, other.Shown)
	}
	cutShort := slices.DeleteFunc(seen.Coverage, func(c finding.Coverage) bool { return !c.Incomplete || c.Step == "start" })
	return evidence.Part{Events: seen.Events, Calls: seen.Calls, Asked: seen.Asked, Secrets: seen.Secrets, Coverage: append(cutShort, coverage)}, err
}
