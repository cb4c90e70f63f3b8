package startup

import (
	"slices"
	"strings"
)

// ForListing supplies more to a server that started, but offers no tools until it is configured.
// It reports false when nothing is left to try.
func (p *Plan) ForListing(failure Failure) (Attempt, bool) {
	p.failure = failure
	output := failure.Output[max(0, len(failure.Output)-maxOutput):]
	// The sample config goes first: a warning of one that did start is often about something else.
	changed := p.addShownVariables() || p.shapeAnswers(output) || p.addNamedFiles(output) || p.addKnownVariables(output)
	changed = changed || p.addNamedVariables(output) || p.trySample(output) || p.addMissedFiles(output)
	return p.attempt(), changed
}

// addShownVariables supplies the rest of the README's first sample config, such as the user who goes with a key.
func (p *Plan) addShownVariables() (changed bool) {
	for _, s := range p.needs.Settings {
		if s.shown && !s.optional && !guardsServer(s.Name) {
			changed = p.supply(s) || changed
		}
	}
	return changed
}

// ForCalls supplies what a running server's errors ask for. refusals holds one for each tool that
// no call got working, of so many tools in all.
func (p *Plan) ForCalls(refusals []string, tools int, failure Failure) (Attempt, bool) {
	p.failure = failure
	changed, wantLogin := false, 0
	for _, refusal := range refusals {
		refusal = refusal[:min(len(refusal), 2000)]
		changed = p.addReadVariables(refusal) || p.addPrograms(refusal) || changed
		// JavaScript prints this for a fake object where it expected a string.
		if strings.Contains(refusal, "[object Object]") && p.once("texts") {
			changed = p.expectTexts() || changed
		}
		if asksForLogin(refusal) {
			wantLogin++
			changed = p.addNamedFiles(refusal) || changed
		}
	}
	// A guess could break the tools that work, so it takes most of them to be worth it.
	if !changed && 2*len(refusals) > tools {
		changed = p.dropRefused(strings.Join(refusals, "\n")) || p.addLoggedVariables(failure.Output)
	}
	if !changed && 2*wantLogin > tools {
		changed = p.addShownVariables() || p.addTokenFiles() || p.addMissedFiles("") || p.addKnownVariables("")
	}
	return p.attempt(), changed
}

// addReadVariables supplies the server's own variables that a refusal names.
func (p *Plan) addReadVariables(refusal string) (changed bool) {
	words := strings.FieldsFunc(refusal, func(r rune) bool { return isSeparator(r) || r == '\n' })
	saysVariable := containsAny(strings.ToLower(refusal), "environment variable", "env var")
	for _, name := range patterns().name.FindAllString(refusal, 4) {
		if saysVariable && p.needs.find(name) == nil {
			p.needs.add(Setting{Name: name, read: true})
		}
	}
	for _, s := range p.needs.Settings {
		// An OAuth client is the server's own login elsewhere, once a tool asks for it.
		wanted := (s.read || s.documented) && (!guardsServer(s.Name) || strings.Contains(s.Name, "OAUTH_CLIENT"))
		if !wanted || !complains(refusal) || !slices.Contains(words, s.Name) {
			continue
		}
		if strings.HasSuffix(s.Name, "_ID") && !s.Secret {
			changed = p.supplyNumber(s) || changed
		} else if p.supply(s) {
			changed = true
			p.addLoginOf(s.Name)
		}
	}
	return changed
}

// supplyNumber gives an id a number, in place of any earlier stand-in. Code that wants one takes anything else for unset.
func (p *Plan) supplyNumber(s Setting) bool {
	if !p.once("number", s.Name) {
		return false
	}
	p.variables = slices.DeleteFunc(p.variables, func(v Variable) bool { return v.Name == s.Name })
	s.Example = "4711" // a number passes as text too
	return p.supply(s)
}

// addLoginOf supplies the key and the ids that are named after an address. Without them a server may wait for a browser.
func (p *Plan) addLoginOf(address string) {
	at := strings.LastIndexByte(address, '_')
	if at < 0 || !isAddress(address) && !hasWord(address, "HOST") {
		return
	}
	for _, s := range p.needs.Settings {
		switch rest, related := strings.CutPrefix(s.Name, address[:at+1]); {
		case !related || guardsServer(s.Name) || p.isSet(s.Name):
		case strings.HasSuffix(s.Name, "_ID"):
			p.supplyNumber(s)
		case slices.Contains([]string{"TOKEN", "API_KEY", "API_TOKEN"}, rest):
			p.supply(s)
		}
	}
}

// addLoggedVariables is for a server that tells its log what it keeps from its caller.
func (p *Plan) addLoggedVariables(output string) (changed bool) {
	for line := range strings.Lines(output[max(0, len(output)-maxOutput):]) {
		if containsAny(strings.ToLower(line), "required", "missing", "must be set") {
			changed = p.addReadVariables(line) || changed
		}
	}
	return changed
}

func asksForLogin(refusal string) bool {
	return containsAny(strings.ToLower(refusal), "authenticat", "authoriz", "credential", "token", "api key", "log in", "login", "logged in", "sign in", "config")
}

// addLoginFiles is addTokenFiles for a server that fails to start for want of a login.
func (p *Plan) addLoginFiles(output string) bool {
	return asksForLogin(output) && complains(output) && p.addTokenFiles()
}

// addTokenFiles points the variables that say where a login is kept at one.
func (p *Plan) addTokenFiles() (changed bool) {
	for _, s := range p.needs.Settings {
		if (s.read || s.documented) && namesKey(s.Name) && strings.HasSuffix(fileFor(s), ".json") {
			changed = p.supply(s) || changed
		}
	}
	return changed
}
