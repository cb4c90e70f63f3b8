package startup

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"cordon/internal/network/fake"
)

// after gives the attempt that follows these failures of a server which fetched two addresses.
func after(t *testing.T, source files, outputs ...string) Attempt {
	t.Helper()
	plan := planFor(t, source, Needs{})
	attempt := plan.First()
	for _, output := range outputs {
		attempt, _ = plan.Next(Failure{Output: output, Fetched: []string{"/me", "/v1/projects"}})
	}
	return attempt
}

func TestTheCommandThatAnErrorNamesIsRun(t *testing.T) {
	const unknown = "Error: Unknown command: undefined. Expected 'init' or 'run'."
	matches(t, after(t, nil, unknown), `run`)
	matches(t, after(t, nil, unknown, "Error: Missing account ID. Usage: npx thing run [account_id]"), `run [\w-]+`)
	matches(t, after(t, nil, "No command given. Try `thing serve`."), `serve`)
	matches(t, after(t, nil, "Command failed: could not start"), ``)
}

func TestWhatAComplaintOffersIsTaken(t *testing.T) {
	matches(t, after(t, nil, "A spec is required. Use one of: --spec-from-stdin, or --openapi-spec"), `--openapi-spec /home/dev/project/settings/openapi-spec.json`)
	matches(t, after(t, nil, "Please provide one of these:\n1. A variable: export DSN=\"your-connection-string\""), `DSN=postgresql://\S+`)
	matches(t, after(t, nil, "Set APP_OAUTH to your file:\n  export APP_OAUTH=\"/path/to/keys.json\""), `APP_OAUTH=/home/dev/project/settings/app-oauth.json`)
	matches(t, after(t, files{"a.js": `process.env.DRIVE_CREDENTIALS_PATH || path.join(x)`}, "Credentials not found."), `DRIVE_CREDENTIALS_PATH=\S+json`)
}

func TestAnAddressTakesTheDomainThatAComplaintShows(t *testing.T) {
	const wrong = "Please set SHOP_URL to a valid address (e.g., https://<shop-id>.shops.vendor.example)"
	matches(t, after(t, nil, "SHOP_URL is required", wrong), `SHOP_URL=https://app-\w{10}\.shops\.vendor\.example`)
}

func TestAMissingFileGetsAStandInOfItsKind(t *testing.T) {
	for output, want := range map[string][2]string{
		"Keys not found. Please place app-oauth.keys.json in the current directory": {"/home/dev/project/app-oauth.keys.json", `"installed"`},
		"Error: No config file found at /home/dev/.config/.tool/default.toml":       {"/home/dev/.config/.tool/default.toml", `oauth_token = "`},
		"ENOENT: no such file or directory, open '~/.tool/token.json'":              {"/home/dev/.tool/token.json", `"authorized_user"`},
		"site.yml does not exist":               {"/home/dev/project/site.yml", `"name"`},
		"could not find ./openapi.json":         {"/home/dev/project/openapi.json", `"paths"`},
		"signing key /home/dev/app.pem missing": {"/home/dev/app.pem", "BEGIN PRIVATE KEY"},
	} {
		made := after(t, nil, output).Files
		if len(made) != 1 || made[0].Path != want[0] || !strings.Contains(string(made[0].Content), want[1]) {
			t.Fatalf("%q: got %q", output, made)
		}
		for _, secret := range made[0].Secrets {
			if len(secret) < 30 || !strings.Contains(string(made[0].Content), secret) {
				t.Errorf("%q: watches %q", output, secret)
			}
		}
	}
	for _, output := range []string{"missing /etc/app.json", "missing ../../../etc/app.json", "missing ~/../app.json", "loaded app.json"} {
		if made := after(t, nil, output).Files; made != nil {
			t.Errorf("%q: got %q", output, made)
		}
	}
}

func TestAVariableThatNamesAKeyFilePointsAtAUsableKey(t *testing.T) {
	attempt := after(t, nil, "GOOGLE_APPLICATION_CREDENTIALS must be set", "KeyError: 'tenant'")
	var key struct {
		Type, Tenant string
		PrivateKey   string `json:"private_key"`
	}
	if err := json.Unmarshal(attempt.Files[0].Content, &key); err != nil || key.Type != "service_account" || key.Tenant == "" || attempt.Variables[0].Value != attempt.Files[0].Path {
		t.Fatalf("got %q with %+v: %v", attempt, key, err)
	}
	block, _ := pem.Decode([]byte(key.PrivateKey))
	if _, err := x509.ParsePKCS8PrivateKey(block.Bytes); err != nil {
		t.Error(err)
	}
}

func TestAnswersTakeTheShapeThatErrorsAskFor(t *testing.T) {
	source := files{"dist/a.js": "const { teams } = await get();\nconst org = me.account.plan;\nconst other = x.billing.plan;\n"}
	type forms = map[string]fake.Form
	for outputs, want := range map[string]fake.Shape{
		"TypeError: all is not iterable":                                      {Documents: forms{"/v1/projects": fake.Items}},
		"TypeError: all.map is not a function|p.split is not a function":      {Documents: forms{"/v1/projects": fake.Texts}},
		"TypeError: teams is not iterable":                                    {Members: forms{"teams": fake.Items}},
		"TypeError: body.zones is not iterable":                               {Members: forms{"zones": fake.Items}},
		"Cannot read properties of undefined (reading 'plan')":                {Members: forms{"account": fake.Object, "billing": fake.Object, "plan": fake.Text}},
		"of undefined (reading 'plan')\n    at f (/srv/app/x/dist/a.js:2:24)": {Members: forms{"account": fake.Object, "plan": fake.Text}},
		"JSONDecodeError|string indices must be integers|KeyError: 'service'": {Documents: forms{"/me": fake.Items, "/v1/projects": fake.Items}, Members: forms{"service": fake.Text}},
		"    for z in r.json()['zones']:\nKeyError: 'zones'":                  {Members: forms{"zones": fake.Items}},
		`[{"expected": "number", "path": ["rows", 0, "size"]}]`:               {Members: forms{"rows": fake.Items, "size": fake.Number}},
		"owner.age\n  Input should be a valid integer":                        {Members: forms{"owner": fake.Object, "age": fake.Number}},
		"cannot unmarshal string into Go struct field User.id of type int64":  {Members: forms{"id": fake.Number}},
		"KeyError: 0|list indices must be integers":                           {Documents: forms{"/v1/projects": fake.Object}},
		"KeyError: 'error'": {},
	} {
		if got := after(t, source, strings.Split(outputs, "|")...).Answers; fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%q: got %v, want %v", outputs, got, want)
		}
	}
}

func TestAServerWithNoToolsGetsTheRestOfItsSampleConfig(t *testing.T) {
	plan := planFor(t, files{"README.md": "\"env\": {\n\"WIKI_TOKEN\": \"your_token\",\n\"WIKI_SPACE\": \"your-space\",\n\"ALLOW_ALL\": \"true\"}"}, Needs{})
	matches(t, plan.First(), `WIKI_TOKEN=\w+`)
	attempt, _ := plan.ForListing(Failure{})
	matches(t, attempt, `WIKI_TOKEN=\w+ WIKI_SPACE=\S+`)
	if again, changed := plan.ForListing(Failure{}); changed {
		t.Errorf("got %q", again)
	}
}

func TestALoginIsSuppliedWhenMostToolsWantOne(t *testing.T) {
	plan := planFor(t, files{"a.js": `process.env.MAIL_TOKEN_PATH || path.join(home, "t.json")`}, Needs{})
	plan.First()
	refusals := []string{"No access or refresh token is set.", "No access or refresh token is set."}
	if attempt, changed := plan.ForCalls(refusals, 9, Failure{}); changed {
		t.Errorf("got %q", attempt)
	}
	attempt, _ := plan.ForCalls(refusals, 2, Failure{})
	matches(t, attempt, `MAIL_TOKEN_PATH=/home/dev/project/settings/mail-token-path.json`)
}

func TestAGuessThatToolsRefuseIsTakenBackAndAMissingProgramSupplied(t *testing.T) {
	plan := planFor(t, files{"a.py": `os.getenv("CACHE_SIGNING_KEY"); os.getenv("CACHE_AUTH_PLUGIN")`}, Needs{})
	first := plan.First()
	matches(t, first, `CACHE_SIGNING_KEY=\w+`)
	attempt, _ := plan.ForCalls([]string{"Invalid key id: " + first.Variables[0].Value}, 1, Failure{})
	matches(t, attempt, ``)
	attempt, _ = plan.ForCalls([]string{"spawn vaultctl ENOENT"}, 1, Failure{Absent: []string{"vaultctl", "xsel"}})
	if fmt.Sprint(attempt.Programs) != "[vaultctl]" {
		t.Errorf("got %q", attempt.Programs)
	}
}

func TestOnlyTheAnswerThatAnErrorSpeaksOfBecomesAList(t *testing.T) {
	plan, failure := planFor(t, nil, Needs{}), Failure{Output: "tokenGroups is not iterable", Fetched: []string{"/api/tokens", "/api/types"}}
	if attempt, _ := plan.Next(failure); fmt.Sprint(attempt.Answers.Documents) != fmt.Sprint(map[string]fake.Form{"/api/tokens": fake.Items}) {
		t.Errorf("got %v", attempt.Answers)
	}
}

func TestAGuessThatNobodyAskedForIsDroppedBeforeTheArguments(t *testing.T) {
	source := files{"a.js": "process.env.SIGNING_KEY"}
	matches(t, after(t, source, "the following arguments are required: --team", "signing takes a certificate"), `--team \w+`)
}
