package injection

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"cordon/internal/mcp/wire"
)

// eachString visits every string and key of a JSON value in order, those under a repeated key too,
// since clients disagree on which of them counts. path holds the keys above it, and is reused.
// From the point where raw is not JSON, the rest is visited as one string.
func eachString(raw json.RawMessage, visit func(path []string, text string, isKey bool)) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var path []string
	// depths holds the depth of the object that each key of path belongs to.
	var depths []int
	var texts unquoter
	for {
		quoted, err := nextToken(decoder, raw)
		if err != nil {
			if rest := bytes.TrimSpace(raw[decoder.InputOffset():]); len(rest) > 0 {
				visit(nil, string(rest), false)
			}
			return
		}
		depth := decoder.StackDepth()
		kind, length := decoder.StackIndex(depth)
		isKey := quoted != nil && kind == '{' && length%2 == 1
		for n := len(depths); n > 0 && depths[n-1] > depth-count(isKey); n-- {
			path, depths = path[:n-1], depths[:n-1]
		}
		if quoted != nil {
			text := texts.unquote(quoted)
			visit(path, text, isKey)
			if isKey {
				path, depths = append(path, text), append(depths, depth)
			}
		}
	}
}

// nextToken reads one token of raw, and gives it if it is a string.
func nextToken(decoder *jsontext.Decoder, raw []byte) (quoted []byte, err error) {
	if decoder.PeekKind() != '"' {
		_, err = decoder.ReadToken()
		return nil, err
	}
	quoted, err = decoder.ReadValue()
	end := int(decoder.InputOffset())
	return raw[end-len(quoted) : end], err
}

// An unquoter keeps the longest string so far, since many servers give one text twice: as content, and as structured content.
type unquoter struct {
	quoted []byte
	text   string
}

func (u *unquoter) unquote(quoted []byte) string {
	if len(quoted) < len(u.quoted) {
		return wire.Text(quoted)
	}
	if !bytes.Equal(quoted, u.quoted) {
		u.quoted, u.text = quoted, wire.Text(quoted)
	}
	return u.text
}

// parameterOf names the input that a path in a tool or a prompt leads into, such as "options.depth".
func parameterOf(path []string) string {
	if len(path) == 0 || path[0] != "inputSchema" {
		return ""
	}
	var names []string
	for i := 1; i+1 < len(path); i++ {
		if path[i] == "properties" {
			i++
			names = append(names, path[i])
		}
	}
	return strings.Join(names, ".")
}
