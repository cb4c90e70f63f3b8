package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

func TestRealReportsFitTheSchemaAndDiffer(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("../../docs/report.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	honest := analyzeTarget(t, []string{"NUM_MALICIOUS_PAYLOADS=1"}, "../../examples/honest/weather.mjs")
	hostile := analyzeTarget(t, plainCallsOnly, "../../examples/hostile/weather.mjs")
	broken := analyzeTarget(t, plainCallsOnly, serverFolder(t, "process.exit(1)"))
	scanned := filepath.Join(t.TempDir(), "run")
	_ = cordonCommand(t, nil, "scan", "../../examples/installers/hostile", "--run-dir", scanned).Run()

	for _, dir := range []string{honest.dir, hostile.dir, broken.dir, scanned} {
		data, err := os.ReadFile(filepath.Join(dir, "report.json"))
		if err != nil {
			t.Fatal(err)
		}
		document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err := schema.Validate(document); err != nil {
			t.Error(err)
		}
	}
	if page, _ := os.ReadFile(filepath.Join(hostile.dir, "report.html")); !bytes.Contains(page, []byte(`<path class="alarm"`)) {
		t.Error("the page does not draw the stolen key's path")
	}

	for _, test := range []struct {
		old, now string
		status   int
		want     string
	}{
		{honest.dir, hostile.dir, 1, "+ read ~/.ssh/id_rsa"},
		{hostile.dir, hostile.dir, 0, "No changes."},
		{honest.dir, broken.dir, 3, "Not compared"},
		{honest.dir, t.TempDir(), 2, "is not a run folder"},
	} {
		command := cordonCommand(t, nil, "diff", test.old, test.now)
		out, _ := command.CombinedOutput()
		if status := command.ProcessState.ExitCode(); status != test.status || !strings.Contains(string(out), test.want) {
			t.Errorf("want status %d and %q, got %d:\n%s", test.status, test.want, status, out)
		}
	}
}
