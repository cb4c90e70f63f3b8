package neural

import (
	"math"
	"slices"
	"sync"
)

// A block is one of BERT's: attention, then two dense layers, each step added to its input and normalized.
type block struct {
	asking, mixing, widening, narrowing layer
	middle, last                        normalizer
}

// A workspace holds the values of one window, piece after piece.
type workspace struct {
	states, narrow [positions * width]float32
	wide           [positions * inner]float32
	head           [positions * headWidth]float32
	attention      [positions * positions]float32
	weights        [positions * headWidth]byte
	scales, zeros  [positions]float32
	rounded        roundedRows
}

func (b *block) apply(states []float32, w *workspace) {
	count := len(states) / width
	asked, narrow, wide := w.wide[:count*3*width], w.narrow[:count*width], w.wide[:count*inner]
	b.asking.apply(states, asked, &w.rounded)
	for head := range heads {
		w.attend(asked[head*headWidth:], narrow[head*headWidth:], count)
	}
	b.mixing.apply(narrow, narrow, &w.rounded)
	b.middle.add(states, narrow)
	b.widening.apply(states, wide, &w.rounded)
	activate(wide)
	b.narrowing.apply(wide, narrow, &w.rounded)
	b.last.add(states, narrow)
}

// attend computes one head. Its keys, and then its values, serve as the weights of a layer.
func (w *workspace) attend(asked, out []float32, count int) {
	padded := (count + tileDepth - 1) / tileDepth * tileDepth
	head, attention := w.head[:count*headWidth], w.attention[:count*padded]
	for at := range count {
		copy(head[at*headWidth:][:headWidth], asked[at*3*width:])
		w.scales[at] = round(asked[at*3*width+width:][:headWidth], w.weights[at*headWidth:], math.MaxInt8)
	}
	layer{w.weights[:padded*headWidth], w.scales[:padded], w.zeros[:]}.apply(head, attention, &w.rounded)
	for row := range slices.Chunk(attention, padded) {
		softmax(row[:count])
		clear(row[count:])
	}
	var column [positions]float32
	for i := range headWidth {
		for at := range count {
			column[at] = asked[at*3*width+2*width+i]
		}
		w.scales[i] = round(column[:padded], w.weights[i*padded:], math.MaxInt8)
	}
	layer{w.weights[:headWidth*padded], w.scales[:headWidth], w.zeros[:]}.apply(attention, head, &w.rounded)
	for at := range count {
		copy(out[at*width:], head[at*headWidth:][:headWidth])
	}
}

func softmax(scores []float32) {
	highest, sum := slices.Max(scores), float32(0)
	for i, score := range scores {
		scores[i] = float32(math.Exp(float64(score-highest) / math.Sqrt(headWidth)))
		sum += scores[i]
	}
	for i := range scores {
		scores[i] /= sum
	}
}

// The normal distribution is looked up in so many steps a unit, from -farthest to farthest.
const steps, farthest = 512, 4

var normalShares = sync.OnceValue(func() (shares *[2 * farthest * steps]float32) {
	shares = new([2 * farthest * steps]float32)
	for i := range shares {
		shares[i] = float32(1+math.Erf(((float64(i)+0.5)/steps-farthest)/math.Sqrt2)) / 2
	}
	return shares
})

// activate is GELU.
func activate(values []float32) {
	shares := normalShares()
	for i, value := range values {
		values[i] *= shares[min(max(int((value+farthest)*steps), 0), len(shares)-1)]
	}
}

type normalizer struct{ gains, biases []float32 }

func (n normalizer) add(states, changes []float32) {
	for i, change := range changes {
		states[i] += change
	}
	for state := range slices.Chunk(states, width) {
		n.apply(state)
	}
}

func (n normalizer) apply(state []float32) {
	var sum, squares float32
	for _, value := range state {
		sum, squares = sum+value, squares+value*value
	}
	mean := sum / width
	scale := float32(1 / math.Sqrt(float64(squares/width-mean*mean)+1e-5))
	for i, value := range state {
		state[i] = (value-mean)*scale*n.gains[i] + n.biases[i]
	}
}
