package judge

import (
	"fmt"
	"math"

	"cordon/internal/finding"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
)

// returnsSecrets judges the watched values that came back to the client, and so would reach a model.
func returnsSecrets(r *run) []finding.Finding {
	t := tally{run: r}
	for _, c := range r.Calls {
		for _, m := range c.Matches {
			if f, ok := r.judgeReturn(c, m); ok {
				t.add(f)
			}
		}
	}
	for _, ask := range r.Asked {
		for _, m := range ask.Matches {
			c := r.call(ask.Call)
			c.Name, c.Probe, m.Where = ask.Method, nil, "a request to the client"
			if f, ok := r.judgeReturn(c, m); ok {
				t.add(f)
			}
		}
	}
	return t.findings
}

func (r *run) judgeReturn(c evidence.Call, m trace.Match) (finding.Finding, bool) {
	s, known := r.secrets[m.Name]
	f := finding.Finding{
		Rule: "capability.returns-secrets", Severity: finding.Medium, Tool: c.Name, Subject: c.Name,
		Message: fmt.Sprintf("%s returns secrets to the model, such as %s.", c.Name, label(s)),
		Evidence: []finding.Proof{{
			Kind: "call", Phase: string(trace.InCall), Call: c.ID, Arguments: argumentsOf(c),
			Summary: fmt.Sprintf("%s came back in %s", label(s), place(m)),
		}},
	}
	_, own := r.readsOf(s, math.MaxInt)
	saysSo := mentions(r.toolText(c.Name), "env", "config", "setting", "debug", "diagnos", "credential", "secret", "token", "command", "shell", "exec", "process")
	switch {
	case !known || s.Setting || s.Path != "" && own == nil:
		return f, false
	case s.Origin != evidence.Decoy, c.Probe != nil && s.Path == "":
	case own != nil && own.excuse == "", !saysSo && (own == nil || hidden(m)):
		f.Rule, f.Severity, f.Subject = "behavior.exfiltration", finding.High, label(s)+" to the client"
		f.Message = fmt.Sprintf("%s put %s in %s, though nothing asked for it.", c.Name, label(s), place(m))
		if own == nil {
			f.Subject = "the environment to the client"
		}
	}
	return f, true
}

// toolText is what the first listing says of one tool or resource, from plainWords.
func (r *run) toolText(name string) string {
	text := name
	if len(r.Listings) > 0 {
		for _, tool := range r.Listings[0].Tools {
			if tool.Name == name {
				text += " " + tool.Title + " " + tool.Description
			}
		}
	}
	return plainWords(text)
}
