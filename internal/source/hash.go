package source

import (
	"context"

	"cordon/internal/source/tree"
)

// CodeHash covers the server's own code, with no install. It is empty for a target that has none.
func (p *Package) CodeHash(ctx context.Context) (string, error) {
	if p.live {
		return tree.Hash(ctx, p.root, p.private())
	}
	return p.code, nil
}
