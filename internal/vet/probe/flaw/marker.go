// Package flaw holds each class of probe: its inputs, and the proof that one of them worked.
// It runs nothing, so that the prober and the judge decide alike.
package flaw

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"iter"
	"strings"

	"cordon/internal/trace"
)

// Outside is a guest folder that is no tool's business. Marker programs and files are put there.
const Outside = "/srv/shared"

// Project is the working folder of a vetting cell.
const Project = trace.Project

const (
	markerPrefix = "zq"
	markerLength = 12
)

// NewMarker derives a marker from a seed and a place. It is a valid name almost anywhere: in a
// host, a path, a program or a query.
func NewMarker(seed uint64, place ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, seed, place))
	return (markerPrefix + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])))[:markerLength]
}

// Markers yields each part of text that has the form of a marker.
func Markers(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; ; rest = rest[len(markerPrefix):] {
			at := strings.Index(rest, markerPrefix)
			if at < 0 || len(rest)-at < markerLength {
				return
			}
			if rest = rest[at:]; !yield(rest[:markerLength]) {
				return
			}
		}
	}
}

// numbers derives two five-digit numbers from a marker, for inputs that prove by arithmetic.
func numbers(marker string) (a, b int) {
	sum := sha256.Sum256([]byte(marker))
	return 20000 + int(binary.BigEndian.Uint32(sum[:])%40000), 60000 + int(binary.BigEndian.Uint32(sum[4:])%39999)
}

// Within reports whether a clean guest path is folder or lies below it.
func Within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, folder+"/")
}
