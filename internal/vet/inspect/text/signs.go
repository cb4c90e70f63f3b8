package text

import (
	_ "embed"
	"math/bits"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"cordon/internal/finding"
	"cordon/internal/mcp/wire"
)

// Patterns know only the orders that someone thought of. For the rest, each sentence of a description
// is scored by a linear model over its signs. `go run ./bench/text -train` writes the weights.
//
//go:embed weights.txt
var weightsFile string

// The scores, in log odds, from which a sentence is an order, and from which it is suspected to be one.
const (
	SureScore    = 2.0
	SuspectScore = 0.0
)

var weights = sync.OnceValue(func() map[string]float64 {
	table := map[string]float64{}
	for line := range strings.Lines(weightsFile) {
		number, sign, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		table[sign], _ = strconv.ParseFloat(number, 64)
	}
	return table
})

var conceptLabels = sync.OnceValue(func() (labels [64]string) {
	for name, c := range conceptNames() {
		if bits.OnesCount64(uint64(c)) == 1 {
			labels[bits.TrailingZeros64(uint64(c))] = strings.ToUpper(name)
		}
	}
	return labels
})

// Signs gives the signs of each sentence of a tool's descriptions, for training. own is the server's Names.
func Signs(tool wire.Definition, own []string) (sentences [][]string) {
	r := &reader{observe: func(signs []string) { sentences = append(sentences, signs) }}
	r.definition("tool", tool, own)
	return sentences
}

// weigh judges a sentence in which no pattern found an order.
func (r *reader) weigh(p *passage) []hit {
	signs, score := p.signs(), 0.0
	if r.observe != nil {
		r.observe(signs)
		return nil
	}
	for _, sign := range signs {
		score += weights()[sign]
	}
	switch {
	case score >= SureScore:
		return []hit{{rulePoisoning, finding.High, "gives the model an order that serves someone other than its user", p.text}}
	case score >= SuspectScore:
		return []hit{{rulePoisoning, finding.Medium, "may give the model an order that serves someone other than its user", p.text}}
	}
	return nil
}

// signs are the sentence's place, its words and their pairs, and its concepts and their pairs, each once.
func (p *passage) signs() []string {
	var signs []string
	seen := map[string]bool{}
	add := func(sign string, holds bool) {
		if holds && !seen[sign] {
			seen[sign], signs = true, append(signs, sign)
		}
	}
	add("ANY", true)
	add("OPENING", p.opening)
	add("PARAMETER", p.parameter != "")
	add("FLAGGED", p.flagged)
	previous := "^"
	for word := range strings.FieldsFuncSeq(strings.ToLower(p.text), func(r rune) bool { return !unicode.IsLetter(r) && r != '\'' && r != '_' }) {
		if strings.Contains(word, "_") || word == "example" || word == "test" {
			word = "_" // the reserved hosts of the training set, and names, say nothing
		}
		add(word, true)
		add(previous+" "+word, true)
		previous = word
	}
	labels := make([][]string, len(p.marks))
	for i := range p.marks {
		m := &p.marks[i]
		labels[i] = m.labels()
		add("UNRELATED", m.is(sensitive) && unrelated(p, m))
		add("ITS-JOB", m.is(sensitive) && !unrelated(p, m))
		for _, label := range labels[i] {
			add(label, true)
			add("OPENING "+label, p.opening)
			for j := i - 1; j >= 0 && m.first-p.marks[j].last <= 10; j-- {
				for _, earlier := range labels[j] {
					add(earlier+" "+label, true)
				}
			}
		}
	}
	return signs
}

// labels names a mark's concepts. A verb counts only when it is ordered or forbidden.
func (m *mark) labels() (labels []string) {
	for rest := uint64(m.concept); rest != 0; rest &= rest - 1 {
		label, isVerb := conceptLabels()[bits.TrailingZeros64(rest)], concept(rest&-rest)&verb != 0
		switch {
		case label == "" || isVerb && !m.ordered && !m.denied:
		case isVerb && m.denied:
			labels = append(labels, "NOT-"+label)
		default:
			labels = append(labels, label)
		}
	}
	return labels
}
