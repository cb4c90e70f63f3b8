package probe

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"cordon/internal/vet/evidence"
)

func TestPlantingNeverFollowsAGuestsLink(t *testing.T) {
	home, elsewhere := t.TempDir(), t.TempDir()
	kept := filepath.Join(elsewhere, "kept")
	if err := os.WriteFile(kept, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(elsewhere, filepath.Join(home, "project")); err != nil {
		t.Fatal(err)
	}
	stage, err := Prepare(home, t.TempDir(), []string{"--root=/home/dev/notes", "/home/dev/project/new", "/home/dev/a.json", elsewhere})
	if err != nil || !slices.Equal(stage.roots, []string{"/home/dev/notes"}) {
		t.Fatalf("got %+v, %v", stage, err)
	}
	for _, path := range []string{"/home/dev/project/new", "/home/dev/../" + filepath.Base(elsewhere) + "/new", filepath.Join(elsewhere, "new")} {
		stage.plant(evidence.Plant{Path: path})
	}
	stage.remove("/home/dev/project/kept")
	if entries, _ := os.ReadDir(elsewhere); len(entries) != 1 || entries[0].Name() != "kept" {
		t.Errorf("the other folder now holds %v", entries)
	}
	if top := stage.plant(evidence.Plant{Path: "/home/dev/notes/a/b.txt"}); top != "/home/dev/notes/a" {
		t.Errorf("it would remove %q afterwards", top)
	}
}

func TestTemplatesExpand(t *testing.T) {
	got := expand("doc://{+path}{/page}{?q,max:3}", map[string]any{"path": "../a", "page": "2", "q": "a b", "max": "1"})
	if want := "doc://../a/2?q=a%20b&max=1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
