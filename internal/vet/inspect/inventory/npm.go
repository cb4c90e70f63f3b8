package inventory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"golang.org/x/mod/semver"

	"cordon/internal/vet/evidence"
)

var (
	npmRuntimeFields = []string{"dependencies", "optionalDependencies", "peerDependencies"}
	// npm runs these for a package from the registry too.
	npmInstallScripts = []string{"preinstall", "install", "postinstall"}
)

func parsePackageJSON(f file) (sheet, error) {
	manifest, err := f.json()
	if err != nil {
		return sheet{}, err
	}
	lines := f.locator()
	self := npmPackage(manifest, "")
	self.Place = lines.find(`"name"`)
	self.Private = manifest.flag("private") || manifest.text("private") == "true" || manifest.object("publishConfig").text("access") == "restricted"
	s := sheet{self: &self, facts: npmScripts(manifest, lines, "", append([]string{"prepare"}, npmInstallScripts...))}
	for _, field := range []string{"dependencies", "optionalDependencies", "peerDependencies", "devDependencies"} {
		lines.find(`"` + field + `"`)
		for _, name := range manifest.object(field).keys() {
			if field == "peerDependencies" && manifest.object("peerDependenciesMeta").object(name).flag("optional") {
				continue
			}
			p := npmWanted(name, manifest.object(field).text(name))
			p.Place, p.Dev = lines.find(`"`+name+`"`), field == "devDependencies"
			s.wanted = append(s.wanted, p)
		}
	}
	return s, nil
}

func npmScripts(manifest object, lines *locator, owner string, names []string) (facts []evidence.Fact) {
	for _, name := range names {
		if script := manifest.object("scripts").text(name); script != "" {
			lines.find(`"scripts"`)
			facts = append(facts, evidence.Fact{
				Kind: evidence.InstallScript, Subject: name, Detail: script, Place: lines.find(`"` + name + `"`), Package: owner, Declared: true,
			})
		}
	}
	return facts
}

// splitNPM parts "name@rest", where name may start with a scope.
func splitNPM(spec string) (name, rest string) {
	if spec == "" {
		return "", ""
	}
	name, rest, _ = strings.Cut(spec[1:], "@")
	return spec[:1] + name, rest
}

func npmWanted(name, spec string) evidence.Package {
	if target, aliased := strings.CutPrefix(spec, "npm:"); aliased && strings.LastIndex(target, "@") > 0 {
		name, spec = splitNPM(target)
	}
	p := evidence.Package{Ecosystem: evidence.NPM, Name: name, Supplier: supplierOf(spec)}
	exact := strings.TrimLeft(strings.TrimSpace(spec), "=v")
	switch {
	case p.Supplier != evidence.PublicRegistry:
		p.From = spec
	case strings.Count(exact, ".") >= 2 && semver.IsValid("v"+exact):
		p.Version = exact
	default:
		p.Range = spec
	}
	return p
}

// npmPackage reads a package.json, or an entry of a lockfile that is installed at dir.
func npmPackage(o object, dir string) evidence.Package {
	p := evidence.Package{Ecosystem: evidence.NPM, Name: strings.TrimSpace(o.text("name")), Version: strings.TrimSpace(o.text("version")), Dev: o.flag("dev")}
	if at := strings.LastIndex(dir, "node_modules/"); at >= 0 {
		p.Name = cmp.Or(p.Name, dir[at+len("node_modules/"):])
	}
	p.License = cmp.Or(o.text("license"), o.object("license").text("type"))
	if old := o.list("licenses"); p.License == "" && len(old) > 0 {
		p.License = asObject(old[0]).text("type")
	}
	if dir != "" {
		p.Supplier, p.From = npmResolved(p.Name, o.text("resolved"))
	}
	return p
}

// npmResolved tells a registry's tarball, which lies at NAME/-/FILE, from any other address.
func npmResolved(name, address string) (evidence.Supplier, string) {
	plain := strings.NewReplacer("%2f", "/", "%2F", "/", "%40", "@").Replace(address)
	if strings.HasPrefix(address, "http") && (strings.Contains(plain, "/"+name+"/-/") || strings.Contains(plain, "/download/"+name+"/")) {
		return evidence.PublicRegistry, address
	}
	return supplierOf(address), address
}

// A nodeTree collects packages by the folder that they are installed in, and links them as Node would find them.
type nodeTree struct{ entries []entry }

func (t *nodeTree) add(p evidence.Package, dir string, o object, fields ...string) {
	e := entry{Package: p, keys: []string{dir}}
	for _, field := range fields {
		e.needs = append(e.needs, o.object(field).keys()...)
	}
	t.entries = append(t.entries, e)
}

// link turns each needed name into the nearest folder that holds it. Folders outside node_modules are the project's own.
func (t *nodeTree) link() []entry {
	at := make(map[string]int, len(t.entries))
	for i, e := range t.entries {
		at[e.keys[0]] = i
	}
	for _, e := range t.entries {
		project := !strings.Contains(e.keys[0], "node_modules/")
		for i, name := range e.needs {
			for dir, more := e.keys[0], true; more; dir, more = path.Dir(dir), dir != "." && dir != "/" {
				if found, ok := at[path.Join(dir, "node_modules", name)]; ok {
					e.needs[i] = t.entries[found].keys[0]
					t.entries[found].Direct = t.entries[found].Direct || project
					break
				}
			}
		}
	}
	var installed []entry
	for _, e := range t.entries {
		if strings.Contains(e.keys[0], "node_modules/") {
			installed = append(installed, e)
		}
	}
	return installed
}

// maxFolderName keeps a made-up path in a lockfile from costing quadratic time.
const maxFolderName = 2048

func parsePackageLock(f file) (sheet, error) {
	var s sheet
	var modern, legacy nodeTree
	lines, d := f.locator(), json.NewDecoder(bytes.NewReader(plainJSON(f.data)))
	each := func(visit func(key string, o object, place evidence.Place)) error {
		return eachMember(d, func(key string) error {
			place := lines.at(int(d.InputOffset()))
			var value any
			err := d.Decode(&value)
			visit(key, asObject(value), place)
			return err
		})
	}
	err := eachMember(d, func(section string) error {
		switch {
		case section == "packages":
			return each(func(dir string, o object, place evidence.Place) {
				if o.flag("link") || len(dir) > maxFolderName {
					return
				}
				p := npmPackage(o, dir)
				p.Place = place
				modern.add(p, path.Clean(dir), o, append([]string{"devDependencies"}, npmRuntimeFields...)...)
				if o.flag("hasInstallScript") && strings.Contains(dir, "node_modules/") {
					s.facts = append(s.facts, evidence.Fact{Kind: evidence.InstallScript, Subject: "install", Place: place, Package: p.Label(), Declared: true, Aside: p.Dev})
				}
			})
		case section == "dependencies" && len(modern.entries) == 0:
			return each(func(name string, o object, place evidence.Place) { legacy.addLegacy("", name, o, place) })
		}
		return d.Decode(new(json.RawMessage))
	})
	if err != nil {
		return s, fmt.Errorf("line %d: %w", lines.at(int(d.InputOffset())).Line, err)
	}
	if len(modern.entries) == 0 {
		modern = legacy
	}
	s.resolved = modern.link()
	return s, nil
}

// addLegacy reads the nested form of lockfile version 1.
func (t *nodeTree) addLegacy(parent, name string, o object, place evidence.Place) {
	dir := path.Join(parent, "node_modules", name)
	if len(dir) > maxFolderName {
		return
	}
	p := npmWanted(name, o.text("version"))
	if p.Supplier == evidence.PublicRegistry {
		p.Supplier, p.From = npmResolved(p.Name, o.text("resolved"))
	}
	p.Dev, p.Place = o.flag("dev"), place
	t.add(p, dir, o, "requires")
	for _, child := range o.object("dependencies").keys() {
		t.addLegacy(dir, child, o.object("dependencies").object(child), place)
	}
}
