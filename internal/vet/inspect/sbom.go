package inspect

import (
	"io"
	"slices"
	"strings"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"

	"cordon/internal/config"
	"cordon/internal/vet/evidence"
)

// WriteSBOM writes the packages as CycloneDX 1.6 JSON. static may be nil.
func WriteSBOM(w io.Writer, static *evidence.Static) error {
	if static == nil {
		static = &evidence.Static{Gap: "no code was inspected"}
	}
	root := cdx.Component{BOMRef: "server", Type: cdx.ComponentTypeApplication, Name: "server"}
	components, graph, direct := []cdx.Component{}, []cdx.Dependency{}, []string{}
	for _, p := range static.Packages {
		if p.Own {
			root = component(p)
			root.Type = cdx.ComponentTypeApplication
			continue
		}
		components = append(components, component(p))
		if p.Direct {
			direct = append(direct, p.PURL)
		}
		if len(p.Needs) > 0 {
			graph = append(graph, cdx.Dependency{Ref: p.PURL, Dependencies: &p.Needs})
		}
	}
	graph = append(graph, cdx.Dependency{Ref: root.BOMRef, Dependencies: &direct})

	bom := cdx.BOM{
		JSONSchema: "http://cyclonedx.org/schema/bom-1.6.schema.json",
		BOMFormat:  cdx.BOMFormat, SpecVersion: cdx.SpecVersion1_6, Version: 1,
		Metadata: &cdx.Metadata{
			Timestamp: time.Now().UTC().Format(time.RFC3339),
			Tools:     &cdx.ToolsChoice{Components: &[]cdx.Component{{Type: cdx.ComponentTypeApplication, Name: "cordon", Version: config.Version()}}},
			Component: &root,
		},
		Components: &components, Dependencies: &graph,
	}
	if static.Gap != "" {
		bom.Metadata.Properties = &[]cdx.Property{{Name: "cordon:gap", Value: static.Gap}}
		bom.Compositions = &[]cdx.Composition{{Aggregate: cdx.CompositionAggregateIncomplete, Dependencies: &[]cdx.BOMReference{cdx.BOMReference(root.BOMRef)}}}
	}
	return cdx.NewBOMEncoder(w, cdx.BOMFileFormatJSON).Encode(&bom)
}

func component(p evidence.Package) cdx.Component {
	c := cdx.Component{BOMRef: p.PURL, Type: cdx.ComponentTypeLibrary, Name: p.Name, Version: p.Version, PackageURL: p.PURL}
	if p.Dev {
		c.Scope = cdx.ScopeOptional
	}
	if p.Version == "" && p.Range != "" {
		c.Properties = &[]cdx.Property{{Name: "cordon:range", Value: p.Range}}
	}
	switch {
	case p.License == "":
	case slices.Contains(commonLicenses, p.License):
		c.Licenses = &cdx.Licenses{{License: &cdx.License{ID: p.License}}}
	case strings.Contains(p.License, " OR ") || strings.Contains(p.License, " AND ") || strings.Contains(p.License, " WITH "):
		c.Licenses = &cdx.Licenses{{Expression: p.License}}
	default:
		c.Licenses = &cdx.Licenses{{License: &cdx.License{Name: p.License}}}
	}
	return c
}

// The schema takes only SPDX identifiers as a licence's id; any other licence goes by name.
var commonLicenses = []string{
	"MIT", "ISC", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "0BSD", "MIT-0", "BlueOak-1.0.0", "CC0-1.0", "CC-BY-3.0",
	"CC-BY-4.0", "Unlicense", "MPL-2.0", "Python-2.0", "PSF-2.0", "Zlib", "Artistic-2.0", "EPL-2.0", "BSL-1.0", "WTFPL",
	"GPL-2.0-only", "GPL-2.0-or-later", "GPL-3.0-only", "GPL-3.0-or-later", "LGPL-2.1-only", "LGPL-2.1-or-later",
	"LGPL-3.0-only", "LGPL-3.0-or-later", "AGPL-3.0-only", "AGPL-3.0-or-later",
}
