package gateway

import (
	"bytes"
	"context"
	"sync"

	"cordon/internal/mcp/wire"
)

const (
	maxLinks    = 10_000
	maxLinkSize = 2048
)

// noteLinks remembers the resources that a result points to, which need not be listed.
func noteLinks(_ context.Context, c *call) error {
	// This much of "resource_link" starts with a rare byte, which makes the search fast.
	if bytes.Contains(c.result, []byte("_link")) {
		for _, item := range wire.Items(wire.Fields(c.result).Get("content")) {
			c.to.links.add(wire.Fields(item).Text("uri"))
		}
	}
	return nil
}

// links are the URIs that one instance's results pointed to.
type links struct {
	mu   sync.Mutex
	uris map[string]bool
}

func (l *links) add(uri string) {
	if uri == "" || len(uri) > maxLinkSize {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.uris == nil || len(l.uris) >= maxLinks {
		l.uris = map[string]bool{}
	}
	l.uris[uri] = true
}

func (l *links) has(uri string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.uris[uri]
}
