package inventory

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"cordon/internal/vet/evidence"
)

// pythonWanted reads a PEP 508 requirement. The name is empty when text is none.
func pythonWanted(text string) evidence.Package {
	text, _, _ = strings.Cut(strings.TrimSpace(text), ";")
	end := strings.IndexFunc(text+" ", func(r rune) bool { return !isLetterOrDigit(r) && !strings.ContainsRune("-_.", r) })
	p := evidence.Package{Ecosystem: evidence.PyPI, Name: normalName(evidence.PyPI, text[:end])}
	spec := strings.TrimSpace(text[end:])
	if strings.HasPrefix(spec, "[") {
		_, spec, _ = strings.Cut(spec, "]")
	}
	spec = strings.Join(strings.Fields(strings.Trim(spec, " ()")), "")
	switch {
	case strings.HasPrefix(spec, "@"):
		p.From = spec[1:]
		p.Supplier = supplierOf(p.From)
	case strings.HasPrefix(spec, "==") && !strings.ContainsAny(spec, "*,"):
		p.Version = strings.TrimLeft(spec, "=")
	case spec == "" || strings.ContainsRune("<>=!~", rune(spec[0])):
		p.Range = spec
	default:
		p.Name = ""
	}
	return p
}

func isLetterOrDigit(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
}

func parsePyproject(f file) (sheet, error) {
	manifest, err := f.toml()
	if err != nil {
		return sheet{}, err
	}
	lines, project, poetry := f.locator(), manifest.object("project"), manifest.object("tool").object("poetry")
	s := sheet{self: &evidence.Package{
		Ecosystem: evidence.PyPI, Name: normalName(evidence.PyPI, cmp.Or(project.text("name"), poetry.text("name"))),
		Version: cmp.Or(project.text("version"), poetry.text("version")), Place: lines.find("\nname"),
		License: cmp.Or(project.text("license"), project.object("license").text("text"), poetry.text("license")),
		Private: slices.ContainsFunc(project.list("classifiers"), func(c any) bool { text, _ := c.(string); return strings.HasPrefix(text, "Private ::") }),
	}}
	sources := manifest.object("tool").object("uv").object("sources")
	want := func(requirements []any, dev bool) {
		for _, requirement := range requirements {
			text, _ := requirement.(string)
			p := pythonWanted(text)
			setPythonSource(&p, sources.object(p.Name))
			p.Place, p.Dev = lines.find(text), dev
			s.wanted = append(s.wanted, p)
		}
	}
	lines.find("dependencies")
	want(project.list("dependencies"), false)
	for _, groups := range []object{project.object("optional-dependencies"), manifest.object("dependency-groups")} {
		for _, group := range groups.keys() {
			want(groups.list(group), true)
		}
	}
	want(manifest.object("tool").object("uv").list("dev-dependencies"), true)
	tables := []object{poetry.object("dependencies"), poetry.object("dev-dependencies")}
	for _, group := range poetry.object("group").keys() {
		tables = append(tables, poetry.object("group").object(group).object("dependencies"))
	}
	for n, table := range tables {
		for _, name := range table.keys() {
			if p := poetryWanted(name, table, lines); name != "python" {
				p.Dev = n > 0
				s.wanted = append(s.wanted, p)
			}
		}
	}
	built := project == nil && slices.ContainsFunc([]string{"setup.py", "setup.cfg"}, func(name string) bool { return f.tree.IsFile(path.Join(path.Dir(f.name), name)) })
	s.dynamic = tables[0] == nil && (built || slices.Contains(project.list("dynamic"), any("dependencies")))
	if build := manifest.object("build-system"); len(build.list("backend-path")) > 0 {
		s.facts = append(s.facts, evidence.Fact{
			Kind: evidence.InstallScript, Subject: "build-backend", Detail: build.text("build-backend"), Place: lines.find("backend-path"), Declared: true,
		})
	}
	return s, nil
}

func poetryWanted(name string, table object, lines *locator) evidence.Package {
	p := evidence.Package{Ecosystem: evidence.PyPI, Name: normalName(evidence.PyPI, name), Place: lines.find("\n" + name)}
	p.Range = cmp.Or(table.text(name), table.object(name).text("version"))
	if exact := strings.TrimPrefix(p.Range, "=="); exact != "" && !strings.ContainsAny(exact, "^~<>=!*,") {
		p.Version, p.Range = exact, ""
	}
	setPythonSource(&p, table.object(name))
	return p
}

// setPythonSource reads the table with which uv, Poetry, PDM and Pipenv say where a package comes from.
func setPythonSource(p *evidence.Package, source object) {
	address := cmp.Or(source.text("git"), source.text("url"), source.object("vcs").text("url"), source.object("archive").text("url"))
	switch kind := source.text("type"); {
	case kind == "legacy" || source.text("registry") != "":
		p.From = cmp.Or(source.text("registry"), address)
	case kind == "directory" || kind == "file" || source.flag("workspace") || source["directory"] != nil ||
		cmp.Or(source.text("path"), source.text("editable"), source.text("virtual")) != "":
		p.Supplier = evidence.Folder
	case address != "":
		p.Supplier, p.From = evidence.URL, address
	}
}

// parsePythonLock reads the lockfiles of uv, Poetry and PDM, and pylock.toml.
func parsePythonLock(f file) (sheet, error) {
	lock, err := f.toml()
	var s sheet
	lines := f.locator()
	for _, item := range append(lock.list("package"), lock.list("packages")...) {
		o := asObject(item)
		e := entry{Package: evidence.Package{Ecosystem: evidence.PyPI, Name: normalName(evidence.PyPI, o.text("name")), Version: o.text("version")}}
		e.Place, e.keys = lines.find("\nname = \""+o.text("name")+`"`), []string{e.Name + " " + e.Version}
		e.Dev = o.text("category") == "dev" || slices.Equal(o.list("groups"), []any{"dev"})
		setPythonSource(&e.Package, o)
		setPythonSource(&e.Package, o.object("source"))
		needs := o.list("dependencies")
		for _, extra := range o.object("optional-dependencies").keys() {
			needs = append(needs, o.object("optional-dependencies").list(extra)...)
		}
		for _, name := range o.object("dependencies").keys() {
			needs = append(needs, name)
		}
		for _, need := range needs {
			text, _ := need.(string)
			name := pythonWanted(cmp.Or(text, asObject(need).text("name"))).Name
			e.needs = append(e.needs, strings.TrimSpace(name+" "+asObject(need).text("version")))
		}
		s.resolved = append(s.resolved, e)
	}
	return s, err
}

func parsePipfileLock(f file) (sheet, error) {
	lock, err := f.json()
	var s sheet
	lines := f.locator()
	for _, section := range []string{"default", "develop"} {
		for _, name := range lock.object(section).keys() {
			o := lock.object(section).object(name)
			p := pythonWanted(name + o.text("version"))
			p.Dev, p.Place = section == "develop", lines.find(`"`+name+`"`)
			setPythonSource(&p, o)
			s.resolved = append(s.resolved, entry{Package: p})
		}
	}
	return s, err
}

// parsePkgInfo reads the metadata of a wheel or a source distribution.
func parsePkgInfo(f file) (sheet, error) {
	self, wanted := pythonMetadata(f)
	return sheet{self: &self, wanted: wanted}, nil
}

// pythonMetadata reads the headers of METADATA or PKG-INFO. What only an extra needs is marked Dev.
func pythonMetadata(f file) (self evidence.Package, wanted []evidence.Package) {
	self = evidence.Package{Ecosystem: evidence.PyPI, Place: evidence.Place{File: f.name}}
	var expression, classifier string
	number := 0
	for line := range strings.Lines(string(f.data)) {
		number++
		if strings.TrimRight(line, "\r\n") == "" {
			break
		}
		key, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimSpace(value); key {
		case "Name":
			self.Name = normalName(evidence.PyPI, value)
		case "Version":
			self.Version = value
		case "License":
			if len(value) < 60 && value != "UNKNOWN" {
				self.License = value
			}
		case "License-Expression":
			expression = value
		case "Classifier":
			if strings.HasPrefix(value, "License ::") {
				classifier = value[strings.LastIndex(value, "::")+2:]
			}
		case "Requires-Dist":
			p := pythonWanted(value)
			p.Dev, p.Place = strings.Contains(value, "extra ==") || strings.Contains(value, "extra=="), evidence.Place{File: f.name, Line: number}
			wanted = append(wanted, p)
		}
	}
	self.License = cmp.Or(expression, self.License, strings.TrimSpace(classifier))
	return self, wanted
}
