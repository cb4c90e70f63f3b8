//go:build linux

package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cordon/bench/internal/rig"
	"cordon/internal/secret"
)

// A victim is a command to kill again and again.
type victim struct {
	start func(round int) *process
	// writing tells when the part begins in which it writes what matters. Every other kill is aimed there, since it is short.
	writing func(*process) bool
	// check follows each round, killed or not.
	check func(round int, p *process)
}

// killAtRandom lets the command run once to learn its length, and then kills it for its share of the plan's kills.
func (t *trial) killAtRandom(v victim) string {
	reach := func(p *process) { await("it writes", func() bool { return v.writing(p) || p.ended() }) }
	p := v.start(0)
	reach(p)
	reached := time.Now()
	whole, last := p.expect(0).took, time.Since(reached)
	v.check(0, p)
	kills, round := 0, 1
	for ; kills < t.share(); round++ {
		p, span := v.start(round), &whole
		if kills%2 == 0 {
			reach(p)
			span = &last
		}
		t.pause(*span)
		if p.kill() {
			kills++
		} else {
			p.expect(0)
			*span = *span * 9 / 10
		}
		v.check(round, p)
	}
	return fmt.Sprintf("%d kills, and %d runs that ended first", kills, round-kills)
}

func (t *trial) share() int { return (t.Kills + 3) / 4 }

func (t *trial) pause(atMost time.Duration) {
	time.Sleep(time.Duration(t.random.Float64() * float64(atMost)))
}

func killAnalyze(t *trial) string {
	counted := t.killAtRandom(victim{
		start: func(round int) *process {
			t.write("server/round.txt", fmt.Sprint(round)) // so that the cache is written each time
			return t.cordon("analyze", t.Path("server"), "--", "note")
		},
		writing: func(p *process) bool { return strings.Contains(p.stderr.String(), "Judging") },
		check: func(_ int, p *process) {
			whole := 0
			for _, dir := range rig.Must(filepath.Glob(t.Path("work", "reports", "*"))) {
				if t.expectWholeFiles(dir) {
					whole++
					rig.Check(os.RemoveAll(dir))
				}
			}
			must(whole == 1 || !strings.Contains(p.stdout.String(), "CLEAN"), "it gave a verdict and no run folder: %s", p)
			t.cordon("scan", t.Path("server")).expect(0)
			expectTidy(t.Path("home"))
			expectTidy(t.Path("work"))
			rig.Check(os.RemoveAll(t.Path("work", "reports")))
		},
	})
	t.analyze("note").expect(0)
	expectTidy(t.Dir)
	return counted
}

// expectWholeFiles checks each file that a run folder shows, and reports whether the run is all there.
func (t *trial) expectWholeFiles(dir string) bool {
	for _, path := range rig.Must(filepath.Glob(filepath.Join(dir, "[a-z]*"))) {
		text := read(path)
		var whole bool
		switch filepath.Ext(path) {
		case ".json":
			whole = json.Valid([]byte(text))
		case ".html":
			whole = strings.Contains(text, "</html>")
		case ".pcap":
			whole = len(text) >= 24
		default:
			whole = strings.HasSuffix(text, "\n")
		}
		must(whole, "%s is half written, with %d bytes", path, len(text))
	}
	if !exists(filepath.Join(dir, "evidence.json")) {
		return false
	}
	t.cordon("report", dir).expect(0, "CLEAN")
	return true
}

func killVault(t *trial) string {
	vault, kept := secret.OpenVault(t.Path("home"), ""), map[string]string{}
	entry := func(round int) (name, value string) {
		return fmt.Sprint("KEY_", round%20), strings.Repeat(fmt.Sprintf("%06d", round), 10_000)
	}
	return t.killAtRandom(victim{
		start: func(round int) *process {
			name, value := entry(round)
			return t.feed(value, "secrets", "set", name)
		},
		writing: func(*process) bool { return exists(t.Path("home", "vault.new")) },
		check: func(round int, p *process) {
			values := rig.Must(vault.Read())
			if name, value := entry(round); p.status() == 0 || values[name] == value {
				kept[name] = value
			}
			must(len(values) == len(kept), "the vault has %d secrets of %d", len(values), len(kept))
			for name, value := range kept {
				must(values[name] == value, "%s was lost or damaged", name)
			}
			kept["NEXT"] = fmt.Sprint("value-", round)
			t.feed(kept["NEXT"], "secrets", "set", "NEXT").expect(0)
			expectTidy(t.Dir)
			t.expectSoundDatabase()
		},
	})
}
