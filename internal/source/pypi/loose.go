package pypi

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"cordon/internal/source/tree"
)

const maxRequirementFiles = 50

// readRequirements reads a requirements.txt and those that it includes. Options that choose an
// index are passed over: only the user's own settings do that.
func readRequirements(dir tree.Dir, first string) (lines []string) {
	files := []string{first}
	for i := 0; i < len(files) && i < maxRequirementFiles; i++ {
		text := strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "\r", "\n", "\t", " ", "\u00a0", " ").Replace(string(dir.Text(files[i])))
		for line := range strings.Lines(text) {
			line, _, _ = strings.Cut(" "+line, " #")
			line, _, _ = strings.Cut(line, " --hash")
			line = strings.TrimSpace(line)
			switch option, value := splitOption(line); {
			case option == "-r" || option == "--requirement":
				if file := path.Join(path.Dir(files[i]), strings.TrimSpace(value)); !slices.Contains(files, file) {
					files = append(files, file)
				}
			case option == "-e" || option == "--editable":
				lines = append(lines, strings.TrimSpace(value))
			case line != "" && line[0] != '-':
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// splitOption parts "-r FILE", "-rFILE", "--requirement FILE" and "--requirement=FILE".
func splitOption(line string) (option, value string) {
	if at := strings.IndexAny(line, " ="); strings.HasPrefix(line, "--") && at > 0 {
		return line[:at], line[at+1:]
	}
	return line[:min(2, len(line))], line[min(2, len(line)):]
}

// inlineMetadata reads the dependencies that a script declares in a comment (PEP 723).
func inlineMetadata(code string) (requires []string, requiresPython string) {
	_, rest, _ := strings.Cut(strings.ReplaceAll(code, "\r\n", "\n"), "# /// script\n")
	block, _, _ := strings.Cut(rest, "# ///")
	var declared struct {
		Dependencies   []string
		RequiresPython string `toml:"requires-python"`
	}
	_ = toml.Unmarshal([]byte(strings.ReplaceAll("\n"+block, "\n#", "\n")), &declared)
	return declared.Dependencies, declared.RequiresPython
}

var topImport = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(?:from|import) +(\w+)`) })

// wellKnown pairs modules with their packages. A name is never guessed beyond this list, because a
// wrong guess could install a stranger's package.
var wellKnown = [][2]string{
	{"mcp", "mcp"}, {"fastmcp", "fastmcp"}, {"httpx", "httpx"}, {"requests", "requests"}, {"aiohttp", "aiohttp"},
	{"pydantic", "pydantic"}, {"yaml", "pyyaml"}, {"dotenv", "python-dotenv"}, {"bs4", "beautifulsoup4"},
}

// importedPackages names the well-known packages that a script with no declared dependencies imports.
func importedPackages(dir tree.Dir, script string) (requires []string) {
	code := string(dir.Text(script))
	for _, match := range topImport().FindAllStringSubmatch(code, -1) {
		local := path.Join(path.Dir(script), match[1])
		for _, pair := range wellKnown {
			if pair[0] == match[1] && !dir.HasFile(local+".py") && !dir.HasDir(local) {
				requires = append(requires, pair[1])
			}
		}
	}
	// Version 2 of the SDK dropped this module.
	if strings.Contains(code, "mcp.server.fastmcp") && len(requires) > 0 {
		requires = append(requires, "mcp<2")
	}
	return requires
}
