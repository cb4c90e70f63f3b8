package main

import (
	"bytes"
	"crypto/md5"
	_ "embed"
	"errors"
	"fmt"
	"strings"
)

var (
	//go:embed postinst
	postinst []byte
	//go:embed postrm
	postrm []byte
)

const control = `Package: cordon
Version: %s
Architecture: %s
Maintainer: The cordon authors <root@localhost>
Installed-Size: %d
Recommends: ca-certificates, git, nodejs, python3
Section: devel
Priority: optional
Description: vet MCP servers in a sandbox, then run them under a policy
 cordon runs an MCP server in gVisor among decoy credentials and a fake
 internet, probes its tools, and reports what it did, with proof. It then runs
 approved servers behind a gateway that holds them to what was seen.
`

func (c *contents) deb() (file, error) {
	members := append([]file{
		{"./usr/bin/cordon", 0o755, c.program},
		{"./usr/lib/systemd/user/cordon.service", 0o644, c.extras["deploy/cordon.service"]},
		{"./usr/share/cordon/cordon.apparmor", 0o644, c.extras["deploy/cordon.apparmor"]},
		{"./usr/share/man/man1/cordon.1.gz", 0o644, gzipped(c.extras["cordon.1"])},
		{"./usr/share/bash-completion/completions/cordon", 0o644, c.extras["completions/cordon.bash"]},
		{"./usr/share/zsh/vendor-completions/_cordon", 0o644, c.extras["completions/_cordon"]},
		{"./usr/share/fish/vendor_completions.d/cordon.fish", 0o644, c.extras["completions/cordon.fish"]},
		{"./usr/share/doc/cordon/copyright", 0o644, c.documents["LICENSE"]},
	}, under("./usr/share/doc/cordon", c.documents)...)
	var sums bytes.Buffer
	size := 0
	for _, f := range members {
		fmt.Fprintf(&sums, "%x  %s\n", md5.Sum(f.data), f.name[2:])
		size += len(f.data)
	}
	// To dpkg, a tilde marks a version as earlier than its release.
	version := strings.ReplaceAll(c.version, "-", "~")
	data, dataErr := tarOf(members)
	meta, metaErr := tarOf([]file{
		{"./control", 0o644, fmt.Appendf(nil, control, version, c.arch, size>>10)},
		{"./md5sums", 0o644, sums.Bytes()}, {"./postinst", 0o755, postinst}, {"./postrm", 0o755, postrm},
	})
	out := []byte("!<arch>\n")
	for _, part := range []file{{name: "debian-binary", data: []byte("2.0\n")}, {name: "control.tar.gz", data: meta}, {name: "data.tar.gz", data: data}} {
		out = fmt.Appendf(out, "%-16s%-12d%-6d%-6d%-8s%-10d`\n", part.name, stamp().Unix(), 0, 0, "100644", len(part.data))
		out = append(append(out, part.data...), "\n"[:len(part.data)%2]...)
	}
	return file{name: fmt.Sprintf("cordon_%s_%s.deb", c.version, c.arch), data: out}, errors.Join(dataErr, metaErr)
}
