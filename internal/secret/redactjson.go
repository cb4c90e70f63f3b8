package secret

import (
	"bytes"
	"encoding/json"
)

// maxNesting bounds how deep JSON inside JSON strings is followed.
const maxNesting = 2

// JSON redacts the strings, keys and numbers of a JSON text, however they are escaped. Valid JSON stays valid.
func (r *Redactor) JSON(data []byte) []byte { return r.nestedJSON(data, maxNesting) }

func (r *Redactor) nestedJSON(data []byte, depth int) []byte {
	if r.Empty() || !r.Contains(data) && !r.containsEscaped(data) {
		return data
	}
	out := make([]byte, 0, len(data))
	for len(data) > 0 {
		token := data[:tokenLength(data)]
		data = data[len(token):]
		text := string(token)
		if token[0] == '"' {
			_ = json.Unmarshal(token, &text) // A broken string is redacted as it stands.
		}
		inner := []byte(text)
		if depth > 0 && r.containsEscaped(inner) {
			inner = r.nestedJSON(inner, depth-1)
		}
		if redacted := string(r.Bytes(inner)); redacted != text {
			token = []byte(`"` + escapeJSON(redacted) + `"`)
		}
		out = append(out, token...)
	}
	return out
}

// tokenLength measures the string, bare word or punctuation mark that data starts with.
func tokenLength(data []byte) int {
	if data[0] != '"' {
		if end := bytes.IndexAny(data, "\",:[]{} \t\r\n"); end >= 0 {
			return max(end, 1)
		}
		return len(data)
	}
	for i := 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(data)
}

// containsEscaped looks under the escapes that no spelling foresees.
func (r *Redactor) containsEscaped(data []byte) bool {
	if !bytes.Contains(data, []byte(`\u`)) && !bytes.Contains(data, []byte(`\/`)) {
		return false
	}
	once := unescapeJSON(data)
	return r.Contains(once) || r.Contains(unescapeJSON(once))
}
