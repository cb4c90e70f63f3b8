package code

import (
	"strings"

	"cordon/internal/vet/evidence"
	"cordon/internal/vet/inspect/syntax"
)

// bindAssignment follows name = reference, and { a, b: c } = reference.
func (p *program) bindAssignment(i int) {
	if p.IsText(i + 1) {
		p.visitCredential(p.Target(i), i+1)
		p.noteConstant(i)
		return
	}
	name, end := p.reference(i+1, 1)
	switch {
	case name == "" || p.Is(end, "(") || strings.HasPrefix(name, "process.env.") || strings.HasPrefix(name, "os.environ."):
	case p.Is(i-1, "}"):
		for _, item := range p.Items(p.Pair(i - 1)) {
			switch key, value := item.Field(); {
			case key == "":
			case name == "process.env":
				p.noteAt(i, evidence.Fact{Kind: evidence.Variable, Subject: key})
			default:
				p.aliases[p.Text(value.From)] = join(name, key)
			}
		}
	case !isGlobalObject(name) && !p.IsMember(i-1) && (len(p.Target(i)) > 2 || !isBuiltIn(p.Language, name) && name != "process.env"):
		// A minifier reuses short names in every scope, so only a module is worth following under one.
		p.aliases[p.Target(i)] = name
	}
}

// bindImport reads the import statement whose keyword is at i.
func (p *program) bindImport(i int) {
	if p.Language == syntax.Python {
		p.bindPythonImport(i)
		return
	}
	from := i + 1
	for steps := 0; p.Kind(from) != syntax.String; steps, from = steps+1, p.After(from) {
		if steps == 8 || p.Is(from, ";") || p.Is(from, "=") {
			return
		}
	}
	module := p.loads(p.Value(from))
	for at := i + 1; module != "" && at < from-1; at = p.After(at) {
		if p.Kind(at) == syntax.Name && !p.Is(at, "as") && !p.Is(at, "type") {
			p.aliases[p.Text(at)] = module
		}
		for _, item := range p.Items(at) {
			p.aliases[p.Text(item.To-1)] = join(module, p.Value(item.From))
		}
	}
}

func (p *program) bindPythonImport(i int) {
	owner, start := "", i
	for !p.StartsLine(start) && start > i-20 && start > 0 && !p.Is(start, "from") && !p.Is(start-1, ";") {
		start--
	}
	if p.Is(start, "from") {
		owner = p.dotted(start+1, i)
		p.loads(owner)
	}
	items := p.Items(i + 1)
	for at, more := i+1, items == nil; more; {
		item := p.ExprAt(at)
		items, at, more = append(items, item), item.To+1, p.Is(item.To, ",") && len(items) < 200
	}
	for _, item := range items {
		local, end := p.Text(item.From), item.To
		if p.Is(end-2, "as") {
			local, end = p.Text(end-1), end-2
		}
		name := p.dotted(item.From, end)
		switch module := p.loads(strings.TrimSuffix(owner, ".") + strings.Repeat(".", min(len(owner), 1)) + name); {
		case module == "":
		case name == "*":
			for _, function := range functionsOf(owner) {
				p.aliases[function] = owner + "." + function
			}
		case owner == "" && end == item.To:
			p.aliases[local] = local
		default:
			p.aliases[local] = module
		}
	}
}

func (p *program) dotted(from, to int) string {
	var name strings.Builder
	for i := from; i < min(to, from+20); i++ {
		name.WriteString(p.Text(i))
	}
	return name.String()
}
