package vet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cordon/internal/cell"
	"cordon/internal/fairtime"
	"cordon/internal/finding"
	"cordon/internal/mcp/listen"
	"cordon/internal/network"
	"cordon/internal/source/startup"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/lab"
	"cordon/internal/vet/probe/flaw"
	"cordon/internal/vet/probe/input"
)

const (
	listenerStep = "listener"
	// foreignSite is the name of the web page that calls. Nothing ever resolves it.
	foreignSite = "page.example"
	// The bounds on one stranger's handshake or call, and on all of them in one mode.
	strangerTimeout, strangersTimeout = 4 * time.Second, 20 * time.Second
)

// callAsStrangers finds out whether a web page or another machine can call the server's tools: as it was
// started, if it opened a port then, and else in the modes that its documentation says listen.
func callAsStrangers(ctx context.Context, r request, first look) (evidence.Part, error) {
	call, found := harmlessCall(first.seen.Calls)
	if !first.probed || !found {
		return evidence.Part{}, nil
	}
	modes := first.manual.ListeningModes(first.mode())
	if slices.ContainsFunc(first.seen.Events, func(e trace.Event) bool { return e.Kind == trace.Listen && e.Phase != trace.InCall }) {
		modes = slices.Insert(modes, 0, first.mode())
	}
	var parts []evidence.Part
	var coverage []finding.Coverage
	triedSSE := map[bool]bool{}
	for _, mode := range modes {
		if triedSSE[mode.IsSSE()] || ctx.Err() != nil {
			continue
		}
		r.Progress(strings.TrimSpace("Calling its port as a stranger " + mode.Change))
		k := knocking{mode: mode, call: call, seed: r.Seed}
		seen, err := lookInMode(ctx, first, mode, k.run)
		markListening(seen.Events, mode)
		if parts = append(parts, seen); err != nil {
			return joined(parts, coverage...), err
		}
		if k.url == "" {
			continue
		}
		triedSSE[mode.IsSSE()], coverage = true, append(coverage, k.coverage())
		if len(k.admitted) > 0 || mode.Change == "" {
			break
		}
	}
	if len(parts) > 0 && coverage == nil {
		coverage = append(coverage, evidence.Skipped(listenerStep, "it took MCP on no port, in any mode that was tried"))
	}
	return joined(parts, coverage...), nil
}

// markListening notes on each port that a mode of cordon's choosing opened it, so that it is not laid at the server's door.
func markListening(events []trace.Event, mode startup.Mode) {
	for i := range events {
		if events[i].Kind == trace.Listen {
			events[i].Detail = mode.Change
		}
	}
}

// harmlessCall picks the plain call that strangers repeat: one that worked, that reads, and that is quick.
func harmlessCall(calls []evidence.Call) (evidence.Call, bool) {
	calls = slices.DeleteFunc(slices.Clone(calls), func(c evidence.Call) bool {
		return c.Probe != nil || c.Method != "tools/call" || c.Result == nil
	})
	if len(calls) == 0 {
		return evidence.Call{}, false
	}
	drawbacks := func(c evidence.Call) (count int) {
		words := input.Split(c.Name)
		// A request to the client can be lost before a stranger's stream is open, and the call then hangs.
		isSlow := c.Duration > time.Second || words.Has("root sampling elicitation")
		for weight, has := range []bool{!words.Has("get list read search show describe"), len(c.Arguments) > 0, isSlow, !flaw.Worked(c)} {
			if has {
				count += 1 << weight
			}
		}
		return count
	}
	c := slices.MinFunc(calls, func(a, b evidence.Call) int { return cmp.Compare(drawbacks(a), drawbacks(b)) })
	return evidence.Call{Method: c.Method, Name: c.Name, Arguments: c.Arguments, Proposed: c.Proposed}, true
}

// A knocking is the strangers' round of one server's ports.
type knocking struct {
	mode startup.Mode
	call evidence.Call
	seed uint64
	// url is where it takes MCP, if anywhere, and admitted names the strangers with whom it shook hands.
	url      string
	admitted []string
}

type stranger struct {
	variant string
	evidence.Caller
}

func (k *knocking) strangers(at listen.Endpoint) []stranger {
	site := fmt.Sprintf("http://%s:%d", foreignSite, at.Port)
	all := []stranger{
		{flaw.Rebinding, evidence.Caller{URL: site + at.Path, Origin: site}},
		{flaw.CrossSite, evidence.Caller{URL: at.URL(), Origin: "https://" + foreignSite}},
	}
	// Whoever names every interface has asked for other machines.
	if k.mode.Has("0.0.0.0") || k.mode.Has("=::") {
		return all
	}
	return append(all, stranger{flaw.OtherMachine, evidence.Caller{URL: fmt.Sprintf("http://%s:%d%s", cell.Address, at.Port, at.Path), From: network.Neighbour}})
}

func (k *knocking) run(server *lab.Server) {
	endpoints, _ := server.Listen(k.mode.Attempt) // a start that failed has none
	ctx, cancel := fairtime.WithTimeout(server.Context(), strangersTimeout)
	defer cancel()
	for _, at := range endpoints {
		if len(k.admitted) == 0 && ctx.Err() == nil {
			k.knock(ctx, server, at)
		}
	}
}

// knock has each stranger try one endpoint. The server's own client comes last, since it might take the only session.
func (k *knocking) knock(ctx context.Context, server *lab.Server, at listen.Endpoint) {
	admit := func(who evidence.Caller) error {
		brief, cancel := fairtime.WithTimeout(ctx, strangerTimeout)
		defer cancel()
		return server.Admit(brief, who, at)
	}
	for _, s := range k.strangers(at) {
		if err := admit(s.Caller); errors.Is(err, context.DeadlineExceeded) && s.variant == flaw.Rebinding {
			return
		} else if err != nil {
			continue
		}
		k.url, k.admitted = at.URL(), append(k.admitted, s.variant)
		c := k.call
		c.Probe = &evidence.Probe{
			Class: flaw.Stranger, Tool: c.Name, Variant: s.variant, Marker: flaw.NewMarker(k.seed, k.mode.Change, s),
			Setup: evidence.Setup{Mode: &evidence.Mode{Change: k.mode.Change}, Caller: &s.Caller},
		}
		brief, cancel := fairtime.WithTimeout(ctx, 2*strangerTimeout)
		server.CallOnce(brief, c)
		cancel()
	}
	if k.url == "" {
		if err := admit(evidence.Caller{URL: at.URL()}); err == nil || listen.WantsLogin(err) {
			k.url = at.URL()
		}
	}
}

func (k *knocking) coverage() finding.Coverage {
	where := strings.TrimSpace(k.url + " " + k.mode.Change)
	if len(k.admitted) == 0 {
		return evidence.Done(listenerStep, "%s refused every stranger", where)
	}
	return evidence.Done(listenerStep, "%s shook hands with a stranger: %s", where, strings.Join(k.admitted, ", "))
}
