//go:build linux

package cell_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cordon/internal/cell"
	"cordon/internal/cell/broker"
	"cordon/internal/testkit"
)

// nameGate hides what is called secret, masks what is called masked, and refuses changes to what is called fixed.
type nameGate struct{}

func refuseIf(name, path string, errno syscall.Errno) error {
	if filepath.Base(path) == name {
		return errno
	}
	return nil
}

func (nameGate) Names() []string                { return []string{"sec*"} }
func (nameGate) Hides(path string, _ bool) bool { return filepath.Base(path) == "secret" }

func (nameGate) Read(path string, _ io.ReaderAt) ([]byte, error) {
	if filepath.Base(path) == "masked" {
		return []byte("instead\n"), nil
	}
	return nil, refuseIf("secret", path, syscall.EACCES)
}

func (nameGate) Change(path string, _ broker.Change) error {
	return refuseIf("fixed", path, syscall.EROFS)
}

func (nameGate) Move(from, to string, _ bool) (broker.Rewrite, error) {
	if filepath.Base(to) == "checked" {
		return func(text []byte) ([]byte, error) { return []byte(strings.ToUpper(string(text))), nil }, nil
	} else if err := refuseIf("fixed", from, syscall.EROFS); err != nil {
		return nil, err
	}
	return nil, refuseIf("fixed", to, syscall.EROFS)
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q, want %q", filepath.Base(path), got, want)
	}
}

func TestTheGateDecidesByResolvedName(t *testing.T) {
	t.Parallel()
	host, outside := t.TempDir(), filepath.Join(t.TempDir(), "outside")
	for _, name := range []string{"secret", "masked", "fixed"} {
		write(t, filepath.Join(host, "sub", name), "original\n")
	}
	write(t, outside, "original\n")
	testkit.Must(t, os.Symlink(outside, filepath.Join(host, "out")))
	spec := cell.Spec{Gate: nameGate{}, Dir: "/m", Mounts: []cell.Mount{{Source: host, Target: "/m", Mode: cell.Shared}}}
	out, _ := shell(t, spec, `ln -s sub alias; ln -s /m/sub/fixed /tmp/link; ls sub | xargs echo has; cat alias/secret out sub/masked
		for f in alias/fixed /tmp/link sub/../sub/fixed out; do echo x >$f; done; exec 3<sub/fixed; echo x >/proc/self/fd/3
		chmod 0 sub/fixed; touch sub/fixed; truncate -s0 sub/fixed; rm sub/fixed; mv sub/fixed a; ln sub/fixed b; cat <>sub/masked
		exec 4>new; echo text >&4; mv new checked; echo late >&4; cd alias; pwd -P`)
	if wantAll(t, out, "has fixed masked\n", "instead\n", "/m/sub\n"); strings.Contains(out, "original") {
		t.Errorf("the guest read:\n%s", out)
	}
	wantFile(t, filepath.Join(host, "sub/fixed"), "original\n")
	wantFile(t, outside, "original\n")
	wantFile(t, filepath.Join(host, "checked"), "TEXT\n")
}

func TestASingleFileComesWithItsCompanionsOnly(t *testing.T) {
	t.Parallel()
	host := t.TempDir()
	for _, name := range []string{"a.db", "a.db-wal", "a.db.old", "b.db", "other"} {
		write(t, filepath.Join(host, name), name+"\n")
	}
	spec := cell.Spec{Mounts: []cell.Mount{
		{Source: filepath.Join(host, "a.db"), Target: "/m/a.db", Mode: cell.Shared},
		{Source: filepath.Join(host, "b.db"), Target: "/m/b.db", Mode: cell.SharedReadOnly},
	}}
	out, _ := shell(t, spec, `cd /m; ls | xargs echo has; cat other a.db.old; for f in other a.db.old b.db new; do echo x >$f; done
		echo journal >a.db-journal; draft=$(mktemp -p .); echo saved >$draft; mv $draft a.db; cat a.db-wal b.db ../m/a.db`)
	wantAll(t, out, "has a.db a.db-wal b.db\n", "a.db-wal\nb.db\nsaved\n", "other: No such", "a.db.old: No such")
	for name, want := range map[string]string{"a.db": "saved\n", "a.db-journal": "journal\n", "a.db.old": "a.db.old\n", "b.db": "b.db\n", "other": "other\n", "new": ""} {
		wantFile(t, filepath.Join(host, name), want)
	}
}

func TestSharesKeepSocketsInsideAndInnerMountsInSight(t *testing.T) {
	t.Parallel()
	kept, inner, granted := t.TempDir(), t.TempDir(), t.TempDir()
	write(t, filepath.Join(inner, "tool"), "#!/bin/sh\necho inner\n")
	testkit.Must(t, syscall.Mkfifo(filepath.Join(granted, "hostpipe"), 0o600))
	spec := cell.Spec{Programs: []string{"node"}, Mounts: []cell.Mount{
		{Source: kept, Target: "/tmp", Mode: cell.KeptShared}, {Source: inner, Target: "/tmp/a/inner"}, {Source: granted, Target: "/tmp/b/granted", Mode: cell.Shared},
	}}
	out, _ := shell(t, spec, `cd /tmp; a/inner/tool; mkfifo pipe; echo piped >pipe & cat pipe; cat b/granted/hostpipe; touch b/beside
		cp /bin/echo own; ./own ran; echo moved >f; node -e 'fs.renameSync("f", "b/granted/f")
		net.createServer(s => s.end("served")).listen("s", () => net.connect("/tmp/s").on("data", d => { console.log(d + ""); process.exit() }))'`)
	wantAll(t, out, "inner\npiped\nran\nserved\n", "hostpipe: No such device", "'b/beside': Permission denied")
	wantFile(t, filepath.Join(granted, "f"), "moved\n")
	if _, err := os.Lstat(filepath.Join(kept, "s")); err == nil {
		t.Error("the guest's socket is on the host")
	}
}

// To the first mount, what is done through the second is a change by the host.
func TestAFolderThatWasJustWalkedShowsTheHostsChangesAtOnce(t *testing.T) {
	t.Parallel()
	host := t.TempDir()
	spec := cell.Spec{Programs: []string{"node"}, Mounts: []cell.Mount{{Source: host, Target: "/a", Mode: cell.Shared}, {Source: host, Target: "/b", Mode: cell.Shared}}}
	out, _ := shell(t, spec, `node -e 'let right = 0
		for (let i = 0; i < 100; i++) {
			fs.mkdirSync("/b/d"); fs.writeFileSync("/b/d/f", "" + i); right += fs.readFileSync("/a/d/f") == i
			fs.chmodSync("/b/d", 0o600); right += !fs.existsSync("/a/d/f")
			fs.chmodSync("/b/d", 0o700); fs.renameSync("/b/d", "/b/old" + i); if (i % 2) right += 2 * !fs.existsSync("/a/d")
		}
		console.log("right", right)'`)
	wantAll(t, out, "right 300\n")
}
