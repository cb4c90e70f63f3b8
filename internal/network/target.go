package network

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
)

// hiddenPercent stands for "%" while net/http reads a path with a bad escape, which it would refuse
// although clients send such paths and most servers take them. No text holds this byte.
const hiddenPercent = "\xff"

// hideBadEscapes edits the start of a request in place.
func hideBadEscapes(start []byte) {
	path, ok := bytes.CutPrefix(bytes.TrimLeft(start, methodLetters), []byte(" /"))
	if end := bytes.IndexAny(path, " ?\r\n"); end >= 0 {
		path = path[:end]
	}
	if !ok {
		return
	}
	if _, err := url.PathUnescape(string(path)); err != nil {
		copy(path, bytes.ReplaceAll(path, []byte("%"), []byte(hiddenPercent)))
	}
}

// restoreTarget undoes hideBadEscapes, so that the path is recorded and passed on as it was sent.
func restoreTarget(r *http.Request) {
	r.URL.Opaque = ""
	path, _, _ := strings.Cut(r.RequestURI, "?")
	if !strings.HasPrefix(path, "/") || !strings.Contains(path, hiddenPercent) {
		return
	}
	r.URL.Path, r.URL.RawPath = strings.ReplaceAll(path, hiddenPercent, "%"), ""
	// After two slashes, an opaque target would name a host.
	if !strings.HasPrefix(path, "//") {
		r.URL.Opaque = r.URL.Path
	}
}
