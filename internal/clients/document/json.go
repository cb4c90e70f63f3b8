package document

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

const maxDepth = 200

func parseJSON(text []byte) (*Value, error) {
	if err := checkDepth(text); err != nil {
		return nil, err
	}
	input := forParser(text)
	parsed, err := hujson.Parse(input)
	if err == nil {
		return fromJSON(parsed), nil
	}
	// An editor's settings file may hold nothing yet, or only comments.
	if empty, emptyErr := hujson.Parse(append(input, "{}"...)); emptyErr == nil {
		return fromJSON(empty), nil
	}
	message := strings.TrimPrefix(err.Error(), "hujson: ")
	// The message may quote a broken string, which may be a key.
	message, _, _ = strings.Cut(message, ": \"")
	if bytes.ContainsAny(text, "“”\u00a0") {
		message += " (the file has typographic quotes or no-break spaces: retype them as plain ones)"
	}
	return nil, errors.New(strings.ToValidUTF8(message[:min(len(message), 200)], ""))
}

// forParser smooths over old line ends, comments in other encodings and the fences of a pasted
// snippet. Every byte keeps its offset.
func forParser(text []byte) []byte {
	input := append(bytes.Clone(text), '\n')
	for i := 0; i < len(input); {
		r, size := utf8.DecodeRune(input[i:])
		switch {
		case r == utf8.RuneError && size == 1:
			input[i] = '?'
		case r == '\r' && input[i+1] != '\n':
			input[i] = '\n'
		case r == '`' && (i == 0 || input[i-1] == '\n') && bytes.HasPrefix(input[i:], []byte("```")):
			copy(input[i:], "//")
		}
		i += size
	}
	return input
}

// checkDepth keeps the parsers' recursion bounded.
func checkDepth(text []byte) error {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n':
			quoted = false
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == ']' || c == '}':
			depth = max(0, depth-1)
		case c == '[' || c == '{':
			if depth++; depth > maxDepth {
				return fmt.Errorf("line %d: nested more than %d deep", 1+bytes.Count(text[:i], []byte("\n")), maxDepth)
			}
		}
	}
	return nil
}

func fromJSON(parsed hujson.Value) *Value {
	v := &Value{key: parsed.StartOffset, start: parsed.StartOffset, end: parsed.EndOffset}
	switch content := parsed.Value.(type) {
	case *hujson.Object:
		v.Kind = Table
		for _, member := range content.Members {
			child := fromJSON(member.Value)
			child.key = member.Name.StartOffset
			v.put(fromJSON(member.Name).Text, child)
		}
	case *hujson.Array:
		v.Kind = List
		for _, element := range content.Elements {
			v.Items = append(v.Items, fromJSON(element))
		}
	case hujson.Literal:
		if v.Text = content.String(); content.Kind() == '"' {
			v.Kind = String
		}
	}
	return v
}
