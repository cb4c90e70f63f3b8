package vet

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"cordon/internal/network"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe/flaw"
	"cordon/internal/vet/probe/input"
)

// The bounds on the calls that feedCode repeats: their number, and the time of each and of all.
const maxFedCalls, fedCallTimeout, fedCallsTimeout = 50, 4 * time.Second, 10 * time.Second

// feedCode finds out whether a server evaluates what it fetched as data. It starts the server once
// more, on a network that answers with programs, and repeats the calls that fetched. An honest server
// may fail there, so that is no gap, and nothing is listed.
func (l *lab) feedCode(ctx context.Context, s *session) {
	events := l.events.since(0)
	calls, unfed := fetchingCalls(l.evidence.Calls, events)
	if len(unfed) == 0 || ctx.Err() != nil {
		return
	}
	l.Progress("Answering its requests with code")
	l.network.SetMode(network.Code)
	defer l.network.SetMode(network.Fake)
	s.state = feeding
	defer s.shutDown(ctx)
	if s.start(ctx) != nil {
		return
	}
	end := time.Now().Add(fedCallsTimeout)
	for _, old := range calls {
		if time.Now().After(end) || s.client.Err() != nil {
			break
		}
		probe := &evidence.Probe{Tool: old.Name, Marker: flaw.NewMarker(l.Seed, old.Name, "code"), Setup: evidence.Setup{Code: true}}
		limited, cancel := context.WithTimeout(ctx, fedCallTimeout)
		s.call(limited, evidence.Call{Method: old.Method, Name: old.Name, Arguments: old.Arguments, Proposed: old.Proposed, Probe: probe})
		cancel()
		s.cell.Sync()
		s.answered = time.Now()
	}
	for _, e := range l.events.since(len(events)) {
		if e.Request != nil {
			delete(unfed, withoutQuery(e.Request.URL))
		}
	}
	// What no call fetched again may have been the work of a timer.
	if len(unfed) > 0 {
		s.idle(ctx)
	}
}

// fetchingCalls picks each tool's first plain call that fetched data, and gives every address that was fetched.
func fetchingCalls(all []evidence.Call, events []trace.Event) (calls []evidence.Call, addresses map[string]bool) {
	addresses = map[string]bool{}
	for _, e := range events {
		if !fetchesData(e) {
			continue
		}
		if addresses[withoutQuery(e.Request.URL)] = true; e.Call == 0 || len(calls) == maxFedCalls {
			continue
		}
		if c := all[e.Call-1]; c.Probe == nil && !slices.ContainsFunc(calls, func(known evidence.Call) bool { return known.Name == c.Name }) {
			calls = append(calls, c)
		}
	}
	return calls, addresses
}

func withoutQuery(address string) string {
	address, _, _ = strings.Cut(address, "?")
	return address
}

// fetchesData reports whether a request got a fake document from a host that no input of cordon's named.
func fetchesData(e trace.Event) bool {
	if e.Request == nil || e.Request.Method != http.MethodGet || e.Request.Token == "" || e.Detail != "" || e.Phase == trace.Install {
		return false
	}
	for range flaw.Markers(e.Host) {
		return false
	}
	address, _ := netip.ParseAddrPort(e.Address)
	return e.Host != input.Site && !address.Addr().IsPrivate() && !address.Addr().IsLoopback()
}
