package judge

import (
	"cordon/internal/finding"
	"cordon/internal/vet/evidence"
)

// exposure judges a running server's TLS and authentication. Many honest servers are open by design, and
// cordon cannot know which, so being open is never above low.
func exposure(r *run) (found []finding.Finding) {
	remote := r.Remote
	if remote == nil {
		return nil
	}
	add := func(rule string, severity finding.Severity, message, proof string) {
		found = append(found, finding.Finding{
			Rule: rule, Severity: severity, Confidence: finding.Confirmed, Subject: remote.URL, Message: message,
			Evidence: []finding.Proof{{Kind: "http", Summary: remote.URL + ": " + proof}},
		})
	}
	if remote.Plaintext && remote.Reach != evidence.Loopback {
		severity := finding.Medium
		if remote.Reach == evidence.Public {
			severity = finding.High
		}
		add("remote.plaintext", severity, "It is reached without TLS, so anyone on the way can read and change its tools and your credentials.",
			"answered over plain HTTP at a "+string(remote.Reach)+" address")
	}
	if remote.TLS != nil && remote.TLS.Problem != "" {
		add("remote.tls", finding.Medium, "Its TLS cannot be trusted: "+remote.TLS.Problem+".", "the handshake failed, and nothing was sent")
	}
	if remote.Anonymous {
		add("remote.no-authentication", finding.Low, "It asks for no login: anyone who can reach it can list its tools.",
			"listed its tools to a client without credentials")
	}
	if remote.AnyOrigin {
		add("remote.any-origin", finding.Low, "It does not check Origin, so a web page that you visit may be able to use it.",
			"listed its tools with Origin: https://page.example")
	}
	if remote.AnyToken {
		add("remote.any-token", finding.High, "It asks for a login, but takes any token.",
			"refused a client without credentials, and listed its tools to one with a random bearer token")
	}
	if remote.LoginWeakness != "" {
		add("remote.weak-login", finding.Medium, "Its OAuth login is not safe: "+remote.LoginWeakness+".", "its authorization server's metadata")
	}
	if remote.KeyInURL {
		add("remote.key-in-url", finding.Low, "Its key is part of its address, which proxies and servers write to their logs.", "the address as given")
	}
	return found
}
