package inventory

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"

	"cordon/internal/vet/evidence"
)

// parsePnpmLock reads lockfile versions 5 to 9. It walks YAML nodes, so that no alias is ever expanded.
func parsePnpmLock(f file) (sheet, error) {
	var s sheet
	for d := yaml.NewDecoder(bytes.NewReader(f.data)); ; {
		var document yaml.Node
		if err := d.Decode(&document); errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil {
			return s, err
		}
		if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
			return s, errors.New("a YAML mapping was expected")
		}
		s.resolved = append(s.resolved, pnpmEntries(f.name, document.Content[0])...)
	}
}

func pnpmEntries(name string, lock *yaml.Node) (entries []entry) {
	slashed := strings.HasPrefix(field(lock, "lockfileVersion").Value, "5")
	direct, needs := map[string]bool{}, map[string][]string{}
	projects := []*yaml.Node{lock}
	for _, project := range pairs(field(lock, "importers")) {
		projects = append(projects, project)
	}
	for _, project := range projects {
		for _, key := range pnpmNeeds(project, slashed) {
			direct[key] = true
		}
	}
	for key, snapshot := range pairs(field(lock, "snapshots")) {
		id := pnpmID(key.Value, slashed)
		needs[id] = append(needs[id], pnpmNeeds(snapshot, slashed)...)
	}
	for key, node := range pairs(field(lock, "packages")) {
		id := pnpmID(key.Value, slashed)
		p := npmWanted(splitNPM(id))
		p.Name, p.Version = cmp.Or(field(node, "name").Value, p.Name), cmp.Or(field(node, "version").Value, p.Version)
		resolution := field(node, "resolution")
		if address := cmp.Or(field(resolution, "tarball").Value, field(resolution, "repo").Value); address != "" {
			p.Supplier, p.From = npmResolved(p.Name, address)
		} else if field(resolution, "directory").Value != "" {
			p.Supplier = evidence.Folder
		}
		p.Direct, p.Dev, p.Place = direct[id], field(node, "dev").Value == "true", evidence.Place{File: name, Line: key.Line}
		entries = append(entries, entry{p, []string{id}, append(pnpmNeeds(node, slashed), needs[id]...)})
	}
	return entries
}

// pnpmID turns a package's key into "name@version", without the peers that it was resolved with.
func pnpmID(key string, slashed bool) string {
	key, _, _ = strings.Cut(strings.TrimPrefix(key, "/"), "(")
	if at := strings.LastIndex(key, "/"); slashed && at > 0 {
		version, _, _ := strings.Cut(key[at+1:], "_")
		return key[:at] + "@" + version
	}
	return key
}

func pnpmNeeds(node *yaml.Node, slashed bool) (ids []string) {
	for _, section := range []string{"dependencies", "optionalDependencies", "devDependencies"} {
		for name, value := range pairs(field(node, section)) {
			version := cmp.Or(value.Value, field(value, "version").Value)
			separator := "@"
			if slashed {
				separator = "/"
			}
			// The second form is that of an alias, whose version is a whole key.
			ids = append(ids, pnpmID(name.Value+separator+version, slashed), pnpmID(version, slashed))
		}
	}
	return ids
}

func pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i], mapping.Content[i+1]) {
				return
			}
		}
	}
}

var absent yaml.Node

func field(mapping *yaml.Node, name string) *yaml.Node {
	for key, value := range pairs(mapping) {
		if key.Value == name {
			return value
		}
	}
	return &absent
}
