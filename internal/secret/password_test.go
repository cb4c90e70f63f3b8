package secret

import (
	"strings"
	"testing"
)

func TestPasswordsInConnectionStrings(t *testing.T) {
	for value, want := range map[string]string{
		"postgres://me:a@b:c@db.example/app":                    "a@b:c",
		"redis://:hunter2@db.example":                           "hunter2",
		"mongodb://me:hunter2@a.example:27017,b.example/app":    "hunter2",
		"postgres://me:50%^off@db.example/app":                  "50%^off",
		"jdbc:mysql://me:hunter2@db.example/app":                "hunter2",
		"me:hunter2@tcp(db.example:3306)/app":                   "hunter2",
		"Server=db.example;User Id=me;Password=hunter 2;Tls=on": "hunter 2",
		"host=db.example password=hunter2 dbname=app":           "hunter2",
		"postgres://me:${PASSWORD}@db.example/app":              "",
		"postgres://me:<password>@db.example/app":               "",
		"https://a.example:8443/@me":                            "",
		"Mail me:now@home, or set password=yours":               "",
	} {
		if got := Password(value); got != want || LooksSecret("DB", value) != (want != "") {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
		if standIn := StandIn("DB", value, nil); want != "" && (strings.Contains(standIn, want) || !strings.Contains(standIn, ".example")) {
			t.Errorf("%s has the stand-in %s", value, standIn)
		}
	}
}

func TestAListOfSecretsIsReplacedWhole(t *testing.T) {
	if standIn := StandIn("COOKIE", "session=abc123xyz; pwd=hunter2", nil); strings.Contains(standIn, "abc123xyz") {
		t.Errorf("got %s", standIn)
	}
}

func FuzzPassword(f *testing.F) {
	f.Add("a://u:p@h")
	f.Add(`a=b; Pwd="c;d"`)
	f.Fuzz(func(t *testing.T, value string) {
		if from, to := findPassword(value); to > from && !strings.HasPrefix(StandIn("X", value, nil), value[:from]) {
			t.Error("more than the password was replaced")
		}
	})
}
