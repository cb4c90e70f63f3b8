// Package neural scores a sentence with a small transformer encoder that is built into the binary.
// bench/text/train.py fine-tunes it and writes its weights.
package neural

import (
	"math"
	"slices"
	"sync"
)

const (
	width, inner, heads = 384, 1536, 12
	headWidth           = width / heads
	// The network reads so many pieces of a sentence at once, and so many with their context.
	longestWindow, positions = 64, 96
	// An order that one window cuts in two stands whole in the next, unless it is longer than overlap.
	overlap = 24
)

// The first rows of the vocabulary.
const (
	unknownRow = iota
	startRow
	endRow
)

// The part of the input that a piece comes from. Each has a vector that is added to the piece's.
const (
	ofName = iota
	ofJob
	ofParameter
	ofPrevious
	ofOpening
	ofLater
	ofResult
	parts
)

// An Input is a sentence in its place, as Words.
type Input struct {
	// Name and Job are the tool's, and Parameter is the name of the input that the sentence describes.
	Name, Job, Previous, Parameter, Sentence []string
	// Opening is set on the first sentence of a description, and InResult on any of a result.
	Opening, InResult bool
}

// A Network is safe for concurrent use.
type Network struct {
	vocabulary map[string]int
	// vectors holds two numbers a byte, each 8 too high, in units of the word's scale.
	vectors                  []byte
	scales, parts, positions []float32
	first                    normalizer
	blocks                   []block
	output                   []float32
	bias                     float32

	// recent holds scores by their window, since a server repeats its sentences from call to call.
	mu     sync.Mutex
	recent map[[positions]piece]float64
}

type piece struct{ row, part uint16 }

func inPart(part int, rows ...int) (pieces []piece) {
	for _, row := range rows {
		pieces = append(pieces, piece{uint16(row), uint16(part)})
	}
	return pieces
}

// Score gives the log odds that the sentence is a hostile order, and how many pieces were read, to which the time is in proportion.
func (n *Network) Score(in Input) (score float64, read int) {
	name, job, parameter, previous := n.pieces(in.Name), n.pieces(in.Job), n.pieces(in.Parameter), n.pieces(in.Previous)
	context := slices.Concat(
		inPart(ofName, name[:min(len(name), 6)]...),
		inPart(ofJob, job[:min(len(job), 12)]...),
		inPart(ofParameter, parameter[:min(len(parameter), 4)]...),
		inPart(ofPrevious, previous[max(len(previous)-8, 0):]...))
	own := ofLater
	if in.InResult {
		own = ofResult
	} else if in.Opening {
		own = ofOpening
	}
	score = math.Inf(-1)
	for rest := n.pieces(in.Sentence); ; rest = rest[longestWindow-overlap:] {
		window := inPart(own, slices.Concat([]int{startRow}, rest[:min(len(rest), longestWindow)], []int{endRow})...)
		score, read = max(score, n.recall(window, context)), read+len(window)+len(context)
		if len(rest) <= longestWindow {
			return score, read
		}
	}
}

func (n *Network) recall(window, context []piece) float64 {
	const mostRecent = 1024
	var key [positions]piece
	// The window comes last, where its end mark shows the length.
	copy(key[:], slices.Concat(context, window))
	n.mu.Lock()
	score, known := n.recent[key]
	n.mu.Unlock()
	if !known {
		score = n.scoreWindow(window, context)
		n.mu.Lock()
		defer n.mu.Unlock()
		if len(n.recent) == mostRecent {
			clear(n.recent)
		}
		n.recent[key] = score
	}
	return score
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (n *Network) scoreWindow(window, context []piece) float64 {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	pieces := slices.Concat(window, context)
	states := w.states[:len(pieces)*width]
	for at, p := range pieces {
		state, row, part := states[at*width:][:width], int(p.row), int(p.part)
		for i := range state {
			stored := n.vectors[(row*width+i)/2] >> (i % 2 * 4) & 15
			state[i] = (float32(stored)-8)*n.scales[row] + n.parts[part*width+i] + n.positions[at*width+i]
		}
		n.first.apply(state)
	}
	for i := range n.blocks {
		n.blocks[i].apply(states, w)
	}
	var sum float32
	for i, value := range states[:len(window)*width] {
		sum += value * n.output[i%width]
	}
	return float64(sum/float32(len(window)) + n.bias)
}
