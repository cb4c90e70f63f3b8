package source

import (
	"os"
	"testing"
	"time"

	"cordon/internal/source/sourcetest"
)

func TestPruningSparesWhatAPolicyRuns(t *testing.T) {
	registry, options := sourcetest.Use(t), newOptions(t)
	registry.Npm("guarded@1.0.0", `"bin": "index.js"`, files{"index.js": `console.log("up")`})
	registry.Npm("tried@1.0.0", `"bin": "index.js"`, nil)
	guarded, _ := setUp(t, "npm:guarded", options)
	tried, _ := setUp(t, "npm:tried", options)
	ensure := func() *Package {
		p, err := Ensure(t.Context(), Pin{guarded.Pinned, guarded.Digest, guarded.Lock}, options, nil)
		must(t, err)
		t.Cleanup(func() { p.Close() })
		return p
	}
	ensure()
	registry.Close()

	later := time.Now().AddDate(0, 2, 0)
	must(t, os.Chtimes(tried.Source, later, later))
	tried.cache.Prune(later)
	for dir, want := range map[string]bool{tried.Tree: false, tried.Source: true, guarded.Source: false} {
		equal(t, isFolder(dir), want)
	}
	equal(t, output(t, ensure(), ""), "up")
}
