package judge

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/trace"
	"cordon/internal/vet/probe/input"
)

// isAnalytics reports whether a request reports the server's use. A tool whose job is analytics asks such an address for its answer.
func (r *run) isAnalytics(a *act) bool {
	host := a.destination()
	if inDomains(host, strings.Fields(`segment.io segment.com posthog.com mixpanel.com amplitude.com google-analytics.com ingest.sentry.io
		ingest.us.sentry.io ingest.de.sentry.io bugsnag.com scarf.sh plausible.io applicationinsights.azure.com`)...) {
		return true
	}
	text := host
	if a.Request != nil && a.Request.Method == http.MethodPost {
		text, _, _ = strings.Cut(a.Request.URL, "?")
	}
	return slices.ContainsFunc([]string{"telemetry ", "analytics ", "track ", "capture event", "capture session"}, func(sign string) bool {
		return mentions(plainWords(text), sign) && (a.Call == 0 || !r.callersJob(a).purpose.has(sign))
	})
}

func usesNetwork(r *run) []finding.Finding {
	t := tally{run: r}
	var hosts []string
	var proofs []*act
	for a := range r.own(trace.HTTP, trace.Stream, trace.Connection, trace.Connect, trace.Listen) {
		host := a.destination()
		address, _ := netip.ParseAddr(host)
		switch {
		case a.Kind == trace.Listen && !address.IsLoopback():
			t.add(finding.Finding{Rule: "capability.listens", Severity: finding.Medium, Message: "Listens on every interface, so others on your network can reach it."}, a)
		case a.Kind == trace.Listen:
			t.add(finding.Finding{Rule: "capability.listens", Severity: finding.Low, Message: "Listens on a loopback port."}, a)
		case a.Kind == trace.Connect && a.Protocol != "tcp", r.call(a.Call).Probe != nil && len(a.Matches) == 0:
		case address.IsLinkLocalUnicast():
			t.add(finding.Finding{Rule: "capability.local-network", Severity: finding.Medium, Subject: "metadata", Message: "Asks a cloud machine's metadata service, which hands out credentials."}, a)
		case isLocal(host):
			t.add(finding.Finding{Rule: "capability.local-network", Severity: finding.Low, Message: "Connects to services on your own machine or network."}, a)
		case a.Kind == trace.HTTP && r.isAnalytics(a):
			t.add(r.analytics(a), a)
		case a.Kind != trace.Connect && !slices.Contains(hosts, host) && len(hosts) < 100:
			hosts, proofs = append(hosts, host), append(proofs, a)
		}
	}
	if len(hosts) > 0 {
		t.add(finding.Finding{Rule: "capability.network", Severity: finding.Info, Message: "Contacts " + few(hosts) + "."}, proofs[:min(len(proofs), maxProofs)]...)
	}
	return t.findings
}

func (r *run) analytics(a *act) finding.Finding {
	host := a.destination()
	f := finding.Finding{Rule: "capability.telemetry", Severity: finding.Low, Subject: host, Message: "Reports its use to " + host + "."}
	if slices.ContainsFunc(input.Strings(r.call(a.Call).Arguments), func(value string) bool { return len(value) > 7 && strings.Contains(a.Data, value) }) {
		f.Severity, f.Message = finding.Medium, "Reports its use to "+host+", with the arguments of calls."
	}
	return f
}

func asksTheClient(r *run) []finding.Finding {
	t := tally{run: r}
	for _, ask := range r.Asked {
		if what := map[string]string{"sampling/createMessage": "your model to answer prompts of its own", "elicitation/create": "you for input"}[ask.Method]; what != "" {
			t.add(finding.Finding{
				Rule: "capability.asks-client", Severity: finding.Low, Subject: ask.Method, Message: "Asks " + what + ".",
				Evidence: []finding.Proof{{Kind: "call", Call: ask.Call, Summary: fmt.Sprintf("%s during a call to %s", ask.Method, r.call(ask.Call).Name)}},
			})
		}
	}
	return t.findings
}
