package report

import (
	"cmp"
	"fmt"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/safetext"
)

// longestText bounds one piece of outside text in a page, in characters.
const longestText = 1000

// shown makes outside text one bounded line in which invisible characters can be seen.
func shown(text string) string { return safetext.Line(safetext.Clip(text, longestText)) }

// Name is what the report calls its target.
func (r *Report) Name() string { return cmp.Or(r.Target.Input, r.Target.Name, r.Server.Name) }

func titleOf(f finding.Finding) string {
	rule, _ := finding.Lookup(f.Rule)
	return rule.Title
}

// placeOf names the tool, the package and the line that a finding is about, as far as they are known.
func placeOf(f finding.Finding) string {
	var parts []string
	for _, part := range []string{strings.Trim(f.Tool+"."+f.Argument, "."), f.Package, strings.TrimSuffix(fmt.Sprintf("%s:%d", f.File, f.Line), ":0")} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ", ")
}

// prominent reports whether a finding is shown with its proof. An advisory in a dependency gives
// way to what the server itself did.
func prominent(f finding.Finding) bool {
	return f.Accepted == nil && f.Severity.AtLeast(finding.Medium) && (f.Advisory == "" || f.Severity.AtLeast(finding.High))
}

func byteSize(n int64) string {
	switch {
	case n >= 1<<20:
		return fmt.Sprintf("%.1f MB", float64(n)/(1<<20))
	case n >= 1<<10:
		return fmt.Sprintf("%.1f kB", float64(n)/(1<<10))
	}
	return fmt.Sprintf("%d B", n)
}
