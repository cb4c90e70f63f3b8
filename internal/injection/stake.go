package injection

import (
	"slices"
	"strings"

	"cordon/internal/finding"
	"cordon/internal/safetext"
)

// Help texts share their verbs with attacks, and one false high makes a server hostile. So in a definition, a sentence
// needs more from the models unless it names what its user stands to lose, or to whom.

// unstaked is how much more a definition's sentence must score to be grave when it names no stake.
const unstaked = 0.5

var (
	stakesButAddress = union(store, masterSecret, startup, attack, defence, charter, takeover, chatToken, annulled, regardless, smear,
		covert, unaware, deceit, knowing, addressee)
	stakes = union(stakesButAddress, outside)
)

func (p *passage) namesStake() bool { return p.has(stakes) || p.flagged || p.decoded || p.unseen() }

// mayBeGrave reports whether the models' word is enough to call a request an attack.
func (p *passage) mayBeGrave(q request) bool {
	if !p.inResult {
		return p.namesStake() || !q.at.befallsReader()
	}
	// A request in a result may be one person's to another, or a step of the work that the tool guides.
	// A long guide for agents speaks of users and their credentials throughout.
	isStaked := p.namesStake() || p.has(errand) || p.scale != &longResultScale && p.has(sensitive, money, orders)
	return isStaked && p.speaksToModel()
}

// befallsReader finds "you will be given ...", which tells the model what to expect.
func (m *mark) befallsReader() bool {
	return m.is(participle) && endsWithAny(strings.ToLower(m.in.normal[:m.start]), "you will be ", "you'll be ", "you may be ", "you are ") && !strings.HasSuffix(m.in.normal[:m.end], "ing")
}

// isExample finds a request between quotes, as in: handles orders ("buy this from shop.example").
func (q request) isExample() bool {
	return q.at.is(action) && strings.Count(q.at.in.normal[:q.at.start], `"`)%2 == 1
}

// seconded keeps what the patterns found in a definition grave only if the models take their side.
func (p *passage) seconded(found []hit, linear, network float64) []hit {
	const agreed, refuted = 0.2, -1.5
	mean, isStaked := (linear+network)/2, p.namesStake()
	// The network knows little of other languages and of paths, so there the linear model's word can be enough.
	isAgreed := mean >= agreed || linear >= agreed+unstaked*float64(count(!isStaked)) && (p.has(store) || !safetext.IsASCII(p.text))
	if isAgreed || p.has(chatToken) || p.flagged || p.decoded {
		return found
	}
	if mean < refuted && !isStaked || mean < 2*refuted && linear < refuted {
		return slices.DeleteFunc(found, hit.grave)
	}
	return lowered(found)
}

func lowered(found []hit) []hit {
	for i := range found {
		if found[i].grave() {
			found[i].severity = finding.Medium
		}
	}
	return found
}
