package finding

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const fingerprintLength = 16

// Fingerprint names a finding across runs. It covers what was found and where, and leaves out all
// that an unrelated edit changes: the line, the wording, the proof and the package's version.
func Fingerprint(f Finding) string {
	name := f.Package
	if at := strings.LastIndex(name, "@"); at > 0 {
		name = name[:at]
	}
	sum := sha256.Sum256([]byte(strings.Join([]string{f.Rule, f.Tool, f.Argument, f.Subject, f.Advisory, name, f.File}, "\x00")))
	return hex.EncodeToString(sum[:])[:fingerprintLength]
}
