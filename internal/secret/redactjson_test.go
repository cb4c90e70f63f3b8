package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestEditJSONNamesEachValue(t *testing.T) {
	const data = `{"a": 1, "args": ["--token", "x", "-v", "--n", "y"], "env": [{"name": "PW", "value": "z"}]}`
	var got []string
	same := EditJSON([]byte(data), func(v Scalar) string {
		if !v.Key {
			got = append(got, fmt.Sprintf("%s=%s", v.Under, v.Text))
		}
		return v.Text
	})
	want := []string{"a=1", "args=--token", "--token=x", "args=-v", "args=--n", "--n=y", "name=PW", "PW=z"}
	if string(same) != data || !slices.Equal(got, want) {
		t.Errorf("got %s and %q", same, got)
	}
}

func TestEditJSONEndsLeavesTheMiddle(t *testing.T) {
	words := rapid.SliceOf(rapid.SampledFrom([]string{"cat", " ", `"`, `\`, "\n", "<", "é"}))
	rapid.Check(t, func(t *rapid.T) {
		reach := rapid.IntRange(len(`"cat`), 20).Draw(t, "reach")
		text := "cat" + strings.Join(words.Draw(t, "words"), "") + "cat"
		data, _ := json.Marshal([]string{text, "cat"})
		var got []string
		err := json.Unmarshal(EditJSONEnds(data, reach, func(v Scalar) string { return strings.ReplaceAll(v.Text, "cat", "dog") }), &got)
		if err != nil || got[1] != "dog" || got[0][:3]+got[0][len(text)-3:] != "dogdog" || strings.ReplaceAll(got[0], "dog", "cat") != text {
			t.Fatalf("%s became %q: %v", data, got, err)
		}
	})
	if got := EditJSONEnds([]byte(`"one two three four"`), 4, func(v Scalar) string { return strings.ToUpper(v.Text) }); string(got) != `"ONE two three FOUR"` {
		t.Errorf("got %s", got)
	}
}

// shapeOf is a JSON value with every string value emptied.
func shapeOf(data []byte) string {
	return string(EditJSON(data, func(v Scalar) string {
		if v.Key || v.Bare {
			return v.Text
		}
		return "-"
	}))
}

func TestAWeakPasswordNeverChangesKeysOrTypes(t *testing.T) {
	words := rapid.SampledFrom(append([]string{"password=admin", "token", "db://a:1234@b"}, weakPasswords...))
	scalars := rapid.OneOf(words.AsAny(), rapid.Just(1234).AsAny(), rapid.Just(12345678).AsAny(), rapid.Bool().AsAny())
	r := redacting(weakPasswords...)
	rapid.Check(t, func(t *rapid.T) {
		data, _ := json.Marshal(rapid.MapOf(words, rapid.OneOf(scalars, rapid.SliceOf(scalars).AsAny(), rapid.MapOf(words, scalars).AsAny())).Draw(t, "value"))
		if got := r.JSON(data); shapeOf(got) != shapeOf(data) {
			t.Fatalf("%s became %s", data, got)
		}
	})
}

func TestAStrongValueIsHiddenUnderAnyNesting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := "Zk3" + rapid.StringOfN(rapid.RuneFrom([]rune(`aB7"\/<&é %`)), 0, 10, -1).Draw(t, "middle") + "q8Lw2Xn7"
		data := []byte("the key is " + value)
		for range rapid.IntRange(1, 3).Draw(t, "depth") {
			data, _ = json.Marshal(map[string]string{"text": string(data)})
		}
		if got := redacting(value).JSON(data); !json.Valid(got) || strings.Contains(string(got), "q8Lw2Xn7") {
			t.Fatalf("%s became %s", data, got)
		}
	})
}

func TestAWeakValueGetsItsStandInOnlyAsACredential(t *testing.T) {
	r := NewRedactor()
	r.Swap("PW", "postgres", "St4ndIn")
	const text = "postgres says: bad login db://postgres:§@db, see www.postgresql.org"
	got, _ := io.ReadAll(r.Reader(iotest.HalfReader(strings.NewReader(strings.Replace(text, "§", "postgres", 1)))))
	if string(got) != strings.Replace(text, "§", "St4ndIn", 1) || r.Contains([]byte("x-postgres-version")) {
		t.Errorf("got %s", got)
	}
}

func TestAValueOnItsOwnIsJudgedByItsName(t *testing.T) {
	r := redacting("root")
	var none *Redactor
	if got := fmt.Sprint(r.Under("--password", "root"), r.Under("--user", "root"), none.Under("PW", "x")); got != "[redacted:KEY]rootx" {
		t.Errorf("got %s", got)
	}
}

func TestTraceTellsTheFormsOfOneSecretApart(t *testing.T) {
	const address = "db://app:p4ss-W0rd!@db/app"
	encoded := base64.StdEncoding.EncodeToString([]byte(key[:len(key)/3*3]))
	r := redacting(address, key[:len(key)/3*3])
	_, got := r.TraceJSON([]byte(`["` + address + `","p4ss-W0rd!","` + encoded + `","` + address + `","[redacted:OTHER]"]`))
	want := []Meaning{{"[redacted:KEY]", address}, {"[redacted:KEY.password]", "p4ss-W0rd!"}, {"[redacted:KEY]", encoded}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestReplaceGivesEachCredentialsName(t *testing.T) {
	token := StandIn("NPM_TOKEN", "", rand.New(rand.NewPCG(1, 2)))
	got := Replace("db://a:pw@b --api-key abc123def "+token+" auth_token="+token, func(name, value string) string { return fmt.Sprint("<", name, " ", len(value), ">") })
	if got != "db://a:<PASSWORD 2>@b --api-key <--api-key 9> <NPM 40> auth_token=<auth_token 40>" {
		t.Errorf("got %s", got)
	}
}

func TestACredentialThatWasCutShortIsStillHidden(t *testing.T) {
	for text, want := range map[string]string{
		`{"password":"swordf`: `{"password":"[redacted]`,
		"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAE": Hidden,
		"password='sword\nnext line": "password='[redacted]\nnext line",
	} {
		if got := Scrub(text); got != want {
			t.Errorf("got %s", got)
		}
	}
}

func TestLedgerLosesNoConcurrentNoteAndKeepsNoValue(t *testing.T) {
	dir, r := t.TempDir(), redacting(key)
	var processes sync.WaitGroup
	for i := range 6 {
		processes.Go(func() {
			if err := OpenLedger(dir, "").Note(t.Context(), fmt.Sprint(i), "me", []Meaning{{"[redacted:KEY]", key}}); err != nil {
				t.Error(err)
			}
		})
	}
	processes.Wait()
	for i := range 6 {
		if got, err := OpenLedger(dir, "").Recall(r, fmt.Sprint(i), "me", "[redacted:KEY]"); got != key {
			t.Errorf("server %d: got %q, %v", i, got, err)
		}
	}
	if values, err := OpenVault(dir, "").Read(); err != nil || strings.Contains(fmt.Sprint(values), key) {
		t.Errorf("it holds %v, %v", values, err)
	}
	if err := os.WriteFile(filepath.Join(dir, "vault"), []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := OpenLedger(dir, "").Recall(r, "0", "me", "[redacted:KEY]"); err == nil {
		t.Error("a damaged ledger gave a value")
	}
}

func FuzzMarkers(f *testing.F) {
	f.Add([]byte(`{"a":"[redacted:KEY] \\u005bredacted:KEY]"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		got := PutBack(data, map[string]string{"[redacted:KEY]": `a"b`})
		if plain, _ := Markers(got); json.Valid(data) && (!json.Valid(got) || slices.Contains(plain, "[redacted:KEY]")) {
			t.Errorf("%s became %s", data, got)
		}
	})
}
