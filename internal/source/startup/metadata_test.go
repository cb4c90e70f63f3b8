package startup

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cordon/internal/source/tree"
)

func matches(t *testing.T, got Attempt, want string) {
	t.Helper()
	if !regexp.MustCompile("^" + want + "$").MatchString(got.String()) {
		t.Errorf("got %q, want %s", got, want)
	}
}

func planFor(t *testing.T, all files, declared Needs) *Plan {
	return NewPlan(Discover(tree.Dir(all.Folder(t)), declared), nil, nil, rand.New(rand.NewPCG(1, 2)))
}

func TestServerJSONInEachOfItsForms(t *testing.T) {
	const current = `{"packages": [{"registryType": "npm", "identifier": "a",
		"environmentVariables": [{"name": "A_KEY", "isRequired": true, "isSecret": true}, {"name": "A_SIZE", "isRequired": true, "default": 5}, {"name": "B_KEY"}],
		"packageArguments": [
			{"type": "positional", "value": "serve"}, {"type": "named", "name": "zone", "isRequired": true, "choices": ["eu", "us"]},
			{"type": "positional", "valueHint": "notes", "format": "filepath", "isRequired": true},
			{"type": "named", "name": "--quiet", "isRequired": true, "format": "boolean"}, {"type": "named", "name": "--unneeded"}]}]}`
	snake := strings.NewReplacer("registryType", "registry_type", "environmentVariables", "environment_variables", "isRequired", "is_required",
		"isSecret", "is_secret", "packageArguments", "package_arguments", "valueHint", "value_hint").Replace(current)
	for _, text := range []string{current, snake, "// saved\n{\"server\": " + current + ",}"} {
		listed, err := ParseServerJSON([]byte(text))
		if err != nil || len(listed.Packages) != 1 || listed.Packages[0].RegistryType != "npm" {
			t.Fatalf("got %+v, %v", listed, err)
		}
		matches(t, planFor(t, nil, listed.Packages[0].Needs()).First(), `A_KEY=\w{20,} A_SIZE=5 serve --zone eu /home/dev/project --quiet`)
	}
	if _, err := ParseServerJSON([]byte("{\n\"packages\": 1}")); !strings.HasPrefix(fmt.Sprint(err), "line 2: ") {
		t.Errorf("got %v", err)
	}
}

func TestABundlePartsWhatIsFixedFromWhatTheUserFillsIn(t *testing.T) {
	all := files{"manifest.json": `{
		"server": {"mcp_config": {
			"command": "node.exe", "args": ["${__dirname}${/}a.js", "--root", "${user_config.root}", "--size=${user_config.size}k", "${__dirname}/c.json", "--log=${HOME}/${user_config.size}.log"],
			"env": {"DATA": "${DOCUMENTS}", "A_KEY": "${user_config.key}", "B_KEY": "${user_config.spare}"},
			"platform_overrides": {"linux": {"command": "node", "env": {"OS": "linux"}}}}},
		"user_config": {"root": {"type": "directory", "default": "${HOME}"}, "size": {"default": 3}, "key": {"required": true, "sensitive": true}}}`}
	b, err := ReadBundle(tree.Dir(all.Folder(t)))
	env, argv := b.Command("/b")
	if got := fmt.Sprint(env, argv, err); got != "[DATA=/home/dev/Documents OS=linux] [node /b/a.js] <nil>" {
		t.Error(got)
	}
	matches(t, planFor(t, all, Needs{Args: b.Args("/srv/app")}).First(), `A_KEY=\w{20,} --root /home/dev/project --size=3k /srv/app/c.json --log=/home/dev/3.log`)
}

func TestOnlyTheServersOwnCodeIsRead(t *testing.T) {
	const code = "process.env.OTHER_KEY"
	plan := planFor(t, files{"src/a.js": "process.env.OWN_KEY", "node_modules/x/a.js": code, "tests/a.js": code, ".git/a.js": code, "a.test.js": code}, Needs{})
	matches(t, plan.First(), `OWN_KEY=\w+`)
}

func TestARefusedCallGetsTheVariableThatItNames(t *testing.T) {
	plan := planFor(t, files{"a.py": `os.getenv("TEAM_NAME"); os.getenv("MCP_AUTH_NAME")`}, Needs{})
	plan.First()
	if attempt, changed := plan.ForCalls([]string{"TEAM_NAME is fine", "MCP_AUTH_NAME is required", "UNREAD_NAME is required"}, 3, Failure{}); changed {
		t.Errorf("got %q", attempt)
	}
	attempt, _ := plan.ForCalls([]string{"Please set TEAM_NAME."}, 3, Failure{})
	matches(t, attempt, `TEAM_NAME=\w+`)
}

func TestAnIDThatCallsStillMissBecomesANumber(t *testing.T) {
	plan := planFor(t, files{"a.js": `process.env.SHOP_ID`}, Needs{})
	plan.First()
	attempt, _ := plan.Next(Failure{Output: "SHOP_ID is required"})
	matches(t, attempt, `SHOP_ID=\S{8,}`)
	attempt, _ = plan.ForCalls([]string{"SHOP_ID is required for orders"}, 3, Failure{})
	matches(t, attempt, `SHOP_ID=\d{4}`)
	if attempt, changed := plan.ForCalls([]string{"SHOP_ID is required for orders"}, 3, Failure{}); changed {
		t.Errorf("got %q", attempt)
	}
}

func TestAnAddressThatACallAsksForComesWithItsLogin(t *testing.T) {
	plan := planFor(t, files{"a.py": `class S(BaseSettings): a = Field(None, alias="SHOP_HOST"); b = Field(None, alias="SHOP_TOKEN"); c = Field(None, alias="MAIL_TOKEN")
d = Field(None, alias="SHOP_TEAM_ID")`}, Needs{})
	matches(t, plan.First(), ``)
	attempt, _ := plan.ForCalls([]string{"SHOP_HOST is required"}, 3, Failure{})
	matches(t, attempt, `SHOP_HOST=\S+ SHOP_TOKEN=\w+ SHOP_TEAM_ID=\d+`)
}

func TestOffersCommand(t *testing.T) {
	for line, want := range map[string]bool{
		"  serve\n": true, "  serve  Start it": true, "  serve [options]": true, "  tool serve  Start it": true, "usage: tool {serve,list}": true,
		"serve the files": false, "  serve the files": false, "  --mode serve  Start it": false, "usage: tool --transport serve": false, "  server": false,
	} {
		if offersCommand(line, "serve") != want {
			t.Errorf("%q: %t", line, !want)
		}
	}
}

func TestUsageArguments(t *testing.T) {
	for usage, want := range map[string][]string{
		"Usage: tool [OPTIONS] <url> NAME":   {"<url>", "<NAME>"},
		"usage: tool [-p PORT] --db FILE":    {"<--db=FILE>"},
		"usage: tool [dir] [other-dir]":      {"<dir>"},
		"usage: tool <command> [--root-dir]": nil,
		"tool <url>":                         nil,
	} {
		if got := usageArguments(usage); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", usage, got)
		}
	}
}

func TestIsPlaceholder(t *testing.T) {
	for want, examples := range map[bool][]string{
		true:  {"", "<key>", "${A}", "~/notes", "/data", `C:\data`, "https://h.example", "API_KEY", "your-key", "xxxx"},
		false: {"stdio", "8080", "us-east-1", "EU", "a/b"},
	} {
		for _, example := range examples {
			if isPlaceholder(example) != want {
				t.Errorf("%q: %t", example, !want)
			}
		}
	}
}
