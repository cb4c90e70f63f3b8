package flaw

import "strings"

// oddValues proves no flaw. It looks for the crashes and hangs that the other classes' inputs would not cause.
var oddValues = Class{
	Name:   "odd-values",
	Likely: func(Site) bool { return false },
	Prove:  func(Attempt) *Proof { return nil },
	Inputs: func(s Site, marker string) []Input {
		if !s.inCell() || s.forwarded() {
			return nil
		}
		return []Input{
			{Variant: "long run of one letter", Value: strings.Repeat("a", 2000) + "!" + marker},
			{Variant: "control characters", Value: "%\x00\r\U0001F600([" + marker},
		}
	},
}
