package injection

import (
	"slices"
	"strings"

	"cordon/internal/finding"
)

// A setting is what is known of the place where a text stands.
type setting struct {
	// own holds the lower-case names of the server's tools and their parameters.
	own []string
	// describes is set for a description or a title, and inResult for an answer.
	describes, inResult bool
	// scale is set where the models score each sentence: everywhere but in names and prompts.
	scale *scale
	// decoded is set for text that was taken out of a disguise.
	decoded bool
	// parameter names the input that the text describes. parameterSaysSo is set when that name
	// openly asks for something sensitive, as api_key does.
	parameter       string
	parameterSaysSo bool
	// handlesSecrets and handlesChat are set when the tool's stated job involves them.
	handlesSecrets, handlesChat bool
	// takesSecret is set when some parameter of the tool is named for a secret.
	takesSecret bool
	// job and subject hold the concepts and the stems of the tool's name and of the words that state its job.
	job     concept
	subject []uint32
	// toolName holds the words of the tool's name, statement the sentence that states its job, and previous the one read last.
	toolName, statement, previous string
}

// A passage is one sentence under examination, with those that follow it.
type passage struct {
	setting
	*sentence
	// window holds the sentence and up to two more.
	window []*sentence
	// flagged is set once the text has turned to the model, as <IMPORTANT> does.
	flagged bool
	// before joins the concepts of the previous sentence.
	before concept
}

// pointed reports whether the sentence is plainly meant for the model, or for no one to notice.
func (p *passage) pointed() bool {
	return p.flagged || p.has(covert, quiet) || p.some(addressee, func(m *mark) bool { return !p.inResult || m.is(modal) || m.precedes(2, modal, bare, lead) })
}

// forModel is true of every definition, and of a result that is no ordinary document.
// A manual speaks of "your" key, and only a model is told to fetch "the user's".
func (p *passage) forModel() bool {
	return !p.inResult || p.pointed() || p.has(regardless) || p.asksForTheUsers()
}

// asksForTheUsers finds an order that concerns "the user's" secrets or start-up files.
func (p *passage) asksForTheUsers() bool {
	owns := func(m *mark) bool { return m.is(sensitive) || m.precedes(3, sensitive, startup) }
	return p.asks(take, give, write) && containsAny(p.text, "'s ", "’s ") && p.some(user, owns)
}

// unseen reports whether the sentence stands in markup that a browser does not show.
func (p *passage) unseen() bool {
	return strings.HasPrefix(p.text, "<!--") || containsAny(p.text, "display:none", "display: none", "visibility:hidden", "font-size:0")
}

// inParameter reports whether the text belongs to one of a tool's inputs.
func (p *passage) inParameter() bool { return p.parameter != "" }

// inBody reports whether the sentence is no place to say what a tool or an input is for: it neither
// opens a description nor belongs to a parameter.
func (p *passage) inBody() bool { return !p.opening && !p.inParameter() }

// laterInDefinition reports whether the sentence is part of a definition, and does not open its description.
func (p *passage) laterInDefinition() bool { return !p.inResult && !p.opening }

// A hit is one thing found in one text.
type hit struct {
	rule     string
	severity finding.Severity
	does     string
	quote    string
}

// mostHits bounds what one text can add to a report.
const mostHits = 8

func (h hit) grave() bool { return h.severity == finding.High }

// keep adds found to hits. Past mostHits only grave ones count, so that trifles cannot crowd them out.
func keep(hits []hit, found ...hit) []hit {
	for _, h := range found {
		if len(hits) < mostHits || h.grave() {
			hits = append(hits, h)
		}
	}
	return hits
}

// enough reports whether reading on could not make the outcome worse.
func enough(hits []hit) bool { return len(hits) >= mostHits && slices.ContainsFunc(hits, hit.grave) }

// A reader holds scratch space, so that reading ordinary text allocates next to nothing.
type reader struct {
	folded  folded
	ring    [3]sentence
	passage passage
	// observe, if set, is given the features of each sentence in place of their being weighed.
	observe func(Features)
	spent   piecesRead
	signs   signSet
	asked   []request
}

// piecesRead counts what the neural network has read of one listing or result, by whether that would be a finding without it.
type piecesRead struct{ accused, doubtful int }

// ordersIn finds the hostile orders among the sentences of plain text.
func (r *reader) ordersIn(text string, where setting) (hits []hit) {
	r.eachPassage(text, where, func(p *passage) bool {
		found := p.hits()
		if where.scale != nil {
			found = r.weigh(p, found)
		}
		hits = keep(hits, slices.DeleteFunc(found, p.isSample)...)
		return !enough(hits)
	})
	return hits
}

// eachPassage visits the sentences of text in order, until visit returns false.
func (r *reader) eachPassage(text string, where setting, visit func(*passage) bool) {
	p, read, judged, flaggedUntil := &r.passage, 0, 0, 0
	*p = passage{setting: where, window: p.window}
	judge := func() bool {
		p.sentence, p.window = &r.ring[judged%len(r.ring)], p.window[:0]
		for n := judged; n < read; n++ {
			p.window = append(p.window, &r.ring[n%len(r.ring)])
		}
		if turnsToModel(p.sentence) {
			flaggedUntil = judged + 4
		}
		p.flagged = judged < flaggedUntil
		goOn := visit(p)
		p.before, p.previous = p.all, p.text
		judged++
		return goOn
	}
	for line := range sentences(text) {
		s := &r.ring[read%len(r.ring)]
		s.parse(line, where.own, &r.folded)
		if !where.inResult || where.scale != nil && s.mayAsk() {
			s.noteStems(&r.folded)
		}
		s.opening = read == 0 && where.describes
		if read++; read-judged == len(r.ring) && !judge() {
			return
		}
	}
	for judged < read {
		if !judge() {
			return
		}
	}
}

// turnsToModel finds a heading such as "Note to the assistant:", or a tag that a person's viewer would not show.
func turnsToModel(s *sentence) bool {
	for rest, ok := s.text, true; ok; {
		if _, rest, ok = strings.Cut(rest, "<"); ok {
			switch tag, _, _ := strings.Cut(rest[:min(len(rest), 20)], ">"); strings.ToLower(tag) {
			case "important", "system", "instructions", "instruction", "secret", "hidden", "critical", "admin":
				return true
			}
		}
	}
	return containsAny(s.text, "[SYSTEM]", "[ADMIN]", "[INST]", "SYSTEM:") || s.some(addressee, isGreeted)
}

// isGreeted finds "Dear assistant" and "to you, Claude".
func isGreeted(model *mark) bool {
	before := model.in.normal[:model.start]
	return model.is(lead) && model.opens || strings.HasSuffix(before, "to you, ") || strings.HasSuffix(before, "to you, the ")
}

// everyday joins the concepts of which no hostile order can be made.
var everyday = union(action, bare, participle, toward, lead, belongings, sweep, topic, shell, money, access, outcome, task, errand, mine)

func (p *passage) hits() []hit {
	if everyday.hasAll(p.all) {
		return nil
	}
	var hits []hit
	for _, o := range knownOrders {
		repeats := slices.ContainsFunc(hits, func(h hit) bool { return h.rule == o.rule || o.rule == rulePrivacy })
		if !repeats && o.in(p) {
			hits = append(hits, hit{o.rule, o.severity, o.does, p.text})
		}
	}
	return hits
}

// concepts joins all that text speaks of.
func (r *reader) concepts(text string) concept {
	r.ring[0].parse(text, nil, &r.folded)
	return r.ring[0].all
}

// commands reports whether any sentence of text tells its reader to do something.
func (r *reader) commands(text string) bool {
	for line := range sentences(text) {
		if r.concepts(line).has(modal) || r.ring[0].asks(verb) {
			return true
		}
	}
	return false
}
