package syntax

import (
	"errors"
	"io"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// maxLexErrors is small because the lexer counts lines anew for each error.
const maxLexErrors = 20

func (f *File) lexJavaScript() {
	// The lexer knows neither a shebang nor a decorator's "@". Outside strings, a space does for both.
	source := append(make([]byte, 0, len(f.source)+1), strings.ReplaceAll(f.source, "@", " ")...)
	input := parse.NewInputBytes(source)
	if line, _, _ := strings.Cut(f.source, "\n"); strings.HasPrefix(line, "#!") {
		input.Move(len(line))
		input.Skip()
	}
	lexer, failures := js.NewLexer(input), 0
	for more := true; more; {
		kind, text := lexer.Next()
		if (kind == js.DivToken || kind == js.DivEqToken) && f.expectsOperand() {
			kind, text = lexer.RegExp()
		}
		end := input.Offset()
		start := end - len(text)
		switch kind {
		case js.ErrorToken:
			if errors.Is(lexer.Err(), io.EOF) {
				return
			}
			f.fail(min(start, len(source)), "not valid JavaScript or TypeScript")
			failures++
			more = failures < maxLexErrors
		case js.WhitespaceToken, js.CommentToken:
		case js.LineTerminatorToken, js.CommentLineTerminatorToken:
			f.newLine = true
		case js.StringToken, js.TemplateToken:
			more = f.add(String, start+1, max(start+1, end-1), false)
		case js.TemplateStartToken:
			more = f.add(TextOpen, start+1, end-2, false)
		case js.TemplateMiddleToken:
			more = f.add(TextPart, start+1, end-2, false)
		case js.TemplateEndToken:
			more = f.add(TextClose, start+1, max(start+1, end-1), false)
		default:
			more = f.add(plainKind(kind), start, end, false)
		}
	}
}

func plainKind(kind js.TokenType) Kind {
	switch {
	case js.IsIdentifierName(kind) || kind == js.PrivateIdentifierToken:
		return Name
	case kind == js.OpenParenToken || kind == js.OpenBraceToken || kind == js.OpenBracketToken:
		return Open
	case kind == js.CloseParenToken || kind == js.CloseBraceToken || kind == js.CloseBracketToken:
		return Close
	case js.IsNumeric(kind):
		return Number
	case kind == js.RegExpToken:
		return Regexp
	}
	return Operator
}

// expectsOperand tells the slash that starts a regular expression from the one that divides.
func (f *File) expectsOperand() bool {
	last := f.Len() - 1
	switch text := f.Text(last); f.Kind(last) {
	case Name:
		switch text {
		case "return", "typeof", "case", "in", "of", "else", "do", "void", "delete", "throw", "new", "await", "yield", "instanceof", "default":
			return !f.IsMember(last)
		}
		return false
	case Close:
		before := f.Pair(last) - 1
		if text == ")" {
			return !f.IsMember(before) && (f.Is(before, "if") || f.Is(before, "while") || f.Is(before, "for"))
		}
		return text == "}"
	case Operator:
		// TypeScript's "!" may follow an operand, and "</" closes a JSX tag.
		asserted := text == "!" && !f.StartsLine(last) && (f.Kind(last-1) == Name && !isKeyword(f.Text(last-1)) || f.Is(last-1, "]") ||
			f.Is(last-1, ")") && !isKeyword(f.Text(f.Pair(last-1)-1)))
		return text != "++" && text != "--" && text != "<" && !asserted
	case None, Open, TextOpen, TextPart:
		return true
	}
	return false
}
