// Package osv finds the known vulnerabilities and malware among packages, through the OSV API or a local copy of its records.
package osv

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"cordon/internal/config"
	"cordon/internal/vet/evidence"
)

// PublicAPI is where look-ups go unless the user says otherwise.
const PublicAPI = "https://api.osv.dev"

// freshFor is how long a downloaded database is used in place of the public API.
const freshFor = 24 * time.Hour

// Result is the outcome of a look-up.
type Result struct {
	// Advisories are not merged yet.
	Advisories []evidence.Advisory
	// Source names what was asked. It is empty when there was nothing to ask.
	Source string
	// Checked counts the packages, of known version, that were looked up.
	Checked int
	// Gaps says what could not be looked up.
	Gaps []string
}

// Lookup asks the source that the settings choose. An error means that nothing is known.
func Lookup(ctx context.Context, settings config.Settings, packages []evidence.Package) (Result, error) {
	if settings.OSVDB != "" {
		return searchFolder(ctx, settings.OSVDB, settings.CacheDir, packages)
	}
	updated, downloaded := Updated(settings)
	if settings.OSVURL != "" && (!downloaded || settings.OSVURL != PublicAPI || time.Since(updated) > freshFor) {
		result, err := newAPI(settings.OSVURL, settings.CacheDir).lookup(ctx, packages)
		if err == nil || !downloaded {
			return result, err
		}
	}
	if !downloaded {
		return Result{}, nil
	}
	result, err := searchFolder(ctx, DownloadDir(settings), settings.CacheDir, packages)
	result.Source = "the database downloaded on " + updated.Format(time.DateOnly)
	if time.Since(updated) > 7*freshFor {
		result.Gaps = append(result.Gaps, "it is over a week old: run cordon db update")
	}
	for _, ecosystem := range Ecosystems {
		used := slices.ContainsFunc(packages, func(p evidence.Package) bool { return p.Ecosystem == ecosystem })
		if _, missing := os.Stat(archivePath(settings, ecosystem)); used && missing != nil {
			result.Gaps = append(result.Gaps, fmt.Sprintf("it lacks %s: run cordon db update", ecosystem))
		}
	}
	return result, err
}

// Some names up to three items, and counts the rest.
func Some(items []string) string {
	if len(items) <= 3 {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:3], ", "), len(items)-3)
}
