package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"cordon/internal/guard/launch"
	"cordon/internal/mcp"
)

const (
	// A list of all servers waits this long for one that starts, and for one that runs. One that is
	// later is announced as a change.
	startPatience = 10 * time.Second
	listPatience  = 3 * time.Second
	// relistPause spaces out the lists that a server can cause by announcing changes.
	relistPause = 100 * time.Millisecond
)

// relist asks the server what it offers. Unless forced, it does so only if that is said to have changed.
func (in *instance) relist(ctx context.Context, link *launch.Link, force bool) error {
	select {
	case in.listing <- struct{}{}:
		defer func() { <-in.listing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if !force && !in.stale.Load() {
		return nil
	}
	in.mu.Lock()
	changes := in.changes
	in.changes = map[string]bool{}
	in.mu.Unlock()
	listing, err := link.List(ctx)
	if partial, ok := errors.AsType[*mcp.ListError](err); err != nil && (!ok || partial.Method == "tools/list" || ctx.Err() != nil) {
		in.mu.Lock()
		maps.Copy(in.changes, changes)
		in.mu.Unlock()
		return err
	}
	fresh := in.server.receive(listing, link.Server())
	old := in.known()
	if old != nil && bytes.Equal(old.encoded, fresh.encoded) {
		fresh = old
	} else {
		fresh = in.server.screen(fresh.inventory, fresh.encoded)
		// Without the cache, the next list merely has to start the server.
		_ = in.server.g.registry.Store.PutDocument(in.server.name, in.cacheKey(), append([]byte(in.cache+"\n"), fresh.encoded...))
		for _, method := range fresh.differences(old) {
			changes[method] = true
		}
	}
	in.mu.Lock()
	in.offer, in.listedAt = fresh, time.Now()
	in.stale.Store(len(in.changes) > 0)
	in.mu.Unlock()
	announce(in.sessions(), slices.Sorted(maps.Keys(changes))...)
	return nil
}

func (in *instance) cacheKey() string { return "offer " + in.key.user }

// relistSoon is relist in the background.
func (in *instance) relistSoon(link *launch.Link) {
	in.server.g.running.Go(func() {
		ctx, cancel := context.WithTimeout(in.ctx, time.Duration(in.server.current.Load().Policy.Limits.Start))
		defer cancel()
		for force := true; force || in.stale.Load(); force = false {
			in.mu.Lock()
			due := in.listedAt.Add(relistPause)
			in.mu.Unlock()
			if time.Sleep(time.Until(due)); in.relist(ctx, link, force) != nil {
				return
			}
		}
	})
}

// listChanged notes a server's announcement. Until its lists were read again, calls wait.
func (in *instance) listChanged(method string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.changes[method] = true
	if !in.stale.Swap(true) && in.link != nil {
		in.relistSoon(in.link)
	}
}

// known returns the last offer, of this process or an earlier one, under the current pins. It is
// nil if there is none.
func (in *instance) known() *offer {
	in.mu.Lock()
	last := in.offer
	in.mu.Unlock()
	if last != nil && last.under == in.server.current.Load() {
		return last
	}
	var now *offer
	if last != nil {
		now = in.server.screen(last.inventory, last.encoded)
	} else {
		stored, _ := in.server.g.registry.Store.Document(in.server.name, in.cacheKey())
		encoded, current := bytes.CutPrefix(stored, []byte(in.cache+"\n"))
		var all inventory
		if !current || json.Unmarshal(encoded, &all) != nil {
			return nil
		}
		now = in.server.screen(all, encoded)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.offer == last {
		in.offer = now
	}
	return now
}

// ready returns the link, and the offer that a call must be checked against.
func (in *instance) ready(ctx context.Context) (*launch.Link, *offer, error) {
	link, err := in.connect(ctx)
	if err == nil && link.Unprotected() != "" {
		in.stop(link.Unprotected() + " was replaced, and must be protected anew")
		link, err = in.connect(ctx)
	}
	if err == nil && in.stale.Load() {
		err = in.relistInTime(ctx, link)
	}
	if err != nil {
		return nil, nil, err
	}
	return link, in.known(), nil
}

// relistInTime holds the list that a call has to wait for to the limit of a call.
func (in *instance) relistInTime(ctx context.Context, link *launch.Link) error {
	limit := in.server.current.Load().Policy.Limits.Call
	timed, cancel := context.WithTimeout(ctx, time.Duration(limit))
	defer cancel()
	err := in.relist(timed, link, false)
	if err != nil && ctx.Err() == nil && timed.Err() != nil {
		if in.live() == link {
			in.stop("it no longer lists its tools")
		}
		return failure("timeout", nil, "the server announced a change, and did not list its tools within its limit of %s", limit)
	}
	return err
}

// list returns what to list. A server that is down is not started if its last offer is known, since
// only approved definitions are shown either way. With patient unset, a slow server is left out.
func (in *instance) list(ctx context.Context, patient bool) (*offer, error) {
	if link := in.live(); link != nil {
		ctx, cancel := context.WithTimeout(ctx, listPatience)
		defer cancel()
		_ = in.relist(ctx, link, true) // a busy server keeps its last offer
	}
	if known := in.known(); known != nil {
		return known, nil
	}
	if !patient {
		in.mu.Lock()
		wait := startPatience
		if in.starting != nil {
			wait -= time.Since(in.startedAt)
		} else if in.failure != nil {
			wait = listPatience
		}
		in.mu.Unlock()
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wait)
		defer cancel()
	}
	_, current, err := in.ready(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		in.mu.Lock()
		for _, method := range listChanges {
			in.changes[method] = true
		}
		in.mu.Unlock()
		in.stale.Store(true)
	}
	return current, err
}
