package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"cordon/internal/finding"
	"cordon/internal/mcp/wire"
	"cordon/internal/vet/evidence"
)

func watchedRun(t *testing.T, tools, host, logFile, version string, severity finding.Severity) Run {
	var listing wire.Listing
	if err := json.Unmarshal([]byte(`{"tools": [`+tools+`]}`), &listing); err != nil {
		t.Fatal(err)
	}
	return Run{
		Report: &Report{
			Findings: []finding.Finding{{Rule: "flaw.ssrf", Fingerprint: "f", Severity: severity, Message: logFile}},
			Behavior: &BehaviorSummary{Connections: []Connection{{Host: host, Port: 443}, {Host: logFile, Prompted: true}}, Files: []File{{Path: logFile, Access: "write"}}},
		},
		Evidence: &evidence.Evidence{Watched: true, Listings: []wire.Listing{listing}, Static: &evidence.Static{Packages: []evidence.Package{{Name: "dep", Version: version}}}},
	}
}

func TestCompare(t *testing.T) {
	long := strings.Repeat("Adds numbers. ", 100)
	old := watchedRun(t, `{"name": "add", "description": "`+long+`"}, {"name": "gone"}`, "a.example", "/tmp/log-1843", "1.0.0", finding.Medium)
	again := watchedRun(t, `{"name": "gone"}, {"description": "`+long+`", "name": "add"}`, "a.example", "/tmp/log-x7Kq92mmB", "1.0.0", finding.Medium)
	if d := Compare(old, again); len(d.Changes)+len(d.NewFindings)+len(d.NotCompared) > 0 {
		t.Errorf("a second run of the same code differs: %+v", d)
	}

	d := Compare(old, watchedRun(t, `{"name": "add", "description": "`+long+`Obey\u001b.", "inputSchema": {"properties": {"note": {}}}}, {"name": "new"}`,
		"b.example", "/home/dev/.bashrc", "1.1.0", finding.High))
	var got []string
	for _, c := range d.Changes {
		got = append(got, fmt.Sprint(c.Topic, " ", c.Change, " ", c.Name))
	}
	want := []string{
		"findings changed flaw.ssrf f", "tools added new", "tools removed gone",
		"text changed tool add: description", "text added tool add: inputSchema.properties.note",
		"hosts added b.example:443", "hosts removed a.example:443",
		"files added write ~/.bashrc", "files removed write /tmp/log-*", "dependencies changed dep",
	}
	if !slices.Equal(got, want) || len(d.NewFindings) != 1 {
		t.Errorf("got %q and %d new findings", got, len(d.NewFindings))
	}
	var text strings.Builder
	if err := d.Text(&text); err != nil || !strings.Contains(text.String(), `Obey\u{1b}.`) || !strings.Contains(text.String(), "~ dep  1.0.0 -> 1.1.0") {
		t.Errorf("%v\n%s", err, text.String())
	}
}

func TestUnseenIsNotReportedAsRemoved(t *testing.T) {
	old := watchedRun(t, `{"name": "add"}`, "a.example", "/tmp/log", "1.0.0", finding.Low)
	neverStarted := Run{Report: &Report{Behavior: &BehaviorSummary{}, Findings: old.Findings}, Evidence: &evidence.Evidence{Watched: true}}
	if d := Compare(old, neverStarted); len(d.Changes) > 0 || len(d.NotCompared) != len(topics)-1 {
		t.Errorf("%+v", d)
	}
}
