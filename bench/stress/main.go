//go:build linux

// Command stress drives cordon through kills, broken surroundings, endless servers and large inputs,
// and prints what it counted. It exits with 1 when a case fails.
//
//	go run ./bench/stress [-seed 1] [-kills 200] [-events 1000000] [-scale 10] [-only REGEXP]
package main

import (
	"flag"
	"fmt"
	"regexp"

	"cordon/bench/internal/rig"
	"cordon/bench/stress/faults"
)

func main() {
	var plan faults.Plan
	flag.Uint64Var(&plan.Seed, "seed", 1, "picks the moments of the kills, and cordon's inputs")
	flag.IntVar(&plan.Kills, "kills", 200, "kills, shared among analyze, serve, protect and the vault")
	flag.IntVar(&plan.Events, "events", 1_000_000, "events that one server causes")
	flag.IntVar(&plan.Scale, "scale", 10, "how many times the usual tools, events and files to compare with the usual")
	only := flag.String("only", "", "run the cases whose names match this regular expression")
	flag.Parse()
	rig.Main(func(r *rig.Rig) bool {
		wanted := rig.Must(regexp.Compile(*only))
		const row = "%-28s %-6s %6s %6s %7s  %s\n"
		fmt.Printf(row, "case", "result", "time", "CPU", "peak", "counted")
		ran, failed := 0, 0
		for _, c := range faults.Cases() {
			if !wanted.MatchString(c.Name) {
				continue
			}
			o, result := c.Run(r.Context, r.Binary, plan), "ok"
			rig.Check(r.Context.Err())
			if ran++; o.Err != nil {
				failed, result = failed+1, "FAILED"
			}
			fmt.Printf(row, c.Name, result, fmt.Sprintf("%.1fs", o.Time.Seconds()), fmt.Sprintf("%.1fs", o.CPU.Seconds()), fmt.Sprintf("%d MiB", o.Peak>>20), o.Counted)
			if o.Err != nil {
				fmt.Printf("    %.3000s\n", o.Err)
			}
		}
		fmt.Printf("%d cases with seed %d, %d failed. CPU and peak are cordon's own, without its cells.\n", ran, plan.Seed, failed)
		return ran > 0 && failed == 0
	})
}
