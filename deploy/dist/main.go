// Command dist builds cordon's release files: an archive for each platform, a .deb for each Linux
// one, and their checksums. Run it from the repository's root.
//
//	go run ./deploy/dist [-version V] [-out DIR] OS/ARCH...
package main

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"cordon/internal/config"
)

// A file is a member of an archive, or a release file.
type file struct {
	name string
	mode int64
	data []byte
}

func main() {
	log.SetFlags(0)
	version := flag.String("version", config.Version(), "the `VERSION` to stamp")
	out := flag.String("out", "dist", "the `DIR` to fill")
	flag.Parse()
	if err := release(strings.TrimPrefix(*version, "v"), *out, flag.Args()); err != nil {
		log.Fatal("dist: ", err)
	}
}

func release(version, out string, platforms []string) error {
	if !regexp.MustCompile(`^[0-9][0-9A-Za-z.+-]*$`).MatchString(version) || len(platforms) == 0 {
		return fmt.Errorf("give a version such as 1.2.0, not %q, and platforms such as linux/amd64", version)
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums bytes.Buffer
	built := programs{}
	for _, platform := range platforms {
		log.Print("building ", platform)
		packages, err := built.packages(version, platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		for _, p := range packages {
			if err := os.WriteFile(filepath.Join(out, p.name), p.data, 0o644); err != nil {
				return err
			}
			fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(p.data), p.name)
		}
	}
	fmt.Print(sums.String())
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o644)
}

// programs holds the compiled program of each platform, so that none is linked twice.
type programs map[string][]byte

func (built programs) compile(version, system, arch string) ([]byte, error) {
	if program := built[system+"/"+arch]; program != nil {
		return program, nil
	}
	scratch, err := os.MkdirTemp("", "cordon-dist")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "cordon")
	if _, err := goTool(system, arch, "build", "-trimpath", "-ldflags", "-s -w -X cordon/internal/config.version="+version, "-o", binary, "./cmd/cordon"); err != nil {
		return nil, err
	}
	built[system+"/"+arch], err = os.ReadFile(binary)
	return built[system+"/"+arch], err
}

func (built programs) packages(version, platform string) (packages []file, err error) {
	c := &contents{version: version}
	c.system, c.arch, _ = strings.Cut(platform, "/")
	if c.program, err = built.compile(version, c.system, c.arch); err != nil {
		return nil, err
	}
	if c.linuxProgram, err = built.compile(version, "linux", c.arch); err != nil {
		return nil, err
	}
	if err := c.gather(); err != nil {
		return nil, err
	}
	return c.packages()
}

func goTool(system, arch string, args ...string) (string, error) {
	command := exec.Command("go", args...)
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	command.Stderr = os.Stderr
	out, err := command.Output()
	return string(out), err
}
