package inventory

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/jsonc"

	"cordon/internal/vet/evidence"
)

// asMeant undoes what an old editor or a copy from a page does to a file, and keeps its lines.
func asMeant(data []byte) []byte {
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	if bytes.Contains(data, []byte("\u00a0")) {
		data = bytes.ReplaceAll(data, []byte("\u00a0"), []byte(" "))
	}
	if fenced, ok := bytes.CutSuffix(bytes.TrimSpace(data), []byte("```")); ok && bytes.HasPrefix(fenced, []byte("```")) {
		return fenced[max(bytes.IndexByte(fenced, '\n'), 0):]
	}
	return data
}

// An object is decoded JSON or TOML. A field of the wrong type reads as absent, as it does for package managers.
type object map[string]any

func asObject(value any) object { o, _ := value.(map[string]any); return o }

func (o object) text(key string) string   { s, _ := o[key].(string); return s }
func (o object) flag(key string) bool     { b, _ := o[key].(bool); return b }
func (o object) list(key string) []any    { l, _ := o[key].([]any); return l }
func (o object) object(key string) object { return asObject(o[key]) }
func (o object) keys() []string           { return slices.Sorted(maps.Keys(o)) }

// eachMember streams the members of a JSON object; visit must consume each value.
func eachMember(d *json.Decoder, visit func(key string) error) error {
	if start, err := d.Token(); err != nil || start != json.Delim('{') {
		return errors.New("a JSON object was expected")
	}
	for d.More() {
		token, err := d.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if err := visit(key); err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}

// plainJSON blanks comments and trailing commas, and keeps every offset.
func plainJSON(data []byte) []byte { return jsonc.ToJSON(data) }

func (f file) json() (o object, err error) {
	if json.Unmarshal(f.data, &o) != nil {
		err = json.Unmarshal(plainJSON(f.data), &o)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", f.locator().at(int(syntax.Offset)).Line, err)
	}
	return o, err
}

func (f file) toml() (o object, err error) {
	err = toml.Unmarshal(f.data, (*map[string]any)(&o))
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return o, err
}

// A locator finds lines. It is quick when asked in the order of the file.
type locator struct {
	file
	offset, line int
	// budget bounds the bytes searched, so that asking out of order cannot take quadratic time.
	budget int
}

func (f file) locator() *locator { return &locator{file: f, line: 1, budget: 4*len(f.data) + 16<<20} }

func (l *locator) at(offset int) evidence.Place {
	if offset = min(offset, len(l.data)); offset < l.offset {
		l.offset, l.line = 0, 1
	}
	l.line += bytes.Count(l.data[l.offset:offset], []byte{'\n'})
	l.offset = offset
	return evidence.Place{File: l.name, Line: l.line}
}

// find gives the next line that holds text, wrapping round at the end.
func (l *locator) find(text string) evidence.Place {
	for _, from := range []int{l.offset, 0} {
		if l.budget < 0 {
			break
		}
		if i := bytes.Index(l.data[from:], []byte(text)); i >= 0 {
			l.budget -= i
			return l.at(from + i + len(text))
		}
		l.budget -= len(l.data) - from
	}
	return evidence.Place{File: l.name}
}
