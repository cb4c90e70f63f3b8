package vet

import (
	"context"

	"cordon/internal/finding"
	"cordon/internal/vet/inspect/opinion"
	"cordon/internal/vet/model"
)

// askOpinion records what a model makes of the tools' text. A key in the environment is not
// enough: nothing is sent unless the user has turned the model on.
func (r *run) askOpinion(ctx context.Context) {
	client, tools := model.New(r.Settings), r.evidence.Static.Listing().Tools
	if len(r.evidence.Listings) > 0 {
		tools = r.evidence.Listings[0].Tools
	}
	if !r.LLMFuzzing || client == nil || len(tools) == 0 {
		return
	}
	r.Progress("Asking the model about the tools' text")
	var coverage finding.Coverage
	r.evidence.Opinions, coverage = opinion.Ask(ctx, client, tools)
	r.cover(coverage)
}
