package launch

import (
	"os"
	"path/filepath"
	"testing"

	"cordon/internal/config"
	"cordon/internal/guard/folders"
	"cordon/internal/policy"
)

func TestAuthoredServersAndFolderGrantsShareAStateFolder(t *testing.T) {
	around := folders.Surroundings{Settings: config.Settings{StateDir: t.TempDir()}}
	// Earlier versions left this, as a file or as a folder.
	if err := os.Mkdir(filepath.Join(around.Settings.StateDir, "empty"), 0o700); err != nil {
		t.Fatal(err)
	}
	grants, err := folders.Check([]policy.Folder{{Path: t.TempDir()}}, around)
	if err == nil {
		_, err = folders.Protect(grants, around.Settings)
	}
	if err == nil {
		_, err = hideHostPackages(around.Settings.StateDir)
	}
	if err != nil {
		t.Error(err)
	}
}
