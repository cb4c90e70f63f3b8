package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cordon/bench/internal/rig"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/inspect/inventory"
)

// realProjects has npm and uv resolve two projects, without running any package's code, and takes this module's go.mod.
func realProjects(r *rig.Rig) (dirs []string) {
	for _, project := range []struct {
		name, manifest, text string
		lock                 []string
	}{
		{"npm", "package.json", `{"name": "sample", "version": "1.0.0", "dependencies": {"@modelcontextprotocol/sdk": "1", "axios": "1"},
			"devDependencies": {"eslint": "9", "jest": "29"}}`, []string{"npm", "install", "--package-lock-only", "--ignore-scripts", "--no-audit", "--silent"}},
		{"uv", "pyproject.toml", "[project]\nname = 'sample'\nversion = '1.0.0'\nrequires-python = '>=3.11'\ndependencies = ['mcp[cli]', 'pandas', 'requests']\n",
			[]string{"uv", "lock", "--no-build", "--quiet"}},
		{"go", "go.mod", string(rig.Must(os.ReadFile("go.mod"))), nil},
	} {
		dir := filepath.Join(r.Dir, project.name)
		write(filepath.Join(dir, project.manifest), []byte(project.text))
		if dirs = append(dirs, dir); project.lock != nil {
			command := r.Command(project.lock...)
			command.Dir = dir
			rig.Check(command.Run())
		}
	}
	return dirs
}

func compareLists(r *rig.Rig, project string) bool {
	ours, theirs := map[string]evidence.Package{}, syftList(r, project)
	for _, p := range scan(r, project).Packages {
		if p.Own { // syft counts the project among its packages.
			delete(theirs, p.PURL)
		} else {
			ours[p.PURL] = p
		}
	}
	extra, missed := only(ours, theirs), only(theirs, ours)
	fmt.Printf("packages of %s: %d, syft %d, differences %d\n", filepath.Base(project), len(ours), len(theirs), len(extra)+len(missed))
	printEach("only cordon", extra)
	printEach("only syft", missed)
	return len(ours) > 0 && len(extra)+len(missed) == 0
}

// syftList asks for development dependencies too, which syft leaves out by default.
func syftList(r *rig.Rig, project string) map[string]bool {
	var out bytes.Buffer
	command := r.Command("syft", "scan", "dir:"+project, "--quiet", "--output", "json")
	command.Env, command.Stdout = append(command.Env, "SYFT_CHECK_FOR_APP_UPDATE=false", "SYFT_JAVASCRIPT_INCLUDE_DEV_DEPENDENCIES=true"), &out
	rig.Check(command.Run())
	var report struct {
		Artifacts []struct{ Name, Version, PURL string }
	}
	rig.Check(json.Unmarshal(out.Bytes(), &report))
	ecosystems := map[string]string{"pkg:npm": evidence.NPM, "pkg:pypi": evidence.PyPI, "pkg:golang": evidence.Go, "pkg:cargo": evidence.Cargo}
	list := map[string]bool{}
	for _, a := range report.Artifacts {
		kind, _, _ := strings.Cut(a.PURL, "/")
		list[inventory.PURL(ecosystems[kind], a.Name, strings.TrimSuffix(a.Version, "UNKNOWN"))] = true
	}
	return list
}
