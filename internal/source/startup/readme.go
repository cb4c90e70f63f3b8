package startup

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"cordon/internal/source/tree"
)

const (
	maxReadme  = 512 << 10
	maxSamples = 3
)

var patterns = sync.OnceValue(func() (p struct{ name, envBlock, pair, assignment, args, quoted *regexp.Regexp }) {
	p.name = regexp.MustCompile(`\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b`)
	p.envBlock = regexp.MustCompile(`"(?:env|environment)"\s*:\s*\{((?:\$\{[^}]*\}|[^}])*)\}`)
	p.pair = regexp.MustCompile(`"(\w+)"\s*:\s*"([^"]*)"(.*)`)
	p.assignment = regexp.MustCompile(`^\s*(?:export |-e |--env )?([A-Z][A-Z0-9_]+)=["']?([^\s"']*)`)
	p.args = regexp.MustCompile(`"command"\s*:\s*"([^"]*)"\s*,\s*"args"\s*:\s*\[([^\]]*)\]`)
	p.quoted = regexp.MustCompile(`"([^"]*)"`)
	return p
})

func readReadme(n *Needs, dir tree.Dir) {
	text := firstFile(dir, "README.md", "[Rr][Ee][Aa][Dd][Mm][Ee]*", "*.dist-info/METADATA")
	text = text[:min(len(text), maxReadme)]
	n.stdioFlag = n.stdioFlag || strings.Contains(text, "--stdio")
	heading := ""
	for line := range strings.Lines(text) {
		lower := strings.ToLower(line)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "**") {
			heading = lower
		}
		if match := patterns().assignment.FindStringSubmatch(line); match != nil {
			n.add(Setting{Name: match[1], Example: match[2], documented: true, optional: saysOptional(lower)})
		}
		// An item of a list or a table is about the name that it starts with.
		item := strings.TrimLeft(line, "-*|`0123456789. \t")
		if at := patterns().name.FindStringIndex(item); at != nil && at[0] == 0 && len(item) < len(line) && !strings.HasPrefix(item[at[1]:], "=") {
			optional := saysOptional(lower) || strings.Contains(heading, "optional") && !strings.Contains(heading, "required")
			n.add(Setting{Name: item[:at[1]], documented: true, optional: optional, Required: !optional && saysRequired(strings.ToLower(item[at[1]:]))})
		}
	}
	for i, block := range patterns().envBlock.FindAllStringSubmatch(text, 20) {
		for _, pair := range patterns().pair.FindAllStringSubmatch(strings.ReplaceAll(block[1], `", "`, "\",\n\""), -1) {
			n.add(Setting{Name: pair[1], Example: pair[2], documented: true, shown: i == 0, optional: saysOptional(strings.ToLower(pair[2] + pair[3]))})
		}
	}
	for _, match := range patterns().args.FindAllStringSubmatch(text, 20) {
		args := serverArgs(match[1], patterns().quoted.FindAllStringSubmatch(match[2], -1))
		if len(args) > 0 && len(n.samples) < maxSamples && !slices.ContainsFunc(n.samples, func(known []string) bool { return slices.Equal(known, args) }) {
			n.samples = append(n.samples, args)
		}
	}
}

func saysOptional(lower string) bool {
	return strings.Contains(lower, "optional") || strings.Contains(lower, "not required") || strings.Contains(strings.ReplaceAll(lower, " ", ""), "|no|")
}

// saysRequired leaves out what is required only in some mode.
func saysRequired(lower string) bool {
	return strings.Contains(lower, "required") && !slices.ContainsFunc([]string{"required if", "required when", "required for", "required with", "required in", "required unless", "only", "default"},
		func(condition string) bool { return strings.Contains(lower, condition) })
}

// serverArgs gives the words of a sample config that come after the package or the script.
func serverArgs(command string, quoted [][]string) (args []string) {
	if !slices.Contains([]string{"npx", "uvx", "node", "python", "python3"}, command) {
		return nil
	}
	passed := false
	for i, match := range quoted {
		switch word := match[1]; {
		case strings.Contains(word, "mcp-remote"):
			return nil
		case passed:
			args = append(args, word)
		case !strings.HasPrefix(word, "-") && (i == 0 || !slices.Contains([]string{"--package", "-p", "--from", "--with", "--python"}, quoted[i-1][1])):
			passed = true
		}
	}
	return args
}

func readEnvExample(n *Needs, dir tree.Dir) {
	for line := range strings.Lines(firstFile(dir, ".env.example", ".env.sample", ".env.template", "env.example", "example.env")) {
		plain := strings.TrimLeft(line, "# ")
		if match := patterns().assignment.FindStringSubmatch(plain); match != nil {
			n.add(Setting{Name: match[1], Example: match[2], documented: true, optional: plain != line || saysOptional(strings.ToLower(line))})
		}
	}
}
