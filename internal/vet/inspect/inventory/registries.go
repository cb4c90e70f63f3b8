package inventory

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strings"

	"cordon/internal/safetext"
	"cordon/internal/vet/inspect/tree"
)

// Registries is the user's own package-manager setup, which tells public names from private ones.
type Registries struct {
	// Mirrors are URLs that stand for the public registries.
	Mirrors []string
	// PrivateScopes are the npm scopes, such as "@acme", that have a registry of their own.
	PrivateScopes []string
	// GoPrivate is the value of GOPRIVATE.
	GoPrivate string
}

// UserRegistries reads the user's settings. The project's own .npmrc can only keep more names private.
func UserRegistries(t *tree.Tree, own string, mirrors []string) Registries {
	r := Registries{Mirrors: mirrors, GoPrivate: os.Getenv("GOPRIVATE")}
	home, _ := os.UserHomeDir()
	users, _ := safetext.ReadFile(cmp.Or(os.Getenv("NPM_CONFIG_USERCONFIG"), filepath.Join(home, ".npmrc")), maxManifest)
	projects, _ := t.Read(path.Join(own, ".npmrc"), maxManifest)
	for line := range strings.Lines(string(users) + "\n" + string(projects)) {
		key, value, _ := strings.Cut(strings.Join(strings.Fields(line), ""), "=")
		if scope, scoped := strings.CutSuffix(key, ":registry"); scoped && !strings.Contains(value, "//"+publicHosts[0]) {
			r.PrivateScopes = append(r.PrivateScopes, scope)
		}
	}
	return r
}
