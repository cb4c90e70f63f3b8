package wire

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
)

// The HTTP headers of Streamable HTTP, in Go's canonical form.
const (
	HeaderSession  = "Mcp-Session-Id"
	HeaderRevision = "Mcp-Protocol-Version"
	HeaderMethod   = "Mcp-Method"
	HeaderName     = "Mcp-Name"
	HeaderParam    = "Mcp-Param-"
)

const (
	encodedPrefix = "=?base64?"
	encodedSuffix = "?="
)

// Subject returns the tool, prompt or URI that a request is about, which Mcp-Name repeats.
func Subject(method string, params Object) (name string, ok bool) {
	switch method {
	case "tools/call", "prompts/get":
		return params.Text("name"), true
	case "resources/read":
		return params.Text("uri"), true
	}
	return "", false
}

// EncodeHeader wraps a value that HTTP could not carry unchanged.
func EncodeHeader(value string) string {
	unsafe := strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
	if unsafe || strings.TrimSpace(value) != value || strings.HasPrefix(value, encodedPrefix) {
		return encodedPrefix + base64.StdEncoding.EncodeToString([]byte(value)) + encodedSuffix
	}
	return value
}

// DecodeHeader undoes EncodeHeader.
func DecodeHeader(header string) (value string, ok bool) {
	encoded, opened := strings.CutPrefix(header, encodedPrefix)
	encoded, closed := strings.CutSuffix(encoded, encodedSuffix)
	if !opened || !closed {
		return header, true
	}
	decoded, err := base64.StdEncoding.Strict().DecodeString(encoded)
	return string(decoded), err == nil
}

// A ParamHeader is an argument that its tool's schema, with x-mcp-header, wants repeated in a header.
type ParamHeader struct {
	Header string
	Path   []string
}

// ParamHeaders returns the arguments that an input schema wants in headers.
func ParamHeaders(schema json.RawMessage) []ParamHeader { return paramHeaders(Fields(schema), nil) }

func paramHeaders(schema Object, parent []string) (found []ParamHeader) {
	for _, property := range schema.Object("properties") {
		fields := Fields(property.Value)
		path := append(parent[:len(parent):len(parent)], property.Name)
		if name := fields.Text("x-mcp-header"); name != "" && !strings.ContainsFunc(name, notInToken) {
			found = append(found, ParamHeader{HeaderParam + name, path})
		}
		found = append(found, paramHeaders(fields, path)...)
	}
	return found
}

func notInToken(r rune) bool {
	return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
}

// Value returns the header's value, not yet encoded, for a call's arguments, if they have one.
func (p ParamHeader) Value(arguments json.RawMessage) (string, bool) {
	value := arguments
	for _, name := range p.Path {
		value = Fields(value).Get(name)
	}
	if len(value) > 0 && value[0] == '"' {
		return Text(value), true
	}
	if number, err := strconv.ParseFloat(string(value), 64); err == nil {
		return strconv.FormatFloat(number, 'f', -1, 64), true
	}
	return string(value), string(value) == "true" || string(value) == "false"
}
