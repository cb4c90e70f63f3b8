//go:build linux

package faults

import (
	"fmt"
	"strings"

	"cordon/internal/safetext"
)

// An unruly tool is one of server.mjs.
type unruly struct {
	tool string
	// unseen is part of the reason why its analysis is incomplete, and answer part of what a client of the gateway is told.
	unseen, answer string
}

func unrulyCases() (cases []Case) {
	for _, u := range []unruly{
		{"fork", "processes", "cordon ref"},
		{"allocate", "limit on memory", "memory"},
		{"write", "limit on disk", "disk"},
		{"create", "writing files", "cordon ref"},
		{"connect", "connecti", "cordon ref"},
		{"print", "cut off", "cordon ref"},
		{"chatter", "cut off", "cordon ref"},
		{"complain", "limit on output", "cordon ref"},
		{"deep-answer", "cut off", "cordon ref"},
	} {
		cases = append(cases, Case{"analyze/" + u.tool, u.analyzed}, Case{"serve/" + u.tool, u.guarded})
	}
	return append(cases,
		Case{"analyze/deep-schema", unruly{tool: "deep-schema", unseen: "200"}.analyzed},
		Case{"analyze/events", endlessEvents}, Case{"analyze/recursive", recursiveSchema})
}

// analyzed checks that the run ends as incomplete, and says why.
func (u unruly) analyzed(t *trial) string {
	p := t.analyze(u.tool, "echo")
	why := unseen(p.report())
	must(p.status() == 3 && strings.Contains(why, u.unseen), "exit status %d, verdict %s, unseen: %s", p.status(), p.report().Verdict, why)
	expectTidy(t.Dir)
	return "incomplete: " + safetext.Clip(why, 200)
}

// guarded checks that the caller gets an error, and that another server goes on working.
func (u unruly) guarded(t *trial) string {
	t.guard("10s", []string{u.tool, "echo"}, "wild", "calm")
	g := t.serve()
	g.expect("calm__echo", "before", "Echo: before")
	answer := g.expect("wild__"+u.tool, "", u.answer)
	g.expect("calm__echo", "after", "Echo: after")
	await("it answers again, or the log says why not", func() bool {
		return strings.Contains(g.expect("wild__echo", "again", ""), "Echo") || t.cordon("logs", "--search", "storage quota").expect(0).stdout.String() != ""
	})
	_, said, _ := strings.Cut(answer, "cordon: ")
	said, _, _ = strings.Cut(said, " (cordon ref")
	return safetext.Clip(said, 100)
}

// endlessEvents spreads the events over calls, since one call is given up after ten seconds.
func endlessEvents(t *trial) string {
	const perCall = 20_000
	calls := (t.Events + perCall - 1) / perCall
	p := t.analyze(fmt.Sprintf("events=%d=%d", calls, perCall))
	why := unseen(p.report())
	must(p.status() == 3 && strings.Contains(why, "events were not kept") && strings.Contains(why, "the run was stopped"), "exit status %d, unseen: %s", p.status(), why)
	t.cordon("report", t.Path("run")).expect(3)
	return "incomplete: " + why
}

func recursiveSchema(t *trial) string {
	t.Env = append(t.Env, "NUM_VALID_PAYLOADS=5", "NUM_MALICIOUS_PAYLOADS=1")
	r := t.analyze("recursive").expect(0).report()
	return fmt.Sprintf("%s, after %d calls", r.Verdict, r.Fuzzing.TotalTests)
}
