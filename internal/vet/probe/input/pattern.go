package input

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
)

// lookAround is syntax of ECMAScript that Go lacks. Leaving it out only widens a pattern.
var lookAround = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\(\?<?[=!](?:[^()]|\([^()]*\))*\)`) })

// matching writes a string that pattern matches, of at least the given length if it can.
func matching(pattern string, length int) string {
	if len(pattern) > maxLength {
		return "a"
	}
	tree, err := syntax.Parse(lookAround().ReplaceAllString(pattern, ""), syntax.Perl)
	if err != nil {
		return "a"
	}
	var out strings.Builder
	fuel := 4 * maxLength
	spell(&out, tree, max(length, 1), &fuel)
	return out.String()
}

func spell(out *strings.Builder, node *syntax.Regexp, length int, fuel *int) {
	if *fuel--; *fuel < 0 || out.Len() > maxLength {
		return
	}
	switch node.Op {
	case syntax.OpLiteral:
		out.WriteString(string(node.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteByte('a')
	case syntax.OpCharClass:
		out.WriteRune(member(node.Rune))
	case syntax.OpCapture, syntax.OpAlternate:
		spell(out, node.Sub[0], length, fuel)
	case syntax.OpConcat:
		for _, part := range node.Sub {
			spell(out, part, length, fuel)
		}
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		least, most := node.Min, node.Max
		if node.Op == syntax.OpPlus {
			least = 1
		}
		if node.Op != syntax.OpRepeat || most < 0 {
			most = max(least, length)
		}
		for i := 0; i < most && *fuel > 0 && (i < least || out.Len() < length); i++ {
			spell(out, node.Sub[0], length, fuel)
		}
	}
}

// member picks an ordinary character of a class, which is given as pairs of bounds.
func member(ranges []rune) rune {
	for _, r := range "a1A-_." {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] {
				return r
			}
		}
	}
	if len(ranges) == 0 {
		return 'a'
	}
	return ranges[0]
}
