//go:build linux

package faults

import (
	"fmt"
	"strings"
)

func growthCases() []Case {
	return []Case{
		{"growth/tools", growth(40, "tools", func(t *trial, n int) *process {
			t.Env = append(t.Env, "NUM_VALID_PAYLOADS=5", "NUM_MALICIOUS_PAYLOADS=1")
			return t.analyze(fmt.Sprint("echo=", n))
		})},
		{"growth/events", growth(15_000, "events", func(t *trial, n int) *process { return t.analyze(fmt.Sprintf("events=%d=5000", n/5000)) })},
		{"growth/files", growth(1000, "files", func(t *trial, n int) *process {
			t.addSources(n, n)
			return t.analyze("echo")
		})},
	}
}

// growth compares cordon's CPU time and peak memory for the usual amount of work, and for the plan's multiple of it.
func growth(usual int, unit string, run func(t *trial, amount int) *process) func(*trial) string {
	return func(t *trial) string {
		// noise allows for a clock that ticks in hundredths, and for a busy neighbour.
		const noise = 1.25
		small := run(t, usual).expect(0)
		large := run(t, usual*t.Scale).expect(0)
		cpu, memory := float64(large.cpu)/float64(small.cpu), float64(large.peak)/float64(small.peak)
		counted := fmt.Sprintf("%d to %d %s: %.1f times the CPU (%s to %s), %.1f times the memory", usual, usual*t.Scale, unit, cpu, small.cpu, large.cpu, memory)
		must(max(cpu, memory) <= noise*float64(t.Scale), "%s", counted)
		return counted
	}
}

// addSources gives the server this many source files, which differ from those of another edition.
func (t *trial) addSources(count, edition int) {
	for n := range count {
		function := fmt.Sprintf("export function stepN(text) {\n  return text.split(\",\").map((part) => part.trim() + \"%d-%d\");\n}\n", edition, n)
		var code strings.Builder
		for i := range 20 {
			code.WriteString(strings.Replace(function, "N", fmt.Sprint(i), 1))
		}
		t.write(fmt.Sprintf("server/lib/%d/%d.mjs", n/100, n), code.String())
	}
}
