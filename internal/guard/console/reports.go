package console

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"cordon/internal/guard/store"
	"cordon/internal/safetext"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/report"
)

const (
	shownReports = 100
	maxReport    = 64 << 20
)

// reportID names a run folder in a URL, which so never holds a path.
func reportID(dir string) string {
	sum := sha256.Sum256([]byte(dir))
	return hex.EncodeToString(sum[:8])
}

func (c *Console) workshopReport(name string) string {
	return filepath.Join(c.registry.Settings.StateDir, "reports", name)
}

// runFolders lists, newest first, those in cordon's state, in ./reports, and those that servers were added from.
func (c *Console) runFolders() (dirs []string) {
	here, _ := filepath.Abs("reports")
	for _, parent := range []string{c.workshopReport(""), here} {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			dirs = append(dirs, filepath.Join(parent, entry.Name()))
		}
	}
	servers, _ := c.store.Servers() // the page's navigation reports a store that fails
	for _, server := range servers {
		dirs = append(dirs, c.registry.RunFolder(server.Name))
	}
	written := map[string]time.Time{}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		info, err := os.Stat(filepath.Join(dir, "report.json"))
		if _, known := written[dir]; dir == "" || err != nil || known || !info.Mode().IsRegular() {
			return true
		}
		written[dir] = info.ModTime()
		return false
	})
	slices.SortFunc(dirs, func(a, b string) int { return written[b].Compare(written[a]) })
	return dirs
}

func readReport(dir string) (*report.Report, error) {
	var r report.Report
	data, err := safetext.ReadFile(filepath.Join(dir, "report.json"), maxReport)
	if err != nil {
		return nil, err
	}
	return &r, json.Unmarshal(data, &r)
}

type reportRow struct {
	*report.Report
	ID, Folder string
	Reached    int
}

func (c *Console) reports(_ *http.Request, v *view) error {
	var rows []reportRow
	dirs := c.runFolders()
	for _, dir := range dirs[:min(len(dirs), shownReports)] {
		if r, err := readReport(dir); err == nil && r.SchemaVersion == report.SchemaVersion {
			reached := slices.DeleteFunc(slices.Clone(r.Tools), func(t report.Tool) bool { return !t.Reached })
			rows = append(rows, reportRow{r, reportID(dir), filepath.Base(dir), len(reached)})
		}
	}
	v.Data = rows
	return nil
}

// report draws a report anew from its data, and never serves a file that lay in a folder.
func (c *Console) report(w http.ResponseWriter, r *http.Request) {
	page, err := c.drawReport(r.PathValue("id"))
	if err != nil {
		v := &view{Section: "Reports"}
		c.fail(w, v, cmp.Or(c.addLinks(v), err))
		return
	}
	_, style, _ := bytes.Cut(page, []byte("<style>"))
	style, _, _ = bytes.Cut(style, []byte("</style>"))
	sum := sha256.Sum256(style)
	w.Header().Set("Content-Security-Policy", fmt.Sprintf("default-src 'none'; style-src 'sha256-%s'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'; sandbox",
		base64.StdEncoding.EncodeToString(sum[:])))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(page) // the browser has gone
}

func (c *Console) drawReport(id string) ([]byte, error) {
	dirs := c.runFolders()
	i := slices.IndexFunc(dirs, func(dir string) bool { return reportID(dir) == id })
	if i < 0 {
		return nil, store.ErrNotFound
	}
	judged, err := readReport(dirs[i])
	recorded, loadErr := evidence.Load(dirs[i])
	if err = cmp.Or(err, loadErr); err != nil {
		return nil, err
	}
	var page bytes.Buffer
	err = report.HTML(&page, judged, recorded)
	return page.Bytes(), err
}
