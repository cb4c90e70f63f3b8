package scanners

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"cordon/internal/vet/evidence"
	"cordon/internal/vet/inspect/osv"
)

const osvScannerDB = "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY"

// runOSVScanner stays offline when osv-scanner or cordon has a local database. Online, it is shown no private name.
func runOSVScanner(ctx context.Context, j *job) error {
	args := []string{"scan", "source", "--format", "json", "--recursive", "--no-ignore", "--no-resolve", "--no-call-analysis", "all"}
	var env []string
	records := j.OSVDB
	if _, downloaded := osv.Updated(j.Settings); records == "" && downloaded {
		records = osv.DownloadDir(j.Settings)
	}
	offline := true
	switch {
	case os.Getenv(osvScannerDB) != "":
	case records != "":
		if err := j.writeOSVScannerDB(ctx, records); err != nil {
			return err
		}
		env = []string{osvScannerDB + "=" + j.dir}
	default:
		offline = j.OSVURL != osv.PublicAPI
	}
	sbom, err := j.writeSBOM(func(p evidence.Package) bool { return offline || !p.Private })
	if err != nil {
		return err
	}
	if offline {
		args = append(args, "--offline")
	}
	args = append(args, "--lockfile", sbom)
	if offline || !slices.ContainsFunc(j.Input.Packages, func(p evidence.Package) bool { return p.Private }) {
		args = append(args, "code")
	}
	var report struct {
		Results []struct {
			Source   struct{ Path string }
			Packages []struct {
				Package         struct{ Name, Version, Ecosystem string }
				Vulnerabilities []osv.Record
			}
		}
	}
	if err := j.execute(ctx, &report, env, "osv-scanner", args...); err != nil {
		return err
	}
	for _, result := range report.Results {
		for _, found := range result.Packages {
			p := j.pkg(found.Package.Ecosystem, found.Package.Name, found.Package.Version, result.Source.Path)
			for _, record := range found.Vulnerabilities {
				j.Advisories = append(j.Advisories, record.Advisory(p, "osv-scanner"))
			}
		}
	}
	j.Checked = true
	return nil
}

// writeOSVScannerDB lays out the records that bear on the packages as osv-scanner's offline database.
func (j *job) writeOSVScannerDB(ctx context.Context, records string) error {
	var data bytes.Buffer
	var failure error
	archive, count := zip.NewWriter(&data), 0
	_, err := osv.Records(ctx, records, j.CacheDir, j.Input.Packages, func(_ *osv.Record, raw []byte) {
		count++
		entry, err := archive.Create(fmt.Sprintf("%d.json", count))
		if err == nil {
			_, err = entry.Write(raw)
		}
		failure = errors.Join(failure, err)
	})
	err = errors.Join(err, failure, archive.Close())
	for _, ecosystem := range osv.Ecosystems {
		err = errors.Join(err, j.write(filepath.Join("osv-scanner", ecosystem, "all.zip"), data.Bytes()))
	}
	return err
}
