package inventory

import (
	"path/filepath"
	"testing"

	"golang.org/x/tools/txtar"

	"cordon/internal/vet/evidence"
	"cordon/internal/vet/inspect/tree"
)

func TestLookAlike(t *testing.T) {
	for name, want := range map[string]string{
		"crossenv": "cross-env", "lodahs": "lodash", "1odash": "lodash", "expres": "express", "axois": "axios",
		"@modelcontextprotocoI/sdk": "@modelcontextprotocol", "@modelcontextprotoco/sdk": "@modelcontextprotocol",
		"lodash": "", "preact": "", "mysql2": "", "tslint": "", "color": "", "@acme/lodahs": "", "express-ws": "",
	} {
		if got := lookAlike(evidence.NPM, name); got != want {
			t.Errorf("%s looks like %q, want %q", name, got, want)
		}
	}
}

// FuzzFormats reads any bytes as every format: nothing may panic, and every edge must lead to a listed package.
func FuzzFormats(f *testing.F) {
	names, _ := filepath.Glob("../testdata/*.txtar")
	for _, name := range names {
		archive, _ := txtar.ParseFile(name)
		for _, file := range archive.Files {
			f.Add(file.Data)
		}
	}
	empty, err := tree.Open(f.TempDir())
	if err != nil {
		f.Fatal(err)
	}
	defer empty.Close()
	f.Fuzz(func(t *testing.T, data []byte) {
		c := newCollector(Input{})
		for _, format := range formats {
			if s, err := format.parse(file{empty, format.pattern, data}); err == nil {
				c.addResolved(s)
				c.addWanted(s)
			}
		}
		c.finish()
		for _, p := range c.Packages {
			for _, needed := range p.Needs {
				if c.byPURL[needed] == nil {
					t.Errorf("%s needs %s, which is not listed", p.PURL, needed)
				}
			}
		}
	})
}
