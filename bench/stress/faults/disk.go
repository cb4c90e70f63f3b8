//go:build linux

package faults

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/bench/internal/rig"
	"cordon/internal/secret"
)

// A disk is a small tmpfs that only the trial's commands have mounted.
type disk struct {
	// outside is its path for this process.
	outside string
	// eject ends its mount namespace.
	eject func()
}

// mountDisk covers a folder of the trial with a disk.
func (t *trial) mountDisk(name string) disk {
	dir := t.Path(name)
	rig.Check(os.MkdirAll(dir, 0o700))
	holder := t.Command("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=16m,mode=700 disk "$0" && echo && exec cat`, dir)
	hold, mounted := rig.Must(holder.StdinPipe()), rig.Must(holder.StdoutPipe())
	rig.Check(holder.Start())
	_, err := bufio.NewReader(mounted).ReadByte()
	must(err == nil, "cannot mount a tmpfs in a user namespace")
	pid := fmt.Sprint(holder.Process.Pid)
	t.within = []string{"nsenter", "--target", pid, "--user", "--mount", "--preserve-credentials", "--wd=" + t.Path("work")}
	return disk{filepath.Join("/proc", pid, "root", dir), func() { _, _ = hold.Close(), holder.Wait() }}
}

// leave fills the disk but for this many bytes, and empty takes that back.
func (d disk) leave(free int) {
	d.empty()
	var state unix.Statfs_t
	rig.Check(unix.Statfs(d.outside, &state))
	err := os.WriteFile(filepath.Join(d.outside, "ballast"), make([]byte, max(0, int(state.Bavail)*int(state.Bsize)-free)), 0o600)
	must(err == nil || errors.Is(err, unix.ENOSPC), "cannot fill the disk: %v", err)
}

func (d disk) empty() { _ = os.Remove(filepath.Join(d.outside, "ballast")) }

func (p *process) expectDiskFull() {
	said := p.expect(2, "hint:").stderr.String()
	must(strings.Contains(said, "no space left") || strings.Contains(said, "disk is full") || strings.Contains(said, "free space"), "it does not name the cause: %s", p)
}

// fullDiskAnalyze gives the cache and the run folder more and more room, until a run fits.
func fullDiskAnalyze(t *trial) string {
	d := t.mountDisk("home")
	defer d.eject()
	for refused, free := 0, 0; ; refused, free = refused+1, free*5/4+4096*(1+t.random.IntN(4)) {
		d.leave(free)
		p := t.cordon("analyze", t.Path("server"), "--run-dir", t.Path("home", "run"), "--", "echo").wait()
		expectTidy(d.outside)
		if p.status() == 0 {
			p.expect(0, "CLEAN")
			t.cordon("report", t.Path("home", "run")).expect(0, "CLEAN")
			return fmt.Sprintf("refused at %d sizes, and whole with %d KiB free", refused, free>>10)
		}
		p.expectDiskFull()
		must(!exists(filepath.Join(d.outside, "run", "evidence.json")), "a failed run looks whole")
	}
}

func fullDiskVault(t *trial) string {
	d := t.mountDisk("home")
	defer d.eject()
	old, larger := "the first value", strings.Repeat("larger", 10_000)
	t.feed(old, "secrets", "set", "KEY").expect(0)
	for refused, free := 0, 0; ; refused, free = refused+1, free+4096*(1+t.random.IntN(4)) {
		d.leave(free)
		p := t.feed(larger, "secrets", "set", "KEY").wait()
		value := rig.Must(secret.OpenVault(d.outside, "").Read())["KEY"]
		must(value == larger || value == old && p.status() != 0, "the secret was lost: %s", p)
		expectTidy(d.outside)
		if p.status() == 0 {
			return fmt.Sprintf("refused at %d sizes, with the old value kept", refused)
		}
		p.expectDiskFull()
	}
}

// fullDiskServe checks that a call which cannot be logged is refused, and that the gateway recovers by itself.
func fullDiskServe(t *trial) string {
	d := t.mountDisk("home")
	defer d.eject()
	t.guard("5m", []string{"echo"}, "book")
	g := t.serve()
	g.expect("book__echo", "before", "Echo")
	client := rig.Must(g.connect())
	defer client.Close()
	d.leave(0)
	answered := 0
	for ; strings.Contains(call(t.Context, client, "book__echo", "filling"), "Echo"); answered++ {
		must(answered < 5000, "calls go on with a full disk")
	}
	g.expect("book__echo", "full", "cannot use its store")
	d.empty()
	g.expect("book__echo", "after", "Echo")
	g.stop()
	logged := strings.Count(t.cordon("logs", "--limit", "0", "--search", "filling").expect(0).stdout.String(), "\n")
	must(logged >= answered, "%d calls were answered and %d logged", answered, logged)
	return "calls refused while full, and served again afterwards"
}

func fullDiskProtect(t *trial) string {
	d := t.mountDisk("user")
	defer d.eject()
	original, file := t.clientConfig(), filepath.Join(d.outside, "config.json")
	rig.Check(os.WriteFile(file, []byte(original), 0o600))
	protect := func() *process {
		return t.cordon("protect", "one", "--config", t.Path("user", "config.json"), "--yes").wait()
	}
	d.leave(0)
	protect().expect(2, "no space left")
	must(read(file) == original, "the config changed:\n%s", read(file))
	expectTidy(d.outside)
	d.empty()
	protect().expect(0, "Entries protected: 1")
	return "refused with the config unchanged, and protected afterwards"
}
