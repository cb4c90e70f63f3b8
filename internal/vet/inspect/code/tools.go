package code

import (
	"cmp"
	"encoding/json"
	"strings"

	"cordon/internal/vet/evidence"
	"cordon/internal/vet/inspect/syntax"
)

// A declaration is the parts of a tool, as expressions.
type declaration struct {
	name, description string
	fields            map[string]syntax.Expr
	schema            any
	at, handler       int
}

// visitDeclaration looks at the name or key at i for a tool, the server's instructions or a branch on a tool's name.
func (p *program) visitDeclaration(i int, word string) {
	keyed := p.Is(i+1, ":") || p.Is(i+1, "=") && p.Language == syntax.Python
	switch word {
	case "tool", "registerTool", "addTool", "defineTool", "add_tool":
		if !p.declareFunction(i) && p.Is(i+1, "(") {
			p.declareCall(i)
		}
	case "inputSchema", "input_schema", "parameters", "schema":
		if keyed || p.Is(i+1, ",") {
			p.declareObject(i)
		}
	case "instructions":
		if keyed && p.instructions == "" && p.configuresServer(i) && p.afford() {
			if text, _ := p.ExprAt(i + 2).Text(); text != syntax.Unknown {
				p.instructions = strings.Clone(text)
			}
		}
	case "case":
		p.noteBranch(i + 1)
	}
}

// enclosing gives the bracket around token i, or -1 when it is far away.
func (p *program) enclosing(i int) int {
	for steps := 0; steps < 300 && i > 0; steps++ {
		if i--; p.Kind(i) == syntax.Open {
			return i
		}
		i = min(i, p.Pair(i))
	}
	return -1
}

func (p *program) configuresServer(i int) bool {
	open := p.enclosing(i)
	if p.Is(open, "{") {
		if _, ok := p.Fields(open)["capabilities"]; ok {
			return true
		}
		open = p.enclosing(open)
	}
	return strings.HasSuffix(p.Text(open-1), "Server") || strings.HasSuffix(p.Text(open-1), "MCP")
}

func (p *program) noteBranch(i int) {
	end := i + 1
	for p.IsMember(end+1) && end < i+5 {
		end += 2
	}
	name := p.Text(i)
	if p.Kind(i) != syntax.String {
		if last := p.Text(min(end-1, i+2)); len(last) < 3 || last != strings.ToUpper(last) || p.Kind(i) != syntax.Name || p.Len() > 200_000 || !p.afford() {
			return
		}
		name, _ = syntax.Expr{File: p.File, From: i, To: end}.Text()
	}
	if p.branches == nil {
		p.branches = map[string]int{}
	}
	if _, known := p.branches[name]; !known && len(p.branches) < 10*maxTools && len(name) <= 128 {
		p.branches[strings.Clone(name)] = p.Line(i)
	}
}

// declareCall reads tool(name, description?, schema?, handler) and registerTool(name, config, handler).
func (p *program) declareCall(i int) {
	args := p.Items(i + 1)
	if len(args) < 2 || !p.afford() {
		return
	}
	name, whole := args[0].Text()
	d := declaration{name: name, at: i, handler: args[len(args)-1].From, fields: args[1].Object()}
	if _, configured := d.fields["description"]; !configured || p.Is(i, "tool") && len(args) == 3 && d.fields["inputSchema"].Empty() {
		d.description, _ = args[1].Text()
		if d.fields = nil; len(args) > 3 {
			d.schema = p.schema(args[2])
		}
		if len(args) > 4 {
			d.fields = map[string]syntax.Expr{"annotations": args[3]}
		}
	}
	if !whole {
		d.name = syntax.Unknown
	}
	p.declare(d)
}

// declareObject reads { name, description, inputSchema }, in which i is the schema's key, or Python's Tool(...).
func (p *program) declareObject(i int) {
	open := p.enclosing(i)
	if open < 0 || !p.Is(i-1, ",") && i-1 != open {
		return
	}
	fields := p.Fields(open)
	d := declaration{at: open, fields: fields}
	if handler := cmp.Or(fields["handler"], fields["execute"], fields["run"], fields["callback"]); !handler.Empty() {
		d.handler = handler.Resolve().From
	}
	// Other objects have a "schema" or "parameters" too, so these count only beside a handler.
	named := p.Text(i) == "inputSchema" || p.Text(i) == "input_schema"
	if fields["description"].Empty() || !named && d.handler == 0 || !p.afford() {
		return
	}
	name, whole := fields["name"].Text()
	switch {
	case whole:
		d.name, d.at = name, fields["name"].From
	case fields["name"].Empty() && p.Is(open-1, ":"):
		d.name = p.Value(open - 2)
	case fields["name"].Empty():
		return
	default:
		d.name = syntax.Unknown
	}
	p.declare(d)
}

// declareFunction reads a Python function under a decorator that ends in the "tool" at i.
func (p *program) declareFunction(i int) bool {
	start := i
	for p.IsMember(start) && start > i-6 {
		start -= 2
	}
	if p.Language != syntax.Python || !p.Is(start-1, "@") || !p.afford() {
		return false
	}
	def := i + 1
	for steps := 0; !p.Is(def, "def"); steps, def = steps+1, p.After(def) {
		if steps > 50 {
			return false
		}
	}
	d := declaration{name: p.Text(def + 1), at: i, handler: def, fields: p.Fields(i + 1)}
	if name, whole := cmp.Or(d.fields["name"], argument(p.Items(i+1), 0)).Text(); whole {
		d.name = name
	}
	body := p.After(def + 2)
	for steps := 0; !p.Is(body, ":") && steps < 50; steps++ {
		body = p.After(body)
	}
	if p.IsText(body + 1) {
		d.description, _ = p.ExprAt(body + 1).Text()
	}
	properties := map[string]any{}
	for _, parameter := range p.Items(def + 2) {
		if name := p.Text(parameter.From); p.Kind(parameter.From) == syntax.Name && name != "self" && name != "ctx" {
			properties[name] = p.property(parameter)
		}
	}
	d.schema = map[string]any{"type": "object", "properties": properties}
	p.declare(d)
	return true
}

func (p *program) declare(d declaration) {
	if text, _ := d.fields["description"].Text(); text != "" {
		d.description = text
	}
	if d.description = strings.TrimSpace(d.description); d.description == syntax.Unknown {
		d.description = ""
	}
	if d.name == syntax.Unknown && d.description == "" || d.name == "" || len(p.reading.tools) >= maxTools {
		return
	}
	if d.schema == nil {
		d.schema = p.schema(cmp.Or(d.fields["inputSchema"], d.fields["input_schema"], d.fields["parameters"], d.fields["schema"]))
	}
	definition := map[string]any{"name": d.name, "description": d.description, "inputSchema": d.schema}
	if title := d.fields["title"].Data(); title != nil {
		definition["title"] = title
	}
	if fields := d.fields["annotations"].Object(); len(fields) > 0 {
		annotations := map[string]any{}
		for key, value := range fields {
			annotations[key] = value.Data()
		}
		definition["annotations"] = annotations
	}
	tool := evidence.SourceTool{Declared: evidence.Place{File: p.name, Line: p.Line(d.at)}}
	if d.handler > 0 {
		tool.Handler = evidence.Place{File: p.name, Line: p.Line(d.handler)}
	}
	raw, _ := json.Marshal(definition)
	// Long text that many tools share is written out for each, so it is charged for each.
	p.budget -= len(raw) >> 10
	if json.Unmarshal(raw, &tool.Definition) == nil {
		p.reading.tools = append(p.reading.tools, tool)
	}
}

// schema gives a JSON Schema as it is written, or the names and descriptions in a Zod shape.
func (p *program) schema(e syntax.Expr) any {
	properties := map[string]any{}
	for steps := 0; steps < 3 && !e.Empty(); steps++ {
		if e = e.Resolve(); e.Starts("{") {
			fields := p.Fields(e.From)
			if kind, _ := fields["type"].Text(); kind == "object" || fields["properties"].Starts("{") {
				return e.Data()
			}
			for name, value := range fields {
				properties[name] = p.property(value.Resolve())
			}
			break
		}
		// Look inside z.object(shape), toJsonSchema(schema) and schema.shape.
		open := e.From + 1
		for open < e.To && !p.Is(open, "(") {
			open = p.After(open)
		}
		if open < e.To {
			e = argument(p.Items(open), 0)
		} else {
			e.To = e.From + 1
		}
	}
	return map[string]any{"type": "object", "properties": properties}
}

// property gathers the descriptions in one argument's Zod or Pydantic declaration.
func (p *program) property(e syntax.Expr) map[string]any {
	var texts []string
	for i := e.From; i < min(e.To, e.From+5000); i++ {
		described := p.Is(i, "describe") && p.Is(i+1, "(") || p.Is(i, "description") && (p.Is(i+1, "=") || p.Is(i+1, ":"))
		if described && p.afford() {
			if text, _ := p.ExprAt(i + 2).Text(); text != syntax.Unknown {
				texts = append(texts, text)
				p.budget -= len(text) >> 10
			}
		}
	}
	if len(texts) == 0 {
		return map[string]any{}
	}
	return map[string]any{"description": strings.Join(texts, "\n")}
}
