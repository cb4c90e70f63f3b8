package syntax

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Value gives token i with its escapes decoded.
func (f *File) Value(i int) string {
	text := f.Text(i)
	if !f.IsText(i) || f.tokens[i].raw || !strings.Contains(text, `\`) {
		return text
	}
	var out []rune
	for text != "" {
		var plain string
		plain, text, _ = strings.Cut(text, `\`)
		out = append(out, []rune(plain)...)
		r, size := f.escape(text)
		text = text[size:]
		switch last := len(out) - 1; {
		case r < 0:
		case last >= 0 && utf16.IsSurrogate(r) && utf16.IsSurrogate(out[last]):
			out[last] = utf16.DecodeRune(out[last], r)
		default:
			out = append(out, r)
		}
	}
	return string(out)
}

// escape reads what follows a backslash. The rune is negative when the escape stands for nothing.
func (f *File) escape(text string) (r rune, size int) {
	if text == "" {
		return -1, 0
	}
	digits, base := "", 16
	switch c := text[0]; {
	case strings.HasPrefix(text, "\r\n"):
		return -1, 2
	case c == '\n':
		return -1, 1
	case strings.HasPrefix(text, "u{"):
		digits, _, _ = strings.Cut(text[2:min(len(text), 10)], "}")
		size = min(len(digits)+3, len(text))
	case c == 'x' || c == 'u' || c == 'U':
		size = min(1+2<<strings.IndexByte("xuU", c), len(text))
		digits = text[1:size]
	case c >= '0' && c <= '7':
		size = min(3, len(text)) - len(strings.TrimLeft(text[:min(3, len(text))], "01234567"))
		digits, base = text[:size], 8
	case strings.IndexByte(`ntrbfv\`, c) >= 0:
		return rune("\n\t\r\b\f\v\\"[strings.IndexByte(`ntrbfv\`, c)]), 1
	case c == 'a' && f.Language != JavaScript:
		return '\a', 1
	case f.Language == Python && c != '"' && c != '\'':
		return '\\', 0
	}
	if code, err := strconv.ParseInt(digits, base, 32); err == nil {
		return rune(code), size
	}
	return -1, 0
}

// Unknown stands for a part of a string that is known only at run time.
const Unknown = "…"

// An evaluation works out a constant, within a budget that names defined by each other cannot outgrow.
type evaluation struct {
	strings.Builder
	steps   int
	partial bool
}

const (
	maxSteps = 2000
	maxText  = 256 << 10
)

// Text evaluates strings, templates, their sums and the names of these. whole is false when a part is Unknown.
func (e Expr) Text() (text string, whole bool) {
	var v evaluation
	v.text(e, 0)
	return v.String(), !v.partial && !e.Empty()
}

func (v *evaluation) text(e Expr, depth int) {
	f, start := e.File, e.From
	for i := e.From; !e.Empty() && i <= e.To && v.steps < maxSteps; i = f.After(i) {
		if f.Is(i, "||") || f.Is(i, "??") || f.Language == Python && f.Is(i, "or") {
			// The default is all that the source knows of "setting || default".
			start, v.partial = i+1, true
		} else if i == e.To || f.Is(i, "+") {
			v.term(Expr{f, start, i}, depth)
			start = i + 1
		}
	}
}

func (v *evaluation) term(e Expr, depth int) {
	f := e.File
	v.steps++
	switch resolved := e.Resolve(); {
	case e.Empty():
	case depth > 8 || v.Len() > maxText || v.steps >= maxSteps:
		v.unknown()
	case resolved != e:
		if v.text(resolved, depth+1); f.extended[f.place(e.To-1)] {
			v.unknown()
		}
	case f.IsText(e.From):
		v.literals(e, depth)
	case f.Is(e.From, "(") && f.After(e.From) == e.To:
		v.text(Expr{f, e.From + 1, e.To - 1}, depth+1)
	case f.Is(e.From, "[") && f.Is(f.After(e.From)+1, "join"):
		separator := f.Value(f.After(e.From) + 3)
		for n, item := range f.Items(e.From) {
			if n > 0 && v.Len() < maxText && f.IsText(f.After(e.From)+3) {
				v.WriteString(separator)
			}
			v.text(item, depth+1)
		}
	case f.Is(e.To-1, ")") && (f.Is(f.Pair(e.To-1)-1, "dedent") || f.Is(f.Pair(e.To-1)-1, "cleandoc")):
		v.text(Expr{f, f.Pair(e.To-1) + 1, e.To - 1}, depth+1)
	case f.Kind(e.From) == Name && e.From+1 < e.To && f.IsText(e.From+1):
		v.literals(Expr{f, e.From + 1, e.To}, depth)
	default:
		v.unknown()
	}
}

// literals reads adjacent strings and the holes of templates.
func (v *evaluation) literals(e Expr, depth int) {
	f, i := e.File, e.From
	for i < e.To && f.IsText(i) {
		v.WriteString(f.Value(i))
		if i++; f.Kind(i-1) == TextOpen || f.Kind(i-1) == TextPart {
			hole := i
			for i < e.To && f.Kind(i) != TextPart && f.Kind(i) != TextClose {
				i = f.After(i)
			}
			v.text(Expr{f, hole, min(i, e.To)}, depth+1)
		}
	}
	v.partial = v.partial || i < e.To && !f.Is(i+1, "trim") && !f.Is(i+1, "strip")
}

func (v *evaluation) unknown() {
	v.WriteString(Unknown)
	v.partial = true
}

// Data evaluates a literal as JSON would decode it. What is not constant is nil.
func (e Expr) Data() any { return new(evaluation).data(e, 0) }

func (v *evaluation) data(e Expr, depth int) any {
	v.steps++
	if e = e.Resolve(); e.Empty() || depth > 16 || v.steps > maxSteps || v.Len() > maxText {
		return nil
	}
	switch f, word := e.File, strings.ToLower(e.File.Text(e.From)); {
	case e.Starts("{"):
		object := map[string]any{}
		for key, value := range f.Fields(e.From) {
			if data := v.data(value, depth+1); data != nil {
				object[key] = data
			}
		}
		return object
	case e.Starts("[") && f.After(e.From) == e.To:
		list := []any{}
		for _, item := range f.Items(e.From) {
			list = append(list, v.data(item, depth+1))
		}
		return list
	case f.Kind(e.From) == Name && (word == "true" || word == "false"):
		return word == "true"
	case e.Starts("!") && f.Kind(e.From+1) == Number:
		return f.Text(e.From+1) == "0"
	case f.Kind(e.From) == Number && json.Valid([]byte(word)):
		return json.Number(word)
	}
	start := v.Len()
	if v.text(e, 0); strings.Trim(v.String()[start:], Unknown) == "" {
		return nil
	}
	return v.String()[start:]
}
