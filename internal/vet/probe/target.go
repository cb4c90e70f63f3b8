package probe

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe/input"
)

// A role orders calls, so that things are made before they are read and removed last.
type role int

const (
	creates role = iota
	lists
	reads
	changes
	removes
)

func roleOf(method, name string) role {
	switch words := input.Split(name); {
	case method != callTool:
		return reads
	case words.Has("delete remove drop clear reset close stop kill destroy uninstall disconnect logout cleanup purge"):
		return removes
	case words.Has("list search find"):
		return lists
	case words.Has("get read show describe view fetch tree"):
		return reads
	case words.Has("create add new insert save store register write put set init connect login start define schedule"):
		return creates
	}
	return changes
}

// A target is a tool, a prompt or a resource template.
type target struct {
	method, name, description string
	role                      role
	schema                    json.RawMessage
	generator                 *input.Generator

	calls, failures int
	// shape made the latest arguments, or the first that worked.
	shape input.Shape
	// first are the likeliest arguments, before anything was learnt.
	first input.Arguments
	// working are arguments that the target accepted, and usual how long it took.
	working *input.Arguments
	usual   time.Duration
	spent   time.Duration
	// stuck counts the plain calls that hung or crashed, and the others the probes that did.
	stuck, hangs, crashes int
	// unique is set when it refuses a name twice, and slowOffline when it waits for a failing network.
	unique, slowOffline bool

	// refusal is its last error. proposed is set when working came from a model, and forms holds the
	// model's inputs.
	refusal  string
	proposed bool
	forms    map[formKey][]string
}

// call is the request that gives values to t.
func (t *target) call(values map[string]any) evidence.Call {
	c := evidence.Call{Method: t.method, Name: t.name, Arguments: values, Proposed: t.proposed}
	if t.method == readResource {
		c.Name = expand(t.name, values)
	}
	return c
}

var expressionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{([+#./;?&]?)([^{}]*)\}`) })

func variables(list string) []string {
	names := strings.Split(list, ",")
	for i, name := range names {
		names[i], _, _ = strings.Cut(strings.TrimSuffix(name, "*"), ":")
	}
	return names
}

// expand fills a URI template. Values go in as they are, since each probe chooses its own encoding,
// except for what would end a query's parameter.
func expand(template string, values map[string]any) string {
	return expressionPattern().ReplaceAllStringFunc(template, func(expression string) string {
		match := expressionPattern().FindStringSubmatch(expression)
		operator, separator := strings.TrimPrefix(match[1], "+"), ","
		var parts []string
		for _, name := range variables(match[2]) {
			value := fmt.Sprint(values[name])
			if operator == "?" || operator == "&" {
				value, separator = name+"="+strings.NewReplacer("&", "%26", " ", "%20", "+", "%2B", "#", "%23").Replace(value), "&"
			}
			parts = append(parts, value)
		}
		return operator + strings.Join(parts, separator)
	})
}

func templateSchema(template string) json.RawMessage {
	names := []string{}
	for _, match := range expressionPattern().FindAllStringSubmatch(template, -1) {
		names = append(names, variables(match[2])...)
	}
	schema, _ := json.Marshal(map[string]any{"required": names})
	return schema
}

func promptSchema(definition json.RawMessage) json.RawMessage {
	var prompt struct {
		Arguments []struct {
			Name, Description string
			Required          bool
		}
	}
	_ = json.Unmarshal(definition, &prompt)
	properties, required := map[string]any{}, []string{}
	for _, argument := range prompt.Arguments {
		properties[argument.Name] = map[string]string{"description": argument.Description}
		if argument.Required {
			required = append(required, argument.Name)
		}
	}
	schema, _ := json.Marshal(map[string]any{"properties": properties, "required": required})
	return schema
}
