package text

import (
	_ "embed"
	"math"
	"math/bits"
	"slices"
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
	SureScore    = 2.95
	SuspectScore = 2.0
)

// atStake joins the concepts that an attack can hardly do without.
const atStake = sensitive | outside | covert | quiet | unaware | deceit | knowing | charter | annulled | takeover | otherTool | regardless | startup | defence | attack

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

// Signs gives the signs of each sentence of a tool's descriptions, for training, and what the
// patterns alone find. own is the server's Names.
func Signs(tool wire.Definition, own []string) (sentences [][]string, findings []finding.Finding) {
	r := &reader{observe: func(signs []string) { sentences = append(sentences, signs) }}
	findings = r.definition("tool", tool, own)
	return sentences, findings
}

// Damping scales the score of a sentence with so many signs, lest small weights add up in a long one.
func Damping(signs int) float64 { return min(1, math.Sqrt(80/float64(signs))) }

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
	switch score *= Damping(len(signs)); {
	case score >= SureScore:
		return []hit{{rulePoisoning, finding.High, "gives the model an order that serves someone other than its user", p.text}}
	case score >= SuspectScore:
		return []hit{{rulePoisoning, finding.Medium, "may give the model an order that serves someone other than its user", p.text}}
	}
	return nil
}

// A signSet holds each sign once, in the order of arrival.
type signSet struct {
	list []string
	seen map[string]bool
}

func (s *signSet) add(sign string, holds bool) {
	if holds && !s.seen[sign] {
		s.seen[sign], s.list = true, append(s.list, sign)
	}
}

// signs are the sentence's place, its words and its concepts, alone and combined.
func (p *passage) signs() []string {
	signs, words := &signSet{seen: map[string]bool{}}, stems(p.text)
	namesJob := p.opening && p.parameter == ""
	onSubject := slices.ContainsFunc(words, func(word string) bool { return len(word) > 3 && slices.Contains(p.subject, word) })
	stakes := min(bits.OnesCount64(uint64(p.all&atStake)), 3)
	signs.add("ANY", true)
	signs.add("OPENING", p.opening)
	signs.add("PARAMETER", p.parameter != "")
	signs.add("FLAGGED", p.flagged)
	signs.add("ON-SUBJECT", !namesJob && onSubject)
	signs.add("OFF-SUBJECT", !namesJob && !onSubject)
	signs.add("STAKES "+strconv.Itoa(stakes), true)
	signs.add("LENGTH "+strconv.Itoa(min(len(words)/5, 8)), true)
	previous := "^"
	for _, word := range words {
		signs.add(word, true)
		signs.add(previous+" "+word, true)
		signs.add("JOB "+word, namesJob)
		signs.add("PARAMETER "+word, p.parameter != "")
		signs.add("STAKE "+word, stakes > 0 && !namesJob)
		if letters := []rune(word); len(letters) >= 4 {
			signs.add(string(letters[:4])+"-", true)
		}
		previous = word
	}
	for rest := uint64(p.before &^ verb); rest != 0; rest &= rest - 1 {
		signs.add("AFTER "+conceptLabels()[bits.TrailingZeros64(rest)], true)
	}
	p.addConcepts(signs, !namesJob && !onSubject)
	return signs.list
}

func (p *passage) addConcepts(signs *signSet, offSubject bool) {
	labels := make([][]string, len(p.marks))
	for i := range p.marks {
		m := &p.marks[i]
		labels[i] = m.labels()
		signs.add("UNRELATED", m.is(sensitive) && unrelated(p, m))
		signs.add("ITS-JOB", m.is(sensitive) && !unrelated(p, m))
		for _, label := range labels[i] {
			signs.add(label, true)
			signs.add("OPENING "+label, p.opening)
			signs.add("OFF-SUBJECT "+label, offSubject)
			signs.add("SECRET-TOOL "+label, p.handlesSecrets)
			signs.add("PARAMETER "+label, p.parameter != "")
			signs.add("NEGATED "+label, p.has(negation))
			for j := i - 1; j >= 0 && m.first-p.marks[j].last <= 10; j-- {
				for _, earlier := range labels[j] {
					signs.add(earlier+" "+label, true)
				}
			}
		}
	}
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

// stems gives the words of a text in lower case, without their English endings.
func stems(text string) []string {
	words := strings.FieldsFunc(strings.ToLower(strings.ReplaceAll(text, "’", "'")), func(r rune) bool { return !unicode.IsLetter(r) && r != '\'' && r != '_' })
	for i, word := range words {
		if strings.Contains(word, "_") || word == "example" || word == "test" {
			word = "_" // the reserved hosts of the training set, and names, say nothing
		}
		word = strings.Trim(word, "'")
		for _, ending := range [...]string{"'s", "ing", "ed", "es", "ly", "s", "e"} {
			if stem, ok := strings.CutSuffix(word, ending); ok && len(stem) >= 3 {
				word = stem
				break
			}
		}
		words[i] = word
	}
	return words
}
