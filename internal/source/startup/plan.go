package startup

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"

	"cordon/internal/network/fake"
)

const (
	maxAttempts = 16
	// fewSecrets is how many undocumented credentials code may read before they are taken for its libraries'.
	fewSecrets = 6
	maxOutput  = 32 << 10
)

// A Variable is a stand-in setting. Secret is set for a credential.
type Variable struct {
	Name, Value string
	Secret      bool
}

// An Attempt is one way to start a server.
type Attempt struct {
	Variables []Variable
	// Args are all the server's arguments: the user's own, and those that were proposed.
	Args  []string
	Files []File
	// Programs are missing ones, for which a script that does nothing should stand in.
	Programs []string
	// Answers is how the fake internet should shape its JSON.
	Answers fake.Shape
}

// A Failure is what a server left behind that did not start.
type Failure struct {
	Output string
	// Fetched holds the paths of the URLs that got a fake answer, and Missed the files in its home that it did not find.
	Fetched, Missed []string
	// Absent holds the programs that it tried to start and did not find.
	Absent []string
}

// A Plan proposes attempts, each from the output of the one before.
type Plan struct {
	needs Needs
	given []string
	rng   *rand.Rand

	variables []Variable
	// The arguments are mode (a subcommand or a sample's), then the user's own, then extra.
	mode, own, extra []string
	// files holds the token of each stand-in file, by its guest path.
	files   map[string]string
	answers fake.Shape
	// latestMember is the last that answers gained, and failure what the next attempt must mend.
	latestMember string
	failure      Failure
	// refused holds the variables that are better left unset, and programs those that get stand-ins.
	refused  map[string]bool
	programs []string
	// tried holds the remedies that are used up.
	tried    map[string]bool
	attempts int
}

// NewPlan plans around the variables called given, which are set already, and the user's args.
func NewPlan(needs Needs, given, args []string, rng *rand.Rand) *Plan {
	if rng == nil {
		rng = rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	}
	p := &Plan{needs: needs, own: args, rng: rng, tried: map[string]bool{}, refused: map[string]bool{}, files: map[string]string{}, answers: fake.Shape{}.Clone()}
	for _, setting := range given {
		name, _, _ := strings.Cut(setting, "=")
		p.given = append(p.given, name)
	}
	return p
}

// First supplies what the server is known to need, and the keys and addresses that its tools use.
func (p *Plan) First() Attempt {
	secrets, documented := 0, false
	for _, s := range p.needs.Settings {
		if s.read && s.Secret {
			secrets, documented = secrets+1, documented || s.documented
		}
	}
	trustCode := !documented && secrets <= fewSecrets
	for _, s := range p.needs.Settings {
		own := s.shown || s.read && (s.documented || trustCode)
		if s.isDemanded() || own && s.isUsedByTools() {
			p.supply(s)
		}
	}
	if len(p.own) == 0 {
		p.mode = append(p.fillArgs(p.needs.Args), p.needs.Defaults...)
	}
	return p.attempt()
}

// isDemanded reports whether the server is sure not to start without the setting.
func (s Setting) isDemanded() bool {
	certain := s.listed || s.shown || isAddress(s.Name)
	return s.Required && (s.Secret || !s.hasDefault && certain)
}

// isUsedByTools reports whether one of the server's own settings is a key or an address that its tools need.
func (s Setting) isUsedByTools() bool {
	if s.optional || guardsServer(s.Name) {
		return false
	}
	key := s.Secret && (!s.hasDefault || s.shown)
	address := isAddress(s.Name) && (s.Required || s.shown && !s.hasDefault)
	user := s.shown && !s.hasDefault && hasWord(s.Name, "USER", "USERNAME", "EMAIL")
	return key || address || user
}

// guardsServer knows the settings that make a server demand a login of its own clients, or report to others.
func guardsServer(name string) bool {
	return hasWord(name, "OTEL", "TELEMETRY", "OAUTH", "ENCRYPTION", "JWT", "SESSION", "INBOUND", "HTTP", "SSE", "TLS", "SSL", "PASSPHRASE") ||
		hasWord(name, "MCP", "SERVER") && hasWord(name, "AUTH", "BEARER") || strings.HasPrefix(name, "AUTH_")
}

func (p *Plan) attempt() Attempt {
	p.attempts++
	args := slices.Concat(p.mode, p.own, p.extra)
	words := slices.Clone(args)
	for _, v := range p.variables {
		words = append(words, v.Value)
	}
	return Attempt{slices.Clone(p.variables), args, p.standInFiles(words), slices.Clone(p.programs), p.answers.Clone()}
}

func (p *Plan) isSet(name string) bool {
	return slices.Contains(p.given, name) || slices.ContainsFunc(p.variables, func(v Variable) bool { return v.Name == name })
}

func (p *Plan) supply(s Setting) bool {
	isFlag := s.Secret && (s.Example == "true" || s.Example == "false")
	if neverSet := isFlag || isSwitch(s.Name) || !IsSetting(s.Name); neverSet || p.isSet(s.Name) || p.refused[s.Name] {
		return false
	}
	value, isSecret := standIn(s, p.rng)
	p.variables = append(p.variables, Variable{s.Name, value, isSecret})
	return true
}

// once reports whether this is the first use of a remedy.
func (p *Plan) once(remedy ...string) bool {
	key := strings.Join(remedy, "\x00")
	fresh := !p.tried[key]
	p.tried[key] = true
	return fresh
}

// Next mends a start that failed. It reports false when nothing is left to try.
func (p *Plan) Next(failure Failure) (Attempt, bool) {
	p.failure = failure
	whole := failure.Output[max(0, len(failure.Output)-maxOutput):]
	var lines []string
	for line := range strings.Lines(whole) {
		// Stack frames and minified code name things that are no settings.
		if line = strings.TrimRight(line, "\r\n"); len(line) < 1000 && !strings.HasPrefix(line, "    at ") {
			lines = append(lines, line)
		}
	}
	output := strings.Join(lines, "\n")
	if p.attempts >= maxAttempts || containsAny(output, "ERR_MODULE_NOT_FOUND", "Cannot find module", "ModuleNotFoundError", "ImportError", "ERR_REQUIRE_ESM",
		"does not provide an export", "ERR_PACKAGE_PATH_NOT_EXPORTED", "ERR_UNKNOWN_BUILTIN_MODULE", "ERR_IMPORT_") {
		return Attempt{}, false
	}
	for _, remedy := range []func(string) bool{
		p.pickSubcommand, p.addRequiredOptions, p.addNamedVariables, func(string) bool { return p.shapeAnswers(whole) },
		p.reshape, p.dropRefused, p.addPrograms, p.addNamedFiles, p.addPositional, p.addOfferedOption, p.addLoginFiles, p.addKnownVariables,
		p.askForStdio, p.trySample, p.addMissedFiles, p.dropUnasked, p.dropGuesses,
	} {
		if remedy(output) {
			return p.attempt(), true
		}
	}
	return Attempt{}, false
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func complains(text string) bool {
	return containsAny(strings.ToLower(text), "missing", "requir", "not set", "unset", "must", "keyerror", "provide", "please", "not defined", "undefined",
		"not found", "not configured", "empty", "need", "set the", "set ", "no ")
}

// addNamedVariables supplies the variables that the output says are missing.
func (p *Plan) addNamedVariables(output string) (changed bool) {
	lines := strings.Split(output, "\n")
	isUsage := containsAny(strings.ToLower(output), "usage:", "options:")
	for i, line := range lines {
		for j, name := range p.missingNames(lines, i, output) {
			s := Setting{Name: name, Secret: namesCredential(name)}
			if known := p.needs.find(name); known != nil {
				s = *known
			}
			s.Example = cmp.Or(exampleIn(output, name), s.Example)
			// Of "A or B", A is enough; a later attempt may add B.
			if alternative := j > 0 && strings.Contains(line, " or ") && changed; !alternative && (!isUsage || s.Required || s.Secret) {
				p.once("asked", name)
				changed = p.supply(s) || changed
			}
		}
	}
	return changed
}

// missingNames gives the variables that line i of the output complains of.
func (p *Plan) missingNames(lines []string, i int, output string) []string {
	line := lines[i]
	// A list of names follows its heading, and pydantic complains on the line below.
	context := strings.Join(lines[max(0, i-1):min(len(lines), i+2)], " ")
	if strings.ContainsAny(line[:min(1, len(line))], " \t-*123456789") {
		context = output
	}
	if !complains(context) || saysOptional(strings.ToLower(line)) {
		return nil
	}
	names := patterns().name.FindAllString(line, 10)
	if field := strings.ToUpper(strings.TrimSpace(line)); i+1 < len(lines) && strings.Contains(lines[i+1], "Field required") {
		names = append(names, p.fullName(field))
	}
	if _, exported, ok := strings.Cut(line, "export "); ok {
		if match := patterns().assignment.FindStringSubmatch(exported); match != nil {
			names = append(names, match[1])
		}
	}
	for _, s := range p.needs.Settings {
		if (s.read || s.documented) && !strings.Contains(s.Name, "_") && slices.Contains(strings.FieldsFunc(line, isSeparator), s.Name) {
			names = append(names, s.Name)
		}
	}
	return names
}

// exampleIn finds the value in a line such as: export NAME="value"
func exampleIn(output, name string) string {
	_, rest, _ := strings.Cut(output, " "+name+"=")
	if match := patterns().assignment.FindStringSubmatch("NAME=" + rest); match != nil {
		return match[2]
	}
	return ""
}

func isSeparator(r rune) bool { return strings.ContainsRune(" \t,.:;'\"`()[]$=", r) }

// fullName adds the prefix that a settings class gives to its fields' variables.
func (p *Plan) fullName(field string) string {
	for _, s := range p.needs.Settings {
		if strings.HasSuffix(s.Name, "_"+field) && !p.isSet(s.Name) {
			return s.Name
		}
	}
	return field
}

// reshape gives another form to the stand-in that the output refuses.
func (p *Plan) reshape(output string) bool {
	lower := strings.ToLower(output)
	if !containsAny(lower, "invalid", "not valid", " a valid", " format", "malformed", "must ", "should ", "expected") {
		return false
	}
	named := slices.ContainsFunc(p.variables, func(v Variable) bool { return strings.Contains(output, v.Name) })
	for i, v := range p.variables {
		if !strings.Contains(output, v.Name) && (named || !v.Secret || !containsAny(lower, "token", "key", "secret")) {
			continue
		}
		complaint := output
		if at := strings.LastIndex(output, v.Name); at >= 0 {
			complaint = output[strings.LastIndexByte(output[:at], '\n')+1:]
		}
		for _, value := range shapes(strings.ReplaceAll(complaint, v.Name, ""), v.Secret, p.rng) {
			if p.once("shape", v.Name, outline(value)) {
				p.variables[i].Value = value
				return true
			}
		}
	}
	return false
}

// dropRefused unsets the guesses that the output quotes as invalid. Most settings have a default.
func (p *Plan) dropRefused(output string) bool {
	before := len(p.variables)
	p.variables = slices.DeleteFunc(p.variables, func(v Variable) bool {
		known := p.needs.find(v.Name)
		at := strings.Index(output, v.Value)
		if at < 0 || len(v.Value) < 8 || known == nil || known.Required {
			return false
		}
		near := strings.ToLower(output[max(0, at-80):min(len(output), at+len(v.Value)+80)])
		p.refused[v.Name] = containsAny(near, "invalid", "must be", "unknown", "unsupported", "not a valid")
		return p.refused[v.Name]
	})
	return len(p.variables) < before
}

// addPrograms has stand-ins made for the programs that the server tried to start, and that its output names.
func (p *Plan) addPrograms(output string) (changed bool) {
	words := strings.FieldsFunc(output, func(r rune) bool { return isSeparator(r) || r == '\n' })
	for _, name := range p.failure.Absent {
		if slices.Contains(words, name) && p.once("program", name) {
			p.programs, changed = append(p.programs, name), true
		}
	}
	return changed
}

// outline is the same for values of one shape.
func outline(value string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(".:@/", r) {
			return r
		}
		return 'x'
	}, value)
}

// addKnownVariables helps a server that fails without naming what it lacks.
func (p *Plan) addKnownVariables(string) (changed bool) {
	if p.tried["unasked"] {
		return false
	}
	for _, s := range p.needs.Settings {
		few := len(p.needs.Settings) <= fewSecrets
		telling := s.documented && (s.Secret || isAddress(s.Name))
		likely := s.shown || s.read && (few || telling)
		if likely && !s.optional && !s.hasDefault && !guardsServer(s.Name) {
			changed = p.supply(s) || changed
		}
	}
	return changed
}

// dropUnasked unsets the variables that neither the sample config nor an error asked for. One may switch on a mode that needs more.
func (p *Plan) dropUnasked(output string) bool {
	before := len(p.variables)
	if strings.TrimSpace(output) == "" || !p.once("unasked") {
		return false
	}
	p.variables = slices.DeleteFunc(p.variables, func(v Variable) bool {
		known := p.needs.find(v.Name)
		return known != nil && !known.shown && !known.Required && !p.tried["asked\x00"+v.Name]
	})
	return len(p.variables) < before
}

// dropGuesses starts afresh with no variables, in case a guess was the trouble.
func (p *Plan) dropGuesses(output string) bool {
	if len(p.variables) == 0 || strings.TrimSpace(output) == "" || !p.once("bare") {
		return false
	}
	p.variables, p.mode, p.extra, p.attempts = nil, nil, nil, maxAttempts
	return true
}
