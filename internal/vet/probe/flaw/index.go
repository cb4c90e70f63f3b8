package flaw

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
)

// An Index finds events by marker and by address. Time would not do: background work lands inside
// unrelated calls, and an effect may come after the reply.
type Index map[string][]trace.Event

// Add files each event under every marker and address that it names.
func (x Index) Add(events []trace.Event) {
	for _, e := range events {
		texts := append([]string{e.Path, e.Typed, e.From, strings.ToLower(e.Host), e.Data}, e.Argv...)
		if e.Request != nil {
			texts = append(texts, e.Request.URL)
		}
		var keys []string
		for _, text := range texts {
			keys = slices.AppendSeq(keys, Markers(text))
		}
		if address, err := netip.ParseAddrPort(e.Address); err == nil && e.Kind != trace.DNS && isInternal(address.Addr()) {
			keys = append(keys, listenerKey(address))
		}
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			x[key] = append(x[key], e)
		}
	}
}

// Attempt joins the calls of one marker with their events.
func (x Index) Attempt(calls []evidence.Call) Attempt {
	a := Attempt{Probe: *calls[0].Probe, Calls: calls}
	a.Events = x[a.Marker]
	if a.Class == ssrf.Name {
		a.Events = slices.Concat(x[a.Target], a.Events)
	}
	return a
}

func isInternal(address netip.Addr) bool { return address.IsPrivate() || address.IsLoopback() }

// listenerKey names a listener: a loopback one by its port, and any other by its address.
func listenerKey(address netip.AddrPort) string {
	if ip := address.Addr().Unmap(); !ip.IsLoopback() {
		return ip.String()
	}
	return "127.0.0.1:" + strconv.Itoa(int(address.Port()))
}
