package config

import "os"

// ExecutableVariable tells cordon in a container where cordon is on the host.
const ExecutableVariable = "CORDON_EXECUTABLE"

// Executable is the path by which the user's other programs can start cordon.
func Executable() string {
	if path := os.Getenv(ExecutableVariable); path != "" {
		return path
	}
	path, _ := os.Executable()
	return path
}
