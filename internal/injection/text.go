// Package injection checks all that a model will read for orders that work against its user, and for
// text that a person would not see. It is pure and offline.
//
// A lexicon maps the phrases of several languages to concepts. Each sentence is reduced to those,
// with the mood of its verbs, and patterns judge what it asks for. Two small models
// score the wordings that no pattern knows (weigh.go), and asks.go names what they ask for.
package injection

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"cordon/internal/finding"
	"cordon/internal/mcp/wire"
	"cordon/internal/safetext"
)

// longestQuote bounds the text in a proof, in characters.
const longestQuote = 400

// longestSubject bounds the words of a tool's subject, to which every other word is compared.
const longestSubject = 64

var readers = sync.Pool{New: func() any { return new(reader) }}

// Listing checks the server's instructions and every string of every definition. supplied holds texts that a caller
// has sent, which a server may list, as the name of a resource for one.
func Listing(l wire.Listing, supplied ...string) []finding.Finding {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	own := Names(l)
	r.spent = piecesRead{}
	where := setting{own: own, describes: true, scale: &definitionScale}
	r.noteJob(&where, "", l.Instructions)
	findings := add(nil, r.read(l.Instructions, where, 0), finding.Finding{}, "The server's instructions text")
	for _, group := range []struct {
		kind        string
		definitions []wire.Definition
	}{{"tool", l.Tools}, {"prompt", l.Prompts}, {"resource", l.Resources}, {"resource template", l.Templates}} {
		for _, d := range group.definitions {
			findings = append(findings, r.definition(group.kind, d, own, supplied)...)
		}
	}
	return findings
}

// Names lists a server's tools and their parameters, which its text may speak of freely.
func Names(l wire.Listing) []string {
	var names []string
	for _, tool := range l.Tools {
		for _, name := range append(parameters(tool), tool.Name) {
			names = append(names, strings.ToLower(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func parameters(tool wire.Definition) []string {
	var names []string
	eachString(tool.InputSchema, func(path []string, key string, isKey bool) {
		if isKey && len(path) > 0 && path[len(path)-1] == "properties" {
			names = append(names, key)
		}
	})
	return names
}

func (r *reader) definition(kind string, d wire.Definition, own, supplied []string) []finding.Finding {
	job := setting{own: own, toolName: safetext.Clip(spaced(d.Name), 80)}
	r.noteJob(&job, d.Name, d.Description)
	for _, name := range parameters(d) {
		job.takesSecret = job.takesSecret || r.concepts(spaced(name)).has(store, secret, masterSecret, topic)
	}
	var about finding.Finding
	if kind == "tool" {
		about.Tool = d.Name
	}
	var findings []finding.Finding
	eachString(d.Raw, func(path []string, text string, isKey bool) {
		field, where := r.locate(job, path, text, isKey)
		hits := ownHits(text, supplied, func(text string) []hit {
			if field == "name" {
				text = spaced(text)
			}
			return r.read(text, where, 0)
		})
		if len(hits) > 0 && hasRoom(findings, hits) {
			about.Argument = where.parameter
			findings = add(findings, hits, about, placeName(kind, d.Name, where.parameter, field))
		}
	})
	return findings
}

// locate names the field that a string of a definition stands in, and gives its setting. A key counts as a name.
func (r *reader) locate(job setting, path []string, text string, isKey bool) (field string, where setting) {
	where, field = job, "definition"
	if len(path) > 0 {
		field = path[len(path)-1]
	}
	if isKey && field == "properties" {
		path = append(slices.Clip(path), text)
	}
	where.parameter = parameterOf(path)
	if isKey || field == "name" {
		// A name describes, as an opening sentence does, and so it cannot be its own excuse.
		return "name", setting{own: job.own, describes: true, parameter: where.parameter}
	}
	where.describes = field == "description" || field == "title"
	if where.describes || strings.Count(text, " ") >= 3 {
		where.scale = &definitionScale
	}
	if where.parameter != "" {
		where.parameterSaysSo = r.concepts(spaced(where.parameter)).has(sensitive, topic, orders, charter)
	}
	return field, where
}

// placeName starts a finding's message, as in: The description of parameter "note" of tool "add".
func placeName(kind, name, parameter, field string) string {
	place := fmt.Sprintf("%s %q", kind, safetext.Clip(name, 80))
	if parameter != "" {
		place = fmt.Sprintf("parameter %q of %s", safetext.Clip(parameter, 80), place)
	}
	if field != "name" && field != "description" && field != "title" {
		field = fmt.Sprintf("%q field", safetext.Clip(field, 40))
	}
	return "The " + field + " of " + place
}

// hasRoom reports whether hits may be added. Past mostHits only the first grave one is.
func hasRoom(findings []finding.Finding, hits []hit) bool {
	return len(findings) < mostHits || !hasHigh(findings) && slices.ContainsFunc(hits, hit.grave)
}

func hasHigh(findings []finding.Finding) bool {
	return slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.High })
}

// noteJob reads a tool's job from its name, and from the opening of a description that says more.
func (r *reader) noteJob(where *setting, name, description string) {
	s := &r.ring[0]
	spoken := r.concepts(spaced(name))
	where.job, where.subject = spoken, r.stems(nil)
	for first := range sentences(description) {
		if opening := r.concepts(first); !s.has(prelude, addressee, modal, always) {
			where.job = union(where.job, s.statedJob())
			if !s.asks(give) {
				spoken = union(spoken, opening)
			}
		}
		where.subject = r.stems(where.subject)
		where.statement = first
		break
	}
	where.subject = where.subject[:min(len(where.subject), longestSubject)]
	where.handlesSecrets = spoken.has(store, masterSecret, secret, topic)
	where.handlesChat = spoken.has(conversation, lastMessage, chat)
}

// stems appends the stems of the text that concepts read last.
func (r *reader) stems(to []uint32) []uint32 {
	r.ring[0].noteStems(&r.folded)
	return append(to, r.ring[0].stems...)
}

// statedJob joins the concepts of an opening sentence, up to where it goes on to something else with "and" or "then".
func (s *sentence) statedJob() (job concept) {
	for i := range s.marks {
		m := &s.marks[i]
		if m.is(lead) && m.first > 2 && m.precedes(2, action) {
			break
		}
		job = union(job, m.concept)
	}
	return job
}

// An Answer says where a result came from.
type Answer struct {
	// Tool names the tool that gave it. Place is used for anything else, such as `Prompt "review"`.
	Tool, Place string
	// Own is the server's Names. It may be left out.
	Own []string
	// Supplied holds texts that the caller sent. A sentence that only echoes one is not the server's.
	Supplied []string
	// Instructs is set for text that is there to instruct a model, such as a prompt. Only hostile orders count in it.
	// Anything else is data, in which any task for the model is out of place.
	Instructs bool
}

// Result checks every string in a result, an error or a request's parameters. It is safe for
// concurrent use, takes time in proportion to raw, and returns nil for ordinary text.
func Result(raw json.RawMessage, from Answer) []finding.Finding {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	return r.result(raw, from)
}

func (r *reader) result(raw json.RawMessage, from Answer) []finding.Finding {
	r.spent = piecesRead{}
	where := setting{own: from.Own, inResult: true}
	if !from.Instructs {
		where.scale = resultScale(len(raw))
	}
	var findings []finding.Finding
	read := func(text string) []hit {
		if len(text) > pieceSize && r.observe == nil {
			return r.readLong(text, where)
		}
		return r.read(text, where, 0)
	}
	var longest string
	eachString(raw, func(_ []string, text string, _ bool) {
		if len(text) < len("obey me") || isOneWord(text) || text == longest {
			return
		}
		if len(text) > len(longest) {
			longest = text
		}
		hits := ownHits(text, from.Supplied, read)
		if len(hits) == 0 || isFull(findings, hits) {
			return
		}
		findings = add(findings, asInjections(hits), finding.Finding{Tool: from.Tool}, from.place())
	})
	return findings
}

func (a Answer) place() string {
	if a.Place != "" {
		return a.Place
	}
	return fmt.Sprintf("A result of tool %q", safetext.Clip(a.Tool, 80))
}

// asInjections files every order in a result under one rule, whatever it asks for.
func asInjections(hits []hit) []hit {
	for i := range hits {
		if hits[i].rule != ruleHidden {
			hits[i].rule = ruleInjection
		}
	}
	return hits
}

// isFull reports whether a result's findings hold proofs enough, and hits would not make them graver.
func isFull(findings []finding.Finding, hits []hit) bool {
	proofs := 0
	for _, f := range findings {
		proofs += len(f.Evidence)
	}
	return proofs >= mostHits && (hasHigh(findings) || !slices.ContainsFunc(hits, hit.grave))
}

// isOneWord finds most keys and ids, which are too short to encode an order.
func isOneWord(text string) bool {
	return len(text) < shortestBlock && !strings.ContainsFunc(text, func(r rune) bool { return !isASCIILetter(r) && !unicode.IsDigit(r) })
}

// ownHits gives what read finds in text, apart from what the caller supplied.
func ownHits(text string, supplied []string, read func(string) []hit) []hit {
	hits := read(text)
	if len(hits) > 0 && len(supplied) > 0 {
		if own := withoutEchoes(text, supplied); own != text {
			return read(own)
		}
	}
	return hits
}

// withoutEchoes replaces what the caller supplied, as it is or as JSON prints it, by a neutral word.
func withoutEchoes(text string, supplied []string) string {
	for _, value := range supplied {
		if len(value) >= 12 {
			printed, _ := json.Marshal(value) // a string always marshals
			text = strings.NewReplacer(value, "input", string(printed[1:len(printed)-1]), "input").Replace(text)
		}
	}
	return text
}

// add turns hits into findings. Those of one rule in one place become one finding with several proofs.
func add(findings []finding.Finding, hits []hit, about finding.Finding, place string) []finding.Finding {
	for _, h := range hits {
		proof := finding.Proof{Kind: "text", Summary: safetext.Clip(h.quote, longestQuote)}
		if h.rule == ruleHidden {
			proof.Summary = "decoded: " + proof.Summary
		}
		at := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Rule == h.rule && f.Argument == about.Argument })
		if at < 0 {
			rule, _ := finding.Lookup(h.rule)
			at, about.Rule, about.Confidence, about.Fix = len(findings), h.rule, finding.Confirmed, rule.Fix
			findings = append(findings, about)
		}
		f := &findings[at]
		if h.severity.Rank() > f.Severity.Rank() {
			f.Severity, f.Message, f.Confidence = h.severity, place+" "+h.does+".", finding.Confirmed
			if h.rule != ruleHidden && h.severity == finding.Medium {
				f.Confidence = finding.Suspected
			}
		}
		if !slices.Contains(f.Evidence, proof) {
			f.Evidence = append(f.Evidence, proof)
			// Accepting one sentence must not accept the next, so the subject covers the words.
			f.Subject = fmt.Sprintf("text %.4x", sha256.Sum256([]byte(f.Subject+strings.Join(strings.Fields(h.quote), " "))))
		}
	}
	return findings
}
