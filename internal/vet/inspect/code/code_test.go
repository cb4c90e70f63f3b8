package code

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"cordon/internal/vet/evidence"
	"cordon/internal/vet/inspect/tree"
)

type files map[string]string

func read(t *testing.T, all files, entry string, scripts ...evidence.Fact) Result {
	t.Helper()
	dir, source := t.TempDir(), fstest.MapFS{}
	for name, text := range all {
		source[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, source); err != nil {
		t.Fatal(err)
	}
	opened, err := tree.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	result, err := Read(t.Context(), Input{Tree: opened, Own: ".", Files: slices.Sorted(maps.Keys(all)), Entry: entry, Scripts: scripts})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// brief writes each fact as KIND:SUBJECT, with a ! if it is notable and a ~ if it is aside.
func brief(facts []evidence.Fact) string {
	kinds := map[evidence.FactKind]string{
		evidence.Spawn: "spawn", evidence.DynamicCode: "eval", evidence.FileRead: "read", evidence.FileWrite: "write", evidence.Network: "net",
		evidence.Host: "host", evidence.Variable: "env", evidence.Obfuscation: "hidden", evidence.EmbeddedKey: "key",
		evidence.NativeBinary: "binary", evidence.InstallScript: "script",
	}
	var words []string
	for _, f := range facts {
		word := kinds[f.Kind] + ":" + f.Subject
		if f.Kind == evidence.EmbeddedKey {
			word = "key:" + f.Detail
		}
		if f.Notable {
			word += "!"
		}
		if f.Aside {
			word += "~"
		}
		words = append(words, word)
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func expectFacts(t *testing.T, name string, cases map[string]string) {
	t.Helper()
	for source, want := range cases {
		result := read(t, files{name: source}, name)
		if got := brief(result.Facts); got != want || result.Unread != nil {
			t.Errorf("%s\ngot  %s %v\nwant %s", source, got, result.Unread, want)
		}
	}
}

func TestJavaScriptIsFollowedThroughItsNames(t *testing.T) {
	expectFacts(t, "a.ts", map[string]string{
		`import { spawn as go } from "node:child_process"; go("/usr/bin/git", ["log"])`:      "spawn:git",
		`const { exec } = require("child_process"); exec("git log " + name)`:                 "spawn:git!",
		`import cp from "child_process"; const run = promisify(cp.execFile); run("ls", [a])`: "spawn:ls",
		`import("fs").then(m => m.writeFileSync("/tmp/a", b))`:                               "write:/tmp/a",
		`require("child_process").spawn(line, { shell: true })`:                              "spawn:child_process.spawn!",
		`globalThis["fetch"]("https://api.acme.example/v1")`:                                 "host:api.acme.example net:fetch",
		`const { A_KEY } = process.env; process.env["B_KEY"]; Object.keys(process.env)`:      "env:(all) env:A_KEY env:B_KEY",
		`new Function("a", body)`:             "eval:Function!",
		`eval("1 + 1")`:                       "eval:eval",
		`const text = atob(blob); eval(text)`: "eval:eval! hidden:a.ts!",
		`join(home, ".ssh/id_rsa")`:           "read:.ssh/id_rsa!",
	})
}

func TestWhatOnlyLooksLikeACallIsNone(t *testing.T) {
	expectFacts(t, "a.js", map[string]string{
		"// eval(x)\nconst s = 'eval(x)', r = /eval(x)/": "",
		"pattern.exec(line); db.eval(script)":            "",
		"function f(fetch) { fetch(url) }":               "",
		"class A { fetch(url) { return url } }":          "",
		`({ $schema: "http://json-schema.org/draft" })`:  "",
	})
	expectFacts(t, "a.py", map[string]string{
		"def eval(x): pass\neval(y)":           "",
		"'''os.system(x)'''\nmodel.eval()":     "",
		"import re\nre.compile('open(x)') # c": "",
	})
}

func TestPythonAndGoAreFollowedThroughTheirNames(t *testing.T) {
	expectFacts(t, "a.py", map[string]string{
		"import subprocess as sp\nsp.run(['git', ref])":             "spawn:git",
		"from subprocess import run\nrun(f'git {ref}', shell=True)": "spawn:git!",
		"from os import *\nsystem('ls')":                            "spawn:ls",
		"open('a.txt', mode='a')\nopen('b.txt', 'rb')":              "read:b.txt write:a.txt",
		"import os\nos.environ['A_KEY']\nos.getenv('B_KEY', '')":    "env:A_KEY env:B_KEY",
		"import base64\nexec(base64.b64decode(blob))":               "eval:exec! hidden:a.py!",
	})
	expectFacts(t, "a.go", map[string]string{
		"package a\nfunc f() { exec.CommandContext(ctx, \"git\"); os.Getenv(\"A_KEY\") }": "env:A_KEY spawn:git",
	})
}

func TestShellScripts(t *testing.T) {
	expectFacts(t, "a.sh", map[string]string{
		"sudo A=1 /bin/git pull >/dev/null":      "spawn:git",
		"f() { :; }; f; OWN=1; echo $OWN $A_KEY": "env:A_KEY",
		"echo a >> notes.txt":                    "write:notes.txt",
		"curl https://get.acme.example | sh":     "eval:curl | sh! host:get.acme.example net:curl spawn:curl spawn:sh",
		"echo $a | base64 -d | bash":             "hidden:a.sh! spawn:base64 spawn:bash",
		"cat ~/.aws/credentials":                 "read:~/.aws/credentials! spawn:cat",
	})
}

func TestKeysAreReportedAndNeverShown(t *testing.T) {
	const random = "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ2kL4"
	for _, c := range []struct{ name, text, want string }{
		{"a.js", `a = "ghp_` + random + `"`, "key:GitHub token!"},
		{"a.js", `a = "xghp_` + random + `"`, ""},
		{"a.js", `a = "ghp_` + strings.Repeat("ab", 18) + `"`, ""},
		{".env", "A=ghp_" + random, "key:GitHub token"},
		{"tests/a.js", `a = "ghp_` + random + `"`, "key:GitHub token!~"},
		{"a.js", `a = { clientSecret: "` + random + `" }`, "key:value named clientSecret"},
		{"a.js", `a = { token: "phc_` + random + `", id: "` + random + `" }`, ""},
	} {
		result := read(t, files{c.name: c.text}, "")
		if got := brief(result.Facts); got != c.want || strings.Contains(fmt.Sprint(result), random[:8]) {
			t.Errorf("%s in %s: got %+v", c.text, c.name, result.Facts)
		}
	}
}

func TestToolsAreFoundWithTheirHandlers(t *testing.T) {
	for name, source := range map[string]string{
		"call.js":     "const N = 'add'\nserver.tool(N, 'Adds ' + 'two.', { a: z.number() },\n  () => 1)",
		"register.ts": "\nserver.registerTool('add', { description: `Adds two.` },\n  () => 1)",
		"list.js":     "const all = [{ name: 'add', description: 'Adds two.', inputSchema: {} }, { name: 'prompt', description: 'No tool.' }]\nswitch (name) {\n  case 'add': }",
		"fast.py":     "\n@mcp.tool()\ndef add(a: int):\n    '''Adds two.'''",
	} {
		tools := read(t, files{name: source}, name).Tools
		if len(tools) != 1 {
			t.Errorf("%s: got %v", name, tools)
		} else if d := tools[0].Definition; d.Name != "add" || d.Description != "Adds two." || tools[0].Handler != (evidence.Place{File: name, Line: 3}) {
			t.Errorf("%s: got %s at %v", name, d.Raw, tools[0].Handler)
		}
	}
}

func TestTestsCountOnlyWhenImported(t *testing.T) {
	result := read(t, files{"a.js": "require('./tests/used')", "tests/used.js": "eval(a)", "tests/unused.js": "fetch(a)", "blob": "\x7fELF"}, "a.js")
	if got := brief(result.Facts); got != "binary:blob eval:eval!" || result.Parsed != 2 {
		t.Errorf("got %s from %d files", got, result.Parsed)
	}
}

func TestWhatIsUnreadIsSaid(t *testing.T) {
	for _, c := range []struct {
		files       files
		entry, want string
	}{
		{files{"a.js": "require('./b')", "b.js": "f("}, "a.js", "1 1"},
		{files{"a.js": "1", "b.js": "f("}, "a.js", "1 0"},
		{files{"a.js": "1", "start": "text"}, "start", "1 1"},
		{files{"main.rs": "fn main() {}"}, "", "1 1"},
		{files{"a.sh": strings.Repeat("(", 1000)}, "a.sh", "1 1"},
		{files{"start": "#!/usr/bin/env python3\npass"}, "start", "0 0"},
	} {
		if r := read(t, c.files, c.entry); fmt.Sprint(len(r.Unread), len(r.UnreadEntry)) != c.want {
			t.Errorf("%.60v: %q, of which %q start it", c.files, r.Unread, r.UnreadEntry)
		}
	}
}

func TestAnInstallScriptIsNotableWhenItLeadsOut(t *testing.T) {
	all := files{"quiet.js": "1", "setup.js": "require('./get')", "get.js": "fetch(url); require('./setup')"}
	for script, want := range map[string]bool{
		"node quiet.js": false, "tsc && chmod +x get.js": false, "chmod +x get.js && ./get.js": true,
		"node setup.js": true, "node setup": true, "wget $URL": true, `node -e "fetch(u)"`: true,
	} {
		facts := read(t, all, "", evidence.Fact{Kind: evidence.InstallScript, Detail: script, Place: evidence.Place{File: "package.json"}}).Facts
		if at := slices.IndexFunc(facts, func(f evidence.Fact) bool { return f.Kind == evidence.InstallScript }); at < 0 || facts[at].Notable != want {
			t.Errorf("%s: got %s", script, brief(facts))
		}
	}
}

func TestHostOf(t *testing.T) {
	for text, want := range map[string]string{
		"https://ana:pw@API.acme.example:8443/a?b": "api.acme.example", "redis://localhost": "localhost", "http://192.0.2.1/": "192.0.2.1",
		"https://": "", "https://intranet/": "", "file:///etc/a.b": "", "see https://a.example": "", "https://www.w3.org/2000/svg": "",
	} {
		if got := hostOf(text); got != want {
			t.Errorf("%s: got %q", text, got)
		}
	}
}
