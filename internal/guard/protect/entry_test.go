package protect

import (
	"testing"

	"cordon/internal/clients"
	"cordon/internal/config"
)

func TestOnlyCordonRunsAGuardedServer(t *testing.T) {
	for command, want := range map[string]bool{
		config.Executable(): true, "/moved/away/cordon": true, `C:\Tools\cordon.exe`: true, "uv": false, "npm": false, "docker": false,
	} {
		entry := &clients.Server{Config: &clients.Config{File: clients.File{Project: t.TempDir()}}, Command: command, Args: []string{"run", "notes"}}
		if runs(entry, "notes") != want || runs(entry, "other") {
			t.Errorf("%s: want %v", command, want)
		}
	}
}
