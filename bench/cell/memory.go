package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"cordon/bench/internal/rig"
	"cordon/internal/cell"
)

// memoryBelow is the proportional set size, in MB, of all the processes below this one.
func memoryBelow() (total float64) {
	counted := map[string]bool{}
	for _, pid := range cell.Descendants(os.Getpid()) {
		// gVisor runs a guest's threads as processes that share one address space, which counts once.
		if space, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid)); !counted[string(space)] {
			counted[string(space)], total = true, total+proportionalSize(pid)
		}
	}
	return total
}

func proportionalSize(pid int) float64 {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	_, rest, _ := strings.Cut(string(rollup), "\nPss:")
	var kB float64
	_, _ = fmt.Sscan(rest, &kB)
	return kB / 1024
}

func measureAnalysisMemory(r *rig.Rig) {
	analyze := []string{r.Binary, "analyze", "npm:" + everything, "--run-dir", r.Path("run")}
	r.Run(analyze...)
	took := medians(3, func() { r.Run(analyze...) })[0]
	done := make(chan struct{})
	go func() { _, _ = r.Try(analyze...); close(done) }()
	for peak := 0.0; ; {
		select {
		case <-done:
			show("analyze server-everything", fmt.Sprintf("%s, %.0f MB in all", ms(took), peak), "under 15 s and 600 MB", took < 15*time.Second && peak < 600)
			return
		case <-time.After(100 * time.Millisecond):
			peak = max(peak, memoryBelow())
		}
	}
}

func measureIdleCell(r *rig.Rig, server []string, folder string) {
	stop := startBare(r, server)
	time.Sleep(2 * time.Second)
	bare := memoryBelow()
	stop()
	c := rig.Must(cell.Start(r.Context, cell.Spec{Argv: server, Programs: []string{"node"}, Mounts: []cell.Mount{{Source: folder, Target: folder}}}))
	defer c.Close()
	greet(c.Stdin, c.Stdout)
	time.Sleep(2 * time.Second)
	caged := memoryBelow()
	show("idle cell", fmt.Sprintf("%.0f MB, bare %.0f MB: %.0f MB more", caged, bare, caged-bare), "under 40 MB more", caged-bare < 40)
}
