package syntax

import "strings"

// A markup is an outermost JSX element that is being read. Its tokens are those of a template:
// tags and text are the string, and what stands in braces is code.
type markup struct {
	// elements counts those that are open. inTag is set among a tag's attributes.
	elements int
	inTag    bool
	// depth is the number of open brackets at the top of a hole.
	depth int
}

// startsElement tells a tag, whose "<" is at start, from TypeScript's type parameters.
func (l *jsLexer) startsElement(start int) bool {
	name, rest := tagName(l.source[start+1:])
	switch rest = strings.TrimLeft(rest[:min(len(rest), 200)], " \t\r\n"); {
	case name == "":
		return strings.HasPrefix(rest, ">")
	case name == "const" || strings.HasPrefix(rest, ",") || strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, "extends"):
		return false
	case !strings.HasPrefix(rest, ">"):
		return true
	}
	if l.closingTags == nil {
		l.closingTags = map[string]bool{}
		for after := range strings.SplitSeq(l.source, "</") {
			closed, _ := tagName(after)
			l.closingTags[closed] = true
		}
	}
	return l.closingTags[name]
}

func tagName(text string) (name, rest string) {
	text = strings.TrimLeft(text, " \t\r\n")
	end := 0
	for end < len(text) && (isWordByte(text[end]) || strings.IndexByte("$.-:", text[end]) >= 0) {
		end++
	}
	return text[:end], text[end:]
}

// readMarkup reads from start up to the next hole, which gives a token of kind atHole, or to the element's end.
func (l *jsLexer) readMarkup(m markup, start int, atHole, atEnd Kind) bool {
	for at := start; at < len(l.source); {
		if l.source[at] == '{' {
			// The lexer must see this brace, since it counts them to find the end of a template's hole.
			l.moveTo(at)
			l.lexer.Next()
			more := l.add(atHole, start, at, true)
			m.depth = len(l.open)
			l.markups = append(l.markups, m)
			return more
		}
		if at += m.step(l.source[at:]); m.elements == 0 {
			l.moveTo(at)
			return l.add(atEnd, start, at, true)
		}
	}
	l.fail(start, "a JSX element is never closed")
	return false
}

// step gives the size of the piece of markup that rest starts with.
func (m *markup) step(rest string) int {
	switch c := rest[0]; {
	case !m.inTag && strings.HasPrefix(rest, "</"):
		m.elements--
		return through(rest, 2, ">")
	case !m.inTag && c == '<':
		m.elements, m.inTag = m.elements+1, true
	case !m.inTag:
	case c == '"' || c == '\'':
		return through(rest, 1, rest[:1])
	case strings.HasPrefix(rest, "//"):
		return through(rest, 2, "\n")
	case strings.HasPrefix(rest, "/*"):
		return through(rest, 2, "*/")
	case strings.HasPrefix(rest, "/>"):
		m.elements, m.inTag = m.elements-1, false
		return 2
	case c == '>':
		m.inTag = false
	case c == '<':
		return typeArguments(rest)
	}
	return 1
}

// through gives the size of text up to and with the first end after skip, or else all of it.
func through(text string, skip int, end string) int {
	if at := strings.Index(text[skip:], end); at >= 0 {
		return skip + at + len(end)
	}
	return len(text)
}

// typeArguments gives the size of the <...> that text starts with.
func typeArguments(text string) int {
	depth := 0
	for i := range len(text) {
		if text[i] == '<' {
			depth++
		} else if text[i] == '>' && text[i-1] != '=' {
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
