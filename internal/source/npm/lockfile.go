package npm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"cordon/internal/source/cache"
	"cordon/internal/source/tree"
)

// A lockfile says which version a project chose for each dependency. The addresses in it are
// never used for registry packages: those come from the user's registry, by name.
//
// from is the key of an earlier choice, or the folder of one of the project's own packages.
type lockfile func(from, name, spec string) (choice, bool)

type choice struct {
	key, version string
	sum          cache.Sum
	// commit pins a git dependency.
	commit string
}

var lockfiles = []struct {
	name  string
	parse func([]byte) (lockfile, error)
}{
	{"npm-shrinkwrap.json", parseNpmLock},
	{"package-lock.json", parseNpmLock},
	{"pnpm-lock.yaml", parsePnpmLock},
	{"yarn.lock", parseYarnLock},
}

func noLockfile(_, _, _ string) (choice, bool) { return choice{}, false }

// readLockfile reads the first lockfile in at. Only a shrinkwrap file counts in a published package.
func readLockfile(dir tree.Dir, at string, published bool) (lockfile, error) {
	for _, format := range lockfiles {
		if data := dir.Text(path.Join(at, format.name)); len(data) > 0 {
			lock, err := format.parse(data)
			if err != nil {
				return noLockfile, fmt.Errorf("%s was not used: %w", format.name, err)
			}
			return lock, nil
		}
		if published {
			break
		}
	}
	return noLockfile, nil
}

type npmLockEntry struct {
	Version, Integrity string
	// Resolved is an address, or false in some files of npm 6.
	Resolved any
}

// npmLockTree is the nested form of lockfile version 1.
type npmLockTree struct {
	npmLockEntry
	Dependencies map[string]npmLockTree
}

func (t npmLockTree) flatten(at string, into map[string]npmLockEntry) {
	for name, child := range t.Dependencies {
		key := path.Join(at, "node_modules", name)
		if alias, isAlias := strings.CutPrefix(child.Version, "npm:"); isAlias {
			_, child.Version = SplitSpec(alias)
		}
		into[key] = child.npmLockEntry
		child.flatten(key, into)
	}
}

func parseNpmLock(data []byte) (lockfile, error) {
	var file struct {
		npmLockTree
		Packages map[string]npmLockEntry
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	if file.Packages == nil {
		file.Packages = map[string]npmLockEntry{}
		file.flatten(".", file.Packages)
	}
	return func(from, name, _ string) (choice, bool) {
		for ; ; from = path.Dir(from) {
			key := path.Join(from, "node_modules", name)
			if entry, found := file.Packages[key]; found {
				// Lockfile version 1 has a git dependency's address as its version.
				resolved, _ := entry.Resolved.(string)
				_, commit, _ := strings.Cut(cmp.Or(resolved, entry.Version), "#")
				return choice{key, entry.Version, cache.IntegritySum(entry.Integrity), commit}, entry.Version != ""
			}
			if from == path.Dir(from) {
				return choice{}, false
			}
		}
	}, nil
}

// pnpmVersion is a bare version, or since lockfile version 6 a mapping that holds one.
type pnpmVersion string

func (v *pnpmVersion) UnmarshalYAML(node *yaml.Node) error {
	*v = pnpmVersion(node.Value)
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == "version" {
			*v = pnpmVersion(node.Content[i+1].Value)
		}
	}
	return nil
}

type pnpmEntry struct {
	Deps       map[string]pnpmVersion `yaml:"dependencies"`
	Dev        map[string]pnpmVersion `yaml:"devDependencies"`
	Optional   map[string]pnpmVersion `yaml:"optionalDependencies"`
	Resolution struct{ Integrity string }
}

func parsePnpmLock(data []byte) (lockfile, error) {
	var file struct {
		Root                           pnpmEntry `yaml:",inline"`
		Importers, Packages, Snapshots map[string]pnpmEntry
	}
	// Newer files start with a document that locks pnpm itself.
	text := string(data)
	if last := strings.LastIndex(text, "\n---"); last >= 0 {
		text = text[last:]
	}
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		return nil, err
	}
	entries := map[string]pnpmEntry{".": file.Root}
	for _, section := range []map[string]pnpmEntry{file.Packages, file.Snapshots, file.Importers} {
		for key, entry := range section {
			entries[strings.TrimPrefix(key, "/")] = entry
		}
	}
	return func(from, name, _ string) (choice, bool) {
		entry := entries[from]
		ref := strings.TrimPrefix(string(cmp.Or(entry.Deps[name], entry.Optional[name], entry.Dev[name])), "/")
		for _, key := range []string{name + "@" + ref, name + "/" + ref, ref} {
			if _, found := entries[key]; !found {
				continue
			}
			// Peers follow the version, in brackets or after an underscore.
			id, _, _ := strings.Cut(key, "(")
			version, _, _ := strings.Cut(ref, "(")
			if key == ref {
				_, version = SplitSpec(version)
			}
			version, _, _ = strings.Cut(version, "_")
			integrity := cmp.Or(file.Packages[id].Resolution.Integrity, entries[key].Resolution.Integrity)
			return choice{key: key, version: version, sum: cache.IntegritySum(integrity)}, true
		}
		return choice{}, false
	}, nil
}

// parseYarnLock reads both the classic format and the later YAML one, which share their outline.
func parseYarnLock(data []byte) (lockfile, error) {
	choices := map[string]*choice{}
	current := &choice{}
	for line := range strings.Lines(string(data)) {
		line = strings.TrimRight(line, " \r\n")
		if specs, isHead := strings.CutSuffix(line, ":"); isHead && !strings.HasPrefix(line, " ") {
			current = &choice{key: specs}
			for spec := range strings.SplitSeq(specs, ",") {
				choices[strings.Trim(spec, `" `)] = current
			}
			continue
		}
		field, value, _ := strings.Cut(strings.TrimPrefix(line, "  "), " ")
		switch value = strings.Trim(value, `"`); strings.TrimSuffix(field, ":") {
		case "version":
			current.version = value
		case "integrity":
			current.sum = cache.IntegritySum(value)
		}
	}
	return func(_, name, spec string) (choice, bool) {
		if found := cmp.Or(choices[name+"@"+spec], choices[name+"@npm:"+spec]); found != nil {
			return *found, true
		}
		return choice{}, false
	}, nil
}
