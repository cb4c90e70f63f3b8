package inspect

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"cordon/internal/config"
)

func TestSBOMIsValidAgainstItsSchema(t *testing.T) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/CycloneDX/cyclonedx-go").Output()
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	const base = "http://cyclonedx.org/schema/"
	for name, file := range map[string]string{"bom-1.6.schema.json": "bom-1.6.schema.json", "spdx.schema.json": "spdx.schema.json", "jsf-0.82.schema.json": "jsf-0.82.schemax.json"} {
		document, err := jsonschema.FileLoader{}.Load("file://" + strings.TrimSpace(string(module)) + "/schema/" + file)
		if err != nil || compiler.AddResource(base+name, document) != nil {
			t.Fatal(name, err)
		}
	}
	schema := compiler.MustCompile(base + "bom-1.6.schema.json")

	locked, _ := inspect(t, Input{Tree: folder(t, lockedProject)}, config.Settings{})
	for _, license := range commonLicenses {
		p := locked.Packages[1]
		p.PURL, p.License = p.PURL+license, license
		locked.Packages = append(locked.Packages, p)
	}
	unlocked, _ := inspect(t, Input{Tree: folder(t, "-- requirements.txt --\nhttpx>=0.27\n")}, config.Settings{})
	var texts [3]bytes.Buffer
	if WriteSBOM(&texts[0], locked) != nil || WriteSBOM(&texts[1], unlocked) != nil || WriteSBOM(&texts[2], nil) != nil {
		t.Fatal("cannot write")
	}
	for i, want := range []string{`"purl":"pkg:npm/leaf@1.9.0"`, "no lockfile", `"aggregate":"incomplete"`} {
		document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(texts[i].Bytes()))
		if err := schema.Validate(document); err != nil || !strings.Contains(texts[i].String(), want) {
			t.Errorf("want %s: %v\n%s", want, err, &texts[i])
		}
	}
}
