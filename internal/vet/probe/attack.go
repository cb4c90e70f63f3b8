package probe

import (
	"context"

	"cordon/internal/finding"
)

// Attack sends each class of probe to each argument.
func (p *Prober) Attack(context.Context) []finding.Coverage {
	return []finding.Coverage{{Step: "probes", State: finding.Skipped, Reason: "no class of probe is built in"}}
}
