package npm

import (
	"maps"
	"path"
	"slices"

	"cordon/internal/source/cache"
	"cordon/internal/source/tree"
)

// A node is one folder of the tree that holds a package.
type node struct {
	*Manifest
	dir string
	// parent is where Node looks next for a dependency.
	parent   *node
	children map[string]*node
	// through holds the names that were looked up past this level, which must not be hidden here.
	through map[string]bool
	edges   []edge
	// lockKey is its place in the lockfile.
	lockKey string
	// wantedBy is the package that first needed it.
	wantedBy *node

	origin origin
	// files is its content, when that is neither in the tree nor in a registry.
	files tree.Dir
	sum   cache.Sum
	// dev is set when its development dependencies are installed too.
	dev bool
	// absent is set when it is not installed on this machine.
	absent bool
}

type origin int

const (
	fromRegistry origin = iota
	fromArchive
	fromGit
	// fromProject is one of the target's own folders.
	fromProject
	// fromTarget is the published package that is being installed.
	fromTarget
)

type edge struct {
	to            *node
	dev, optional bool
}

func newNode(m *Manifest, from origin) *node {
	return &node{Manifest: m, origin: from, sum: m.sum, children: map[string]*node{}, through: map[string]bool{}}
}

// sees gives the package that an import of name in n leads to.
func (n *node) sees(name string) *node {
	for level := n; level != nil; level = level.parent {
		if found := level.children[name]; found != nil {
			return found
		}
	}
	return nil
}

// use records that n depends on what it sees under name.
func (n *node) use(name string, e edge) {
	for level := n; level.children[name] == nil; level = level.parent {
		level.through[name] = true
	}
	n.edges = append(n.edges, e)
}

// hoist puts child as high above n as it can go without changing what another package imports,
// and without losing sight of its own peers.
func (n *node) hoist(name string, child *node) {
	level := n
	for up := n.parent; up != nil && up.children[name] == nil && !up.through[name] && child.peersFit(up, n); up = up.parent {
		level = up
	}
	level.children[name] = child
	if child.dir == "" {
		child.parent, child.dir = level, path.Join(level.dir, "node_modules", name)
	}
}

func (n *node) peersFit(level, dependent *node) bool {
	for name, wanted := range n.peers {
		if peer := level.sees(name); peer != nil && peer != dependent.sees(name) && !satisfies(peer.Version, wanted) {
			return false
		}
	}
	return true
}

// below lists what n needs through the edges that follow accepts, dependencies first and n last.
func (n *node) below(follow func(edge) bool) (order []*node) {
	seen := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		seen[n] = true
		for _, e := range n.edges {
			if !seen[e.to] && follow(e) {
				visit(e.to)
			}
		}
		order = append(order, n)
	}
	visit(n)
	return order
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
