package hooks

import (
	"os/exec"
	"strings"
	"testing"
)

// A link to a name that gVisor has dropped would still compile.
func TestGVisorHasTheTimeouts(t *testing.T) {
	for _, name := range []string{"deepSleepTimeout", "handshakeTimeout"} {
		doc, err := exec.CommandContext(t.Context(), "go", "doc", "-u", "gvisor.dev/gvisor/pkg/sentry/platform/systrap."+name).CombinedOutput()
		if err != nil || !strings.Contains(string(doc), name+" uint64") {
			t.Errorf("%s is no variable of type uint64: %v\n%s", name, err, doc)
		}
	}
}
