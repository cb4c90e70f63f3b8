package inventory

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"cordon/internal/vet/evidence"
)

// parseBunLock reads Bun's text lockfile, which lists the workspaces before the packages.
func parseBunLock(f file) (sheet, error) {
	var nodes nodeTree
	// members maps the name of a workspace to its folder.
	members := map[string]string{}
	lines, d := f.locator(), json.NewDecoder(bytes.NewReader(plainJSON(f.data)))
	err := eachMember(d, func(section string) error {
		if section != "workspaces" && section != "packages" {
			return d.Decode(new(json.RawMessage))
		}
		return eachMember(d, func(key string) error {
			place := lines.at(int(d.InputOffset()))
			var value any
			if err := d.Decode(&value); err != nil || len(key) > maxFolderName {
				return err
			}
			if section == "packages" {
				nodes.addBun(bunFolder(key, members), value, place)
				return nil
			}
			nodes.add(evidence.Package{}, path.Clean(key), asObject(value), append([]string{"devDependencies"}, npmRuntimeFields...)...)
			if key != "" {
				members[asObject(value).text("name")] = key
			}
			return nil
		})
	})
	if err != nil {
		return sheet{}, fmt.Errorf("line %d: %w", lines.at(int(d.InputOffset())).Line, err)
	}
	return sheet{resolved: nodes.link()}, nil
}

// bunFolder says where a key is installed. A key is a chain of names, such as "a/@scope/b".
func bunFolder(key string, members map[string]string) string {
	var dir []string
	for key != "" {
		name, rest, _ := strings.Cut(key, "/")
		if strings.HasPrefix(name, "@") {
			scope := name
			name, rest, _ = strings.Cut(rest, "/")
			name = scope + "/" + name
		}
		if key = rest; dir == nil && rest != "" && members[name] != "" {
			dir = append(dir, members[name])
		} else {
			dir = append(dir, "node_modules", name)
		}
	}
	return path.Join(dir...)
}

// addBun reads ["NAME@VERSION", address, manifest, hash]. What is not from a registry has no address.
func (t *nodeTree) addBun(dir string, value any, place evidence.Place) {
	var id, address string
	var manifest object
	fields, _ := value.([]any)
	for i, field := range fields {
		switch text, _ := field.(string); {
		case asObject(field) != nil:
			manifest = asObject(field)
		case i == 0:
			id = text
		case i == 1:
			address = text
		}
	}
	name, version := splitNPM(id)
	if strings.HasPrefix(version, "workspace:") || strings.HasPrefix(version, "root:") {
		return
	}
	p := npmWanted(name, version)
	if p.Place = place; p.Supplier == evidence.PublicRegistry {
		p.From = address
	}
	t.add(p, dir, manifest, npmRuntimeFields...)
}
