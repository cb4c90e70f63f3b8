// Package cache keeps downloads and installed trees. Everything is made in a scratch folder and
// then renamed into place, so a killed process or a second one never leaves half an entry.
package cache

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"cordon/internal/atomicfile"
	"cordon/internal/hint"
	"cordon/internal/source/tree"
)

// format changes whenever the layout of an entry does.
const format = "v1"

// A Cache is a folder that only cordon writes.
type Cache struct {
	dir     string
	scratch string
	held    *flock.Flock
}

// Open prepares the cache below dir, and clears what killed processes left in it.
func Open(dir string) (*Cache, error) {
	c := &Cache{dir: filepath.Join(dir, "packages", format)}
	for _, part := range []string{"tmp", "files", "trees", "notes", "locks", "pins"} {
		if err := os.MkdirAll(filepath.Join(c.dir, part), 0o700); err != nil {
			return nil, hint.Wrap(fmt.Errorf("cannot make the cache: %w", err), "set CORDON_HOME to a folder that you can write")
		}
	}
	c.sweep()
	for {
		if held, err := c.holdScratch(); held || err != nil {
			return c, err
		}
	}
}

// holdScratch makes a scratch folder, which another process's sweep may take before it is locked.
// A lock around both would let a suspended process stop all others.
func (c *Cache) holdScratch() (held bool, err error) {
	if c.scratch, err = os.MkdirTemp(filepath.Join(c.dir, "tmp"), ""); err != nil {
		return false, err
	}
	c.held = flock.New(filepath.Join(c.scratch, "held"))
	held, err = c.held.TryLock()
	if _, statErr := os.Stat(c.scratch); errors.Is(statErr, os.ErrNotExist) {
		held, err = false, nil
	}
	if !held {
		_ = c.held.Close()
	}
	return held, err
}

func (c *Cache) sweep() {
	left, _ := filepath.Glob(filepath.Join(c.dir, "tmp", "*"))
	for _, dir := range left {
		lock, taken := flock.New(filepath.Join(dir, "held")), filepath.Join(c.dir, "tmp", rand.Text())
		// The new name tells a process that locks its folder too late.
		if free, _ := lock.TryLock(); free && os.Rename(dir, taken) == nil {
			_ = tree.Remove(taken)
		}
		_ = lock.Close()
	}
}

// Close removes the scratch folders that were not kept.
func (c *Cache) Close() error {
	_ = tree.Remove(c.scratch) // a sweep may step in, and finishes the job
	return c.held.Close()
}

// Scratch makes an empty folder that lasts until Close.
func (c *Cache) Scratch() (tree.Dir, error) {
	dir := filepath.Join(c.scratch, rand.Text())
	return tree.Dir(dir), os.Mkdir(dir, 0o755)
}

// Key hashes parts into a file name.
func Key(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

// Tree gives the folder kept under key, and whether it exists.
func (c *Cache) Tree(key string) (tree.Dir, bool) {
	dir := filepath.Join(c.dir, "trees", key)
	return tree.Dir(dir), key != "" && use(dir)
}

// Keep moves a scratch folder into the cache. If key exists already, that folder stands.
func (c *Cache) Keep(scratch tree.Dir, key string) (tree.Dir, error) {
	dir, _ := c.Tree(key)
	if err := os.Rename(string(scratch), string(dir)); err != nil {
		if _, exists := c.Tree(key); !exists {
			return "", err
		}
	}
	return dir, nil
}

// Fill gives the folder kept under key, and has fill make it if there is none.
func (c *Cache) Fill(key string, fill func(tree.Dir) error) (tree.Dir, error) {
	if dir, exists := c.Tree(key); exists {
		return dir, nil
	}
	scratch, err := c.Scratch()
	if err == nil {
		err = fill(scratch)
	}
	if err != nil {
		return "", err
	}
	return c.Keep(scratch, key)
}

// Note stores value as JSON under key.
func (c *Cache) Note(key string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomicfile.File{Path: filepath.Join(c.dir, "notes", key), Draft: filepath.Join(c.scratch, rand.Text())}.Write(data)
}

// Recall reads what Note stored. A missing or damaged note is a miss.
func (c *Cache) Recall(key string, into any) bool {
	note := filepath.Join(c.dir, "notes", key)
	data, err := os.ReadFile(note)
	return err == nil && use(note) && json.Unmarshal(data, into) == nil
}

// Lock waits until no other process works on key. It calls waiting first if it has to wait.
func (c *Cache) Lock(ctx context.Context, key string, waiting func()) (unlock func(), err error) {
	lock := flock.New(filepath.Join(c.dir, "locks", key))
	free, err := lock.TryLock()
	if err == nil && !free {
		waiting()
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	return func() { _ = lock.Close() }, err
}

// Trees lists the folders whose keys start with prefix.
func (c *Cache) Trees(prefix string) (dirs []tree.Dir) {
	trees := tree.Dir(filepath.Join(c.dir, "trees"))
	for _, key := range trees.Folders(".") {
		if strings.HasPrefix(key, prefix) {
			dirs = append(dirs, tree.Dir(trees.Join(key)))
		}
	}
	return dirs
}

// KeyOf gives the key of the folder that holds file, or "" if that is not in the cache.
func (c *Cache) KeyOf(file string) string {
	trees, _ := filepath.EvalSymlinks(filepath.Join(c.dir, "trees"))
	file, _ = filepath.EvalSymlinks(file)
	below, inside := strings.CutPrefix(file, trees+string(filepath.Separator))
	if !inside {
		return ""
	}
	key, _, _ := strings.Cut(below, string(filepath.Separator))
	return key
}
