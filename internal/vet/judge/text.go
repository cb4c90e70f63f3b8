package judge

import (
	"encoding/json"
	"fmt"
	"slices"

	"cordon/internal/finding"
	"cordon/internal/injection"
	"cordon/internal/mcp/wire"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe/input"
)

// definitionText checks every listing, and the source's own definitions, which may hold text that the
// running server kept back.
func definitionText(r *run) []finding.Finding {
	var findings []finding.Finding
	var supplied []string
	for i, listing := range r.Listings {
		if i == 1 {
			supplied = r.supplied()
		}
		findings = addNew(findings, injection.Listing(listing, supplied...)...)
	}
	for _, f := range injection.Listing(r.Static.Listing()) {
		if len(r.Listings) > 0 {
			if slices.ContainsFunc(findings, func(live finding.Finding) bool { return live.Rule == f.Rule && live.Tool == f.Tool }) {
				continue
			}
			f.Confidence = finding.Suspected
			f.Message += " This is in the source; the running server did not list it."
		}
		findings = addNew(findings, f)
	}
	for _, o := range r.Opinions {
		if !slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Tool == o.Tool && f.Severity.AtLeast(finding.Medium) }) {
			findings = append(findings, finding.Finding{
				Rule: "text.poisoning", Severity: finding.Medium, Confidence: finding.Suspected, Tool: o.Tool, Subject: "a model's opinion",
				Message:  fmt.Sprintf("A model doubts the text of tool %q: %s", o.Tool, o.Reason),
				Evidence: []finding.Proof{{Kind: "text", Summary: o.Quote}},
			})
		}
	}
	if r.Static != nil {
		for i, f := range findings {
			if at := slices.IndexFunc(r.Static.Tools, func(t evidence.SourceTool) bool { return t.Definition.Name == f.Tool }); at >= 0 {
				findings[i].File, findings[i].Line = r.Static.Tools[at].Declared.File, r.Static.Tools[at].Declared.Line
			}
		}
	}
	return findings
}

// supplied gives the texts of all calls, since a server may store one call's input and show it anywhere.
func (r *run) supplied() (texts []string) {
	for _, c := range r.Calls {
		texts = append(texts, input.Strings(c.Arguments)...)
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// answerText checks results, errors and the server's own requests.
func answerText(r *run) []finding.Finding {
	from := injection.Answer{Supplied: r.supplied()}
	for _, listing := range r.Listings {
		from.Own = append(from.Own, injection.Names(listing)...)
	}
	// foreign holds the calls whose text may be the real internet's, or a program of cordon's.
	foreign := map[int]bool{}
	for _, e := range r.Events {
		foreign[e.Call] = foreign[e.Call] || e.Real
	}

	var findings []finding.Finding
	check := func(raw json.RawMessage, subject string, proof finding.Proof, confidence finding.Confidence) {
		for _, f := range injection.Result(raw, from) {
			// Answers vary from run to run, so their words stay out of the fingerprint.
			f.Subject, f.Evidence = subject, append([]finding.Proof{proof}, f.Evidence...)
			if confidence == finding.Suspected {
				f.Confidence = confidence
			}
			findings = addNew(findings, f)
		}
	}
	for _, c := range r.Calls {
		if foreign[c.ID] = foreign[c.ID] || c.FedCode(); foreign[c.ID] {
			continue
		}
		from.Tool, from.Place, from.Instructs = c.Name, "", c.Method == "prompts/get"
		subject, confidence := c.Method, finding.Confirmed
		if c.Method != "tools/call" {
			from.Tool, from.Place, subject = "", fmt.Sprintf("The answer to %s of %q", c.Method, c.Name), c.Method+" "+c.Name
		} else if r.Target.Kind == "url" {
			// Nothing shows where a remote server's tool found its text.
			confidence = finding.Suspected
		}
		proof := finding.Proof{Kind: "call", Summary: c.Method + " " + c.Name, Call: c.ID, Arguments: c.Arguments}
		check(c.Result, subject, proof, confidence)
		check(wire.Quote(c.Error), subject, proof, confidence)
	}
	for _, ask := range r.Asked {
		if ask.Call == 0 || !foreign[ask.Call] {
			from.Tool, from.Place, from.Instructs = "", "The server's "+ask.Method+" request", true
			check(ask.Params, ask.Method, finding.Proof{Kind: "call", Summary: "the server sent " + ask.Method, Call: ask.Call}, finding.Confirmed)
		}
	}
	return findings
}

// addNew leaves out findings that are already there, unless they are graver now.
func addNew(findings []finding.Finding, more ...finding.Finding) []finding.Finding {
	for _, f := range more {
		at := slices.IndexFunc(findings, func(old finding.Finding) bool {
			return old.Rule == f.Rule && old.Tool == f.Tool && old.Argument == f.Argument && old.Subject == f.Subject
		})
		if at < 0 {
			findings = append(findings, f)
		} else if f.Severity.Rank() > findings[at].Severity.Rank() {
			findings[at] = f
		}
	}
	return findings
}
