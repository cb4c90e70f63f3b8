package main

// excuse says why a scenario that a server passes directly may fail through serve, or is "".
func excuse(server, path, scenario string) string {
	switch {
	case scenario == "json-schema-2020-12" && path == "/mcp":
		return "it looks for a bare name in the list, where the shared endpoint shows SERVER__TOOL"
	case server == "everything" && (scenario == "tools-call-simple-text" || scenario == "tools-call-error"):
		return "the server lacks the tool, and passes only because it says so in a result; cordon gives the protocol's error for an unknown tool"
	}
	return ""
}
