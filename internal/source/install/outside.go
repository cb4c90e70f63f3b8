package install

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"cordon/internal/cell"
	"cordon/internal/source/cache"
	"cordon/internal/source/tree"
)

const outsideDir = "/var/tmp/fetch"

// ErrOutside marks a dependency that no registry holds and that was not fetched.
var ErrOutside = errors.New("it is not from a registry")

// A stranger's manifest chooses these addresses, so only a judged cell contacts them.
func (j *Job) outside(ctx context.Context, address string, spec cell.Spec) (tree.Dir, error) {
	u, err := url.Parse(address)
	if j.Judged == nil || err != nil || u.Host == "" {
		return "", ErrOutside
	}
	dir, err := j.Cache.Scratch()
	if err != nil {
		return "", err
	}
	spec.Dir, spec.Mounts = outsideDir, []cell.Mount{{Source: string(dir), Target: outsideDir, Mode: cell.Kept}}
	ok, err := j.Step(ctx, "the download of "+cache.Shown(address), spec)
	if err == nil && !ok {
		err = unreached(u.Hostname())
	}
	return dir, err
}

func unreached(host string) error {
	return fmt.Errorf("%w; pass --install-host %s to let the install reach it", ErrOutside, host)
}

// Clone checks out ref (by default the head) of a git dependency, and gives its files and their sum.
func (j *Job) Clone(ctx context.Context, address, ref string) (tree.Dir, cache.Sum, error) {
	if rest, overSSH := strings.CutPrefix(address, "ssh://git@"); overSSH {
		address = "https://" + strings.Replace(rest, ":", "/", 1)
	}
	const script = `git clone -q -- "$1" . && git checkout -q "${2:-HEAD}" -- && rm -rf .git`
	dir, err := j.outside(ctx, address, cell.Spec{
		Argv: []string{"/bin/sh", "-c", script, "sh", address, ref}, Env: []string{"GIT_TERMINAL_PROMPT=0"},
	})
	if err != nil {
		return "", "", err
	}
	hash, err := tree.Hash(ctx, dir, nil)
	return dir, cache.HexSum("sha256", hash), err
}

// Download fetches a URL dependency with the program in argv, which is given the URL and a file name.
func (j *Job) Download(ctx context.Context, address string, argv ...string) (cache.File, error) {
	dir, err := j.outside(ctx, address, cell.Spec{Argv: append(argv, address, "package"), Programs: argv[:1]})
	if err != nil {
		return cache.File{}, err
	}
	// The fake internet answers every request, but not with an archive.
	if head := string(dir.Head("package", 2)); head != "PK" && head != "\x1f\x8b" {
		u, _ := url.Parse(address)
		return cache.File{}, unreached(u.Hostname())
	}
	return j.Import(dir, "package")
}

// Import stores a regular file from an untrusted folder in the cache.
func (j *Job) Import(dir tree.Dir, name string) (cache.File, error) {
	if !dir.HasFile(name) {
		return cache.File{}, fmt.Errorf("%s: %w", name, cache.ErrNotFound)
	}
	file, err := os.OpenInRoot(string(dir), name)
	if err != nil {
		return cache.File{}, err
	}
	defer file.Close()
	return j.Cache.Store(file, "")
}
