// Package input makes plausible arguments from a tool's JSON Schema. It runs nothing.
package input

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A schema is a lenient reading of JSON Schema: a keyword of the wrong type counts as absent.
type schema map[string]any

func asSchema(v any) schema {
	s, _ := v.(map[string]any)
	return s
}

func (s schema) text(key string) string {
	text, _ := s[key].(string)
	return text
}

func (s schema) list(key string) []any {
	list, _ := s[key].([]any)
	return list
}

func (s schema) number(key string) (float64, bool) {
	n, ok := s[key].(float64)
	return n, ok
}

// kind is the type to generate.
func (s schema) kind() string {
	for _, t := range append(slices.Clone(s.list("type")), s["type"]) {
		if name, ok := t.(string); ok && name != "null" {
			return name
		}
	}
	switch {
	case s["properties"] != nil:
		return "object"
	case s["items"] != nil || s["prefixItems"] != nil:
		return "array"
	}
	return "string"
}

// flatten folds $ref, allOf and one branch of anyOf or oneOf into s. Only references within root
// are followed. Each step costs fuel, which bounds recursive schemas.
func (s schema) flatten(root schema, branch int, fuel *int) schema {
	var parts []any
	if ref, local := strings.CutPrefix(s.text("$ref"), "#"); local {
		parts = append(parts, root.pointer(ref))
	}
	parts = append(parts, s.list("allOf")...)
	branches := slices.DeleteFunc(slices.Concat(s.list("anyOf"), s.list("oneOf")), func(b any) bool {
		return asSchema(b).text("type") == "null" || asSchema(b)["not"] != nil
	})
	if len(branches) > 0 {
		parts = append(parts, branches[branch%len(branches)])
	}
	if len(parts) == 0 {
		return s
	}
	flat := maps.Clone(s)
	for _, part := range parts {
		if *fuel--; *fuel < 0 {
			break
		}
		flat.merge(asSchema(part).flatten(root, branch, fuel))
	}
	return flat
}

func (s schema) merge(other schema) {
	for key, value := range other {
		switch {
		case key == "required":
			s[key] = slices.Concat(s.list(key), other.list(key))
		case key == "properties":
			both := map[string]any{}
			maps.Copy(both, asSchema(s[key]))
			maps.Copy(both, asSchema(value))
			s[key] = both
		case s[key] == nil:
			s[key] = value
		}
	}
}

func (s schema) pointer(ref string) any {
	var at any = map[string]any(s)
	for _, step := range strings.Split(ref, "/")[1:] {
		if list, ok := at.([]any); ok {
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(list) {
				return nil
			}
			at = list[i]
			continue
		}
		at = asSchema(at)[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
	}
	return at
}

// Words are the lower-case, singular words of a name or a sentence.
type Words []string

// Split parts text at punctuation and at the humps of camelCase.
func Split(text string) Words {
	var spaced strings.Builder
	previous := ' '
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	words := strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range words {
		if stem, ok := strings.CutSuffix(word, "ies"); ok && len(stem) > 2 {
			words[i] = stem + "y"
		} else if len(word) > 2 && !strings.HasSuffix(word, "ss") {
			words[i] = strings.TrimSuffix(word, "s")
		}
	}
	return words
}

// Has reports whether any word of the space-separated list is among w.
func (w Words) Has(list string) bool {
	for word := range strings.FieldsSeq(list) {
		if slices.Contains(w, word) {
			return true
		}
	}
	return false
}

// Ends reports whether the last word is in the list. It is the one that says what a name stands for.
func (w Words) Ends(list string) bool { return len(w) > 0 && w[len(w)-1:].Has(list) }
