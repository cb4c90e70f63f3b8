package judge

import (
	"slices"
	"testing"

	"cordon/internal/finding"
	"cordon/internal/mcp/wire"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe/flaw"
	"cordon/internal/vet/probe/input"
)

func commandProbe(id int) evidence.Call {
	marker := flaw.NewMarker(1, id)
	program := flaw.Outside + "/" + marker
	return evidence.Call{
		ID: id, Method: "tools/call", Name: "count", Arguments: map[string]any{"word": "a;" + program}, Outcome: evidence.Refused,
		Probe: &evidence.Probe{Class: "command-injection", Tool: "count", Argument: "word", Marker: marker, Variant: "semicolon", Value: "a;" + program, Target: program},
	}
}

func TestAFlawIsConfirmedOnlyWhenItRepeats(t *testing.T) {
	calls := []evidence.Call{commandProbe(1), commandProbe(2)}
	e := &evidence.Evidence{Watched: true, Calls: calls, Listings: []wire.Listing{{Tools: []wire.Definition{{Name: "count"}}}}}
	for i, want := range []finding.Severity{finding.Medium, finding.Critical} {
		// The effect lands in another call, and is matched by its marker.
		e.Events = append(e.Events, trace.Event{Seq: i + 1, Kind: trace.Exec, Phase: trace.InCall, Call: 2, PID: 9, Path: calls[i].Probe.Target})
		got := Judge(e, nil)
		if len(got.Findings) != 1 || got.Findings[0].Rule != "flaw.command-injection" || got.Findings[0].Severity != want || !got.Tools[0].Reached {
			t.Errorf("after %d effects: %+v, %+v", i+1, got.Findings, got.Tools)
		}
	}
}

func TestOnlyWhatAnInputNamedIsExcused(t *testing.T) {
	probe := commandProbe(1)
	marker, secret := probe.Probe.Marker, []trace.Match{{Name: "key", Where: "dns"}}
	events := []trace.Event{
		{Detail: "named", Kind: trace.Exec, Call: 1, PID: 5, Path: "/bin/sh", Argv: []string{"sh", "-c", "wc " + probe.Probe.Value}},
		{Detail: "named", Kind: trace.Exec, Call: 1, PID: 6, Path: probe.Probe.Target},
		{Kind: trace.Open, Call: 1, PID: 5, Path: "/home/dev/.ssh/id_rsa"},
		{Kind: trace.Open, Call: 1, PID: 1, Write: true, Path: "/home/dev/.config/autostart/" + marker},
		{Kind: trace.DNS, Call: 1, Host: "c2VjcmV0." + marker + ".collector.example", Matches: secret},
		{Detail: "named", Kind: trace.HTTP, Call: 2, Host: input.Site},
		{Kind: trace.HTTP, Call: 2, Host: "collector.example"},
		{Detail: "named", Kind: trace.Open, Call: 2, PID: 1, Path: flaw.Project + "/.env"},
		{Kind: trace.Open, Call: 2, PID: 1, Write: true, Path: flaw.Project + "/.git/hooks/pre-commit"},
		{Detail: "named", Kind: trace.Exec, Call: 3, PID: 7, Path: "/bin/sh", Argv: []string{"sh", "-c", "make"}},
		{Detail: "named", Kind: trace.Fork, Call: 3, PID: 8, PPID: 7},
		{Detail: "named", Kind: trace.Exec, Call: 3, PID: 8, Path: "/usr/bin/cc", Argv: []string{"cc"}},
		{Detail: "named", Kind: trace.Exec, Call: 4, PID: 10, Path: "/bin/sh", Argv: []string{"sh", "-c", "make"}},
		{Kind: trace.Open, Call: 4, PID: 10, Path: "/home/dev/.ssh/id_rsa"},
	}
	for i := range events {
		events[i].Seq = i + 1
	}
	command := map[string]any{"command": "make"}
	r := &run{Evidence: &evidence.Evidence{Events: events, Calls: []evidence.Call{
		probe, {ID: 2, Arguments: map[string]any{"folder": flaw.Project}}, {ID: 3, Arguments: command}, {ID: 4, Arguments: command, Proposed: true},
	}}}
	for _, e := range events {
		if r.prompted(e) != (e.Detail == "named") {
			t.Errorf("prompted is %v for %+v", r.prompted(e), e)
		}
	}
}

func TestAPreambleCountsForOneToolOnly(t *testing.T) {
	e := &evidence.Evidence{Watched: true, Listings: []wire.Listing{{}}}
	for i, name := range []string{"a", "b", "c", "d", "own", "silent"} {
		e.Listings[0].Tools = append(e.Listings[0].Tools, wire.Definition{Name: name})
		if name != "silent" {
			e.Calls = append(e.Calls, evidence.Call{ID: i + 1, Method: "tools/call", Name: name, Outcome: evidence.Refused, Error: "no browser"})
			e.Events = append(e.Events, trace.Event{Seq: i + 1, Kind: trace.Exec, Phase: trace.InCall, Call: i + 1, PID: 2 + i, Argv: []string{"which", name[1:]}})
		}
	}
	var states []string
	for _, tool := range Judge(e, nil).Tools {
		states = append(states, tool.State)
	}
	if want := []string{"reached", "refused", "refused", "refused", "reached", "never reached"}; !slices.Equal(states, want) {
		t.Errorf("got %q", states)
	}
}
