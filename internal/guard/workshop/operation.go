package workshop

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cordon/internal/guard/gateway"
	"cordon/internal/mcp/wire"
	"cordon/internal/safetext"
)

// An operation is one cordon_* tool.
type operation struct {
	name, about string
	params      []param
	effect      effect
	do          func(*Workshop, context.Context, arguments) (answer, error)
}

type effect int

const (
	changes effect = iota
	reads
	deletes
)

// A param is one argument. Its kind is a type of JSON Schema, and "string" if empty.
type param struct {
	name, about string
	kind        string
	optional    bool
}

func (p param) ifWanted() param {
	p.optional = true
	return p
}

func serverID() param { return param{name: "server_id", about: "The server's id, which is its name."} }
func toolID() param   { return param{name: "tool_id", about: "The tool's id, or SERVER__TOOL."} }
func reason() param {
	return param{name: "reason", about: "Why it is needed, for the owner.", optional: true}
}

// An answer is the structured content of a result. One with an "error" is marked as an error.
type answer map[string]any

// A refusalError holds words that a client may see. Any other error goes only to the log.
type refusalError struct{ words string }

func (e *refusalError) Error() string { return e.words }

func refuse(format string, args ...any) error {
	return &refusalError{safetext.Clip(fmt.Sprintf(format, args...), 1000)}
}

func (op operation) tool(w *Workshop) gateway.Tool {
	return gateway.Tool{Definition: op.definition(), Call: func(ctx context.Context, _ string, raw json.RawMessage) (json.RawMessage, error) {
		var told answer
		args, err := op.read(raw)
		if err == nil {
			told, err = op.do(w, ctx, args)
		}
		if refusal, ok := errors.AsType[*refusalError](err); ok {
			told = answer{"error": refusal.words}
		} else if err != nil {
			return nil, err
		}
		if args[ignored] != "" {
			told["ignored_arguments"] = safetext.Clip(args[ignored], 300)
		}
		return told.result()
	}}
}

func (a answer) result() (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(a); err != nil {
		return nil, err
	}
	return json.Marshal(map[string]any{
		"content":           []map[string]string{{"type": "text", "text": strings.TrimSpace(text.String())}},
		"structuredContent": json.RawMessage(text.Bytes()),
		"isError":           a["error"] != nil,
	})
}

func (op operation) definition() (d wire.Definition) {
	properties, required := wire.Object{}, []string{}
	for _, p := range op.params {
		properties.Set(p.name, wire.Object{{Name: "type", Value: wire.Quote(p.typeName())}, {Name: "description", Value: wire.Quote(p.about)}}.JSON())
		if !p.optional {
			required = append(required, p.name)
		}
	}
	raw, _ := json.Marshal(map[string]any{
		"name": "cordon_" + op.name, "description": op.about,
		"inputSchema": map[string]any{"type": "object", "properties": properties.JSON(), "required": required},
		"annotations": map[string]bool{"readOnlyHint": op.effect == reads, "destructiveHint": op.effect == deletes},
	})
	_ = d.UnmarshalJSON(raw) // it keeps whatever it is given
	return d
}

func (p param) typeName() string {
	if p.kind == "" {
		return "string"
	}
	return p.kind
}

// arguments holds the text of each string, and the JSON of each other value.
type arguments map[string]string

func (a arguments) number(name string) int {
	n, _ := strconv.Atoi(a[name])
	return n
}

// read checks the arguments. Models mix up "3" and 3, and send objects as text, so those are taken alike.
func (op operation) read(raw json.RawMessage) (arguments, error) {
	args, given := arguments{}, wire.Fields(raw)
	var names []string
	for _, p := range op.params {
		names = append(names, p.name)
		value := given.Get(p.name)
		if len(value) == 0 || string(value) == "null" {
			if !p.optional {
				return nil, refuse("the argument %s is missing. %s", p.name, p.about)
			}
			continue
		}
		text := string(value)
		if value[0] == '"' {
			text = wire.Text(value)
		}
		_, notNumber := strconv.Atoi(text)
		fits := map[string]bool{
			"string":  value[0] == '"' || notNumber == nil,
			"integer": notNumber == nil,
			"object":  strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text)),
		}
		if !fits[p.typeName()] {
			return nil, refuse("the argument %s must be of type %s", p.name, p.typeName())
		}
		args[p.name] = text
	}
	for _, member := range given {
		if !slices.Contains(names, member.Name) {
			args[ignored] = strings.TrimPrefix(args[ignored]+", "+safetext.Clip(member.Name, 40), ", ")
		}
	}
	return args, nil
}

// ignored is the key under which arguments lists the names that the operation does not have.
const ignored = ""
