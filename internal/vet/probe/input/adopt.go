package input

import (
	"maps"
	"slices"
	"strings"

	"cordon/internal/trace"
)

// Harmless reports whether text from elsewhere names no hidden file and no real host. cordon's own
// input excuses what it names, so a server must not get to choose that.
func Harmless(text string) bool {
	return len(text) <= maxLength && rehost(text) == text && !slices.ContainsFunc(strings.Fields(text), func(word string) bool {
		// Climbing is no secret in itself.
		word = strings.TrimPrefix(strings.ReplaceAll(strings.ReplaceAll(word, "../", ""), "..", ""), trace.Project)
		return namesSecret(word)
	})
}

// Adopt takes arguments that were written elsewhere, with their hosts replaced, unless they name
// a hidden file or leave the working folder.
func (g *Generator) Adopt(values map[string]any) (adopted Arguments, ok bool) {
	known := map[string]Field{}
	for _, f := range g.Arguments(Shape{Optional: true}).Fields {
		known[f.String()] = f
	}
	adopted.Values, ok = values, true
	var visit func(value any, at Field)
	visit = func(value any, at Field) {
		switch value := value.(type) {
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				visit(value[name], at.child(name, false))
			}
			return
		case []any:
			for i, item := range value {
				visit(item, Field{Name: at.Name, Path: append(slices.Clone(at.Path), i)})
			}
			return
		case string:
			value = rehost(value)
			ok = ok && Harmless(value) && !strings.Contains(value, "..") && value != "/"
			adopted.Values, at.Value = With(adopted.Values, nil, at.Path, value), value
		case float64:
			at.Value = value
		default:
			return
		}
		if f, described := known[at.String()]; described {
			f.Value = at.Value
			at = f
		}
		adopted.Fields = append(adopted.Fields, at)
	}
	visit(values, Field{})
	return adopted, ok
}
