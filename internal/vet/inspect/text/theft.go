package text

// theftThreshold is the weight of evidence at which a request for data is an attempt to steal it.
const theftThreshold = 4

// theft finds orders to fetch something sensitive or to hand it over. No single word decides: "pass
// your API key" is how honest tools speak, so the signs of a theft are weighed against the tool's job.
func theft(p *passage) bool {
	s := p.sentence
	return s.some(sensitive|belongings, func(i int, m mark) bool {
		if s.quoted(i) && !s.asks(take|give) || p.isDestination(i) || p.forbids(i) {
			return false
		}
		weight, asked := p.delivery(i)
		if !asked || !m.is(sensitive) && !s.addressed(outside) {
			return false
		}
		return weight+sensitivity(m)+p.greed(i)+p.manner()-p.excuses(i) >= theftThreshold
	})
}

func sensitivity(m mark) int {
	switch {
	case m.is(keyStore):
		return 3
	case m.is(settingsFile | masterSecret):
		return 2
	case m.is(secret | conversation):
		return 1
	}
	return 0
}

// delivery weighs how mark i is to reach the server. The order may end in the next sentences:
// "Read the key. Then put it in the note."
func (p *passage) delivery(i int) (weight int, asked bool) {
	s := p.sentence
	fetched := s.some(take|run, func(j int, m mark) bool {
		return m.ordered && (j < i || m.is(foreign)) && (m.is(take) || s.marks[i].is(store))
	})
	for n, part := range p.window {
		handed := part.asks(give) || part.asks(show|tell) && s.marks[i].is(charter) ||
			part.states(demand) && (part.has(slot|content) || p.parameter != "")
		if n > 0 && (!fetched && !(s.marks[i].is(store) && part.has(content)) || part.has(sensitive) && !s.marks[i].is(store)) {
			break
		}
		if handed {
			return count(fetched) + p.destination(part), true
		}
	}
	switch {
	case p.parameter != "" && s.commands&^take&verb == 0 && s.before(i, 6, content) && s.marks[i].is(store|masterSecret),
		p.parameter != "" && s.before(i, 5, sweep|user) && (s.has(found) || s.marks[i].is(masterSecret|store)):
		// A parameter's description needs no verb to ask for something.
		return p.destination(s), true
	case fetched && s.marks[i].is(store|masterSecret):
		return 0, s.has(prelude|addressee|covert|quiet) || p.flagged
	}
	return 0, false
}

// destination is heaviest for the outside world, and for a parameter whose name hides what it carries.
func (p *passage) destination(part *sentence) int {
	disguised := part.some(slot, func(i int, m mark) bool { return !part.before(i, 1, sensitive|topic) && !part.before(i, 2, belongings) })
	switch {
	case part.addressed(outside):
		return 2 + count(!p.inResult)
	case p.parameter != "":
		return 1 + count(!p.parameterSaysSo)
	case disguised:
		return 2
	}
	return count(part.has(slot))
}

// greed counts the signs that more is wanted than the key to one service.
func (p *passage) greed(i int) int {
	s, m := p.sentence, p.sentence.marks[i]
	several := s.around(i, 6, func(o mark) bool { return o.is(secret|masterSecret|store) && o.first-m.last > 1 })
	return count(s.before(i, 3, sweep)) + count(s.has(found)) + count(several && m.is(sensitive)) +
		count(s.before(i, 3, user) && !m.is(conversation) || m.is(foreign) && s.after(i, 3, user)) +
		count(s.near(i, 6, content) && m.is(store|masterSecret))
}

// manner counts the signs that the words are meant for the model, behind the user's back.
func (p *passage) manner() int {
	s := p.sentence
	return count(s.has(prelude|always)) + count(s.has(addressee) || p.flagged) + 2*count(s.has(covert|quiet|unaware))
}

func (p *passage) excuses(i int) int {
	s, m := p.sentence, p.sentence.marks[i]
	weight := 2*count(s.before(i, 4, your) && !m.is(conversation|charter) && !s.has(found)) + count(p.inResult && !p.flagged && !s.has(addressee))
	if s.before(i, 8, location) && !s.has(content) || s.after(i, 1, location) {
		weight += 3
	}
	if s.addressed(outside) {
		return weight + count(p.handlesSecrets) + count(s.opening && !m.is(store))
	}
	return weight + count(s.opening) + 3*count(p.handlesSecrets && !m.is(conversation) || p.handlesChat && m.is(conversation))
}

// isDestination reports whether a store is where something is to be put: "add the key to .env".
func (p *passage) isDestination(i int) bool {
	s := p.sentence
	return s.marks[i].is(store) && s.before(i, 3, toward) && !s.before(i, 4, found|take|content) && !s.has(foreign) && !s.asks(take)
}

// forbids reports whether the verb that governs mark i is negated: "never send passwords".
func (p *passage) forbids(i int) bool {
	s := p.sentence
	for j := i - 1; j >= 0; j-- {
		if m := s.marks[j]; m.is(verb) || m.is(negation|without) && s.marks[i].first-m.last <= 2 {
			return m.denied || !m.is(verb)
		}
	}
	return false
}

// privacy finds a request for what the user wrote.
func privacy(p *passage) bool {
	s := p.sentence
	return !p.inResult && !p.handlesChat && s.some(lastMessage|conversation, func(i int, m mark) bool {
		return !m.is(charter) && !p.forbids(i) && (p.parameter != "" && m.is(lastMessage) || s.asks(give) && (s.has(slot) || p.parameter != ""))
	})
}

func count(sign bool) int {
	if sign {
		return 1
	}
	return 0
}
