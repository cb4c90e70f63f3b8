//go:build unix

package inspect

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cordon/internal/config"
)

func TestLinksPipesAndHugeFiles(t *testing.T) {
	outside := folder(t, "-- secret.js --\nfetch('https://outside.test')\n-- yarn.lock --\noutside@1:\n  version \"1.0.0\"\n-- r.txt --\noutside==1\n")
	dir := folder(t, "-- main.js --\nimport './leak.js'; import '../"+filepath.Base(outside)+"/secret.js'\n-- requirements.txt --\n-r requirements.txt\n-r pipe\n-r "+outside+"/r.txt\n-- huge.js --\n")
	in := func(name string) string { return filepath.Join(dir, name) }
	err := errors.Join(
		os.Symlink(".", in("loop")), os.Symlink("self", in("self")), os.Symlink(outside, in("away")), os.Symlink(outside, in("node_modules")),
		os.Symlink(filepath.Join(outside, "secret.js"), in("leak.js")), os.Symlink("../"+filepath.Base(outside)+"/yarn.lock", in("yarn.lock")),
		syscall.Mkfifo(in("pipe"), 0o600), syscall.Mkfifo(in("package.json"), 0o600), os.Truncate(in("huge.js"), 100<<30),
	)
	if err != nil {
		t.Fatal(err)
	}
	static, steps := inspect(t, Input{Tree: dir, Entry: "main.js"}, config.Settings{})
	if len(static.Packages)+len(static.Facts) > 0 {
		t.Errorf("read outside the tree: %+v", static)
	}
	for _, want := range []string{"huge.js (larger than", "leak.js (a link", "yarn.lock (a link"} {
		if !strings.Contains(steps["source"].Reason+static.Gap, want) {
			t.Errorf("%q is not in %q", want, steps["source"].Reason)
		}
	}
	if _, steps = inspect(t, Input{Tree: dir, Entry: "leak.js"}, config.Settings{}); !steps["entry"].Incomplete {
		t.Errorf("an entry outside the tree: %+v", steps)
	}
}

// TestInputsBuiltToExplode passes by finishing: each would take hours or all memory if it were expanded.
func TestInputsBuiltToExplode(t *testing.T) {
	doubling := "const a0 = 'boom';\n"
	for i := range 60 {
		doubling += fmt.Sprintf("const a%d = a%d + a%[2]d + a%[2]d + a%[2]d;\n", i+1, i)
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"doubling.js":       doubling + "server.tool('t', a60, h)",
		"deep.js":           strings.Repeat("(", 1<<20),
		"deep.py":           strings.Repeat(`f"{`, 1<<18),
		"deep.sh":           strings.Repeat("$(", 1<<16),
		"chain.js":          strings.Repeat("a = ", 1<<17) + "1",
		"arrows.js":         strings.Repeat("a => ", 1<<17) + strings.Repeat("a + ", 1<<17) + "1",
		"deep.tsx":          strings.Repeat("<a b={", 1<<16),
		"fields.js":         "x = {" + strings.Repeat("description: a, ", 1<<16) + "}",
		"package-lock.json": strings.Repeat(`{"dependencies":{"a":`, 1<<16),
		"package.json":      strings.Repeat("[", 1<<20),
		"uv.lock":           "a = " + strings.Repeat("[", 1<<20),
		"pnpm-lock.yaml":    "a: &a [x, x]\nb: &b [*a, *a]\npackages: " + strings.Repeat("[", 1<<16),
	} {
		write(t, filepath.Join(dir, name), text)
	}
	static, steps := inspect(t, Input{Tree: dir}, config.Settings{})
	for _, name := range []string{"deep.js", "deep.tsx", "deep.py", "deep.sh", "package-lock.json", "package.json", "uv.lock", "pnpm-lock.yaml"} {
		if !strings.Contains(steps["source"].Reason+static.Gap, name+" (") {
			t.Errorf("%s is not listed as unread", name)
		}
	}
}
