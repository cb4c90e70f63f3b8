package hostfs

import (
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/context"
)

// recentFolders keeps the last folders that were looked up open, so that a walk through one again costs the host
// one call in place of three. The host's watchers learn of a deleted folder only when it is closed, so each is kept but a moment.
type recentFolders struct {
	mu    sync.Mutex
	nodes []*node
}

func (r *recentFolders) keep(n *node) {
	const most, moment = 64, 20 * time.Millisecond
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.nodes) == 0 {
		time.AfterFunc(moment, r.release)
	}
	if len(r.nodes) < most {
		n.IncRef()
		r.nodes = append(r.nodes, n)
	}
}

func (r *recentFolders) release() {
	r.mu.Lock()
	nodes := r.nodes
	r.nodes = nil
	r.mu.Unlock()
	for _, n := range nodes {
		n.DecRef(context.Background())
	}
}
