package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages under internal/ from top to bottom. None may import one above its own.
var layers = [][]string{
	{"cli"},
	{"guard"},
	{"vet"},
	{"source", "clients", "container", "injection"},
	{"mcp", "network"},
	{"cell"},
	{"finding", "policy", "secret", "config", "trace", "safetext", "atomicfile", "hint", "cores", "fairtime", "cmdline", "jsonc", "manifest", "sensitive", "testkit", "mcp/wire"},
}

func layerOf(pkg string) int {
	pkg = strings.TrimPrefix(pkg, "cordon/internal/")
	top, _, _ := strings.Cut(pkg, "/")
	for _, name := range []string{pkg, top} {
		if i := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) }); i >= 0 {
			return i
		}
	}
	return -1
}

// ownImports maps each package under internal/ to those of ours in its Imports or Deps.
func ownImports(t *testing.T, field string) map[string][]string {
	out, err := exec.Command("go", "list", "-f", "{{.ImportPath}} {{join ."+field+` " "}}`, "cordon/internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		names := strings.Fields(line)
		imports[names[0]] = slices.DeleteFunc(names[1:], func(name string) bool { return !strings.HasPrefix(name, "cordon/") })
	}
	return imports
}

func TestImportsPointDown(t *testing.T) {
	t.Parallel()
	for pkg, imports := range ownImports(t, "Imports") {
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, imported := range imports {
			if layerOf(imported) < layerOf(pkg) {
				t.Errorf("%s imports %s, which is above it", pkg, imported)
			}
		}
	}
}

func TestJudgingRunsNothing(t *testing.T) {
	t.Parallel()
	deps := ownImports(t, "Deps")
	for _, pure := range []string{"vet/judge", "vet/derive", "vet/report"} {
		for _, active := range []string{"cell", "network", "mcp", "source", "vet/probe", "vet/inspect", "vet/model"} {
			if slices.Contains(deps["cordon/internal/"+pure], "cordon/internal/"+active) {
				t.Errorf("%s depends on %s", pure, active)
			}
		}
	}
}
