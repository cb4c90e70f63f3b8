package code

import (
	"bytes"
	"path/filepath"
	"testing"

	"golang.org/x/tools/txtar"

	"cordon/internal/vet/inspect/syntax"
)

// FuzzSource reads any bytes as every language: nothing may panic, and every line must be in the file.
func FuzzSource(f *testing.F) {
	names, _ := filepath.Glob("../testdata/*.txtar")
	for _, name := range names {
		archive, _ := txtar.ParseFile(name)
		for _, file := range archive.Files {
			f.Add(file.Data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := &reading{name: "file"}
		for _, language := range []syntax.Language{syntax.JavaScript, syntax.Python, syntax.Go} {
			_ = readProgram(file, syntax.Parse(language, data))
		}
		_ = readProgram(file, syntax.ParseJSX(data))
		_ = readShell(file, data)
		findSecrets(file, data, false)
		(&reader{readings: []*reading{file}}).tools()
		for _, fact := range file.facts {
			if fact.Line > bytes.Count(data, []byte("\n"))+1 {
				t.Errorf("%+v is past the end", fact)
			}
		}
	})
}
