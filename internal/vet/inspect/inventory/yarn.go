package inventory

import (
	"fmt"
	"slices"
	"strings"

	"cordon/internal/vet/evidence"
)

// parseYarnLock reads both Yarn 1's own syntax and the YAML of later versions, which differ only in a colon.
func parseYarnLock(f file) (sheet, error) {
	var entries []entry
	var section string
	number, fieldIndent := 0, 0
	for line := range strings.Lines(string(f.data)) {
		number++
		text := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		switch {
		case text == "" || text[0] == '#' || text == "---":
		case indent == 0 && strings.HasSuffix(text, ":"):
			e := entry{}
			for key := range strings.SplitSeq(strings.TrimSuffix(text, ":"), ",") {
				e.keys = append(e.keys, yarnKey(splitNPM(strings.Trim(key, `"' `))))
			}
			e.Package = npmWanted(splitNPM(e.keys[0]))
			e.Range, e.Place = "", evidence.Place{File: f.name, Line: number}
			entries, fieldIndent = append(entries, e), 0
		case indent == 0 || len(entries) == 0:
			return sheet{}, fmt.Errorf("line %d is not part of an entry", number)
		case fieldIndent == 0 || indent <= fieldIndent:
			var value string
			section, value = yarnPair(text)
			fieldIndent = indent
			setYarnField(&entries[len(entries)-1], section, value)
		case section == "dependencies" || section == "optionalDependencies":
			e := &entries[len(entries)-1]
			e.needs = append(e.needs, yarnKey(yarnPair(text)))
		}
	}
	return sheet{resolved: markYarnDirect(f, entries)}, nil
}

func yarnPair(text string) (key, value string) {
	key, value, _ = strings.Cut(text, " ")
	return strings.Trim(key, `"':`), strings.Trim(value, `"' `)
}

// yarnKey is "name@range" without the "npm:" that only some versions of Yarn write.
func yarnKey(name, spec string) string {
	if bare, ok := strings.CutPrefix(spec, "npm:"); ok && strings.LastIndex(bare, "@") <= 0 {
		spec = bare
	}
	return name + "@" + spec
}

func setYarnField(e *entry, key, value string) {
	switch key {
	case "version":
		e.Version = value
	case "resolved":
		e.Supplier, e.From = npmResolved(e.Name, value)
	}
}

// markYarnDirect marks what the package.json beside the lockfile asks for, and drops the project's own entries.
func markYarnDirect(f file, entries []entry) []entry {
	direct := map[string]bool{}
	data, _ := f.tree.Read(strings.TrimSuffix(f.name, "yarn.lock")+"package.json", maxManifest)
	manifest, _ := file{data: data}.json()
	for _, field := range []string{"dependencies", "optionalDependencies", "devDependencies"} {
		for name := range manifest.object(field) {
			direct[yarnKey(name, manifest.object(field).text(name))] = true
		}
	}
	for i, e := range entries {
		entries[i].Direct = slices.ContainsFunc(e.keys, func(key string) bool { return direct[key] })
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.Name == "__metadata" || strings.HasPrefix(e.From, "workspace:") })
}
