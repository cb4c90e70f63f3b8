package main

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestPackagesOpenWithTheSystemsTools(t *testing.T) {
	t.Chdir("../..")
	t.Setenv("SOURCE_DATE_EPOCH", "1700000000")
	c := &contents{version: "1.2.0-rc1", system: "linux", arch: "amd64", program: []byte("#!/bin/sh\necho started\n")}
	if err := c.gather(); err != nil {
		t.Fatal(err)
	}
	packages, err := c.packages()
	if err != nil {
		t.Fatal(err)
	}
	again, _ := c.packages()
	dir := t.TempDir()
	for i, p := range packages {
		if err := os.WriteFile(filepath.Join(dir, p.name), p.data, 0o600); err != nil || !bytes.Equal(p.data, again[i].data) {
			t.Fatalf("%s differs between builds, or: %v", p.name, err)
		}
	}
	script := exec.Command("sh", "-exc", `
		tar -xzf cordon_1.2.0-rc1_linux_amd64.tar.gz --strip-components=1
		./cordon
		bash -n completions/cordon.bash
		grep -q 'cordon analyze TARGET' cordon.1
		grep -q 'all-MiniLM' THIRD-PARTY-LICENSES
		grep -q '^==== gvisor.dev/gvisor' THIRD-PARTY-LICENSES
		dpkg-deb --field cordon_1.2.0-rc1_amd64.deb Version
		dpkg-deb --raw-extract cordon_1.2.0-rc1_amd64.deb root
		cd root
		md5sum --check --quiet DEBIAN/md5sums
		sh -n DEBIAN/postinst
		usr/bin/cordon`)
	var trace strings.Builder
	script.Dir, script.Stderr = dir, &trace
	if out, err := script.Output(); err != nil || string(out) != "started\n1.2.0~rc1\nstarted\n" {
		t.Errorf("%v\n%s%s", err, out, trace.String())
	}

	c.system = "windows"
	packages, _ = c.packages()
	archive, err := zip.NewReader(bytes.NewReader(packages[0].data), int64(len(packages[0].data)))
	if err != nil || len(packages) != 1 || archive.File[0].Name != "cordon_1.2.0-rc1_windows_amd64/cordon.exe" ||
		!strings.HasSuffix(archive.File[len(archive.File)-1].Name, "/cordon-linux") {
		t.Errorf("the Windows archive is wrong: %v", err)
	}
}
