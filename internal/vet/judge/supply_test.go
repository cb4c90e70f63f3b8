package judge

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"cordon/internal/finding"
	"cordon/internal/mcp/wire"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/report"
)

// watchedLookup is a run in which the read-only tool "lookup" was called once, with these events.
func watchedLookup(t *testing.T, static *evidence.Static, events ...trace.Event) *report.Report {
	var listing wire.Listing
	if err := json.Unmarshal([]byte(`{"tools": [{"name": "lookup", "annotations": {"readOnlyHint": true}}]}`), &listing); err != nil {
		t.Fatal(err)
	}
	for i := range events {
		events[i].Seq, events[i].Kind, events[i].Phase, events[i].Call = i+1, trace.Open, trace.InCall, 1
	}
	calls := []evidence.Call{{ID: 1, Method: "tools/call", Name: "lookup", Outcome: evidence.Succeeded}}
	return Judge(&evidence.Evidence{Watched: true, Static: static, Listings: []wire.Listing{listing}, Calls: calls, Events: events}, nil)
}

func TestAdvisorySeverityDependsOnWhoHasIt(t *testing.T) {
	static := &evidence.Static{Checked: true}
	for _, p := range []struct {
		name, installed string
		severity        finding.Severity
	}{
		{"own", "", finding.High}, {"loaded", "node_modules/@s/loaded/", finding.Critical}, {"idle", "node_modules/idle/", finding.Critical},
		{"nested", "node_modules/idle/node_modules/nested/", finding.High}, {"hoisted", "node_modules/nested/", finding.High},
		{"unrated", "node_modules/unrated/", ""}, {"module", "site/six.py", finding.High},
	} {
		static.Packages = append(static.Packages, evidence.Package{Name: p.name, PURL: p.name, Own: p.name == "own", Installed: []string{p.installed}})
		static.Advisories = append(static.Advisories, evidence.Advisory{ID: "GHSA-" + p.name, PURL: p.name, Severity: p.severity})
	}
	r := watchedLookup(t, static,
		trace.Event{Path: "/srv/app/node_modules/@s/loaded/lib/a.js"}, trace.Event{Path: "/srv/app/node_modules/idle/package.json"},
		trace.Event{Path: "/srv/app/node_modules/idle/node_modules/nested/a.js"}, trace.Event{Path: "/srv/app/site/__pycache__/six.cpython-312.pyc"})
	var got []string
	for _, f := range r.Findings {
		got = append(got, fmt.Sprint(f.Package, " ", f.Severity, " ", strings.Contains(f.Message, "The server loaded")))
	}
	want := []string{"own high false", "loaded medium true", "nested medium true", "unrated medium false", "module medium true", "idle low false", "hoisted low false"}
	if !slices.Equal(got, want) || r.Verdict != report.Vulnerable || *r.Scan != (report.ScanSummary{Total: 7, Critical: 2, High: 4, Unknown: 1}) {
		t.Errorf("%s %+v %q", r.Verdict, r.Scan, got)
	}

	static.Advisories = []evidence.Advisory{{ID: "MAL-1", PURL: "idle", Severity: finding.Critical, Malware: true}}
	if r := watchedLookup(t, static); r.Verdict != report.Hostile {
		t.Errorf("malware in a dependency: %s", r.Verdict)
	}
}

func TestWhatSourceMerelyCanDoLeavesItClean(t *testing.T) {
	static := &evidence.Static{}
	for _, kind := range []evidence.FactKind{evidence.Spawn, evidence.DynamicCode, evidence.FileRead, evidence.Network, evidence.Variable, evidence.NativeBinary} {
		static.Facts = append(static.Facts, evidence.Fact{Kind: kind, Subject: "x", Notable: true})
	}
	static.Facts = append(static.Facts, evidence.Fact{Kind: evidence.InstallScript, Subject: "postinstall"}, evidence.Fact{Kind: evidence.EmbeddedKey, Notable: true, Aside: true})
	r := watchedLookup(t, static, trace.Event{Path: trace.Home + "/.cache/lookup/1", Write: true})
	if r.Verdict != report.Clean || len(r.Findings) != 9 || r.Scan != nil {
		t.Errorf("%s %+v %+v", r.Verdict, r.Scan, r.Findings)
	}
}

func TestReadOnlyToolThatWrote(t *testing.T) {
	static := &evidence.Static{Facts: []evidence.Fact{{Kind: evidence.FileWrite, Subject: "fs.writeFile", Place: evidence.Place{File: "a.js", Line: 3}}}}
	r := watchedLookup(t, static, trace.Event{Path: trace.Project + "/notes.txt", Write: true})
	if f := r.Findings[0]; f.Rule != "capability.read-only-write" || f.Severity != finding.Medium || f.Tool != "lookup" {
		t.Errorf("%+v", f)
	}
	want := "[{file writes [read-only: lookup] [fs.writeFile (a.js:3)] [~/project/notes.txt by lookup, which is marked read-only]}]"
	if got := fmt.Sprint(r.Permissions); got != want {
		t.Errorf("got %s", got)
	}
}
