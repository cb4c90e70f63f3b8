package trace

import "strings"

// The guest's home and working folder. They stand here so that packages which start no cell can name them.
const (
	Home    = "/home/dev"
	Project = Home + "/project"
)

// Tilde shortens a path in the guest's home.
func Tilde(file string) string {
	if rest, ok := strings.CutPrefix(file, Home+"/"); ok {
		return "~/" + rest
	}
	return file
}
