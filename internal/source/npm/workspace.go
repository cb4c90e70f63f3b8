package npm

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"cordon/internal/source/tree"
)

type pnpmWorkspace struct {
	Packages  []string
	Catalog   map[string]string
	Catalogs  map[string]map[string]string
	Overrides map[string]string
}

func readPnpmWorkspace(dir tree.Dir) (w pnpmWorkspace) {
	_ = yaml.Unmarshal(dir.Text("pnpm-workspace.yaml"), &w)
	return w
}

// Members lists the sub-folders that are packages of the workspace in dir.
func Members(dir tree.Dir) []string {
	root, _ := ReadManifest(dir, ".")
	var members []string
	for _, pattern := range append(root.workspaces, readPnpmWorkspace(dir).Packages...) {
		if excluded, negated := strings.CutPrefix(pattern, "!"); negated {
			members = slices.DeleteFunc(members, func(member string) bool {
				matched, _ := path.Match(path.Clean(excluded), member)
				return matched
			})
			continue
		}
		for _, stars := range []string{"*", "*/*", "*/*/*"} {
			for _, file := range dir.Glob(path.Join(strings.Replace(pattern, "**", stars, 1), "package.json")) {
				if member := path.Dir(file); member != "." && !strings.Contains(member, "node_modules") {
					members = append(members, member)
				}
			}
		}
	}
	slices.Sort(members)
	return slices.Compact(members)
}
