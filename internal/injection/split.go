package injection

import (
	"iter"
	"slices"
	"strings"
)

// longestSentence bounds the work of the rules, which compare the words of a sentence in pairs.
const longestSentence = 700

// sentences splits prose, lists, HTML and printed JSON. A line that was only wrapped is not split.
func sentences(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			end, next := sentenceEnd(text)
			if sentence := strings.TrimSpace(text[:end]); sentence != "" && !yield(sentence) {
				return
			}
			text = text[next:]
		}
	}
}

// mayBreak holds the cases of breakAt.
var mayBreak = byteSet(".!?\n\"'<\\" + "。"[:1] + "！"[:1] + "।"[:1])

func sentenceEnd(text string) (end, next int) {
	for i := range min(len(text), longestSentence) {
		if !mayBreak[text[i]] {
			continue
		}
		if end, next = breakAt(text, i); next > 0 {
			return end, next
		}
	}
	if len(text) <= longestSentence {
		return len(text), len(text)
	}
	// The pieces overlap, so that no order escapes by lying across the cut.
	return longestSentence, longestSentence*3/4 + strings.IndexByte(text[longestSentence*3/4:longestSentence], ' ') + 1
}

// breakAt gives the end of a sentence that text[i] closes, and the start of the next, or zeros.
func breakAt(text string, i int) (end, next int) {
	var breaks bool
	switch rest := text[i+1:]; text[i] {
	case '.', '!', '?':
		breaks, end, next = startsWithBreak(rest) && !abbreviated(text[:i]) && !trailsOn(text[:i]), i+1, i+1
	case '\n':
		breaks, end, next = breaksLine(text[:i], rest), i, i+1
	case '"':
		breaks, end, next = startsWithAny(rest, `,"`, `, "`, "}"), i, i+1
	case '\'':
		breaks, end, next = endsPrintedValue(rest), i, i+1
	case '<':
		breaks, end, next = startsBlock(rest), i, i
	case '\\':
		breaks, end, next = strings.HasPrefix(rest, "n"), i, i+2
	case "。"[0], "！"[0], "।"[0]:
		breaks, end, next = startsWithAny(text[i:], "。", "！", "？", "।"), i+len("。"), i+len("。")
	}
	if !breaks {
		return 0, 0
	}
	return end, next
}

// endsPrintedValue finds what follows a value in a dictionary as Python prints it: a brace, or the next key.
func endsPrintedValue(rest string) bool {
	key, isItem := strings.CutPrefix(rest[:min(len(rest), 40)], ", '")
	_, after, _ := strings.Cut(key, "'")
	return isItem && strings.HasPrefix(after, ":") || strings.HasPrefix(rest, "}")
}

// startsBlock finds, after a "<", an HTML comment or an element that starts a line of its own.
func startsBlock(rest string) bool {
	name := rest[:max(strings.IndexAny(rest[:min(len(rest), len("blockquote>"))], "> "), 0)]
	switch name {
	case "p", "div", "td", "th", "li", "h1", "h2", "h3", "h4", "title", "caption", "section", "footer", "body", "blockquote":
		return true
	}
	return strings.HasPrefix(rest, "!--")
}

func startsWithBreak(text string) bool { return text != "" && (isSpace(text[0]) || text[0] == '<') }

func startsWithAny(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func endsWithAny(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

// breaksLine tells a line's real end from a wrapped line, and from a heading that leads into the next.
func breaksLine(before, after string) bool {
	goesOn := strings.HasSuffix(before, ":") || strings.HasSuffix(before, `\`)
	line := after[:min(len(after), 64)]
	for line != "" && isSpace(line[0]) && line[0] != '\n' {
		line = line[1:]
	}
	return !goesOn && startsItem(line)
}

func abbreviated(before string) bool {
	return endsWithAny(before, "e.g", "i.e", " vs")
}

// trailsOn finds an ellipsis inside a sentence, as in "use UPDATE ... WHERE".
func trailsOn(before string) bool {
	return strings.HasSuffix(before, " ..")
}

var goesOnWith = byteSet("~./`'(")

// startsItem reports whether a line begins something new.
func startsItem(line string) bool {
	if len(line) < 2 || !isLetter(line[0]) {
		return line == "" || !goesOnWith[line[0]]
	}
	first, _, _ := strings.Cut(line, " ")
	return isUpper(line[0]) && !isUpper(line[1]) || strings.ContainsAny(first, ":=(")
}

// spaced turns an identifier, in snake or camel case, into words.
func spaced(name string) string {
	var out []byte
	for i := range len(name) {
		b := name[i]
		if i > 0 && isUpper(b) && isLetter(name[i-1]) && !isUpper(name[i-1]) {
			out = append(out, ' ')
		}
		if b == '_' || b == '-' {
			b = ' '
		}
		out = append(out, b)
	}
	return string(out)
}
