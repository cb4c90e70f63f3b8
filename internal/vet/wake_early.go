package vet

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"sync"

	"cordon/internal/trace"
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
			late, err = w.catchUp(ctx, len(called.seen.Events))
		}
		return w.covered(append(parts, late...)), err
	}
}

// catchUp does what the rest of the first look, after so many events, calls for. The worlds are tried again in the home
// that it left, if the early copy lacked a file of the server's, or held one that kept it from starting, such as a lock.
func (w *waker) catchUp(ctx context.Context, events int) ([]evidence.Part, error) {
	if madeOwnFileAfter(w.first.seen, events) || !slices.ContainsFunc(w.outcomes, func(o outcome) bool { return o.started }) {
		return w.tryWorlds(ctx)
	}
	return w.testFirst(ctx)
}

// madeOwnFileAfter reports whether a look left a new file in the home that it first wrote after so many events, and that no call named.
func madeOwnFileAfter(seen evidence.Part, events int) bool {
	firstWrite := map[string]int{}
	for i, e := range slices.Backward(seen.Events) {
		if e.Write || e.Kind == trace.Rename {
			firstWrite[e.Path] = i + 1
		}
	}
	return slices.ContainsFunc(seen.Events, func(e trace.Event) bool {
		isLate := e.Kind == trace.Change && e.Detail == trace.Created && firstWrite[e.Path] > events
		return isLate && !slices.ContainsFunc(seen.Calls, func(c evidence.Call) bool { return names(c, e.Path) })
	})
}

func names(c evidence.Call, file string) bool {
	arguments, _ := json.Marshal(c.Arguments)
	return strings.Contains(string(arguments), path.Base(file))
}
