package inventory

import (
	"golang.org/x/mod/modfile"

	"cordon/internal/vet/evidence"
)

// parseGoMod reads go.mod, which since Go 1.17 lists every module of the build.
func parseGoMod(f file) (sheet, error) {
	mod, err := modfile.Parse("go.mod", f.data, nil)
	if err != nil {
		// The lax form accepts directives of later Go versions, but drops replacements.
		if mod, err = modfile.ParseLax("go.mod", f.data, nil); err != nil {
			return sheet{}, err
		}
	}
	var s sheet
	if mod.Module != nil {
		s.self = &evidence.Package{Ecosystem: evidence.Go, Name: mod.Module.Mod.Path, Place: evidence.Place{File: f.name, Line: mod.Module.Syntax.Start.Line}}
	}
	replaced := map[string]*modfile.Replace{}
	for _, r := range mod.Replace {
		replaced[r.Old.Path] = r
	}
	for _, required := range mod.Require {
		p := evidence.Package{
			Ecosystem: evidence.Go, Name: required.Mod.Path, Version: required.Mod.Version, Direct: !required.Indirect,
			Place: evidence.Place{File: f.name, Line: required.Syntax.Start.Line},
		}
		switch r := replaced[p.Name]; {
		case r == nil || r.Old.Version != "" && r.Old.Version != p.Version:
		case r.New.Version == "":
			p.Supplier, p.From = evidence.Folder, r.New.Path
		default:
			p.Name, p.Version = r.New.Path, r.New.Version
		}
		s.resolved = append(s.resolved, entry{Package: p})
	}
	return s, nil
}
