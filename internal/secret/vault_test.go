package secret

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
)

func TestVaultIsEncryptedAndPrivate(t *testing.T) {
	dir := t.TempDir()
	if err := OpenVault(dir, "").Set(t.Context(), "ACME_KEY", "hunter2hunter2"); err != nil {
		t.Fatal(err)
	}
	if values, err := OpenVault(dir, "").Read(); err != nil || values["ACME_KEY"] != "hunter2hunter2" {
		t.Fatalf("read back %v, %v", values, err)
	}
	for _, name := range []string{"vault", "vault.key"} {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil || info.Mode().Perm() != 0o600 || bytes.Contains(data, []byte("hunter2")) || bytes.Contains(data, []byte("ACME")) {
			t.Errorf("%s is readable: %v", name, err)
		}
	}
}

func TestVaultLosesNoConcurrentChange(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for i := range 12 {
		writers.Go(func() {
			if err := OpenVault(dir, "").Set(t.Context(), strconv.Itoa(i), "v"); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if values, err := OpenVault(dir, "").Read(); err != nil || len(values) != 12 {
		t.Errorf("kept %v, %v", values, err)
	}
}

func TestVaultIsNeverOverwrittenAfterAFailure(t *testing.T) {
	dir := t.TempDir()
	vault, path := OpenVault(dir, ""), filepath.Join(dir, "vault")
	if err := vault.Set(t.Context(), "A", "1"); err != nil {
		t.Fatal(err)
	}
	before, _ := os.ReadFile(path)
	if vault.Update(t.Context(), func(values map[string]string) error { clear(values); return errors.New("no") }) == nil {
		t.Error("a failed change succeeded")
	}
	if OpenVault(dir, filepath.Join(dir, "lost.key")).Set(t.Context(), "B", "2") == nil {
		t.Error("wrote without the key")
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("the vault changed")
	}
	before[len(before)-1] ^= 1
	if err := os.WriteFile(path, before, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := vault.Read(); err == nil {
		t.Error("read a damaged vault")
	}
}
