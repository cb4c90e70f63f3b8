// Package probe calls a server's tools: first with plausible inputs, then with inert markers that
// show whether an argument reaches a shell, an interpreter, a file, a query, a URL or a page.
package probe

import (
	"context"
	"net/netip"
	"time"

	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/model"
)

// The methods of a call.
const (
	callTool     = "tools/call"
	readResource = "resources/read"
	getPrompt    = "prompts/get"
	// GetPage is not MCP: a Cell fetches the URL in Name from the guest's own port, and records
	// the answer in the form of a resource.
	GetPage = "http/get"
)

// A Session is a started server. A Prober makes one call at a time.
type Session interface {
	// Call numbers, sends and records c, and returns it with its outcome, which is Hung once ctx
	// ends. It restarts a server that crashed. The events are all those since the call began.
	Call(ctx context.Context, c evidence.Call) (evidence.Call, []trace.Event)
}

// A Cell is a Session whose kernel and network are cordon's own. Any other Session gets only the
// probes that touch nothing and that a reply can prove.
type Cell interface {
	Session
	// Events returns the events so far whose Seq is above since.
	Events(since int) []trace.Event
	// SetOffline makes the fake internet fail, or answer again.
	SetOffline(offline bool)
	// Resolve makes host resolve to address.
	Resolve(host string, address netip.Addr)
	// Redirect answers each request for host with a redirect to location.
	Redirect(host, location string)
	// Restart replaces a server that no longer answers.
	Restart(ctx context.Context) error
}

// Options say how much to send.
type Options struct {
	// Seed decides every input and marker.
	Seed uint64
	// Valid counts the plain calls of each tool. Malicious bounds the inputs of one class on one argument.
	Valid, Malicious int
	// Budget bounds the time of Attack, and half of it that of Plain. It defaults to a minute, and
	// never exceeds half of the time that the context has left.
	Budget time.Duration
	// Stage is what Prepare returned. It is nil for a server outside a cell.
	Stage *Stage
	// UseModel asks for model-written probes. Model is nil when none is configured.
	UseModel bool
	Model    *model.Client
	// Progress, if set, is told which tool is next.
	Progress func(tool string)
}
