package evidence

import "cordon/internal/finding"

// Static is what inspection found without running the target's code.
type Static struct {
	Findings []finding.Finding `json:"findings,omitempty"`
}
