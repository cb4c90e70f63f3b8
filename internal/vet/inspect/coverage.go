package inspect

import (
	"fmt"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/inspect/code"
	"cordon/internal/vet/inspect/inventory"
	"cordon/internal/vet/inspect/osv"
)

func dependencyGap(listed *inventory.Inventory) string {
	var gaps []string
	if len(listed.Sources) == 0 {
		gaps = append(gaps, "no manifest and no lockfile was read, so the dependencies are unknown")
	}
	if len(listed.Unresolved) > 0 {
		gaps = append(gaps, fmt.Sprintf("no lockfile resolves %s, so only the dependencies named there are listed", osv.Some(listed.Unresolved)))
	}
	if len(listed.Unread) > 0 {
		gaps = append(gaps, "not read: "+many(listed.Unread))
	}
	return strings.Join(gaps, "; ")
}

func dependencyCoverage(listed *inventory.Inventory, gap string) finding.Coverage {
	count := len(listed.Packages)
	if count > 0 && listed.Packages[0].Own {
		count--
	}
	c := finding.Coverage{Step: "dependencies", State: finding.Partial, Reason: gap}
	switch {
	case len(listed.Sources)+len(listed.Unread) == 0:
		c.State = finding.Skipped
	case gap == "" && count == 0:
		c.State, c.Reason = finding.Done, "none is named in "+osv.Some(listed.Sources)
	case gap == "":
		c.State, c.Reason = finding.Done, fmt.Sprintf("%d from %s", count, osv.Some(listed.Sources))
	}
	return c
}

func lookupCoverage(known osv.Result, err error, static *evidence.Static) finding.Coverage {
	c := finding.Coverage{Step: "vulnerabilities", State: finding.Skipped}
	unpinned, pinned := 0, 0
	for _, p := range static.Packages {
		if p.Version == "" && !p.Own {
			unpinned++
		} else if !p.Own {
			pinned++
		}
	}
	if unpinned > 0 {
		known.Gaps = append(known.Gaps, fmt.Sprintf("the version of %d is unknown", unpinned))
	} else if static.Gap != "" {
		known.Gaps = append(known.Gaps, "the list of dependencies has gaps")
	}
	switch {
	case err != nil:
		c.State, c.Reason = finding.Failed, err.Error()+"; cordon db update or CORDON_OSV_DB gives a local database"
	case known.Source == "":
		c.Reason = "look-ups are off and there is no local database: run cordon db update, or set CORDON_OSV_DB"
	case len(known.Gaps) > 0 && len(known.Advisories) == 0 && (known.Checked == 0 || pinned == 0):
		c.Reason = "no dependency could be looked up: " + strings.Join(known.Gaps, "; ")
	case len(known.Gaps) > 0:
		c.State, c.Reason = finding.Partial, fmt.Sprintf("%d checked against %s; %s", known.Checked, known.Source, strings.Join(known.Gaps, "; "))
	default:
		c.State, c.Reason = finding.Done, fmt.Sprintf("%d checked against %s", known.Checked, known.Source)
	}
	return c
}

func sourceCoverage(source code.Result, unlisted []string, hasManifest bool) []finding.Coverage {
	c := finding.Coverage{Step: "source", State: finding.Done, Reason: fmt.Sprintf("files parsed: %d", source.Parsed)}
	if unread := append(source.Unread, unlisted...); len(unread) > 0 {
		c.State, c.Reason = finding.Partial, fmt.Sprintf("%s; not parsed: %s", c.Reason, many(unread))
	} else if source.Parsed == 0 {
		c.State, c.Reason = finding.Skipped, "there is no source file"
	}
	if source.Parsed == 0 && len(source.UnreadEntry) == 0 && !hasManifest {
		source.UnreadEntry = []string{"there is no source file and no manifest"}
	}
	if len(source.UnreadEntry) == 0 {
		return []finding.Coverage{c}
	}
	return []finding.Coverage{c, {Step: "entry", State: finding.Failed, Incomplete: true, Reason: "the code that starts the server was not read: " + many(source.UnreadEntry)}}
}

func many(items []string) string {
	const shown = 20
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
