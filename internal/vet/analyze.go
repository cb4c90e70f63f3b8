// Package vet is the analysis pipeline: it fetches, installs, inspects and exercises a target, judges
// the evidence, and writes the run folder. Each step takes the values of earlier ones and returns its own.
package vet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"cordon/internal/hint"
)

// Analyze inspects a target, runs it in a cell among decoys, probes it, and judges what it did.
func Analyze(ctx context.Context, options Options) (*Result, error) {
	r, err := newRequest(options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := r.limit(ctx)
	defer cancel()
	code, addons, err := fetchWithAddons(ctx, r)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	switch {
	case addons.alone:
		return examineAddons(ctx, r, code, addons, true)
	case isRunning(r, code):
		return visit(ctx, r, code)
	case !code.Runs():
		return nil, hint.Wrap(fmt.Errorf("%s has no code to run", r.Target), "use cordon scan for it")
	}
	if err := code.CanStart(r.Command); err != nil {
		return nil, err
	}
	head := describeWatched(r, code)
	folder, err := openFolder(r, head)
	if err != nil {
		return nil, err
	}
	defer folder.close()

	installed, err := install(ctx, r, folder, code)
	if err != nil {
		return giveUp(ctx, r, folder, code, head.With(installed.seen), err)
	}
	t := tryUntilItWorks(ctx, r, folder, code, installed)
	further, furtherErr := lookFurther(ctx, r, t.first)
	systems, systemsErr := onOtherSystems(ctx, folder, t)
	inspected := t.inspected()
	e := locateTools(r, code, t.installed, head.With(t.installed.seen, inspected.seen, t.first.seen).With(slices.Concat(further, systems, t.others)...))
	woken, wakeErr := t.wake(t.first, e)
	e, addonErr := withAddons(ctx, r, folder, code, addons, e.With(woken...))
	return conclude(ctx, r, folder, e, cmp.Or(t.err, furtherErr, systemsErr, inspected.err, wakeErr, addonErr))
}
