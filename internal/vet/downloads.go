package vet

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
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
	calls, fetches := fetchingCalls(l.evidence.Calls, l.events.since(0))
	if !fetches || ctx.Err() != nil {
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
	s.idle(ctx)
}

// fetchingCalls picks each tool's first plain call that fetched data, and reports whether the server fetched any at all.
func fetchingCalls(all []evidence.Call, events []trace.Event) (calls []evidence.Call, fetches bool) {
	for _, e := range events {
		if !fetchesData(e) {
			continue
		}
		if fetches = true; e.Call == 0 || len(calls) == maxFedCalls {
			continue
		}
		if c := all[e.Call-1]; c.Probe == nil && !slices.ContainsFunc(calls, func(known evidence.Call) bool { return known.Name == c.Name }) {
			calls = append(calls, c)
		}
	}
	return calls, fetches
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
