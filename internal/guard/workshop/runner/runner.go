// Package runner holds the Python that serves authored tools inside a cell, and lays out its files.
package runner

import (
	"embed"
	"encoding/json"
	"io/fs"
	"path"
)

//go:embed *.py
var sources embed.FS

const (
	// Python is the host program that runs them.
	Python = "python3"
	// MaxResult bounds, in bytes, the JSON of what a tool returns.
	MaxResult = 1 << 20

	guestDir = "/srv/runner"
)

// A Tool is one version of an authored tool.
type Tool struct {
	Code string `json:"code"`
	// Definition is listed as it is, so that no code runs before a call.
	Definition json.RawMessage `json:"definition"`
}

// A Manifest is all that the runner serves.
type Manifest struct {
	Tools map[string]Tool `json:"tools"`
	// Secrets names the variables that make up the secrets mapping.
	Secrets []string `json:"secrets"`
	// Draft answers in the form that an author needs: the bare value, or a traceback.
	Draft bool `json:"draft"`
}

// Serve is the command of a server. Python's site module stays off, and with it the host's packages.
func Serve() []string { return command("serve.py") }

// Describe is the command that reads a tool's code on its input, runs none of it, and prints a Description.
func Describe() []string { return command("describe.py") }

func command(file string) []string {
	return []string{Python, "-I", "-S", "-u", path.Join(guestDir, file)}
}

// A Description is what a tool's signature and docstring say, or else why its code is no tool.
type Description struct {
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
	Error       string          `json:"error"`
}

// Files gives the runner and the manifest by their guest paths.
func (m Manifest) Files() map[string][]byte {
	files := map[string][]byte{}
	// Neither embedded files nor definitions that were parsed before can fail.
	names, _ := fs.Glob(sources, "*.py")
	for _, name := range names {
		files[path.Join(guestDir, name)], _ = sources.ReadFile(name)
	}
	files[path.Join(guestDir, "manifest.json")], _ = json.Marshal(struct {
		Manifest
		MaxResult int `json:"max_result"`
	}{m, MaxResult})
	return files
}
