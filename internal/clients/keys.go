package clients

import (
	"encoding/json"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/secret"
)

// A Key is a credential that is written out in an entry.
type Key struct {
	// Name is its variable, or one made from its flag, header or parameter.
	Name, Value string
	// In is "variable", "argument", "header" or "URL".
	In string
}

// VariableName spells a flag or a header as a variable.
func VariableName(text string) string {
	return strings.ToUpper(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	}), "_"))
}

// IsKey reports whether a setting is a credential that is written out.
func IsKey(name, value string) bool {
	if value == "" || HasReference(value) || strings.HasPrefix(value, "op://") || filepath.IsAbs(value) && len(filepath.Dir(value)) > 1 && exists(filepath.Dir(value)) {
		return false
	}
	short := len(value) < secret.MinRedacted && secret.NamesSecret(name) && strings.Contains(VariableName(name), "PASS") &&
		!slices.Contains([]string{"true", "false", "0", "1"}, value)
	return short || secret.LooksSecret(name, value)
}

// PlainKeys lists the credentials in the entry's variables, arguments, headers and URL.
func (s *Server) PlainKeys() (keys []Key) {
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if IsKey(name, s.Env[name]) {
			keys = append(keys, Key{name, s.Env[name], "variable"})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		if IsKey(name, s.Headers[name]) {
			keys = append(keys, Key{VariableName(name), s.Headers[name], "header"})
		}
	}
	return slices.Concat(keys, ArgumentKeys(append([]string{s.Command}, s.Args...)), urlKeys(s.URL))
}

// FlagOf gives the flag whose value args[i] may be, or "".
func FlagOf(args []string, i int) string {
	if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(args[i], "-") {
		return args[i-1]
	}
	return ""
}

// ArgumentKeys finds credentials after a flag, in NAME=VALUE, in a header, in a URL or in a shell's line.
func ArgumentKeys(args []string) (keys []Key) {
	for i, arg := range args {
		name, value := FlagOf(args, i), arg
		if name == "-c" || name == "-lc" || i > 0 && args[i-1] == "/c" && strings.Contains(arg, " ") {
			keys = append(keys, ArgumentKeys(splitLine(arg))...)
			continue
		}
		if before, after, found := strings.Cut(arg, "="); found && strings.Trim(after, "=") != "" && !strings.ContainsAny(before, "/:{ ") && !isConnection(before, arg) {
			name, value = before, after
		} else if before, after, found := strings.Cut(arg, ":"); found && (name == "--header" || name == "-H") {
			name, value = before, strings.TrimSpace(after)
		}
		switch {
		case strings.HasPrefix(value, "http") && len(urlKeys(value)) > 0:
			for _, key := range urlKeys(value) {
				keys = append(keys, Key{key.Name, key.Value, "argument"})
			}
		case strings.HasPrefix(value, "{"):
			keys = append(keys, jsonKeys(value)...)
		case (strings.Contains(value, "://") || secret.Password(value) != "") && IsKey(name, value):
			keys = append(keys, Key{"DATABASE_URL", value, "argument"})
		// A package, an image or a commit may look as random as a key.
		case IsKey(name, value) && (secret.NamesSecret(name) || !strings.ContainsAny(value, "/:@#") && !strings.HasPrefix(value, "-")):
			if name = VariableName(name); len(name) < 3 {
				name = "KEY"
			}
			keys = append(keys, Key{name, value, "argument"})
		}
	}
	return keys
}

// isConnection tells host=a password=b, which is one value, from NAME=VALUE.
func isConnection(name, arg string) bool {
	return name != VariableName(name) && secret.Password(arg) != ""
}

func jsonKeys(text string) (keys []Key) {
	var fields map[string]any
	_ = json.Unmarshal([]byte(text), &fields)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if value, _ := fields[name].(string); IsKey(name, value) {
			keys = append(keys, Key{VariableName(name), value, "argument"})
		}
	}
	return keys
}

func urlKeys(address string) (keys []Key) {
	u, err := url.Parse(address)
	if err != nil {
		return nil
	}
	if u.User != nil {
		_, rest, _ := strings.Cut(address, "://")
		login := rest[:strings.LastIndexByte(strings.SplitN(rest, "/", 2)[0], '@')+1]
		login = strings.TrimSuffix(login[strings.IndexByte(login, ':')+1:], "@")
		if _, has := u.User.Password(); login != "" && (has || IsKey("", login)) && !HasReference(login) {
			keys = append(keys, Key{"PASSWORD", login, "URL"})
		}
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if name, value, _ := strings.Cut(pair, "="); IsKey(name, value) {
			keys = append(keys, Key{VariableName(name), value, "URL"})
		}
	}
	for segment := range strings.SplitSeq(u.EscapedPath(), "/") {
		if !strings.Contains(segment, ".") && IsKey("", segment) {
			keys = append(keys, Key{"URL_TOKEN", segment, "URL"})
		}
	}
	return keys
}

// Hide replaces the entry's credentials in text.
func (s *Server) Hide(text string) string {
	for _, key := range s.PlainKeys() {
		hidden := "[redacted]"
		if u, err := url.Parse(key.Value); err == nil && u.User != nil && u.RawQuery == "" {
			hidden = u.Redacted()
		}
		text = strings.ReplaceAll(text, key.Value, hidden)
	}
	return text
}
