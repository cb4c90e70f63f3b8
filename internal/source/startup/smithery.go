package startup

import (
	"regexp"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"cordon/internal/source/tree"
)

var smitheryVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`["']?([A-Z][A-Z0-9_]+)["']?\s*:\s*config\.(\w+)`) })

// readSmithery pairs the variables in smithery.yaml's command function with its schema.
func readSmithery(n *Needs, dir tree.Dir) {
	var file struct {
		Start struct {
			Schema   struct{ Required []string } `yaml:"configSchema"`
			Function string                      `yaml:"commandFunction"`
		} `yaml:"startCommand"`
	}
	_ = yaml.Unmarshal(dir.Head("smithery.yaml", maxReadme), &file)
	for _, match := range smitheryVariable().FindAllStringSubmatch(file.Start.Function, -1) {
		required := slices.Contains(file.Start.Schema.Required, match[2])
		n.add(Setting{Name: match[1], Required: required, optional: !required, documented: true, listed: true})
	}
}
