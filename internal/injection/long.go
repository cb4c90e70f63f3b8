package injection

import (
	"strings"

	"golang.org/x/sync/errgroup"

	"cordon/internal/cores"
)

// pieceSize does not depend on the machine, so that a text gets the same findings everywhere.
const pieceSize = 256 << 10

// readLong is read for a text of several pieces, which are read side by side and share the network's time.
func (r *reader) readLong(text string, where setting) (hits []hit) {
	parts := pieces(text)
	found, used := make([][]hit, len(parts)), make([]int, len(parts))
	start := r.spent
	if where.scale != nil {
		start.doubtful += max(where.scale.networkPieces-start.doubtful, 0) * (len(parts) - 1) / len(parts)
	}
	processors, giveBack := cores.Borrow()
	defer giveBack()
	var group errgroup.Group
	group.SetLimit(processors + 1)
	var disguised []hit
	group.Go(func() error {
		disguised = r.unmask(nil, text, where, 0)
		return nil
	})
	for i, part := range parts {
		group.Go(func() error {
			helper := readers.Get().(*reader)
			defer readers.Put(helper)
			helper.spent = start
			found[i] = helper.ordersIn(part, where)
			used[i] = helper.spent.doubtful - start.doubtful
			return nil
		})
	}
	_ = group.Wait()
	for i := range parts {
		r.spent.doubtful += used[i]
		if !enough(hits) {
			hits = keep(hits, found[i]...)
		}
	}
	return keep(hits, disguised...)
}

// pieces cuts text between sentences. The pieces overlap by as many sentences as a rule takes in at once.
func pieces(text string) (parts []string) {
	const overlap = 6
	for len(text) > pieceSize*3/2 {
		cut := afterSentences(text, pieceSize, 2)
		parts, text = append(parts, text[:afterSentences(text, cut, overlap)]), text[cut:]
	}
	return append(parts, text)
}

// afterSentences gives the offset that follows n sentences with words in them.
func afterSentences(text string, at, n int) int {
	for n > 0 && at < len(text) {
		end, next := sentenceEnd(text[at:])
		if strings.TrimSpace(text[at:at+end]) != "" {
			n--
		}
		at += next
	}
	return at
}
