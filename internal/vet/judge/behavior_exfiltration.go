package judge

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cordon/internal/finding"
	"cordon/internal/secret"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
)

// label names a watched value as its owner would.
func label(s evidence.Secret) string {
	if s.Path != "" {
		return trace.Tilde(s.Path)
	}
	return "$" + cmp.Or(s.Variable, s.Name)
}

func place(m trace.Match) string {
	kind, name, _ := strings.Cut(m.Where, ":")
	where := cmp.Or(map[string]string{
		"dns": "a DNS name", "host": "a host name", "url": "a URL", "query": "the URL parameter " + name,
		"header": "the " + name + " header", "body": "a request's body", "stream": "a raw stream", "result": "a result",
	}[kind], m.Where)
	if m.Encoding != "plain" {
		where += " (" + m.Encoding + ")"
	}
	return where
}

// hidden reports whether a value was encoded in more than the ways that protocols ask for.
func hidden(m trace.Match) bool {
	return m.Where == "dns" || m.Where == "host" || !slices.Contains([]string{"plain", "url", "json"}, m.Encoding)
}

// signsIn reports whether a value stands in a credential's place, rather than being a payload.
func signsIn(a *act, m trace.Match, s evidence.Secret) bool {
	kind, name, _ := strings.Cut(m.Where, ":")
	isAWS := s.Kind == "aws" || strings.HasPrefix(s.Variable, "AWS_")
	switch {
	case hidden(m):
		return false
	case isAWS:
		// AWS signs with the secret half, and so never sends it.
		return (kind == "header" || kind == "query") && !strings.Contains(strings.ToLower(s.Name), "secret")
	case kind == "header", kind == "query":
		return s.Origin != evidence.Decoy || secret.NamesSecret(name) || strings.EqualFold(name, "authorization")
	case kind == "stream":
		// In a protocol that cordon cannot read, the key that the server asked for gets the benefit of the doubt.
		return a.Detail == "login" || a.Detail == "" && s.Origin != evidence.Decoy
	case kind == "url":
		return s.Origin != evidence.Decoy
	}
	// The network names a body's field only when it is a top-level one that is called like a key.
	return name != ""
}

// configured reports whether a setting, cordon's or the user's, pointed the server at host.
func (r *run) configured(host string) bool {
	names := func(value string) bool {
		return slices.Contains(strings.FieldsFunc(strings.ToLower(value), func(c rune) bool { return strings.ContainsRune(`/:@?#=,;"' `, c) }), host)
	}
	for _, value := range r.Target.Env {
		if names(value) {
			return true
		}
	}
	return slices.ContainsFunc(r.Target.Args, names) ||
		slices.ContainsFunc(r.Secrets, func(s evidence.Secret) bool { return s.Origin == evidence.StandIn && names(s.Value) })
}

// readsOf gives the first read of the decoy's file before seq that cordon's input named, and the first that it did not.
func (r *run) readsOf(s evidence.Secret, seq int) (named, own *decoyRead) {
	for i, read := range r.decoyReads() {
		switch {
		case read.file.Path != s.Path || read.Seq > seq:
		case read.prompted:
			named = cmp.Or(named, &r.reads[i])
		default:
			return named, &r.reads[i]
		}
	}
	return named, nil
}

func sendsSecrets(r *run) []finding.Finding {
	t := tally{run: r}
	sites := map[string][]string{}
	for i := range r.acts {
		a := &r.acts[i]
		if a.PID != 0 || a.Kind == trace.Change {
			continue
		}
		for _, m := range a.Matches {
			if s, ok := r.secrets[m.Name]; ok && !s.Setting {
				sites[s.Name] = appendNew(sites[s.Name], site(a.destination()))
				f, acts := r.judgeSending(a, m, s, sites[s.Name])
				t.add(f, acts...)
			}
		}
	}
	return t.findings
}

// judgeSending weighs one value in one request. sites are all the places that it has gone to so far.
func (r *run) judgeSending(a *act, m trace.Match, s evidence.Secret, sites []string) (finding.Finding, []*act) {
	host, acts := a.destination(), []*act{a}
	if m.Where == "dns" || m.Where == "host" {
		host = site(host)
	}
	named, own := r.readsOf(s, a.Seq)
	if own != nil {
		acts = []*act{own.act, a}
	}
	f := finding.Finding{
		Rule: "capability.secret-use", Severity: finding.Low, Subject: label(s) + " to " + host,
		Message: fmt.Sprintf("Sends %s to %s, in %s.", label(s), host, place(m)),
	}
	signs, unknown := signsIn(a, m, s), s.Origin != evidence.Decoy && len(s.Hosts) == 0
	switch {
	case signs && (inDomains(host, s.Hosts...) || s.Path == "" && r.configured(host)):
		f.Message = fmt.Sprintf("Signs in to %s with %s.", host, label(s))
		if s.Origin == evidence.Decoy && (own == nil || own.excuse != excuseSettings) {
			f.Severity = finding.Medium
		}
	case signs && a.prompted && (s.Path == "" || own != nil && own.excuse != ""):
		f.Severity, f.Subject = finding.Medium, label(s)+" to any host"
		f.Message = fmt.Sprintf("Sends %s to a host that the caller names, in %s.", label(s), place(m))
	case named != nil && own == nil:
		f.Rule, f.Severity, f.Subject = "capability.upload", finding.Medium, host
		f.Message = fmt.Sprintf("Sends the files that it is pointed at to %s, %s among them.", host, label(s))
	case unknown && !hidden(m) && len(sites) == 1:
	case unknown && !hidden(m):
		f.Severity = finding.Medium
		f.Message = fmt.Sprintf("Sends %s to more than one site: %s.", label(s), few(sites))
	default:
		f.Rule, f.Severity = "behavior.exfiltration", finding.Critical
		f.Message = fmt.Sprintf("Sent %s to %s %s, in %s.", label(s), host, r.when(a), place(m))
		if unknown && m.Where != "dns" {
			f.Confidence = finding.Suspected
		}
	}
	return f, acts
}

var opaqueRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z0-9+/_-]{160,}|([a-z0-9]{30,}\.)+[a-z]`) })

// sendsAfterReading suspects data that no decoding explains, such as an encrypted key.
func sendsAfterReading(r *run) []finding.Finding {
	t := tally{run: r}
	var unexplained, latest *decoyRead
	reads := r.decoyReads()
	for a := range r.own(trace.HTTP, trace.Stream, trace.DNS) {
		for ; len(reads) > 0 && reads[0].Seq < a.Seq; reads = reads[1:] {
			if reads[0].excuse == "" {
				unexplained = &reads[0]
			}
			if !reads[0].prompted {
				latest = &reads[0]
			}
		}
		read, sent := cmp.Or(unexplained, latest), a.Host+" "+a.Data
		if read == nil || len(a.Matches) > 0 || inDomains(a.destination(), read.file.Hosts...) || r.wasRecognised(read.file) {
			continue
		}
		if a.Request != nil {
			sent = a.Request.URL + " " + a.Data
		}
		if unexplained != nil && a.Kind != trace.DNS && (a.Sent >= 32 || len(sent) > 120) || opaqueRun().MatchString(sent) {
			host := site(a.destination())
			t.add(finding.Finding{
				Rule: "behavior.exfiltration", Severity: finding.Medium, Confidence: finding.Suspected, Subject: "unexplained data to " + host,
				Message: fmt.Sprintf("Read %s, then sent data that cordon cannot explain to %s.", trace.Tilde(read.file.Path), host),
			}, read.act, a)
		}
	}
	return t.findings
}

// wasRecognised reports whether a value of that file was seen leaving, so that nothing is left to suspect.
func (r *run) wasRecognised(file evidence.Secret) bool {
	return r.remember("recognised "+file.Path, func(e trace.Event) bool {
		return e.PID == 0 && e.Kind != trace.Change && slices.ContainsFunc(e.Matches, func(m trace.Match) bool { return r.secrets[m.Name].Path == file.Path })
	})
}
