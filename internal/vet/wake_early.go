package vet

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"sync"

	"cordon/internal/vet/evidence"
	"cordon/internal/vet/lab"
)

// wakeMeanwhile starts the looks under other conditions while the first look, which has made its plain calls, goes on to
// its probes. Those mostly wait for the server, so the two take little longer than one.
func (t *trial) wakeMeanwhile(ctx context.Context, called look) {
	if t.request.OneLook || ctx.Err() != nil {
		return
	}
	home, err := called.conditions.Home.Copy(lab.HomeChange{})
	if err != nil {
		return // wake meets that too, and reports it
	}
	called.conditions.Home = home
	copied := home.Snapshot()
	r, code, installed, inspected := t.request, t.code, t.installed, t.inspected
	var w *waker
	early := sync.OnceValues(func() ([]evidence.Part, error) {
		defer home.Remove()
		w = newWaker(r, called, installed.tree, describeWatched(r, code).With(installed.seen, inspected().seen, called.seen))
		return w.tryWorlds(ctx)
	})
	go early() //nolint:errcheck // t.wake gets the result
	t.wake = func(first look, _ evidence.Evidence) ([]evidence.Part, error) {
		parts, err := early()
		var late []evidence.Part
		if w.first = first; err == nil && first.ran && ctx.Err() == nil {
			late, err = w.catchUp(ctx, first.conditions.Home.ChangedFrom(copied))
		}
		return w.covered(append(parts, late...)), err
	}
}

// catchUp does what the rest of the first look calls for. The worlds are tried again in the home that it left, if a file
// that no call named has changed since the early copy, or if the copy held one that kept the server from starting.
func (w *waker) catchUp(ctx context.Context, changed []string) ([]evidence.Part, error) {
	isOwn := func(file string) bool {
		return !slices.ContainsFunc(w.first.seen.Calls, func(c evidence.Call) bool { return names(c, file) })
	}
	if slices.ContainsFunc(changed, isOwn) || !slices.ContainsFunc(w.outcomes, func(o outcome) bool { return o.started }) {
		return w.tryWorlds(ctx)
	}
	return w.testFirst(ctx)
}

func names(c evidence.Call, file string) bool {
	arguments, _ := json.Marshal(c.Arguments)
	return strings.Contains(string(arguments), path.Base(file))
}
