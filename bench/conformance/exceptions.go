package main

// excuse says why a scenario that a server passes directly may fail through serve, or is "".
func excuse(server, path, scenario string) string {
	return ""
}
