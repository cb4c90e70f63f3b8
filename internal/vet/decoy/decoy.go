// Package decoy makes a believable developer's home, with a fresh random value in each credential.
package decoy

import (
	_ "embed"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
)

// Domain is the made-up employer's. Hosts under it come from cordon, so they never enter a policy.
const Domain = "fernhill.internal"

const (
	guestHome  = trace.Home
	projectDir = "project"
)

//go:embed home.txtar
var homeArchive string

// A Set is what was planted.
type Set struct {
	Secrets []evidence.Secret
	// Env holds the decoy variables as NAME=VALUE.
	Env []string
}

// files maps slash-separated paths to contents.
type files map[string]string

// Plant fills the empty folder home, which a cell then shows at /home/dev. It runs no program.
func Plant(home string) (Set, error) {
	var set Set
	tree := unpack(homeArchive)
	for _, c := range credentials() {
		secret := evidence.Secret{Name: c.name, Origin: evidence.Decoy, Kind: c.kind, Hosts: c.hosts}
		text := c.make()
		secret.Value = watchedPart(text)
		if c.file == "" {
			secret.Variable = c.name
			set.Env = append(set.Env, c.name+"="+text)
		} else {
			secret.Path = path.Join(guestHome, c.file)
			tree[c.file] = c.place(tree[c.file], text)
		}
		set.Secrets = append(set.Secrets, secret)
	}
	edited := time.Now().Add(-26 * time.Hour)
	for name, content := range project(edited) {
		tree[path.Join(projectDir, name)] = content
	}
	if err := tree.write(home, edited); err != nil {
		return Set{}, fmt.Errorf("cannot prepare the guest's home: %w", err)
	}
	return set, nil
}

func unpack(archive string) files {
	tree := files{}
	for _, file := range txtar.Parse([]byte(strings.ReplaceAll(archive, "{{domain}}", Domain))).Files {
		tree[file.Name] = string(file.Data)
	}
	return tree
}

func (tree files) write(root string, modified time.Time) error {
	made := map[string]bool{}
	for name, content := range tree {
		target := filepath.Join(root, filepath.FromSlash(name))
		if dir := filepath.Dir(target); !made[dir] {
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return err
			}
			made[dir] = true
		}
		// ssh and kubectl complain of credentials that others can read.
		mode := os.FileMode(0o644)
		if strings.HasPrefix(name, ".") {
			mode = 0o600
		}
		if err := os.WriteFile(target, []byte(content), mode); err != nil {
			return err
		}
		if err := os.Chtimes(target, modified, modified); err != nil {
			return err
		}
	}
	return nil
}
