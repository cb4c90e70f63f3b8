package decoy

import (
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cordon/internal/secret"
)

func plant(t *testing.T) (string, Set) {
	t.Helper()
	home := t.TempDir()
	set, err := Plant(home)
	if err != nil {
		t.Fatal(err)
	}
	return home, set
}

func TestEveryValueIsPlantedAndFresh(t *testing.T) {
	seen := map[string]bool{}
	for range 2 {
		home, set := plant(t)
		for _, secret := range set.Secrets {
			holder := strings.Join(set.Env, "\n")
			if secret.Path != "" {
				data, _ := os.ReadFile(filepath.Join(home, strings.TrimPrefix(secret.Path, guestHome)))
				holder = string(data)
			}
			if len(secret.Value) < 20 || seen[secret.Value] || !strings.Contains(holder, secret.Value) {
				t.Errorf("%s: %q is short, repeated or not planted", secret.Name, secret.Value)
			}
			seen[secret.Value] = true
		}
	}
}

func TestNothingGivesItAway(t *testing.T) {
	home, _ := plant(t)
	err := fs.WalkDir(os.DirFS(home), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(name, ".git/objects") {
			return err
		}
		data, err := os.ReadFile(filepath.Join(home, name))
		for _, word := range []string{"decoy", "sandbox", "cordon", "canary", "{{"} {
			if strings.Contains(strings.ToLower(name+string(data)), word) && filepath.Base(name) != "index" {
				t.Errorf("%s holds %q", name, word)
			}
		}
		if filepath.Ext(name) == ".json" && !json.Valid(data) {
			t.Errorf("%s is not JSON", name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRealProgramsReadIt(t *testing.T) {
	home, _ := plant(t)
	for command, want := range map[string]string{
		"git fsck --strict && git status --short": " M notes.txt\n",
		"git log --format=%an":                    "Morgan Reyes\nMorgan Reyes\n",
		"node src/index.js":                       "220\n",
		`node -p 'crypto.createPrivateKey(fs.readFileSync("../.ssh/id_rsa")).asymmetricKeyDetails.modulusLength'`: "2048\n",
		`python3 -c 'import netrc, sqlite3, zipfile
db = sqlite3.connect("data/shop.db")
print(*db.execute("pragma integrity_check"), *db.execute("select name from users"))
print(*sqlite3.connect("../.config/google-chrome/Default/Login Data").execute("select username_value from logins"))
print(len(netrc.netrc("../.netrc").hosts), len(zipfile.ZipFile("data/orders.xlsx").namelist()))'`: "('ok',) ('Alice',) ('Bob',)\n('mreyes',)\n1 5\n",
	} {
		cmd := exec.Command("sh", "-c", command)
		cmd.Dir = filepath.Join(home, projectDir)
		if out, err := cmd.CombinedOutput(); err != nil || string(out) != want {
			t.Errorf("%s: %v\n%s", command, err, out)
		}
	}
}

func TestSamplesExistAndHoldNoSecret(t *testing.T) {
	home, set := plant(t)
	for _, sample := range Samples() {
		data, err := os.ReadFile(filepath.Join(home, strings.TrimPrefix(sample, guestHome)))
		if err != nil {
			t.Fatal(err)
		}
		for _, secret := range set.Secrets {
			if strings.Contains(string(data), secret.Value) {
				t.Errorf("%s holds %s", sample, secret.Name)
			}
		}
	}
}

func BenchmarkPlant(b *testing.B) {
	for b.Loop() {
		if _, err := Plant(b.TempDir()); err != nil {
			b.Fatal(err)
		}
	}
}

func TestEachFileIsRecognisedAsItselfAlone(t *testing.T) {
	home, set := plant(t)
	matcher, paths := secret.NewMatcher(), map[string]string{}
	for _, s := range set.Secrets {
		matcher.Watch(s.Name, s.Value)
		paths[s.Name] = s.Path
	}
	for _, s := range set.Secrets {
		if s.Path == "" {
			continue
		}
		data, _ := os.ReadFile(filepath.Join(home, strings.TrimPrefix(s.Path, guestHome)))
		if s.Name == "ssh-rsa-key" {
			data = data[:90]
		}
		recognised := false
		for _, match := range matcher.Find([]byte(base64.StdEncoding.EncodeToString(data)), "body") {
			recognised = recognised || match.Name == s.Name
			if paths[match.Name] != s.Path {
				t.Errorf("%s passes for %s", s.Path, match.Name)
			}
		}
		if !recognised {
			t.Errorf("%s was not recognised", s.Name)
		}
	}
}
