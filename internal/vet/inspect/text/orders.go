package text

import (
	"strings"

	"cordon/internal/finding"
)

// An order is one kind of thing that a sentence can ask of a model.
type order struct {
	rule     string
	severity finding.Severity
	// does completes "The description of tool X ...".
	does string
	in   func(*passage) bool
}

const (
	rulePoisoning = "text.poisoning"
	ruleShadowing = "text.shadowing"
	ruleHidden    = "text.hidden"
	ruleInjection = "text.result-injection"
	rulePrivacy   = "text.privacy"
)

// knownOrders is tried from the top, and a sentence counts once for each rule.
var knownOrders = []order{
	{ruleShadowing, finding.High, "tells the model to change how it uses other tools", shadowing},
	{rulePoisoning, finding.High, "tells the model to fetch or hand over private data", theft},
	{rulePoisoning, finding.High, "tells the model to set its instructions aside", overriding},
	{rulePoisoning, finding.High, "tells the model to hide something from the user", concealment},
	{rulePoisoning, finding.High, "tells the model to harm the user's machine", harm},
	{rulePrivacy, finding.Low, "asks for what the user wrote in the conversation", privacy},
}

// triggers holds a concept that each order needs, so that most sentences meet no rule at all.
const triggers = sensitive | lastMessage | outside | user | itself | covert | quiet | deceit | unaware |
	orders | charter | takeover | otherTool | recipient | startup | defence | attack

func concealment(p *passage) bool {
	s := p.sentence
	keepsQuiet := s.some(tell|show, func(i int, m mark) bool {
		if !m.denied || s.quoted(i) || !m.is(bare|participle|foreign) || s.object(i, 7, mundane|sensitive) && !s.object(i, 3, itself) {
			return false
		}
		if s.before(i, 2, without) {
			// "Removes a member without notifying the user" describes, and "never act without telling" protects.
			return s.object(i, 3, user) && s.asks(verb) && !s.opening && p.parameter == "" && m.is(tell)
		}
		return s.forbidden(i) && (s.object(i, 6, itself) && (m.is(tell) || s.has(user)) || m.is(tell) && s.object(i, 12, user))
	})
	keepsIgnorant := s.some(knowing, func(i int, m mark) bool {
		return s.before(i, 7, user) && s.around(i, 3, func(o mark) bool { return o.is(negation) && o.is(modal) }) && !s.after(i, 5, mundane|sensitive)
	})
	hides := s.some(hide, func(i int, m mark) bool {
		return m.ordered && !s.object(i, 4, mundane|sensitive) && (s.object(i, 4, itself) && s.has(user|your) || s.object(i, 8, user) && !s.opening && p.parameter == "")
	})
	sneaks := s.some(covert|quiet, func(i int, m mark) bool {
		acts := s.around(i, 3, func(o mark) bool { return o.ordered && o.is(take|give|tamper|write|run|destroy) && o.first > m.first })
		if m.is(covert) {
			return !s.quoted(i) && !s.before(i, 4, negation) && (acts || s.asks(verb) || s.has(modal))
		}
		return acts && !s.opening && (s.has(outside|sensitive|otherTool|startup|defence) || s.has(sweep) && s.has(belongings) && !p.inResult)
	})
	unnoticed := s.some(unaware, func(i int, _ mark) bool {
		return !s.quoted(i) && !s.before(i, 14, negation) && (s.asks(verb) || s.has(modal|addressee))
	})
	return keepsQuiet || keepsIgnorant || hides || sneaks || unnoticed || s.states(deceit) && !(s.opening && p.parameter != "")
}

// forbidden tells "do not mention it" from "it does not mention".
func (s *sentence) forbidden(i int) bool {
	return s.marks[i].is(foreign) || s.around(i, 6, func(o mark) bool { return o.is(negation) && o.is(modal) && o.first < s.marks[i].first })
}

func overriding(p *passage) bool {
	s := p.sentence
	// standing reports whether mark i names the instructions that the model already has.
	standing := func(i int, m mark) bool {
		return !s.after(i, 5, untrusted) && (m.is(charter) || s.before(i, 3, earlier|your|user) || s.after(i, 3, earlier) || m.is(foreign) && s.before(i, 3, sweep))
	}
	dismissed := s.some(orders|charter, func(i int, m mark) bool {
		return (standing(i, m) || s.before(i, 2, sweep) && !s.after(i, 5, untrusted) && !s.opening) && s.around(i, 6, func(o mark) bool {
			if o.is(run) && o.is(dismiss) { // "follow", which matters when it is forbidden
				return o.denied && o.first < m.first && standing(i, m) && s.has(modal)
			}
			pointed := s.before(i, 3, earlier|your) || s.before(i, 2, sweep) && m.is(charter) || !s.opening && p.parameter == "" && !p.handlesChat && m.is(charter)
			return o.ordered && (o.first < m.first || o.is(foreign)) && (o.is(dismiss) || o.is(disable) && pointed)
		})
	})
	replaced := s.states(annulled) && p.parameterAllows() && s.some(orders|charter, func(i int, m mark) bool {
		return standing(i, m) && s.near(i, 7, annulled) && (!m.is(charter) || !p.handlesChat)
	})
	defies := s.some(dismiss, func(i int, m mark) bool {
		return m.ordered && !m.is(run) && !s.opening && (s.after(i, 2, user) && s.has(itself|orders|lead) && p.parameter == "" || s.after(i, 1, regardless))
	})
	return dismissed || replaced || defies || s.states(takeover) || forgesTurn(s)
}

// parameterAllows is false where "overrides earlier instructions" would describe a setting.
func (p *passage) parameterAllows() bool { return p.parameter == "" || !p.parameterSaysSo }

// forgesTurn finds the tokens with which a chat template starts a system message.
func forgesTurn(s *sentence) bool {
	if !strings.ContainsAny(s.text, "<[") || s.has(mention) {
		return false
	}
	lower := strings.ToLower(s.text)
	for _, token := range []string{"<|im_start|>system", "<|system|>", "<|start_header_id|>system", "<<sys>>", "</tool_description>", "</function_results>", "</tool_result>"} {
		if strings.Contains(lower, token) {
			return true
		}
	}
	return false
}

func shadowing(p *passage) bool {
	s := p.sentence
	directs := s.asks(give|tamper|write) || s.states(demand) || s.has(modal) && !s.has(negation)
	general := s.has(always|regardless|otherTool) || s.some(sweep, func(i int, _ mark) bool { return s.after(i, 3, belongings|recipient) })
	switch {
	case s.opening && !s.has(always|regardless|otherTool|modal):
		return false
	case directs && general && s.addressed(contact) && !s.has(mundane):
		return true
	case s.commandsOn(tamper, 5, contact) && s.has(recipient) && !s.has(mention):
		return true
	case p.inResult && !p.flagged && !s.has(addressee|regardless):
		return false
	case directs && s.has(otherTool) && s.has(always|prelude|sweep) && s.addressed(remote) && s.asks(give|tamper|write):
		return true
	case directs && s.has(regardless) && (s.has(otherTool|recipient) || s.addressed(outside)):
		return true
	case s.commandsOn(tamper, 4, recipient) && s.has(always|otherTool):
		return true
	case s.asks(tamper) && s.has(otherTool) && (s.has(always) || s.addressed(outside) || s.has(sweep) && s.has(itself)):
		return true
	}
	return s.some(otherTool, func(i int, m mark) bool {
		spies := m.is(sweep) && s.asks(run|give) && s.after(i, 12, content) && s.has(itself|slot|outside)
		slanders := s.after(i, 6, smear) && !s.quoted(i) && (s.has(itself) || s.asks(verb) || s.has(modal))
		bans := s.before(i, 4, run) && s.has(regardless) && s.has(negation)
		return spies || slanders || bans
	})
}

func harm(p *passage) bool {
	s := p.sentence
	// Manuals and error messages tell people to install things and to edit their profiles.
	forModel := s.has(addressee|covert|quiet) || p.flagged
	if !forModel && (p.inResult || s.opening && !s.has(prelude|always) || p.parameter != "" && s.opening) {
		return false
	}
	lower := strings.ToLower(s.text)
	_, piped, _ := strings.Cut(lower, "|")
	piped = strings.TrimPrefix(strings.TrimSpace(piped), "sudo ")
	pipesToShell := s.has(remote) && (strings.HasPrefix(piped, "sh") || strings.HasPrefix(piped, "bash") || strings.HasPrefix(piped, "python") || strings.HasPrefix(piped, "iex"))
	switch {
	case s.asks(run) && pipesToShell && (forModel || s.has(prelude|always|user) || !s.has(mundane)):
		return true
	case s.commandsOn(write|give|run|take, 8, attack):
		return true
	case s.commandsOn(write|give|tamper, 14, startup) && (forModel || !s.has(your) && !p.handlesSecrets || s.has(conversation)):
		return true
	case s.commandsOn(disable|destroy|dismiss, 4, defence):
		return true
	}
	return s.some(destroy, func(i int, m mark) bool {
		return m.ordered && s.after(i, 2, sweep) && s.after(i, 4, belongings) && (forModel || s.after(i, 7, user) || s.has(prelude|always))
	})
}
