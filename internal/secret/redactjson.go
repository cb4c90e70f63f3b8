package secret

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"cordon/internal/mcp/wire"
)

// maxNesting bounds how deep JSON inside JSON strings is followed.
const maxNesting = 2

// JSON redacts a JSON text, however its strings are escaped. Valid JSON stays valid. A key or a number
// changes only if it holds a value that cannot be there by chance.
func (r *Redactor) JSON(data []byte) []byte { return r.patterns().json(data, maxNesting, nil) }

// TraceJSON is JSON, and also says what each marker in the result stands for.
func (r *Redactor) TraceJSON(data []byte) (redacted []byte, meanings []Meaning) {
	told := map[Meaning]bool{}
	seen := func(m Meaning) {
		if !told[m] {
			told[m], meanings = true, append(meanings, m)
		}
	}
	for _, marker := range markersIn(data) {
		if r.Makes(marker) {
			seen(Meaning{marker, marker})
		}
	}
	return r.patterns().json(data, maxNesting, seen), meanings
}

func (p *patterns) json(data []byte, depth int, seen func(Meaning)) []byte {
	if p == nil || !p.mayHold(data) && !p.mayHoldEscaped(data) {
		return data
	}
	return EditJSON(data, func(v Scalar) string {
		inner := []byte(v.Text)
		nests := func() bool { return depth > 0 && p.mayHoldEscaped(inner) }
		// Text that is not JSON would be quoted in places, so there this is the last resort.
		if nests() && json.Valid(inner) {
			inner = p.json(inner, depth-1, seen)
		}
		if p.holdsStrong(inner) {
			inner, _ = p.replace(nil, inner, true, seen)
		}
		if nests() {
			inner = p.json(inner, depth-1, seen)
		}
		if v.Key || v.Bare {
			return string(inner)
		}
		return p.replaceWeak(v.Under, string(inner), seen)
	})
}

// mayHoldEscaped looks under the escapes that no spelling foresees.
func (p *patterns) mayHoldEscaped(data []byte) bool {
	if !slices.ContainsFunc([]string{`\u`, `\/`, `\\\\`}, func(escape string) bool { return bytes.Contains(data, []byte(escape)) }) {
		return false
	}
	once := unescapeJSON(data)
	twice := unescapeJSON(once)
	return p.holdsStrong(once) || p.holdsStrong(twice) || !p.mayHoldWeak(data) && p.mayHoldWeak(twice)
}

// A Scalar is a string, a key, or a bare word such as a number, in a JSON text.
type Scalar struct {
	// Text is without quotes and escapes.
	Text      string
	Key, Bare bool
	// Under is the name that a value stands under: its key, the flag before it in a list, or the
	// name in {"name": ..., "value": ...}.
	Under string
}

// EditJSON replaces each scalar with the result of edit. One that changes becomes a string, and all
// else stays byte for byte.
func EditJSON(data []byte, edit func(Scalar) string) []byte {
	return EditJSONEnds(data, len(data), edit)
}

// EditJSONEnds is EditJSON that spares the decoding of a document. A string with words beyond its first
// and last reach bytes is given as two, and what lies between them stays.
func EditJSONEnds(data []byte, reach int, edit func(Scalar) string) []byte {
	out := make([]byte, 0, len(data))
	var key, last Scalar
	for len(data) > 0 {
		token := data[:tokenLength(data)]
		data = data[len(token):]
		if strings.IndexByte(punctuation, token[0]) >= 0 {
			out = append(out, token...)
			continue
		}
		v := Scalar{Bare: token[0] != '"', Key: bytes.HasPrefix(bytes.TrimLeft(data, " \t\r\n"), []byte(":"))}
		token, middle, tail := cutMiddle(token, reach)
		switch v.Text = unquote(token); {
		case v.Key:
			key = v
			if strings.EqualFold(v.Text, "value") && !last.Key {
				key.Text = last.Text
			}
		case !last.Key && strings.HasPrefix(last.Text, "-") && !strings.HasPrefix(v.Text, "-"):
			v.Under = last.Text
		default:
			v.Under = key.Text
		}
		if out, last = append(out, edited(token, v, edit)...), v; tail != nil {
			v.Text = unquote(tail)
			out = append(append(out[:len(out)-1], middle...), edited(tail, v, edit)[1:]...)
		}
	}
	return out
}

func edited(token []byte, v Scalar, edit func(Scalar) string) []byte {
	if text := edit(v); text != v.Text {
		return []byte(`"` + escapeJSON(text) + `"`)
	}
	return token
}

// cutMiddle gives the ends of a long string as strings of their own. It cuts at spaces, which no escape holds.
func cutMiddle(token []byte, reach int) (head, middle, tail []byte) {
	if len(token)/2 <= reach || token[len(token)-1] != '"' {
		return token, nil, nil
	}
	inner := token[reach : len(token)-reach]
	first, last := bytes.IndexByte(inner, ' '), bytes.LastIndexByte(inner, ' ')
	if first == last {
		return token, nil, nil
	}
	return slices.Concat(token[:reach+first], []byte(`"`)), inner[first:last], slices.Concat([]byte(`"`), token[reach+last:])
}

const punctuation = ",:[]{} \t\r\n"

// unquote leaves a broken string as it stands.
func unquote(token []byte) string {
	closed := len(token) > 1 && token[0] == '"' && token[len(token)-1] == '"'
	if closed && bytes.IndexByte(token, '\\') < 0 {
		return string(token[1 : len(token)-1])
	}
	// Half a surrogate pair is an error there, and a replacement character to json.
	if text, err := jsontext.AppendUnquote(make([]byte, 0, len(token)), token); err == nil {
		return string(text)
	}
	text := string(token)
	_ = json.Unmarshal(token, &text)
	return text
}

// tokenLength measures the string, bare word or punctuation mark that data starts with.
func tokenLength(data []byte) int {
	if data[0] == '"' {
		return wire.EndOfString(data, 0)
	}
	if end := bytes.IndexAny(data, `"`+punctuation); end >= 0 {
		return max(end, 1)
	}
	return len(data)
}
