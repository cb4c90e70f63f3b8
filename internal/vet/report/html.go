package report

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"cordon/internal/finding"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
)

// mostPackages bounds the table of dependencies. sbom.cdx.json has them all.
const mostPackages = 2000

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"shown": shown, "title": titleOf, "place": placeOf, "size": byteSize, "fromHome": trace.Tilde,
		"prominent": prominent, "join": strings.Join, "split": strings.Split, "odd": func(n int) bool { return n%2 == 1 },
		"style": func() template.CSS { return template.CSS(pageStyle) },
		"json": func(value any) string {
			var out strings.Builder
			encoder := json.NewEncoder(&out)
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(value) // it was decoded from JSON
			return shown(out.String())
		},
	}).Parse(pageSource))
})

// htmlPage is the report with the parts that only the page draws.
type htmlPage struct {
	*Report
	Main, Lesser []finding.Finding
	Tally        []tally
	Flow         *flowChart
	Timeline     *timeline
	Static       *evidence.Static
	Packages     []packageRow
	// Gaps are those that make the run incomplete.
	Gaps []finding.Coverage
}

type tally struct {
	Severity finding.Severity
	Count    int
}

type packageRow struct {
	evidence.Package
	Advisories []evidence.Advisory
}

// HTML writes one self-contained page. It has no script, and its policy lets it load nothing.
func HTML(w io.Writer, r *Report, e *evidence.Evidence) error {
	p := htmlPage{Report: r, Static: e.Static, Flow: drawFlow(r, e), Timeline: drawTimeline(r, e), Packages: packageRows(e.Static)}
	for _, f := range r.Findings {
		if prominent(f) {
			p.Main = append(p.Main, f)
		} else {
			p.Lesser = append(p.Lesser, f)
		}
		if f.Accepted != nil {
			continue
		}
		if n := len(p.Tally); n == 0 || p.Tally[n-1].Severity != f.Severity {
			p.Tally = append(p.Tally, tally{Severity: f.Severity})
		}
		p.Tally[len(p.Tally)-1].Count++
	}
	for _, c := range r.Coverage {
		if c.Incomplete {
			p.Gaps = append(p.Gaps, c)
		}
	}
	if err := pageTemplate().Execute(w, p); err != nil {
		return fmt.Errorf("cannot write the HTML report: %w", err)
	}
	return nil
}

// ProbesOf lists the probes of one tool.
func (p htmlPage) ProbesOf(tool string) []Probe {
	return slices.DeleteFunc(slices.Clone(p.Probes), func(probe Probe) bool { return probe.Tool != tool })
}

// packageRows puts the packages that have advisories first.
func packageRows(static *evidence.Static) []packageRow {
	if static == nil {
		return nil
	}
	advisories := map[string][]evidence.Advisory{}
	for _, a := range static.Advisories {
		advisories[a.PURL] = append(advisories[a.PURL], a)
	}
	var rows []packageRow
	for _, p := range static.Packages {
		rows = append(rows, packageRow{p, advisories[p.PURL]})
	}
	slices.SortStableFunc(rows, func(a, b packageRow) int { return len(b.Advisories) - len(a.Advisories) })
	return rows[:min(len(rows), mostPackages)]
}

// citedEvents maps each event that a finding of medium or above cites to the worst such finding.
func citedEvents(r *Report) map[int]finding.Finding {
	cited := map[int]finding.Finding{}
	for _, f := range slices.Backward(r.Findings) {
		for _, proof := range f.Evidence {
			if proof.Event != 0 && prominent(f) {
				cited[proof.Event] = f
			}
		}
	}
	return cited
}
