package wire

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// An Object is the members of a JSON object, in order, with their values left as they were written.
// Unlike decoding into a struct, it matches names exactly, as MCP's peers do, and loses nothing.
type Object []Member

// A Member is one name and value of an Object.
type Member struct {
	Name  string
	Value json.RawMessage
}

// Fields splits valid JSON, whose memory the result shares. Anything but an object has no fields.
func Fields(data []byte) Object { return firstFields(data, len(data)) }

// PeekID returns the id of a frame that Clean refused, or nil. It need not be valid JSON.
func PeekID(frame []byte) json.RawMessage { return firstFields(frame, 8).Get("id") }

var lastID = regexp.MustCompile(`,\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?}\s*$`)

// IDAtEnds returns the id of a frame of which only the two ends are known, or nil. SDKs write it before
// the result or after it.
func IDAtEnds(head, tail []byte) json.RawMessage {
	if found := lastID.FindSubmatch(tail); found != nil {
		return found[1]
	}
	return PeekID(head)
}

func firstFields(data []byte, limit int) Object {
	at := skipSpace(data, 0)
	if at == len(data) || data[at] != '{' {
		return nil
	}
	object := make(Object, 0, 5)
	for {
		at = skipSpace(data, at+1)
		if at == len(data) || data[at] != '"' {
			return object
		}
		nameEnd := EndOfString(data, at)
		start := skipSpace(data, min(skipSpace(data, nameEnd)+1, len(data)))
		end := endOfValue(data, start)
		object = append(object, Member{Text(data[at:nameEnd]), data[start:end:end]})
		if at = skipSpace(data, end); at == len(data) || data[at] != ',' || len(object) == limit {
			return object
		}
	}
}

// Items splits valid JSON, whose memory the result shares. Anything but an array has no items.
func Items(data []byte) []json.RawMessage {
	at := skipSpace(data, 0)
	if at == len(data) || data[at] != '[' {
		return nil
	}
	var items []json.RawMessage
	for {
		start := skipSpace(data, at+1)
		end := endOfValue(data, start)
		if end == start {
			return items
		}
		items = append(items, data[start:end:end])
		if at = skipSpace(data, end); at == len(data) || data[at] != ',' {
			return items
		}
	}
}

// Get returns the value of a member, or nil.
func (o Object) Get(name string) json.RawMessage {
	for _, member := range o {
		if member.Name == name {
			return member.Value
		}
	}
	return nil
}

// Text returns a member that is a string, or "".
func (o Object) Text(name string) string { return Text(o.Get(name)) }

// Object returns the fields of a member.
func (o Object) Object(name string) Object { return Fields(o.Get(name)) }

// Set replaces or adds a member. A nil value removes it.
func (o *Object) Set(name string, value json.RawMessage) {
	at := slices.IndexFunc(*o, func(member Member) bool { return member.Name == name })
	switch {
	case at >= 0 && value == nil:
		*o = slices.Delete(*o, at, at+1)
	case at >= 0:
		(*o)[at].Value = value
	case value != nil:
		*o = append(*o, Member{name, value})
	}
}

// JSON writes the object.
func (o Object) JSON() json.RawMessage {
	size := 2
	for _, member := range o {
		size += len(member.Name) + len(member.Value) + 4
	}
	out := append(make([]byte, 0, size), '{')
	for i, member := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(appendQuoted(out, member.Name), ':'), member.Value...)
	}
	return append(out, '}')
}

// Array writes items as a JSON array.
func Array(items []json.RawMessage) json.RawMessage {
	out := []byte{'['}
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, ']')
}

// Text decodes a JSON string. Any other value gives "".
func Text(value []byte) string {
	if len(value) < 2 || value[0] != '"' {
		return ""
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, value) // half a surrogate pair becomes U+FFFD
	return string(text)
}

// Texts decodes a JSON array of strings.
func Texts(array []byte) (values []string) {
	for _, item := range Items(array) {
		values = append(values, Text(item))
	}
	return values
}

// Quote encodes text as a JSON string.
func Quote(text string) json.RawMessage { return appendQuoted(make([]byte, 0, len(text)+2), text) }

func appendQuoted(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // invalid UTF-8 becomes U+FFFD
	return out
}

func skipSpace(data []byte, at int) int {
	for at < len(data) && data[at] <= ' ' {
		at++
	}
	return at
}

// EndOfString returns the offset after the string that opens at data[at].
func EndOfString(data []byte, at int) int {
	for {
		next := bytes.IndexByte(data[at+1:], '"')
		if next < 0 {
			return len(data)
		}
		at += next + 1
		escapes := 0
		for data[at-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return at + 1
		}
	}
}

func endsScalar(c byte) bool { return c == ',' || c == '}' || c == ']' || c <= ' ' }

// endOfValue returns the offset after the value that starts at data[at].
func endOfValue(data []byte, at int) int {
	for depth := 0; at < len(data); at++ {
		switch c := data[at]; {
		case c == '"':
			at = EndOfString(data, at) - 1
		case c == '{' || c == '[':
			depth++
		case depth == 0 && endsScalar(c):
			return at
		case c == '}' || c == ']':
			depth--
		}
	}
	return at
}
