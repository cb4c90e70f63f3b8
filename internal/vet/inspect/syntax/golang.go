package syntax

import (
	"go/scanner"
	gotoken "go/token"
)

func (f *File) lexGo(source []byte) {
	var lexer scanner.Scanner
	file := gotoken.NewFileSet().AddFile("", -1, len(source))
	lexer.Init(file, source, func(at gotoken.Position, problem string) { f.fail(at.Offset, problem) }, 0)
	for more := true; more; {
		position, kind, text := lexer.Scan()
		start := file.Offset(position)
		if text == "" {
			text = kind.String()
		}
		end := min(start+len(text), len(source))
		switch {
		case kind == gotoken.EOF:
			return
		case text == "\n":
			f.newLine = true
		case kind == gotoken.STRING:
			more = f.add(String, start+1, max(start+1, end-1), text[0] == '`')
		case kind == gotoken.IDENT || kind.IsKeyword():
			more = f.add(Name, start, end, false)
		case kind.IsLiteral():
			more = f.add(Number, start, end, false)
		case kind == gotoken.LPAREN || kind == gotoken.LBRACK || kind == gotoken.LBRACE:
			more = f.add(Open, start, end, false)
		case kind == gotoken.RPAREN || kind == gotoken.RBRACK || kind == gotoken.RBRACE:
			more = f.add(Close, start, end, false)
		default:
			more = f.add(Operator, start, end, false)
		}
	}
}
