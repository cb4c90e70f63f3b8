package inventory

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"cordon/internal/vet/evidence"
)

func parseCargoManifest(f file) (sheet, error) {
	manifest, err := f.toml()
	lines, crate := f.locator(), manifest.object("package")
	s := sheet{self: &evidence.Package{
		Ecosystem: evidence.Cargo, Name: crate.text("name"), Version: crate.text("version"), License: crate.text("license"),
		Private: crate["publish"] == false, Place: lines.find("\nname"),
	}}
	owners := []object{manifest, manifest.object("workspace")}
	for _, platform := range manifest.object("target").keys() {
		owners = append(owners, manifest.object("target").object(platform))
	}
	table := object{}
	for _, owner := range owners {
		maps.Copy(table, owner.object("build-dependencies"))
		maps.Copy(table, owner.object("dependencies"))
	}
	for _, name := range table.keys() {
		o := table.object(name)
		p := evidence.Package{Ecosystem: evidence.Cargo, Name: cmp.Or(o.text("package"), name), Range: cmp.Or(table.text(name), o.text("version")), Place: lines.find("\n" + name)}
		if p.From = o.text("git"); p.From != "" {
			p.Supplier = evidence.URL
		} else if o.text("path") != "" {
			p.Supplier = evidence.Folder
		}
		s.wanted = append(s.wanted, p)
	}
	if script := path.Join(path.Dir(f.name), "build.rs"); f.tree.IsFile(script) {
		s.facts = append(s.facts, evidence.Fact{Kind: evidence.InstallScript, Subject: "build.rs", Place: evidence.Place{File: script, Line: 1}, Declared: true})
	}
	return s, err
}

func parseCargoLock(f file) (sheet, error) {
	lock, err := f.toml()
	var s sheet
	lines := f.locator()
	for _, item := range lock.list("package") {
		o := asObject(item)
		e := entry{Package: evidence.Package{Ecosystem: evidence.Cargo, Name: o.text("name"), Version: o.text("version")}}
		e.Place, e.keys = lines.find("\nname = \""+e.Name+`"`), []string{e.Name + " " + e.Version}
		switch kind, address, _ := strings.Cut(o.text("source"), "+"); {
		case kind == "":
			e.Supplier = evidence.Folder
		case kind == "git":
			e.Supplier, e.From = evidence.URL, address
		case address != "https://github.com/rust-lang/crates.io-index":
			e.From = address
		}
		for _, need := range o.list("dependencies") {
			text, _ := need.(string)
			key, _, _ := strings.Cut(text, " (")
			e.needs = append(e.needs, key)
		}
		s.resolved = append(s.resolved, e)
	}
	return s, err
}
