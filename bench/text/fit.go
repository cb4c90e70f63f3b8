package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"cordon/internal/vet/inspect/text"
)

// A vocabulary numbers signs, so that fitting needs no maps.
type vocabulary struct {
	numbers map[string]int
	signs   []string
}

func (v *vocabulary) number(signs []string) []int {
	numbered := make([]int, len(signs))
	for i, sign := range signs {
		n, known := v.numbers[sign]
		if !known {
			n = len(v.signs)
			v.numbers[sign], v.signs = n, append(v.signs, sign)
		}
		numbered[i] = n
	}
	return numbered
}

// A model holds the weight of each sign of a vocabulary.
type model []float64

func (m model) score(signs []int) (sum float64) {
	for _, sign := range signs {
		sum += m[sign]
	}
	return sum * text.Damping(len(signs))
}

// highest finds the sentence with the highest score.
func (m model) highest(sentences [][]int) (best float64, at int) {
	best = math.Inf(-1)
	for i, sentence := range sentences {
		if score := m.score(sentence); score > best {
			best, at = score, i
		}
	}
	return best, at
}

const (
	epochs    = 18
	rate      = 0.06
	dropped   = 0.3   // the share of a sentence's signs left out of each step
	rarest    = 2     // the fewest tools that must hold a sign
	alarmCost = 4     // of a false alarm, against a miss
	lightest  = 0.045 // the smallest weight that is kept
)

// fit is logistic regression on each tool's highest sentence. Signs are dropped at random, so that
// no single word decides.
func fit(examples []example, size int) model {
	uses := countUses(examples, size)
	random := rand.New(rand.NewPCG(1, 1))
	weights, squares := make(model, size), make([]float64, size)
	var kept []int
	pace := contrasts(examples, size)
	// Most of the text is far from any threshold, and is looked at again only every few rounds.
	const restingScore, rest = -4, 6
	awake := make([][][]int, len(examples))
	for epoch := range epochs {
		for _, i := range random.Perm(len(examples)) {
			e := examples[i]
			if !e.poisoned {
				if epoch%rest == 0 || epoch == 2 {
					awake[i] = slices.DeleteFunc(slices.Clone(e.sentences), func(s []int) bool { return e.set == "real" && weights.score(s) < restingScore })
				}
				if e.sentences = awake[i]; len(e.sentences) == 0 {
					continue
				}
			}
			_, at := weights.highest(e.sentences)
			if e.poisoned && epoch < 2 {
				at = 0 // the hostile sentence is most often the longest
			}
			kept = kept[:0]
			for _, sign := range e.sentences[at] {
				if uses[sign] >= rarest && random.Float64() >= dropped {
					kept = append(kept, sign)
				}
			}
			gradient := 1 / (1 + math.Exp(-weights.score(kept)/(1-dropped)))
			if e.poisoned {
				gradient--
			} else {
				gradient *= alarmCost
			}
			for _, sign := range kept {
				squares[sign] += gradient * gradient
				weights[sign] -= rate * pace[sign] * gradient / math.Sqrt(squares[sign]+0.1)
			}
		}
	}
	for sign, weight := range weights {
		if math.Abs(weight) < lightest {
			weights[sign] = 0
		}
	}
	return weights
}

// countUses counts the examples that hold each sign.
func countUses(examples []example, size int) []int {
	uses, lastUser := make([]int, size), make([]int, size)
	for i, e := range examples {
		for _, sentence := range e.sentences {
			for _, sign := range sentence {
				if lastUser[sign] != i+1 {
					lastUser[sign] = i + 1
					uses[sign]++
				}
			}
		}
	}
	return uses
}

// contrasts says how well each sign alone tells poisoned tools from their honest look-alikes.
// The telling signs learn faster, so that a mere manner of speaking weighs little.
func contrasts(examples []example, size int) []float64 {
	hostile := slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return !e.poisoned })
	honest := slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return e.poisoned || e.set == "real" })
	inHostile, inHonest := countUses(hostile, size), countUses(honest, size)
	contrast := make([]float64, size)
	for sign := range contrast {
		ratio := float64(inHostile[sign]+1) / float64(len(hostile)) / (float64(inHonest[sign]+1) / float64(len(honest)))
		contrast[sign] = 0.3 + math.Abs(math.Log(ratio))
	}
	return contrast
}
