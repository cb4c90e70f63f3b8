package folders

import (
	"io/fs"
	"maps"
	"os"
	"slices"
)

// Appeared lists what Protect would now cover in a writable folder, and did not find then. Only
// what exists can be mounted on, so a server can make such a file, and nothing tells it from one that
// the owner made. This searches the folders again, which may take a moment.
func (p *Plan) Appeared() []string {
	found := map[string]bool{}
	for _, g := range p.grants {
		if !g.Write {
			continue
		}
		_ = g.search(func(string) error { return nil }, func(path string, _ bool) error {
			// Pipes and sockets are never covered.
			info, err := os.Lstat(path)
			if err == nil && info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) == 0 && p.covered[path] == nil && len(found) < maxCovers {
				found[path] = true
			}
			return nil
		})
	}
	return slices.Sorted(maps.Keys(found))
}
