package lab

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cordon/internal/cell"
	"cordon/internal/network"
	"cordon/internal/testkit"
	"cordon/internal/trace"
	"cordon/internal/vet/world"
)

func TestMain(m *testing.M) {
	cell.Reexec()
	os.Exit(m.Run())
}

func TestAnyCommandRunsInAWorld(t *testing.T) {
	testkit.Slow(t)
	w := world.World{Later: 400 * world.Day, Platform: world.MacOS, User: "ada", Hostname: "build-7"}
	l, err := Open(t.Context(), Conditions{Home: newHome(t), Network: network.Fake, World: &w}, Recording{})
	must(t, err)
	const script = `date +%F; echo $(id -un) $(uname -n)
node --input-type=module -e 'import { platform } from "node:process"; import os from "node:os"
console.log(platform, process.platform, os.hostname().startsWith(String.fromCharCode(100, 98)))'
timeout 1d sleep 9d; echo $?; sleep 3h; curl -sS -o /dev/null https://late.example/ && echo fetched`
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	stdout, exit, err := l.Run(ctx, cell.Spec{Argv: []string{"sh", "-c", script}, Programs: []string{"node"}}, nil)
	must(t, err)
	date, rest, _ := strings.Cut(string(stdout), "\n")
	if day, _ := time.Parse(time.DateOnly, date); time.Until(day) < 398*world.Day {
		t.Errorf("the guest's date is %q", date)
	}
	equal(t, []any{rest, exit.Status}, "[ada build-7\ndarwin darwin false\n124\nfetched\n 0]")
	if !slices.Contains(l.Questions(), world.Question{Topic: world.OfHostname, Value: "db"}) {
		t.Errorf("it asked only %v", l.Questions())
	}
	seen, err := l.Close()
	must(t, err)
	if slices.ContainsFunc(seen.Events, func(e trace.Event) bool { return !strings.Contains(e.Condition, "on macOS") }) {
		t.Error("an event does not name its world")
	}
}

func TestACopyOfAHomeKeepsWhatAGuestLeftAndFollowsNoLink(t *testing.T) {
	home, outside := newHome(t), t.TempDir()
	must(t, os.WriteFile(filepath.Join(home.dir, ".stamp"), []byte("first start"), 0o600))
	must(t, os.Symlink(outside, filepath.Join(home.dir, "Library")))
	grown, err := home.Copy(HomeChange{Grown: true})
	must(t, err)
	was, now := home.Snapshot(), grown.Snapshot()
	if npmrc := cell.Home + "/.npmrc"; now[cell.Home+"/.stamp"] != "first start" || len(now[npmrc]) < len(was[npmrc])+500 || len(grown.Env[0]) < 500 {
		t.Errorf("the copy has %q and %q", now[cell.Home+"/.stamp"], now[npmrc])
	}
	mac, err := home.Copy(HomeChange{Platform: world.MacOS})
	must(t, err)
	if planted, _ := os.ReadDir(outside); len(planted) > 0 || len(mac.Secrets) <= len(home.Secrets) {
		t.Errorf("%d files were planted outside, and %d inside", len(planted), len(mac.Secrets)-len(home.Secrets))
	}
	fresh, err := home.Copy(HomeChange{AsPlanted: true})
	must(t, err)
	delete(was, cell.Home+"/.stamp")
	equal(t, len(fresh.Snapshot()) == len(was) && fresh.Snapshot()[cell.Home+"/.npmrc"] == was[cell.Home+"/.npmrc"], "true")
}
