//go:build linux

// Package faults holds the cases of make stress. Each drives the built binary in a scratch folder of its own.
package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"cordon/bench/internal/rig"
)

// The most that one cordon process may use in any case, not counting its cells.
const (
	memoryCap = 1 << 30
	cpuCap    = time.Minute
)

// patience is how long anything may take before it counts as hung. It allows for a loaded machine.
const patience = 6 * time.Minute

// A Plan says how hard to push.
type Plan struct {
	Seed                 uint64
	Kills, Events, Scale int
}

// A Case is one kind of fault, with its checks.
type Case struct {
	Name string
	// try says what it counted, or fails its trial.
	try func(*trial) string
}

// An Outcome is the result of a case. CPU is the sum over the cordon processes that it measured, and Peak the largest of them in bytes.
type Outcome struct {
	Counted   string
	Time, CPU time.Duration
	Peak      int64
	Err       error
}

// Cases lists every case.
func Cases() []Case {
	return slices.Concat([]Case{
		{"kill/analyze", killAnalyze}, {"kill/serve", killServe}, {"kill/protect", killProtect}, {"kill/vault", killVault},
		{"disk/analyze", fullDiskAnalyze}, {"disk/vault", fullDiskVault}, {"disk/serve", fullDiskServe}, {"disk/protect", fullDiskProtect},
		{"locked-database", lockedDatabase}, {"shared-cache", sharedCache},
		{"upstream/download", brokenDownload}, {"upstream/analyze", brokenUpstreamAnalyze}, {"upstream/serve", brokenUpstreamServe},
		{"input/archive", archiveBomb}, {"input/deep-json", deepFiles},
	}, unrulyCases(), growthCases())
}

// Run tries the case on a binary.
func (c Case) Run(ctx context.Context, binary string, plan Plan) (o Outcome) {
	begun := time.Now()
	o.Err = rig.Use(ctx, binary, func(r *rig.Rig) {
		t := &trial{Rig: r, Plan: plan, random: rand.New(rand.NewPCG(plan.Seed, 0))}
		defer func() {
			for _, p := range slices.Backward(t.started) {
				p.stop()
				o.CPU, o.Peak = o.CPU+p.cpu, max(o.Peak, p.peak)
			}
		}()
		t.prepare()
		o.Counted = c.try(t)
		for _, p := range t.started {
			p.stop()
			must(p.peak <= memoryCap && p.cpu <= cpuCap, "%d MiB and %s of CPU are past the caps of %d MiB and %s: %s", p.peak>>20, p.cpu, memoryCap>>20, cpuCap, p)
		}
	})
	o.Time = time.Since(begun)
	return o
}

// must fails the trial unless a condition holds.
func must(holds bool, format string, args ...any) {
	if !holds {
		rig.Check(fmt.Errorf(format, args...))
	}
}
