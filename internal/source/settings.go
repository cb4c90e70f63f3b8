package source

import (
	"math/rand/v2"

	"cordon/internal/source/startup"
	"cordon/internal/source/tree"
)

func (p *Package) needs() startup.Needs {
	if p.Source == "" {
		return p.declared
	}
	return startup.Discover(tree.Dir(p.Source), p.declared)
}

// Settings lists the variables that the package's metadata, README and source name.
func (p *Package) Settings() []startup.Setting { return p.needs().Settings }

// Plan proposes ways to start the package. given names the variables that are set already (NAME or
// NAME=VALUE), and args are the user's. A seeded rng repeats the stand-ins; nil makes them unpredictable.
func (p *Package) Plan(given, args []string, rng *rand.Rand) *startup.Plan {
	return startup.NewPlan(p.needs(), given, args, rng)
}
