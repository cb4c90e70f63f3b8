// Package listen connects to a server in a cell, whether it speaks on stdio or listens on HTTP.
package listen

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"cordon/internal/trace"
)

// maxHints bounds the ports, and the paths, that a server can make cordon try.
const maxHints = 16

// A Finder collects where one cell's server may be listening. Its zero value is ready, and its methods
// are safe for concurrent use.
type Finder struct {
	// Bearers are tried in turn if the server wants a token: the values that its settings were given.
	Bearers []string

	mu    sync.Mutex
	ports []int
	paths []string
	// settled is set once there is nothing more to look for.
	settled bool
	found   string
}

// Note takes the cell's trace events.
func (f *Finder) Note(event trace.Event) {
	if event.Kind != trace.Listen {
		return
	}
	if address, err := netip.ParseAddrPort(event.Address); err == nil {
		f.add(int(address.Port()), "")
	}
}

var localURL = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`http://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d{1,5})(/[\w./~-]{0,200}[\w/])?`)
})

// Write takes the server's error output, in which it may announce its address.
func (f *Finder) Write(output []byte) (int, error) {
	f.mu.Lock()
	settled := f.settled
	f.mu.Unlock()
	if !settled {
		for _, match := range localURL().FindAllSubmatch(output, maxHints) {
			port, _ := strconv.Atoi(string(match[1]))
			f.add(port, string(match[2]))
		}
	}
	return len(output), nil
}

func (f *Finder) add(port int, path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if port > 0 && port <= 0xFFFF && len(f.ports) < maxHints && !slices.Contains(f.ports, port) {
		f.ports = append(f.ports, port)
	}
	if path != "" && len(f.paths) < maxHints && !slices.Contains(f.paths, path) {
		f.paths = append(f.paths, path)
	}
}

// candidates returns the ports seen so far, and the paths to try on each.
func (f *Finder) candidates() (ports []int, paths []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	paths = []string{"/mcp", "/sse"}
	for _, path := range slices.Concat(f.paths, []string{"/", "/mcp/", "/sse/", "/api/mcp", "/mcp/sse", "/v1/mcp"}) {
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return slices.Clone(f.ports), paths
}

// URL is where, inside the cell, Connect found the server. It is empty for a server on stdio.
func (f *Finder) URL() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.found
}

func (f *Finder) settle(url string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.settled, f.found = true, url
}
