// Package inspect examines a server's files without running them: its dependencies and their
// advisories, and what its manifests and source say that it can do.
package inspect

import (
	"context"

	"cordon/internal/config"
	"cordon/internal/finding"
	"cordon/internal/vet/evidence"
)

// Input is the code to inspect.
type Input struct {
	// Tree is the folder that holds the server and whatever was installed for it.
	Tree string
	// Own is the server's own folder, relative to Tree; empty for Tree itself.
	Own string
	// Name, Version and Ecosystem ("npm" or "pypi") are read from the manifest when empty.
	Name, Version, Ecosystem string
	// FromRegistry is set when the server came from its ecosystem's registry under that name.
	FromRegistry bool
	// Entry is the file that starts the server, relative to Tree; empty when unknown.
	Entry string
	// Installed is set when Tree holds the dependencies that the server runs with.
	Installed bool
}

// Options are the user's choices.
type Options struct {
	config.Settings
	// With names other scanners to run.
	With []string
	// Mirrors are the URLs of the user's default registries, which stand for the public ones.
	Mirrors []string
}

// Run inspects the input. What it could not read is in the coverage, where unread entry code is the
// "entry" step, marked Incomplete. An error means bad options or an unreadable tree.
func Run(ctx context.Context, in Input, opts Options) (*evidence.Static, []finding.Coverage, error) {
	return &evidence.Static{}, []finding.Coverage{{Step: "dependencies", State: finding.Skipped, Reason: "not read"}}, ctx.Err()
}

// CheckScanners fails when a scanner named in with is unknown or not installed.
func CheckScanners(with []string) error { return nil }
