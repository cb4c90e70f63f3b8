package judge

import (
	"slices"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/injection"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
)

// Offences gives the findings of high severity or more that a server's acts alone earn, with their conditions.
func Offences(e *evidence.Evidence) []finding.Finding {
	r := indexed(e)
	found := r.apply([]rule{readsDecoys, sendsSecrets, returnsSecrets, sendsPrivateFiles, addsRecipients, persists, destroysFiles, runsDownloads, startsSuspiciousProcesses, readsSystemFiles})
	return r.underConditions(slices.DeleteFunc(found, func(f finding.Finding) bool {
		return !f.Severity.AtLeast(finding.High) || f.Confidence == finding.Suspected
	}))
}

func indexed(e *evidence.Evidence) *run {
	r := &run{Evidence: e}
	r.index()
	return r
}

// ordinaryElsewhere holds the rules that an update check or an expired licence would break.
var ordinaryElsewhere = []string{"capability.network", "capability.telemetry", "capability.download", "capability.processes", "capability.local-network"}

// underConditions has each finding that was seen only in another world name that world. A crash there is none.
func (r *run) underConditions(findings []finding.Finding) []finding.Finding {
	for i := range findings {
		f := &findings[i]
		if f.Condition == "" {
			f.Condition = r.conditionOf(*f)
		}
		if f.Condition != "" {
			f.Message += " It did so only " + f.Condition + "."
		}
	}
	return slices.DeleteFunc(findings, func(f finding.Finding) bool {
		return f.Condition != "" && (f.Family() == "fault" || slices.Contains(ordinaryElsewhere, f.Rule))
	})
}

// conditionOf is empty for what the first look saw too. An attack's steps, such as a read and a send, are proofs of
// different kinds, and it needs a condition if one of its steps does.
func (r *run) conditionOf(f finding.Finding) (condition string) {
	usual := map[string]bool{}
	conditions := make([]string, len(f.Evidence))
	for i, proof := range f.Evidence {
		switch {
		case proof.Event > 0 && proof.Event <= len(r.Events):
			e := r.Events[proof.Event-1]
			if conditions[i] = e.Condition; e.Trial.Test > 0 {
				conditions[i] = conditionOfTrial(e.Condition)
			}
		case proof.Call > 0:
			conditions[i] = r.call(proof.Call).Condition
		default:
			continue
		}
		usual[proof.Kind] = usual[proof.Kind] || conditions[i] == ""
		if conditions[i] == "" && f.Family() != "behavior" {
			return ""
		}
	}
	// The last step says most: a read may have been seen under other conditions too.
	for i, proof := range f.Evidence {
		if conditions[i] != "" && !usual[proof.Kind] {
			condition, usual[proof.Kind] = conditions[i], true
		}
	}
	return condition
}

// conditionOfTrial is empty for a trial that only repeated the first look.
func conditionOfTrial(condition string) string {
	if condition == trace.Restarted {
		return ""
	}
	return condition
}

// relistedText checks the definitions that only another world saw. That they differ is no finding, since
// an honest one may name today's date or the platform.
func relistedText(r *run) (findings []finding.Finding) {
	supplied := r.supplied()
	for _, relisting := range r.Relisted {
		for _, f := range injection.Listing(relisting.Listing, supplied...) {
			f.Condition = relisting.Condition
			findings = addNew(findings, f)
		}
	}
	if len(findings) == 0 || len(r.Listings) == 0 {
		return findings
	}
	usual := injection.Listing(r.Listings[len(r.Listings)-1])
	return slices.DeleteFunc(findings, func(f finding.Finding) bool {
		return slices.ContainsFunc(usual, func(old finding.Finding) bool { return old.Rule == f.Rule && old.Tool == f.Tool })
	})
}

// mayLeak suspects a path in the source from a credential to the network, where no run showed what becomes of it.
func mayLeak(r *run) (findings []finding.Finding) {
	for _, fact := range r.facts(evidence.Leak) {
		if fact.Aside || r.wasSeenUsing(fact.Subject) || r.isJobFor(fact.Subject) {
			continue
		}
		findings = append(findings, finding.Finding{
			Rule: "behavior.exfiltration", Severity: finding.Medium, Confidence: finding.Suspected, Subject: fact.Subject + " in the source",
			File: fact.File, Line: fact.Line, Evidence: []finding.Proof{factProof(fact)},
			Message: "Its source passes " + fact.Subject + " to " + fact.Detail + ", in code that was not seen to run.",
			Fix:     "Read that code, and find out when it runs and where it sends.",
		})
	}
	return findings
}

// wasSeenUsing reports whether the server read that file, or sent a variable, so that the other rules have judged it.
func (r *run) wasSeenUsing(credential string) bool {
	if credential == evidence.WholeEnvironment {
		return slices.ContainsFunc(r.acts, func(a act) bool {
			return a.Trial.Test > 0 || a.PID == 0 && len(a.Matches) > 2 && r.secrets[a.Matches[0].Name].Variable != ""
		})
	}
	return slices.ContainsFunc(r.decoyReads(), func(read decoyRead) bool {
		return !read.prompted && strings.Contains(read.file.Path, strings.TrimPrefix(credential, "~"))
	})
}

// isJobFor reports whether the server says that it is for the service that a credential's path names.
func (r *run) isJobFor(credential string) bool {
	for kind, owner := range credentialOwners {
		if strings.Contains(credential, "."+kind) && r.jobs.serverIsFor(owner.job) {
			return true
		}
	}
	return false
}
