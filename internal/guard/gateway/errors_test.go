package gateway

import (
	"strings"
	"testing"

	"cordon/internal/mcp"
)

func TestAMissingScopeIsNamedOnlyInTheLog(t *testing.T) {
	r := classify(&mcp.LoginError{Status: 403, Challenge: []string{`Bearer error="insufficient_scope", scope="files:write"`}}, "acme")
	if !strings.Contains(r.message, "login acme --scope") || strings.Contains(r.message, "files:write") || !strings.Contains(r.cause.Error(), "files:write") {
		t.Errorf("the caller gets %q, and the log %q", r.message, r.cause)
	}
}
