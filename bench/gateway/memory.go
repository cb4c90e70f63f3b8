package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"cordon/bench/internal/rig"
)

// measureMemory reads the resident size of serve itself, without its cells.
func measureMemory(r *rig.Rig, s subject) {
	gateway := r.Serve()
	defer gateway.Stop()
	resident := func() (megabytes float64) {
		_, rest, _ := strings.Cut(string(rig.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", gateway.Process.Pid)))), "VmRSS:")
		rig.Must(fmt.Sscan(rest, &megabytes))
		return megabytes / 1000
	}
	time.Sleep(time.Second)
	idle := resident()
	show("serve, idle", fmt.Sprintf("%.0f MB", idle), "under 80 MB", idle < 80)

	c := gather(r, gateway, s.name+"__echo")
	defer c.leave()
	after := func(count int) float64 {
		c.work(r, func(number int) bool { return number <= count })
		return resident()
	}
	warm := after(*calls / 5)
	last := after(*calls)
	show(fmt.Sprintf("serve, warm and after %d more calls", *calls), fmt.Sprintf("%.0f, %.0f MB", warm, last), "within 10%", last <= 1.1*warm)
}
