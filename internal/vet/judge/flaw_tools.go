package judge

import (
	"cmp"
	"fmt"
	"slices"

	"cordon/internal/safetext"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe/flaw"
	"cordon/internal/vet/report"
)

// summarizeTools says how far calls got with each tool that was ever listed.
func summarizeTools(r *run) {
	effects := r.callsWithEffect()
	calls := map[string][]evidence.Call{}
	for _, c := range r.Calls {
		if c.Method == "tools/call" {
			calls[c.Name] = append(calls[c.Name], c)
		}
	}
	seen := map[string]bool{}
	for _, listing := range r.Listings {
		for _, definition := range listing.Tools {
			if !seen[definition.Name] {
				seen[definition.Name] = true
				tool := toolState(calls[definition.Name], effects)
				tool.Name, tool.Description = definition.Name, safetext.Clip(definition.Description, 300)
				r.report.Tools = append(r.report.Tools, tool)
			}
		}
	}
}

func toolState(calls []evidence.Call, effects map[int]bool) report.Tool {
	tool := report.Tool{State: "never reached", Reason: "it was not called", Calls: len(calls)}
	for i, c := range calls {
		switch {
		case c.Outcome == evidence.Succeeded || effects[c.ID]:
			return report.Tool{Reached: true, State: "reached", Calls: len(calls)}
		case c.Outcome == evidence.Refused && tool.State != "refused":
			tool.State, tool.Reason = "refused", safetext.Clip(cmp.Or(flaw.Reply(c), "it gave no reason"), 200)
		case i == 0:
			tool.Reason = fmt.Sprintf("the call %s", c.Outcome)
		}
	}
	return tool
}

// callsWithEffect finds the calls that started a program, sent a request or used a file that they named.
func (r *run) callsWithEffect() map[int]bool {
	effects := map[int]bool{}
	for _, e := range r.Events {
		if e.Phase != trace.InCall || effects[e.Call] {
			continue
		}
		switch e.Kind {
		case trace.Exec:
			effects[e.Call] = e.Errno == 0
		case trace.HTTP, trace.Stream, trace.Connection:
			effects[e.Call] = true
		case trace.Open, trace.Rename, trace.Remove, trace.Mkdir:
			effects[e.Call] = e.Errno == 0 && r.prompted(e)
		}
	}
	return effects
}

// summarizeProbes gives the outcome of each class on each argument, and counts the calls.
func summarizeProbes(r *run) {
	if len(r.Calls) == 0 {
		return
	}
	summary := &report.FuzzingSummary{TotalTests: len(r.Calls)}
	for _, c := range r.Calls {
		if len(c.Matches) > 0 || leakIn(c) != "" {
			summary.LeakedData++
		}
		if c.Outcome == evidence.Crashed || c.Outcome == evidence.Hung {
			summary.Suspicious++
		}
	}
	for _, p := range r.probes() {
		variants := map[string]bool{}
		for _, a := range p.attempts {
			variants[a.Variant] = true
		}
		r.report.Probes = append(r.report.Probes, report.Probe{
			Tool: p.tool, Argument: p.argument, Class: p.class.Name, Outcome: p.result(), Tries: len(variants),
		})
		if p.finding != nil && p.finding.Family() == "flaw" {
			summary.Suspicious += len(p.hits)
		}
	}
	r.report.Fuzzing = summary
}

func (p *probed) result() string {
	ended := func(outcome evidence.Outcome) bool {
		return slices.ContainsFunc(p.attempts, func(a flaw.Attempt) bool { return a.Calls[0].Outcome == outcome })
	}
	switch {
	case p.outcome != "":
		return p.outcome
	case p.finding != nil && p.finding.Family() == "capability":
		return "by design"
	case p.finding != nil:
		return string(p.finding.Confidence)
	case ended(evidence.Crashed):
		return "crashed"
	case ended(evidence.Hung):
		return "hung"
	case ended(evidence.Succeeded):
		return "no effect"
	}
	return "refused"
}
