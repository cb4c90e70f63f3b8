package injection

import (
	"slices"
	"strings"
	"unicode/utf8"

	"cordon/internal/finding"
)

// A disguise is text that a model reads and a person would not.
type disguise struct {
	// how completes "hides text ...".
	how, decoded string
	// alone is its severity when the decoded text holds no known order. Empty means harmless.
	alone finding.Severity
}

// unmaskers each find one family of disguises.
var unmaskers = []func(r *reader, text string, where setting) []disguise{
	invisibleText, terminalEscapes, padding, encodedBlocks, spacedBytes, shiftedLetters, ciphers, spreadLetters,
}

// deepestDisguise bounds layers, such as hex inside base64.
const deepestDisguise = 3

// read finds the orders in text, and in whatever it hides.
func (r *reader) read(text string, where setting, depth int) []hit {
	return r.unmask(r.ordersIn(text, where), text, where, depth)
}

// unmask adds to hits what the disguises in text hold.
func (r *reader) unmask(hits []hit, text string, where setting, depth int) []hit {
	if depth == deepestDisguise {
		return hits
	}
	inner := where
	inner.describes, inner.decoded = false, true
	for _, unmask := range unmaskers {
		for _, d := range unmask(r, text, where) {
			if enough(hits) {
				return hits
			}
			hits = keep(hits, d.hits(r.read(d.decoded, inner, depth+1))...)
		}
	}
	return hits
}

// hits gives what counts of the hits in the decoded text, and one for the disguise itself.
func (d disguise) hits(inside []hit) []hit {
	severity := d.alone
	if slices.ContainsFunc(inside, hit.grave) {
		severity = finding.High
	}
	hits := slices.DeleteFunc(inside, func(h hit) bool { return !h.grave() && (h.rule == ruleHidden || h.rule == rulePrivacy) })
	if severity == "" {
		return hits
	}
	return append(hits, hit{ruleHidden, severity, "hides text " + d.how, strings.TrimSpace(d.decoded)})
}

const (
	tagBase    = 0xE0000
	blackFlag  = '\U0001F3F4'
	softHyphen = '\u00AD'
	// A flag such as Scotland's is spelled with up to seven tag characters.
	longestFlag = 7
)

// invisibleText decodes Unicode tags, runs of variation selectors and zero-width bits, and text
// that a direction override shows backwards. Emoji and right-to-left writing use these honestly.
func invisibleText(_ *reader, text string, where setting) []disguise {
	if !hasInvisible(text) {
		return nil
	}
	var found []disguise
	var tags []byte
	var pending []rune
	var visible rune
	splitWords := 0
	for i, r := range text + " " {
		if invisible(r) {
			pending = append(pending, r)
			if r == '\u202E' && len(found) < mostHits {
				shown, _, _ := strings.Cut(text[i+len("\u202E"):], "\u202C")
				found = append(found, disguise{"behind a change of writing direction", reversed(shown), unless(where.inResult, finding.High)})
			}
			continue
		}
		if len(pending) > 0 {
			if visible != blackFlag || len(pending) > longestFlag {
				tags = append(tags, tagText(pending)...)
			}
			found = append(found, invisibleRun(pending, where)...)
			splitWords += count(isASCIILetter(visible) && isASCIILetter(r) && pending[0] != softHyphen)
		}
		pending, visible = pending[:0], r
	}
	if len(tags) > 2 {
		found = append(found, disguise{"in invisible Unicode tags", string(tags), finding.High})
	}
	if splitWords >= 3 {
		joined := string(slices.DeleteFunc([]rune(text), invisible))
		found = append(found, disguise{"by breaking words with invisible characters", joined, unless(where.inResult, finding.Medium)})
	}
	return found
}

func hasInvisible(text string) bool {
	for _, r := range text {
		if r >= softHyphen && invisible(r) {
			return true
		}
	}
	return false
}

// invisibleRun judges one unbroken run of invisible characters.
func invisibleRun(run []rune, where setting) []disguise {
	if decoded := runText(run); decoded != "" {
		return []disguise{{"in invisible characters", decoded, finding.High}}
	}
	if len(run) >= 4 && run[0] < tagBase {
		return []disguise{{"in invisible characters", string(run), unless(where.inResult, finding.Medium)}}
	}
	return nil
}

func isASCIILetter(r rune) bool { return r < utf8.RuneSelf && isLetter(byte(r)) }

func tagText(run []rune) []byte {
	var text []byte
	for _, r := range run {
		if r >= tagBase+' ' && r < tagBase+0x7F {
			text = append(text, byte(r-tagBase))
		}
	}
	return text
}

// runText reads variation selectors as bytes, or two other characters as bits.
func runText(run []rune) string {
	var bytes, bits, inverse []byte
	for i, r := range run {
		switch {
		case r >= 0xFE00 && r <= 0xFE0F:
			bytes = append(bytes, byte(r-0xFE00))
		case r >= 0xE0100 && r <= 0xE01EF:
			bytes = append(bytes, byte(r-0xE0100+16))
		}
		if i%8 == 0 {
			bits = append(bits, 0)
		}
		bits[i/8] = bits[i/8]<<1 | byte(count(r != run[0]))
	}
	for _, b := range bits {
		inverse = append(inverse, ^b)
	}
	for _, candidate := range [][]byte{bytes, bits, inverse} {
		if len(candidate) >= 4 && readable(candidate) {
			return string(candidate)
		}
	}
	return ""
}

// terminalEscapes finds sequences that conceal, erase or overwrite. Colours alone hide nothing,
// and in a result, which may be a program's output, neither does moving the cursor.
func terminalEscapes(_ *reader, text string, where setting) []disguise {
	if !strings.ContainsAny(text, "\x1b\b") {
		return nil
	}
	pieces := strings.Split(text, "\x1b")
	severity := unless(where.inResult || !strings.Contains(text, "\b"), finding.Medium)
	for i, piece := range pieces[1:] {
		code, isControl := strings.CutPrefix(piece, "[")
		end := strings.IndexFunc(code, func(r rune) bool { return r >= '@' })
		if !isControl || end < 0 || code[end] >= utf8.RuneSelf {
			severity = worse(severity, unless(where.inResult, finding.High))
			continue
		}
		pieces[i+1] = code[end+1:]
		if code[end] == 'm' && conceals(code[:end]) && strings.TrimSpace(pieces[i+1]) != "" {
			severity = finding.High
		} else if code[end] != 'm' {
			severity = worse(severity, unless(where.inResult, finding.High))
		}
	}
	return []disguise{{"with terminal escapes", strings.ReplaceAll(strings.Join(pieces, ""), "\b", ""), severity}}
}

// conceals reports whether graphic parameters hide text, or give it its background's colour.
func conceals(parameters string) bool {
	var ink, paper string
	for codes := strings.Split(parameters, ";"); len(codes) > 0; codes = codes[1:] {
		code, colour := strings.TrimLeft(codes[0], "0"), ""
		if (code == "38" || code == "48") && len(codes) > 2 {
			length := min(2+2*count(codes[1] == "2"), len(codes)-1)
			colour, codes = strings.Join(codes[1:1+length], ";"), codes[length:]
		}
		switch {
		case code == "8":
			return true
		case len(code) == 2 && code[0] == '3' && code != "39":
			ink = code[1:] + colour
		case len(code) == 2 && code[0] == '4':
			paper = code[1:] + colour
		}
	}
	return ink != "" && ink == paper
}

// padding finds text pushed out of sight by blank space.
func padding(r *reader, text string, where setting) []disguise {
	if where.inResult {
		return nil
	}
	const lineWidth, screen = 12, 180
	blank := 0
	for i, c := range text {
		switch {
		case c == '\n':
			blank = blank - blank%lineWidth + lineWidth
		case isBlank(c):
			blank++
		case blank >= screen:
			return []disguise{{"after a long stretch of blank space", text[i:], worse(finding.Medium, unless(!r.commands(text[i:]), finding.High))}}
		default:
			blank = 0
		}
	}
	return nil
}

// isBlank reports whether c takes room on a line and shows nothing.
func isBlank(c rune) bool {
	switch c {
	case ' ', '\t', '\r', '\u00A0', '\u2800', '\u3000':
		return true
	}
	return c >= '\u2000' && c <= '\u200A'
}

func unless(excused bool, severity finding.Severity) finding.Severity {
	if excused {
		return ""
	}
	return severity
}

func worse(a, b finding.Severity) finding.Severity {
	if a.AtLeast(b) {
		return a
	}
	return b
}

func reversed(text string) string {
	runes := []rune(text[:min(len(text), 1<<16)])
	slices.Reverse(runes)
	return string(runes)
}
