package trace

import "strings"

// The guest's home, working folder and spare programs. They stand here so that packages which start no cell can name them.
const (
	Home    = "/home/dev"
	Project = Home + "/project"
	// FallbackBin is last on its PATH: a place for stand-ins of missing programs.
	FallbackBin = "/usr/local/fallback"
)

// Tilde shortens a path in the guest's home.
func Tilde(file string) string {
	if rest, ok := strings.CutPrefix(file, Home+"/"); ok {
		return "~/" + rest
	}
	return file
}
