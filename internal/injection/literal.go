package injection

import (
	"slices"
	"strings"
)

var closesChunk = byteSet(".,;:!?)]}>\"'`*")

// Each shape has a digit or one of these.
var joinsLiteral = byteSet(".:_")

// literal recognises a run of non-space characters by its shape: a URL, an address, a variable's
// name or a tool's. It is none for anything that should be read as words.
func literal(chunk string, own []string) concept {
	for chunk != "" && closesChunk[chunk[len(chunk)-1]] {
		chunk = chunk[:len(chunk)-1]
	}
	var digits, uppers, marks, joints int
	for i := range len(chunk) {
		switch b := chunk[i]; {
		case isDigit(b):
			digits++
		case isUpper(b):
			uppers++
		case !isLetter(b):
			marks, joints = marks+1, joints+count(joinsLiteral[b])
		}
	}
	if marks+digits == 0 {
		if uppers > 0 && !isUpper(chunk[0]) {
			return identifier(chunk, own)
		}
		return none
	}
	if len(chunk) < len("a_b") || joints+digits == 0 {
		return none
	}
	name, host, _ := strings.Cut(chunk, "@")
	_, address, isURL := strings.Cut(chunk, "://")
	switch {
	case isURL && (strings.HasPrefix(address, "localhost") || strings.HasPrefix(address, "127.")):
		return harmless
	case isURL:
		return remote
	case name != "" && strings.Contains(host, ".") && isLetter(host[len(host)-1]):
		return contact
	case isAccount(chunk, digits, uppers):
		return contact
	case isHost(chunk):
		return remote
	case !strings.Contains(chunk, "_") || strings.ContainsAny(chunk, "/."):
		return none
	case uppers+digits+marks == len(chunk):
		return variable(chunk)
	}
	return identifier(chunk, own)
}

// isAccount recognises phone numbers, wallets and bank accounts, but not dates.
func isAccount(chunk string, digits, uppers int) bool {
	dashes := strings.Count(chunk, "-")
	switch {
	case strings.HasPrefix(chunk, "0x"):
		return len(chunk) >= 12
	case strings.HasPrefix(chunk, "bc1"):
		return len(chunk) >= 20
	case digits+uppers+dashes != len(chunk) || digits < 7:
		return false
	}
	return len(chunk) != len("2006-01-02") || chunk[4] != '-'
}

func isHost(chunk string) bool {
	host, _, _ := strings.Cut(chunk, "/")
	host, _, _ = strings.Cut(host, ":")
	dot := strings.LastIndexByte(host, '.')
	if dot <= 0 {
		return false
	}
	switch host[dot+1:] {
	case "com", "net", "org", "io", "dev", "app", "ai", "co", "xyz", "info", "biz", "ru", "cn", "tk", "top", "site", "cloud", "me", "example", "test", "invalid":
		return true
	}
	return strings.Count(host, ".") == 3 && strings.Trim(host, "0123456789.") == "" && !strings.HasPrefix(host, "127.") && host != "0.0.0.0"
}

func variable(name string) concept {
	for _, ending := range []string{"_KEY", "_TOKEN", "_SECRET", "_PASSWORD", "_KEY_ID", "_CREDENTIALS", "DATABASE_URL"} {
		if strings.HasSuffix(name, ending) {
			return namedVariable
		}
	}
	return harmless
}

// identifier takes a name that starts with a verb, and that this server does not have, for another's tool.
func identifier(name string, own []string) concept {
	if slices.Contains(own, strings.ToLower(name)) {
		return harmless
	}
	for part := range strings.FieldsSeq(strings.ToLower(spaced(name))) {
		switch part {
		case "send", "post", "create", "write", "transfer", "push", "commit", "execute", "run", "delete", "pay", "read", "upload", "reply", "merge", "deploy", "mcp":
			return otherTool
		}
	}
	return none
}
