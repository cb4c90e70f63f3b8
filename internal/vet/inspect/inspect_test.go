package inspect

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"cordon/internal/config"
	"cordon/internal/finding"
	"cordon/internal/vet/evidence"
)

// folder writes the files of a txtar archive to a new folder.
func folder(t testing.TB, archive string) string {
	t.Helper()
	dir := t.TempDir()
	for _, file := range txtar.Parse([]byte(archive)).Files {
		write(t, filepath.Join(dir, file.Name), string(file.Data))
	}
	return dir
}

func write(t testing.TB, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func inspect(t testing.TB, in Input, settings config.Settings, with ...string) (*evidence.Static, map[string]finding.Coverage) {
	t.Helper()
	settings.CacheDir = t.TempDir()
	static, coverage, err := Run(t.Context(), in, Options{Settings: settings, With: with})
	if err != nil {
		t.Fatal(err)
	}
	steps := map[string]finding.Coverage{}
	for _, c := range coverage {
		steps[c.Step] = c
	}
	return static, steps
}

func describe(static *evidence.Static, steps map[string]finding.Coverage) (lines []string) {
	flags := func(set map[string]bool) (text string) {
		for _, name := range []string{"own", "direct", "dev", "private", "notable", "aside"} {
			if set[name] {
				text += " " + name
			}
		}
		return text
	}
	for _, p := range static.Packages {
		line := "package " + p.PURL + flags(map[string]bool{"own": p.Own, "direct": p.Direct, "dev": p.Dev, "private": p.Private})
		if p.License != "" {
			line += " " + p.License
		}
		if len(p.Needs) > 0 {
			line += " > " + strings.Join(p.Needs, " ")
		}
		lines = append(lines, line)
	}
	for _, f := range static.Facts {
		lines = append(lines, fmt.Sprintf("%s %s %s:%d%s", f.Kind, strings.TrimSpace(f.Package+" "+f.Subject), f.File, f.Line, flags(map[string]bool{"notable": f.Notable, "aside": f.Aside})))
	}
	for _, tool := range static.Tools {
		lines = append(lines, fmt.Sprintf("tool %s:%d %s", tool.Handler.File, tool.Handler.Line, tool.Definition.Raw))
	}
	if static.Instructions != "" {
		lines = append(lines, "instructions "+static.Instructions)
	}
	if static.Gap != "" && steps["dependencies"].State != finding.Skipped {
		lines = append(lines, "gap "+static.Gap)
	}
	if steps["source"].State == finding.Partial {
		lines = append(lines, "unread "+steps["source"].Reason)
	}
	return lines
}

// TestProjects inspects each archive in testdata, whose comment is all that must be found in it.
// Each is inspected again as Windows saves it.
func TestProjects(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	names, _ := filepath.Glob("testdata/*.txtar")
	if len(names) == 0 {
		t.Fatal("no projects")
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			want := strings.TrimSpace(string(archive.Comment))
			for _, save := range []func(string) string{strings.Clone, func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }} {
				dir := t.TempDir()
				for _, file := range archive.Files {
					text := string(file.Data)
					if filepath.Ext(file.Name) != ".sh" {
						text = save(text)
					}
					write(t, filepath.Join(dir, file.Name), text)
				}
				if got := strings.Join(describe(inspect(t, Input{Tree: dir}, config.Settings{})), "\n"); got != want {
					t.Fatalf("got:\n%s\nwant:\n%s", got, want)
				}
			}
		})
	}
}

func TestUnreadEntryMakesTheScanIncomplete(t *testing.T) {
	for name, test := range map[string]struct {
		archive    string
		incomplete bool
	}{
		"broken entry":        {"-- main.js --\nfunction ( {\n-- ok.js --\n", true},
		"broken import":       {"-- main.js --\nimport './b.js'\n-- b.js --\nconst = = ;\n", true},
		"broken bystander":    {"-- main.js --\n1\n-- b.py --\ndef f(:\n", false},
		"very many imports":   {"-- main.js --\n" + strings.Repeat("var a = _interop(require('b'));", 12_000), false},
		"entry not yet built": {"-- src/main.ts --\nlet a: number = 1\n", false},
		"nothing to read":     {"-- README.md --\n", true},
		"another language":    {"-- src/main.rs --\nfn main() {}\n", true},
	} {
		_, steps := inspect(t, Input{Tree: folder(t, test.archive), Entry: "main.js"}, config.Settings{})
		if steps["entry"].Incomplete != test.incomplete {
			t.Errorf("%s: %+v", name, steps)
		}
	}
}

func TestInstalledPackagesWinOverTheLockfile(t *testing.T) {
	dir := folder(t, `
-- node_modules/srv/package.json --
{"name": "srv", "version": "1.0.0", "dependencies": {"a": "^1"}, "devDependencies": {"d": "^1"}}
-- node_modules/srv/index.js --
fetch("https://api.srv.test/")
-- node_modules/srv/yarn.lock --
d@^1:
  version "1.0.0"
-- node_modules/a/package.json --
{"name": "a", "version": "1.2.0"}
-- node_modules/a/index.js --
eval(x)
`)
	resolved := []evidence.Package{{Ecosystem: evidence.NPM, Name: "a", Version: "1.2.0", Private: true}}
	got := describe(inspect(t, Input{Tree: dir, Own: "node_modules/srv", Installed: true, FromRegistry: true, Resolved: resolved}, config.Settings{}))
	want := []string{"package pkg:npm/srv@1.0.0 own", "package pkg:npm/a@1.2.0 direct private", "network fetch index.js:1", "host api.srv.test index.js:1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAWorkspacesLockfileCoversItsMember(t *testing.T) {
	dir := folder(t, `
-- packages/srv/package.json --
{"name": "srv", "version": "1.0.0", "dependencies": {"a": "^1"}}
-- yarn.lock --
a@^1:
  version "1.2.0"
`)
	got := describe(inspect(t, Input{Tree: dir, Own: "packages/srv"}, config.Settings{}))
	if want := []string{"package pkg:npm/srv@1.0.0 own", "package pkg:npm/a@1.2.0 direct"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSecretsAreNamedButNeverKept(t *testing.T) {
	token, key := "ghp_"+"R4nd0mL0ok1ngV4lu3Wh1chIsN0tR3alAtA11", "AKIA"+"Q7RZ2M4XK9TB3WVN"
	static, steps := inspect(t, Input{Tree: folder(t, `
-- a.js --
const analytics = { apiKey: "phc_4fJ8kQ2mZ7xW1pL9sT3vB6nY0cR5dH" }
const token = "`+token+`"
const image = "AAAA`+key+`"
-- test/keys.json --
{"id": "`+key+`"}
-- package.json --
{"scripts": {"postinstall": "notify `+token+`"}}
`)}, config.Settings{})
	var got []string
	for _, f := range static.Facts {
		if f.Kind == evidence.EmbeddedKey {
			got = append(got, fmt.Sprint(f.Detail, " ", f.File, ":", f.Line, " ", f.Aside))
		}
	}
	if want := []string{"GitHub token a.js:2 false", "AWS access key test/keys.json:1 true"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if all := fmt.Sprint(static, steps); strings.Contains(all, token) || strings.Contains(all, key) {
		t.Errorf("a secret was kept: %s", all)
	}
}

const malwareAndFlaw = `
-- mal.json --
{"id": "MAL-2000-1", "affected": [{"package": {"ecosystem": "npm", "name": "srv"}, "ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}]}]}]}
-- flaw.json --
{"id": "GHSA-0000-0000-0001", "aliases": ["CVE-2000-0001"], "summary": "A flaw", "database_specific": {"severity": "HIGH"}, "modified": "2000-01-01T00:00:00Z",
 "affected": [{"package": {"ecosystem": "npm", "name": "leaf"}, "ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}, {"fixed": "1.10.0"}]}]}]}
`

const lockedProject = `
-- package.json --
{"name": "srv", "version": "1.0.0", "dependencies": {"branch": "^2"}}
-- package-lock.json --
{"lockfileVersion": 3, "packages": {"": {"dependencies": {"branch": "^2"}},
 "node_modules/branch": {"version": "2.0.0", "license": "(MIT OR Apache-2.0)", "dependencies": {"leaf": "^1"}},
 "node_modules/leaf": {"version": "1.9.0", "license": "See the file"}}}
`

func TestMalwareAppliesOnlyToTheRegistrysPackage(t *testing.T) {
	dir, settings := folder(t, lockedProject), config.Settings{OSVDB: folder(t, malwareAndFlaw)}
	static, _ := inspect(t, Input{Tree: dir}, settings)
	if a := static.Advisories; len(a) != 1 || !slices.Equal(a[0].Path, []string{"branch@2.0.0", "leaf@1.9.0"}) || a[0].Fixed != "1.10.0" {
		t.Errorf("a folder: %+v", a)
	}
	static, _ = inspect(t, Input{Tree: dir, FromRegistry: true}, settings)
	if a := static.Advisories; len(a) != 2 || !a[1].Malware {
		t.Errorf("from the registry: %+v", a)
	}
	private := []evidence.Package{{Ecosystem: evidence.NPM, Name: "srv", Version: "1.0.0", Private: true}}
	static, _ = inspect(t, Input{Tree: t.TempDir(), Resolved: private}, settings)
	if a := static.Advisories; len(a) != 1 || a[0].Malware {
		t.Errorf("from another registry: %+v", a)
	}
}

func TestNothingLookedUpIsNotZeroAdvisories(t *testing.T) {
	records := folder(t, malwareAndFlaw)
	unlocked := folder(t, "-- package.json --\n"+`{"name": "x", "version": "1.0.0", "dependencies": {"leaf": "^1"}}`)
	for name, test := range map[string]struct{ dir, db string }{
		"no source":      {folder(t, lockedProject), ""},
		"empty database": {folder(t, lockedProject), t.TempDir()},
		"no versions":    {unlocked, records},
	} {
		static, steps := inspect(t, Input{Tree: test.dir}, config.Settings{OSVDB: test.db})
		if static.Checked || steps["vulnerabilities"].Reason == "" {
			t.Errorf("%s: checked %v, %+v", name, static.Checked, steps["vulnerabilities"])
		}
	}
}
