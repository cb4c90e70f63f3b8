package scanners

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/safetext"
	"cordon/internal/vet/inspect/tree"
)

// runSemgrep uses the rules that SEMGREP_RULES names, or else semgrep's default set, which it downloads.
func runSemgrep(ctx context.Context, j *job) error {
	args := []string{"scan", "--json", "--metrics", "off", "--disable-version-check", "--no-git-ignore", "--disable-nosem", "--no-rewrite-rule-ids"}
	for rules := range strings.FieldsSeq(cmp.Or(os.Getenv("SEMGREP_RULES"), "p/default")) {
		if _, err := os.Stat(rules); err == nil {
			rules, _ = filepath.Abs(rules)
		}
		args = append(args, "--config", rules)
	}
	var report struct {
		Results []struct {
			Check string `json:"check_id"`
			Path  string
			Start struct{ Line int }
			Extra struct{ Message, Severity string }
		}
	}
	if err := j.execute(ctx, &report, nil, "semgrep", append(args, "code")...); err != nil {
		return fmt.Errorf("%w (SEMGREP_RULES can name local rules)", err)
	}
	// A pattern's match is never proof, so none is above medium. One rule's matches in a file make one finding.
	index := map[string]int{}
	for _, result := range report.Results {
		file := j.relative(result.Path)
		at, known := index[result.Check+" "+file]
		if !known {
			severity := finding.Low
			if level := result.Extra.Severity; (level == "ERROR" || level == "HIGH" || level == "CRITICAL") && !tree.Aside(file) {
				severity = finding.Medium
			}
			at, index[result.Check+" "+file] = len(j.Findings), len(j.Findings)
			j.Findings = append(j.Findings, finding.Finding{
				Rule: "supply.scanner", Severity: severity, Confidence: finding.Suspected, Subject: result.Check, File: file, Line: result.Start.Line,
				Message: "semgrep, " + result.Check + ": " + safetext.Clip(strings.TrimSpace(result.Extra.Message), 400),
			})
		}
		if f := &j.Findings[at]; len(f.Evidence) < 10 {
			f.Evidence = append(f.Evidence, finding.Proof{Kind: "source", Summary: "matches " + result.Check, File: file, Line: result.Start.Line})
		}
	}
	return nil
}
