package safetext

import "unicode/utf8"

// IsASCII reports whether text has no room for invisible or look-alike Unicode.
func IsASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
