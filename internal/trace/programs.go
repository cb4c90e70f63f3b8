package trace

import (
	"slices"
	"strings"
)

// IsShell reports whether a program of that name is a shell.
func IsShell(name string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh", "ash", "ksh", "mksh", "csh", "tcsh", "fish", "busybox"}, name)
}

// IsInterpreter reports whether a program of that name runs the script that it is given.
func IsInterpreter(name string) bool {
	return IsShell(name) || slices.Contains([]string{"node", "perl", "ruby", "php"}, name) || strings.HasPrefix(name, "python")
}
