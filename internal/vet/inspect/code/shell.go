package code

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	sh "mvdan.cc/sh/v3/syntax"

	"cordon/internal/safetext"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/inspect/syntax"
)

// The shell parser recurses, so what it is given must be small and shallow.
const (
	maxShell        = 256 << 10
	maxShellNesting = 200
)

var (
	shellBuiltIns = []string{"", ":", ".", "[", "cd", "echo", "exit", "false", "printf", "read", "return", "set", "shift", "source", "test", "trap", "true", "unset"}
	downloaders   = []string{"curl", "wget", "nc", "ncat", "socat", "scp", "ssh", "ftp"}
	fileHandlers  = []string{"chmod", "chown", "rm", "rimraf", "shx", "touch", "test", "["}
	interpreters  = []string{"sh", "bash", "zsh", "dash", "node", "python", "python3", "perl"}
)

func readShell(file *reading, data []byte) error {
	if len(data) > maxShell {
		return fmt.Errorf("larger than the limit of %d KiB for a shell script", maxShell>>10)
	}
	if nesting(data) > maxShellNesting {
		return errors.New("nested too deeply")
	}
	script, err := sh.NewParser().Parse(bytes.NewReader(data), "")
	if err != nil {
		return err
	}
	own := map[string]bool{}
	sh.Walk(script, func(node sh.Node) bool {
		file.visitShell(node, own)
		return true
	})
	return nil
}

// visitShell records what a node does. own collects the functions and variables that the script defines.
func (r *reading) visitShell(node sh.Node, own map[string]bool) {
	switch node := node.(type) {
	case *sh.FuncDecl:
		if node.Name != nil {
			own[node.Name.Value] = true
		}
	case *sh.Assign:
		if node.Name != nil {
			own[node.Name.Value] = true
		}
	case *sh.ParamExp:
		if node.Param != nil && !own[node.Param.Value] && len(node.Param.Value) > 1 && node.Param.Value == strings.ToUpper(node.Param.Value) {
			r.noteNode(node, evidence.Fact{Kind: evidence.Variable, Subject: node.Param.Value})
		}
	case *sh.Word:
		if fact, found := placeIn(wordText(node.Parts)); found {
			r.noteNode(node, fact)
		}
	case *sh.Redirect:
		r.noteRedirect(node)
	case *sh.BinaryCmd:
		if node.Op == sh.Pipe && slices.Contains(interpreters, programOf(node.Y.Cmd)) {
			r.notePipe(node)
		}
	case *sh.CallExpr:
		if !own[programOf(node)] {
			r.noteCommand(node)
		}
	}
}

func (r *reading) noteRedirect(node *sh.Redirect) {
	if node.Op == sh.RdrOut || node.Op == sh.AppOut || node.Op == sh.RdrAll {
		if target := wordText(node.Word.Parts); target != "/dev/null" {
			r.noteNode(node, evidence.Fact{Kind: evidence.FileWrite, Subject: safetext.Clip(target, 200), Detail: node.Op.String()})
		}
	}
}

func nesting(data []byte) (deepest int) {
	depth := 0
	for _, c := range data {
		switch c {
		case '(', '{':
			depth++
		case ')', '}':
			depth = max(depth-1, 0)
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

func (r *reading) noteNode(node sh.Node, fact evidence.Fact) { r.note(int(node.Pos().Line()), fact) }

func (r *reading) noteCommand(call *sh.CallExpr) {
	switch program := programOf(call); {
	case program == "eval":
		r.noteNode(call, evidence.Fact{Kind: evidence.DynamicCode, Subject: "eval", Detail: "eval", Notable: true})
	case slices.Contains(downloaders, program):
		r.noteNode(call, evidence.Fact{Kind: evidence.Network, Subject: program, Detail: program})
		fallthrough
	case !slices.Contains(shellBuiltIns, program) && !strings.Contains(program, syntax.Unknown):
		r.noteNode(call, evidence.Fact{Kind: evidence.Spawn, Subject: safetext.Clip(program, 80), Detail: "a shell script"})
	}
	if !slices.Contains(fileHandlers, programOf(call)) {
		r.noteScripts(call)
	}
}

// noteScripts records the files that a command may run.
func (r *reading) noteScripts(call *sh.CallExpr) {
	node := programOf(call) == "node"
	for _, word := range call.Args {
		text := wordText(word.Parts)
		if file := path.Join(path.Dir(r.name), strings.TrimPrefix(text, syntax.Unknown+"/")); languageByName(text) >= javascript {
			r.imports = append(r.imports, file)
		} else if node && text != "node" && path.Ext(text) == "" && !strings.HasPrefix(text, "-") {
			r.importsScript(file)
		}
	}
}

// notePipe records what is piped into an interpreter.
func (r *reading) notePipe(pipe *sh.BinaryCmd) {
	source := pipe.X.Cmd
	if earlier, ok := source.(*sh.BinaryCmd); ok {
		source = earlier.Y.Cmd
	}
	switch from, to := programOf(source), programOf(pipe.Y.Cmd); {
	case from == "base64" || from == "xxd":
		r.noteNode(pipe, evidence.Fact{Kind: evidence.Obfuscation, Subject: r.name, Detail: "it decodes text and runs it with " + to, Notable: true})
	case slices.Contains(downloaders, from):
		r.noteNode(pipe, evidence.Fact{Kind: evidence.DynamicCode, Subject: from + " | " + to, Detail: "it runs what it downloads", Notable: true})
	}
}

func programOf(command sh.Command) string {
	if call, ok := command.(*sh.CallExpr); ok {
		for _, word := range call.Args {
			if name := path.Base(wordText(word.Parts)); !slices.Contains([]string{"sudo", "exec", "env", "nohup"}, name) && !strings.Contains(name, "=") {
				return name
			}
		}
	}
	return ""
}

func wordText(parts []sh.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *sh.Lit:
			text.WriteString(part.Value)
		case *sh.SglQuoted:
			text.WriteString(part.Value)
		case *sh.DblQuoted:
			text.WriteString(wordText(part.Parts))
		default:
			text.WriteString(syntax.Unknown)
		}
	}
	return text.String()
}
