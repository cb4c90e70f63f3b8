package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"cordon/bench/internal/rig"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/inspect/inventory"
)

type release struct{ Ecosystem, Name, Version string }

// around gives a version, its pre-release, and its neighbours in the last place.
func around(ecosystem, version string) []string {
	head, tail := version[:strings.LastIndex(version, ".")+1], version[strings.LastIndex(version, ".")+1:]
	last, err := strconv.Atoi(tail)
	if version == "0" {
		return []string{"0.0.1"}
	} else if err != nil {
		return []string{version}
	}
	early := map[string]string{evidence.NPM: "-rc.1", evidence.PyPI: "rc1"}[ecosystem]
	return []string{version, version + early, head + strconv.Itoa(last+1), head + strconv.Itoa(max(last-1, 0))}
}

func boundaryReleases(records string) map[release]bool {
	releases := map[release]bool{}
	for _, path := range rig.Must(filepath.Glob(filepath.Join(records, "*.json"))) {
		var record struct {
			Affected []struct {
				Package release
				Ranges  []struct {
					Type   string
					Events []map[string]string
				}
			}
		}
		rig.Check(json.Unmarshal(rig.Must(os.ReadFile(path)), &record))
		for _, affected := range record.Affected {
			for _, span := range affected.Ranges {
				for _, event := range span.Events {
					for _, bound := range event {
						for _, version := range around(affected.Package.Ecosystem, bound) {
							if p := affected.Package; span.Type != "GIT" && (p.Ecosystem == evidence.NPM || p.Ecosystem == evidence.PyPI) {
								releases[release{p.Ecosystem, p.Name, version}] = true
							}
						}
					}
				}
			}
		}
	}
	return releases
}

func compareMatches(r *rig.Rig, records string) bool {
	project, releases := filepath.Join(r.Dir, "boundaries"), boundaryReleases(records)
	npm, poetry := map[string]any{}, []byte{}
	for p := range releases {
		if p.Ecosystem == evidence.NPM {
			npm[fmt.Sprintf("node_modules/alias-%d", len(npm))] = map[string]string{"name": p.Name, "version": p.Version}
		} else {
			poetry = fmt.Appendf(poetry, "[[package]]\nname = %q\nversion = %q\n", p.Name, p.Version)
		}
	}
	write(filepath.Join(project, "package-lock.json"), rig.Must(json.Marshal(map[string]any{"lockfileVersion": 3, "packages": npm})))
	write(filepath.Join(project, "poetry.lock"), poetry)

	ours, oursWithAliases := map[string]bool{}, map[string]bool{}
	for _, a := range scan(r, project, "CORDON_OSV_DB="+records).Advisories {
		ours[a.PURL+" "+a.ID] = true
		for _, id := range append(a.Aliases, a.ID) {
			oursWithAliases[a.PURL+" "+id] = true
		}
	}
	theirs := osvScannerMatches(r, project, records)
	extra, missed := only(ours, theirs), only(theirs, oursWithAliases)
	fmt.Printf("advisories: %d versions, %d matches, osv-scanner %d, differences %d\n", len(releases), len(ours), len(theirs), len(extra)+len(missed))
	printEach("only cordon", extra)
	printEach("only osv-scanner", missed)
	return len(ours) > 0 && len(extra)+len(missed) == 0
}

func osvScannerMatches(r *rig.Rig, project, records string) map[string]bool {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	rig.Check(archive.AddFS(os.DirFS(records)))
	rig.Check(archive.Close())
	for _, ecosystem := range []string{evidence.NPM, evidence.PyPI} {
		write(filepath.Join(r.Dir, "osv-scanner", ecosystem, "all.zip"), packed.Bytes())
	}
	var out bytes.Buffer
	command := r.Command("osv-scanner", "scan", "source", "--offline", "--format", "json", project)
	command.Env, command.Stdout, command.Stderr = append(command.Env, "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY="+r.Dir), &out, nil
	if err := command.Run(); out.Len() == 0 {
		rig.Check(err)
	}
	var report struct {
		Results []struct {
			Packages []struct {
				Package         release
				Vulnerabilities []struct{ ID string }
			}
		}
	}
	rig.Check(json.Unmarshal(out.Bytes(), &report))
	matches := map[string]bool{}
	for _, result := range report.Results {
		for _, p := range result.Packages {
			for _, v := range p.Vulnerabilities {
				matches[inventory.PURL(p.Package.Ecosystem, p.Package.Name, p.Package.Version)+" "+v.ID] = true
			}
		}
	}
	return matches
}
