package code

import (
	"path"
	"strings"

	"cordon/internal/vet/evidence"
	"cordon/internal/vet/inspect/syntax"
)

// A program is one parsed file being read, from its first token to its last.
type program struct {
	*syntax.File
	*reading
	// aliases maps a local name to what it stands for, such as "run" to "child_process.exec".
	aliases map[string]string
	// scrambled counts the names that an obfuscator made.
	scrambled int
	// budget bounds the evaluations, each of which can cost as much as a small file.
	budget int
}

func readProgram(file *reading, parsed *syntax.File) error {
	p := program{File: parsed, reading: file, aliases: map[string]string{}, budget: 20_000}
	for i := 0; i < p.Len(); i++ {
		switch p.Kind(i) {
		case syntax.Name:
			p.visitName(i)
		case syntax.String, syntax.TextOpen, syntax.TextPart, syntax.TextClose:
			p.visitText(i)
		case syntax.Open:
			if p.Is(i, "(") && p.Is(p.After(i), "(") && p.Kind(i-1) != syntax.Close {
				p.visitReference(i)
			}
		case syntax.Operator:
			p.visitOperator(i)
		}
	}
	return p.Err
}

// afford reports whether one more evaluation is within the budget.
func (p *program) afford() bool {
	if p.budget--; p.budget < 0 && p.Err == nil {
		p.Err = errTooIntricate
	}
	return p.budget >= 0
}

func (p *program) noteAt(i int, fact evidence.Fact) { p.note(p.Line(i), fact) }

func (p *program) visitName(i int) {
	name := p.Text(i)
	p.visitDeclaration(i, name)
	switch {
	case p.IsMember(i):
		if kind := methodKind(p.Language, name); kind != "" && p.Is(i+1, "(") {
			p.noteAt(i, evidence.Fact{Kind: kind, Subject: name, Detail: name})
		}
	case name == "import" && (p.Language == syntax.Python || !p.Is(i+1, "(") && !p.Is(i+1, ".")):
		p.bindImport(i)
	case name == "from" && p.Kind(i+1) == syntax.String:
		p.loads(p.Value(i + 1))
	case strings.HasPrefix(name, "_0x") && len(name) > 5:
		if p.scrambled++; p.scrambled == 10 {
			p.noteAt(i, evidence.Fact{Kind: evidence.Obfuscation, Subject: p.name, Detail: "its names were scrambled by an obfuscator", Notable: true})
		}
		fallthrough
	default:
		p.visitReference(i)
	}
}

func (p *program) visitOperator(i int) {
	switch p.Text(i) {
	case "=":
		p.bindAssignment(i)
	case "==", "===":
		if before := strings.ToLower(p.Value(i-1) + p.Value(i-2)); strings.Contains(before, "name") || strings.Contains(before, "tool") {
			p.noteBranch(i + 1)
		}
	}
}

// visitReference records what the reference at i does, if it leads to a known module or built-in.
func (p *program) visitReference(i int) {
	name, end := p.reference(i, 0)
	if name == "" || p.Is(i-1, "def") || p.Is(i-1, "function") {
		return
	}
	if p.visitEnvironment(i, name, end) || !p.Is(end, "(") {
		return
	}
	// What has a body, or in TypeScript a return type, is a method of that name.
	typed := p.Is(p.After(end), ":") && !p.Is(i-1, "?") && !p.Is(i-1, "await")
	if p.Language == syntax.JavaScript && end == i+1 && (typed || p.Is(p.After(end), "{")) {
		return
	}
	if kind := callKind(p.Language, name); kind != "" && p.afford() {
		p.visitCall(i, kind, name, end)
	}
}

// reference reads a chain such as require("fs").promises.readFile, and gives it as "fs.readFile" with the token after it.
func (p *program) reference(i, depth int) (name string, end int) {
	if p.Is(i, "await") && depth > 0 {
		i++
	}
	if name, end = p.root(i, depth); name == "" {
		return "", i
	}
	for range 8 {
		var member string
		switch {
		case p.IsMember(end+1) && p.Kind(end+1) == syntax.Name:
			member, end = p.Text(end+1), end+2
		case p.Is(end, "[") && p.IsText(end+1) && p.afford():
			member, _ = syntax.Expr{File: p.File, From: end + 1, To: p.Pair(end)}.Text()
			end = p.After(end)
		default:
			return name, end
		}
		name = join(name, member)
	}
	return name, end
}

func join(owner, member string) string {
	switch {
	case member == "default" || member == "promises":
		return owner
	case isGlobalObject(owner):
		return member
	}
	return owner + "." + member
}

func (p *program) root(i, depth int) (name string, end int) {
	if depth > 3 {
		return "", i
	}
	if p.Is(i, "(") && p.Pair(i)-i < 20 {
		// Compilers call an import as (0, module.name)(...).
		if items := p.Items(i); len(items) > 0 {
			last := items[len(items)-1]
			if name, end = p.reference(last.From, depth+1); end == last.To {
				return name, p.After(i)
			}
		}
	}
	if p.Kind(i) != syntax.Name {
		return "", i
	}
	call := i + 1
	if p.IsMember(i+2) && isHelperMethod(p.Text(i+2)) {
		call = i + 3
	} else if p.Is(i+5, "promisify") && strings.HasSuffix(p.Text(i+2), "util") {
		call = i + 6
	}
	if p.Is(call, "(") {
		if module := p.loaded(call); module != "" {
			return module, p.After(call)
		}
		// Wrappers keep what they are given: promisify(exec), and a bundler's __toESM(require("fs")).
		if p.Is(call-1, "promisify") || p.Is(call+2, "(") && p.Kind(call+3) == syntax.String && depth > 0 {
			if name, end = p.reference(call+1, depth+1); name != "" && !p.Is(end, "(") {
				return name, p.After(call)
			}
		}
	}
	if name = p.aliases[p.Text(i)]; name == "" && isBuiltIn(p.Language, p.Text(i)) {
		name = p.Text(i)
	}
	return name, i + 1
}

// loaded gives the known module that the call with the bracket at open loads.
func (p *program) loaded(open int) string {
	switch callee := p.Text(open - 1); {
	case strings.HasSuffix(callee, "require") || callee == "import" || callee == "__import__" || callee == "import_module" || callee == "getBuiltinModule":
		if args := p.Items(open); len(args) > 0 && p.afford() {
			text, _ := args[0].Text()
			return p.loads(text)
		}
	case p.Kind(open+1) == syntax.String && p.Is(open+2, ")"):
		// A minifier renames require, but these can only be modules.
		if text := p.Text(open + 1); text == "child_process" || strings.HasPrefix(text, "node:") || text == "fs" || text == "fs/promises" {
			return p.loads(text)
		}
	}
	return ""
}

// loads notes a file of the server's own that is imported, and gives a known module's plain name.
func (p *program) loads(module string) string {
	dir := path.Dir(p.name)
	switch {
	case p.Language == syntax.Python:
		bare := strings.TrimLeft(module, ".")
		file := path.Join(dir, strings.Repeat("../", max(len(module)-len(bare)-1, 0)), strings.ReplaceAll(bare, ".", "/"))
		if !isModule(p.Language, module) {
			p.imports = append(p.imports, file+".py", file+"/__init__.py")
		}
	case strings.HasPrefix(module, "."):
		file := path.Join(dir, module)
		p.imports = append(p.imports, file, file+".js", strings.TrimSuffix(file, ".js")+".ts", file+"/index.js")
	default:
		module = strings.TrimSuffix(strings.TrimPrefix(module, "node:"), "/promises")
	}
	if isModule(p.Language, module) {
		return strings.Clone(module)
	}
	return ""
}
