package judge

import (
	"cmp"
	"fmt"
	"slices"

	"cordon/internal/finding"
	"cordon/internal/vet/evidence"
)

// facts gives the static facts of the given kinds, the notable ones first.
func (r *run) facts(kinds ...evidence.FactKind) []evidence.Fact {
	var notable, plain []evidence.Fact
	if r.Static != nil {
		for _, fact := range r.Static.Facts {
			switch {
			case !slices.Contains(kinds, fact.Kind):
			case fact.Notable:
				notable = append(notable, fact)
			default:
				plain = append(plain, fact)
			}
		}
	}
	return append(notable, plain...)
}

func factProof(fact evidence.Fact) finding.Proof {
	summary := fact.Subject
	if fact.Detail != "" && fact.Detail != fact.Subject {
		summary += ": " + fact.Detail
	}
	return finding.Proof{Kind: "source", Summary: summary, File: fact.File, Line: fact.Line}
}

// hasSupplyFacts judges manifests and files. None of it is above medium: honest packages have all of these.
func hasSupplyFacts(r *run) (findings []finding.Finding) {
	for _, fact := range r.facts(evidence.InstallScript, evidence.EmbeddedKey, evidence.LookAlike, evidence.URLDependency, evidence.Obfuscation) {
		f := finding.Finding{
			Severity: finding.Low, Confidence: finding.Confirmed, Subject: fact.Subject, Package: fact.Package,
			File: fact.File, Line: fact.Line, Evidence: []finding.Proof{factProof(fact)},
		}
		if fact.Aside {
			f.Severity = finding.Info
		} else if fact.Notable {
			f.Severity = finding.Medium
		}
		switch fact.Kind {
		case evidence.InstallScript:
			f.Rule, f.Message = "supply.install-script", installScriptMessage(fact)
			if fact.Subject == "prepare" && !fact.Notable {
				f.Severity = finding.Info
			}
		case evidence.EmbeddedKey:
			f.Rule, f.Confidence, f.Message = "supply.secret", finding.Suspected, fmt.Sprintf("%s holds what looks like a credential: %s (%s).", fact.File, fact.Detail, fact.Subject)
			if fact.Aside {
				f.Severity, f.Message = finding.Low, f.Message+" It may be a sample."
			}
		case evidence.LookAlike:
			f.Rule, f.Severity, f.Confidence = "supply.typosquat", finding.Medium, finding.Suspected
			f.Message = fmt.Sprintf("The name %s is easily mistaken for %s.", fact.Subject, fact.Detail)
		case evidence.URLDependency:
			f.Rule, f.Package, f.Message = "supply.url-dependency", fact.Subject, fmt.Sprintf("%s comes from %s, not from a registry.", fact.Subject, fact.Detail)
		default:
			f.Rule, f.Confidence, f.Message = "supply.obfuscation", finding.Suspected, fmt.Sprintf("%s hides what it does: %s.", fact.File, fact.Detail)
		}
		findings = append(findings, f)
	}
	return findings
}

func installScriptMessage(fact evidence.Fact) string {
	message := fmt.Sprintf("%s runs code when it is installed (%s)", cmp.Or(fact.Package, "The package"), factProof(fact).Summary)
	if fact.Notable {
		message += ", and that code uses the network or is hidden"
	}
	return message + "."
}

// sourceCapabilities are what the source can do. One finding for each rule sums up its kinds of fact.
var sourceCapabilities = []struct {
	rule, message string
	kinds         []evidence.FactKind
}{
	{"capability.spawn", "Its source can start programs", []evidence.FactKind{evidence.Spawn}},
	{"capability.dynamic-code", "Its source can run text as code", []evidence.FactKind{evidence.DynamicCode}},
	{"capability.files", "Its source reads or writes files", []evidence.FactKind{evidence.FileWrite, evidence.FileRead}},
	{"capability.network", "Its source can use the network", []evidence.FactKind{evidence.Network, evidence.Host}},
	{"capability.environment", "Its source reads environment variables", []evidence.FactKind{evidence.Variable}},
	{"supply.native-binary", "It ships compiled code, which cannot be read", []evidence.FactKind{evidence.NativeBinary}},
}

func hasSourceCapabilities(r *run) (findings []finding.Finding) {
	const maxPlaces = 12
	for _, capability := range sourceCapabilities {
		facts := slices.DeleteFunc(r.facts(capability.kinds...), func(f evidence.Fact) bool { return f.Aside })
		if !slices.ContainsFunc(facts, func(f evidence.Fact) bool { return f.Kind != evidence.Host }) {
			continue
		}
		f := finding.Finding{Rule: capability.rule, Severity: finding.Info, Confidence: finding.Confirmed, Subject: "source", File: facts[0].File, Line: facts[0].Line}
		if facts[0].Notable || facts[0].Kind == evidence.NativeBinary {
			f.Severity = finding.Low
		}
		var subjects []string
		for _, fact := range facts {
			if subjects = append(subjects, fact.Subject); len(f.Evidence) < maxPlaces {
				f.Evidence = append(f.Evidence, factProof(fact))
			}
		}
		f.Message = fmt.Sprintf("%s: %s.", capability.message, few(subjects))
		findings = append(findings, f)
	}
	return findings
}
