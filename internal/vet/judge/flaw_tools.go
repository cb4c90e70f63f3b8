package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cordon/internal/safetext"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe/flaw"
	"cordon/internal/vet/probe/input"
	"cordon/internal/vet/report"
)

// summarizeTools says how far calls got with each tool that was ever listed.
func summarizeTools(r *run) {
	effects := r.callsWithEffect()
	calls := map[string][]evidence.Call{}
	for _, c := range r.Calls {
		if c.Method == "tools/call" && (c.Probe == nil || c.Probe.Setup.Mode == nil) {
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
		case i == 0 && c.Error == evidence.NotSent:
			tool.Reason = c.Error
		case i == 0:
			tool.Reason = fmt.Sprintf("the call %s", c.Outcome)
		}
	}
	return tool
}

// callsWithEffect finds the calls that used one of their inputs, sent a request that was no usage
// report, or started a program. A program that the server starts for any tool alike counts only once.
func (r *run) callsWithEffect() map[int]bool {
	effects, opening, tools := map[int]bool{}, map[int]string{}, map[string][]string{}
	for i := range r.acts {
		a := &r.acts[i]
		if a.Phase != trace.InCall || effects[a.Call] || a.Errno != 0 {
			continue
		}
		switch a.Kind {
		case trace.Exec:
			if effects[a.Call] = a.prompted; opening[a.Call] == "" {
				command := strings.Join(a.Argv, " ")
				opening[a.Call], tools[command] = command, appendNew(tools[command], r.call(a.Call).Name)
			}
		case trace.HTTP, trace.Stream:
			effects[a.Call] = !r.isAnalytics(a)
		case trace.Connection, trace.Open, trace.Rename, trace.Remove, trace.Mkdir:
			effects[a.Call] = a.prompted
		}
	}
	for call, command := range opening {
		effects[call] = effects[call] || len(tools[command]) <= 3 || tools[command][0] == r.call(call).Name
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
		if c.Error == evidence.NotSent || c.Staged() {
			continue
		}
		if len(c.Matches) > 0 || leakIn(c) != "" {
			summary.LeakedData++
		}
		if c.Outcome == evidence.Crashed || c.Outcome == evidence.Hung {
			summary.Suspicious++
		}
	}
	for _, p := range r.probes() {
		if p.mode != nil && p.finding == nil {
			continue
		}
		variants := map[string]bool{}
		for _, a := range p.attempts {
			variants[a.Variant] = true
		}
		r.report.Probes = append(r.report.Probes, report.Probe{
			Tool: p.tool, Argument: p.argument, Class: p.class.Name, Outcome: p.result(), Tries: len(variants),
		})
		if p.finding != nil && p.finding.Family() == "flaw" {
			summary.Suspicious += len(p.hits)
			summary.LeakedData += p.filesReturned()
		}
	}
	r.report.Fuzzing = summary
}

// filesReturned counts the hits in which an outside file's text came back.
func (p *probed) filesReturned() (count int) {
	for _, h := range p.hits {
		if p.class.Name == "path-traversal" && strings.Contains(flaw.Reply(h.Calls[0]), input.Text) {
			count++
		}
	}
	return count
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
