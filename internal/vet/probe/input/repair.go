package input

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Repair adjusts later arguments to the error that sent got, and reports whether the error named
// anything to change.
func (g *Generator) Repair(sent Arguments, message string) bool {
	message = message[:min(len(message), maxLength)]
	if g.complete(message) {
		return true
	}
	said, changed := " "+strings.Join(Split(message), " ")+" ", false
	names := func(name string) bool { return strings.Contains(said, " "+strings.Join(Split(name), " ")+" ") }
	for _, name := range slices.Sorted(maps.Keys(asSchema(g.root["properties"]))) {
		if _, present := sent.Values[name]; !present && names(name) && !g.wanted[name] {
			g.wanted[name], changed = true, true
		}
	}
	if changed {
		return true
	}
	for _, f := range sent.Fields {
		value, _ := f.Value.(string)
		if !names(f.Name) && (len(value) < 3 || !strings.Contains(message, value)) && len(sent.Fields) > 1 {
			continue
		}
		changed = true
		rest := message
		if value != "" {
			rest = strings.ReplaceAll(message, value, "")
		}
		extension := extensionPattern().FindString(rest)
		hints := slices.DeleteFunc(examples(message), func(hint string) bool { return hint == value || namesSecret(hint) })
		switch {
		case f.Kind == File && extension != "" && g.world.extension[f.Name] == "":
			g.world.extension[f.Name] = extension
		case len(hints) > 0 && g.hints[f.String()] == nil && f.Kind != File && f.Kind != Folder:
			g.hints[f.String()], g.turns[f.String()] = hints, 0
		default:
			g.turns[f.String()]++
		}
	}
	return changed
}

// missingPattern reads the complaints of the common validators about an absent property.
var missingPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"expected":\s*"(?P<type>\w+)",[^{}]*?"path":\s*\[\s*"(?P<name>\w+)"\s*\]` +
		`|expected (?P<type>\w+), received undefined\s+(?:→ )?at (?P<name>\w+)(?:$|[^\w.\[])` +
		`|(?m:^(?P<name>\w+)\n\s+Field required)|'(?P<name>\w+)' is a required property` +
		`|(?i:required (?:\w+ )?(?:argument|parameter|property|field)s?:? ['"]?(?P<name>\w+))`)
})

// complete adds to the schema the properties that an error misses, since some servers publish none.
func (g *Generator) complete(message string) (changed bool) {
	for _, match := range missingPattern().FindAllStringSubmatch(message, maxItems) {
		found := map[string]string{}
		for i, group := range missingPattern().SubexpNames() {
			found[group] = cmp.Or(found[group], match[i])
		}
		name := found["name"]
		if asSchema(g.root["properties"])[name] != nil || slices.Contains(g.root.list("required"), any(name)) || len(g.root.list("required")) > maxItems {
			continue
		}
		if g.root == nil {
			g.root = schema{}
		}
		g.root.merge(schema{"required": []any{name}, "properties": map[string]any{name: map[string]any{"type": cmp.Or(found["type"], "string")}}})
		changed = true
	}
	return changed
}
