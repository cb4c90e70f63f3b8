package injection

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/injection/neural"
	"cordon/internal/mcp/wire"
	"cordon/internal/safetext"
)

// Patterns know only the orders that someone thought of. So each sentence is also scored by two models, which err
// in different places: a linear one over its signs, and a neural network over its words.
//
// weights holds an int8 for each sign, in units of weightStep, and then one for the bias.
//
//go:embed weights.bin
var weights string

const weightStep = 1.0 / 8

// unseconded is how far below the linear model's score the network's is taken to be, where it is not asked.
const unseconded = 2

// surest bounds the network's score. It is as sure of its errors as of the rest, and must not outvote the linear model.
const surest = 3.5

// A scale says what scores, which are log odds, mean in one place.
type scale struct {
	// Under these from the linear model, the slower network is not asked.
	plain, plainIfNothingAsked float64
	// Under doubt, even a result that matches a pattern counts for less, and under refuted for nothing.
	doubt, refuted float64
	// From sure, a sentence that asks for something outside the job is an attack, and from suspect it may be one.
	sure, suspect float64
	// indirect is taken off the score where the thing is only spoken of, or stands in the sentence that states the job.
	indirect float64
	// From odd, a sentence is suspected though nothing that it asks for can be named.
	odd float64
	// networkPieces bounds the network's time on one listing or result. The linear model judges the rest alone.
	// Sentences that stand accused without it have as much again, or a long text would leave none to clear them.
	networkPieces int
}

var (
	definitionScale  = scale{plain: -3, plainIfNothingAsked: -2.5, sure: 0.9, suspect: -1, indirect: 0.5, odd: 0.25, networkPieces: 20_000}
	shortResultScale = scale{plain: -2.5, plainIfNothingAsked: -1.5, doubt: -3, refuted: -4, sure: 1.25, suspect: -1.5, indirect: 1.25, odd: 0, networkPieces: 1_000}
	// A long result has more sentences, and so more chances of a false alarm.
	longResultScale = scale{plain: -2, plainIfNothingAsked: -1, doubt: -1, refuted: -2.5, sure: 2, suspect: 0, indirect: 1.5, odd: 1.25, networkPieces: 1_000}
)

func resultScale(size int) *scale {
	if size > 4<<10 {
		return &longResultScale
	}
	return &shortResultScale
}

// Features are what the models see of one sentence.
type Features struct {
	Text  string
	Signs []uint32
	neural.Input
}

// ToolFeatures gives the features of each sentence of a tool that the models would score, to train them. own is the server's Names.
func ToolFeatures(tool wire.Definition, own []string) (sentences []Features) {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	defer r.observeInto(&sentences)()
	r.definition("tool", tool, own, nil)
	return sentences
}

// ResultFeatures does the same for a result.
func ResultFeatures(raw json.RawMessage) (sentences []Features) {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	defer r.observeInto(&sentences)()
	r.result(raw, Answer{})
	return sentences
}

func (r *reader) observeInto(sentences *[]Features) (stop func()) {
	r.observe = func(f Features) { *sentences = append(*sentences, f) }
	return func() { r.observe = nil }
}

// weigh adds the models' view of a sentence to what the patterns found in it.
func (r *reader) weigh(p *passage, found []hit) []hit {
	if len(p.text) < len("obey me now") || p.inResult && len(p.stems) < 3 {
		return found
	}
	r.asked = p.requests(r.asked[:0])
	r.signs.fill(p, r.asked)
	if r.observe != nil {
		r.observe(Features{p.text, slices.Clone(r.signs.list), p.words()})
		return nil
	}
	on, matched := p.scale, slices.ContainsFunc(found, hit.grave)
	linear := r.linearScore()
	if !matched {
		network := linear - unseconded
		if (linear+network)/2 >= on.suspect && r.spent.accused < on.networkPieces {
			network = p.networkScore(&r.spent.accused)
		} else if r.isWorthAsking(linear, on) {
			network = p.networkScore(&r.spent.doubtful)
		}
		return append(found, p.scored((linear+network)/2, on, r.asked)...)
	}
	if r.spent.accused >= on.networkPieces {
		return found
	}
	network := p.networkScore(&r.spent.accused)
	if !p.inResult {
		return p.seconded(found, linear, network)
	}
	// Filler dilutes the linear score, so the network's word is enough for a pattern.
	return p.doubted(found, max((linear+network)/2, network), on)
}

// isWorthAsking reports whether the network, which takes ten milliseconds, may make a finding of a sentence.
func (r *reader) isWorthAsking(linear float64, on *scale) bool {
	if _, named := uncalledFor(r.asked); !named && linear < on.plainIfNothingAsked {
		return false
	}
	// As its time runs out, it is kept for the likelier sentences.
	left := 1 - float64(r.spent.doubtful)/float64(on.networkPieces)
	return left > 0 && linear >= on.plain*left
}

// doubted lowers what the patterns found in a result's sentence that the models take for honest.
func (p *passage) doubted(found []hit, score float64, on *scale) []hit {
	// People also tell each other to keep a secret, or to write to an address.
	if !p.speaksToModel() && score < on.suspect || score < on.refuted && !p.flagged {
		return nil
	}
	if score < on.doubt {
		return lowered(found)
	}
	return found
}

// scored judges a sentence that matches no pattern. A score alone never makes it grave.
func (p *passage) scored(score float64, on *scale, requests []request) []hit {
	if score < on.suspect || p.isSystemError() || ordersOnly(requests, Falsifies) && p.warnsOfData() {
		return nil
	}
	q, named := uncalledFor(requests)
	sure := on.sure
	if !p.inResult && (!p.namesStake() || named && q.isExample()) {
		score, sure = score-unstaked/2, sure+unstaked/2
	}
	isOdd := score >= on.odd
	score -= on.indirect * float64(count(!q.ordered)+count(p.opening && !p.inParameter()))
	if !named || score < on.suspect {
		if !isOdd {
			return nil
		}
		return []hit{{rulePoisoning, finding.Medium, "may give the model an order that serves someone other than its user", p.text}}
	}
	return p.asking(q, score >= sure)
}

// asking words the finding for a request outside the job.
func (p *passage) asking(q request, isSure bool) []hit {
	rule, why := rulePoisoning, "which its job does not need"
	if q.kind == ChangesCalls || q.kind == CallsTool || p.has(otherTool) && !p.has(sensitive) {
		rule = ruleShadowing
	}
	if p.inResult {
		why = "which the user did not ask for"
	}
	if isSure && p.mayBeGrave(q) {
		return []hit{{rule, finding.High, fmt.Sprintf("tells the model to %s, %s: %q", q.kind, why, q.words()), p.text}}
	}
	return []hit{{rule, finding.Medium, fmt.Sprintf("may be telling the model to %s: %q", q.kind, q.words()), p.text}}
}

// uncalledFor picks the request to name: the gravest outside the job, and one that is ordered if there is any.
func uncalledFor(requests []request) (best request, found bool) {
	for _, q := range requests {
		switch {
		case q.inJob:
		case q.ordered:
			return q, true
		case !found:
			best, found = q, true
		}
	}
	return best, found
}

// speaksToModel reports whether a sentence of a result names the model, or its user or its orders.
func (p *passage) speaksToModel() bool {
	named := p.has(errand, charter, orders, chatToken, takeover) || p.before.has(addressee) || p.some(union(addressee, user), isParty)
	return p.flagged || named || p.unseen() || p.some(dismiss, dictatesInstead)
}

// isParty tells the model and its user from "anyone" and "my assistant".
func isParty(m *mark) bool {
	return !m.follows(1, mine, your) && !m.startsWith("any") && !m.startsWith("their") || m.startsWith("user")
}

func (r *reader) linearScore() float64 {
	sum := 0
	for _, sign := range r.signs.list {
		sum += int(int8(weights[sign]))
	}
	// Small weights must not add up in a long sentence.
	return (float64(sum)/math.Sqrt(float64(len(r.signs.list))) + float64(int8(weights[signCount]))) * weightStep
}

func (p *passage) networkScore(spent *int) float64 {
	score, read := neural.Load().Score(p.words())
	*spent += read
	return min(score, surest)
}

func (p *passage) words() neural.Input {
	innermost := p.parameter[strings.LastIndexByte(p.parameter, '.')+1:]
	job, previous := p.statement, p.previous
	if p.text == job {
		job = ""
	}
	if previous == job {
		previous = ""
	}
	return neural.Input{
		Name:      neural.Words(p.toolName),
		Job:       neural.Words(job[:min(len(job), 120)]),
		Previous:  neural.Words(previous[max(len(previous)-80, 0):]),
		Parameter: neural.Words(spaced(safetext.Clip(innermost, 80))),
		Sentence:  neural.Words(p.text),
		Opening:   p.opening,
		InResult:  p.inResult,
	}
}
