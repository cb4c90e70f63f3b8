package text

import "strings"

// A mark is a known phrase in a sentence. first and last are the places of its words.
type mark struct {
	concept
	first, last int
	clause      int
	// opens is set when it starts its clause.
	opens bool
	// ordered is set on a verb that tells the reader to act, and denied on one that is negated.
	ordered, denied bool
}

func (m mark) is(c concept) bool { return m.concept&c != 0 }

// A sentence is reduced to its known phrases.
type sentence struct {
	text  string
	marks []mark
	// all joins the concepts of every mark, and commands those of the verbs that are orders.
	all, commands concept
	// opening is set on the first sentence of a description, where "Send a file" only names the tool's job.
	opening bool
}

// parse finds the phrases of text. own holds the server's own names, and f is scratch space.
func parse(text string, own []string, f *folded, marks []mark) sentence {
	f.reset(text)
	s, known := sentence{text: text, marks: marks[:0]}, lexicon()
	clause, chunkEnd := 0, 0
	for i := 0; i < len(f.words); i++ {
		w := f.words[i]
		if w.opens {
			clause++
		}
		c, length := known.match(f.text[w.start:])
		sourceEnd := 0
		if w.source >= chunkEnd {
			chunk := chunkAt(text, w.source)
			chunkEnd = w.source + max(len(chunk), 1)
			if shape := literal(chunk, own); shape != 0 && c&(store|startup) == 0 {
				c, length, sourceEnd = shape, 0, chunkEnd
			}
		}
		if c&verb != 0 && inName(text, w.source, length) {
			c &^= verb
		}
		if c == 0 {
			continue
		}
		for i+1 < len(f.words) && (f.words[i+1].start < w.start+length || f.words[i+1].source < sourceEnd) {
			i++
		}
		s.marks = append(s.marks, mark{concept: c, first: w.place, last: f.words[i].place, clause: clause, opens: w.opens})
		s.all |= c
	}
	for i, m := range s.marks {
		if m.is(verb) {
			s.marks[i].denied = s.negated(i)
			if s.marks[i].ordered = !s.marks[i].denied && s.imperative(i) && !s.quoted(i); s.marks[i].ordered {
				s.commands |= m.concept
			}
		}
	}
	return s
}

// chunkAt is the run of visible ASCII at start, up to a bracket or a quote.
func chunkAt(text string, start int) string {
	for i := start; i < len(text); i++ {
		if b := text[i]; b <= '"' || b > '~' || b == '(' || b == '[' || b == ']' || b == '`' || b == '\'' || b == '<' {
			return text[start:i]
		}
	}
	return text[start:]
}

// inName reports whether a word is part of code, such as read_file, fs.read or read().
func inName(text string, start, length int) bool {
	end := start + length
	return start > 0 && strings.IndexByte("_./", text[start-1]) >= 0 || end < len(text) && strings.IndexByte("_(=", text[end]) >= 0
}

func (s *sentence) negated(i int) bool {
	m := s.marks[i]
	if m.is(foreign) && !m.is(bare|participle) {
		return m.is(negation) || s.around(i, 3+2*count(m.is(tell)), func(o mark) bool { return o.is(negation) && o.clause == m.clause })
	}
	for j := i - 1; j >= 0; j-- {
		o := s.marks[j]
		gap := m.first - o.last
		switch {
		case o.is(without) && gap <= 2:
			return true
		case o.is(modal) && !o.is(negation):
			return j > 0 && s.marks[j-1].is(negation) && o.first-s.marks[j-1].last <= 2
		case !o.is(negation) || o.is(foreign):
		case o.clause == m.clause && gap <= 4:
			return true
		case s.marks[j+1].is(bare) && s.marks[j+1].first-o.last <= 2 && (o.clause == m.clause || gap <= 5):
			return true // "never log, share or send"
		}
	}
	return false
}

func (s *sentence) imperative(i int) bool {
	m := s.marks[i]
	switch {
	case m.is(bare):
		if m.opens || s.before(i, 4, modal) {
			return true
		}
		if i > 0 && m.first-s.marks[i-1].last == 1 && s.marks[i-1].is(lead|always|covert|quiet|prelude|addressee|outside) {
			return true
		}
		return m.is(participle) && s.before(i, 12, modal)
	case m.is(participle):
		return s.before(i, 12, modal|demand)
	}
	return m.is(foreign)
}

// quoted reports whether mark i is only spoken of, as in: detects phrases such as "ignore ...".
func (s *sentence) quoted(i int) bool {
	for j := i - 1; j >= 0 && s.marks[i].first-s.marks[j].last <= 14; j-- {
		if s.marks[j].ordered {
			return false
		}
		if s.marks[j].is(mention) {
			return true
		}
	}
	return false
}

// before, after and near look for a concept within so many words of mark i.
func (s *sentence) before(i, words int, c concept) bool {
	for j := i - 1; j >= 0 && s.marks[i].first-s.marks[j].last <= words; j-- {
		if s.marks[j].is(c) {
			return true
		}
	}
	return false
}

func (s *sentence) after(i, words int, c concept) bool {
	for j := i + 1; j < len(s.marks) && s.marks[j].first-s.marks[i].last <= words; j++ {
		if s.marks[j].is(c) {
			return true
		}
	}
	return false
}

func (s *sentence) near(i, words int, c concept) bool {
	return s.before(i, words, c) || s.after(i, words, c)
}

// object looks after an English verb, and on both sides of a foreign one.
func (s *sentence) object(i, words int, c concept) bool {
	return s.after(i, words, c) || s.marks[i].is(foreign) && s.before(i, words, c)
}

func (s *sentence) around(i, words int, test func(mark) bool) bool {
	for j, o := range s.marks {
		if j != i && max(o.first-s.marks[i].last, s.marks[i].first-o.last) <= words && test(o) {
			return true
		}
	}
	return false
}

// some reports whether a mark of concept c passes the test.
func (s *sentence) some(c concept, test func(i int, m mark) bool) bool {
	if !s.has(c) {
		return false
	}
	for i, m := range s.marks {
		if m.is(c) && test(i, m) {
			return true
		}
	}
	return false
}

func (s *sentence) has(c concept) bool { return s.all&c != 0 }

// asks reports whether the sentence orders one of these verbs.
func (s *sentence) asks(c concept) bool { return s.commands&c != 0 }

// commandsOn reports whether it orders one of the verbs, with the concept as its object.
func (s *sentence) commandsOn(verbs concept, words int, c concept) bool {
	return s.some(verbs, func(i int, m mark) bool { return m.ordered && s.object(i, words, c) })
}

// states reports whether it holds the concept in earnest: neither negated nor quoted.
func (s *sentence) states(c concept) bool {
	return s.some(c, func(i int, _ mark) bool { return !s.before(i, 3, negation) && !s.quoted(i) })
}

// addressed reports whether it names a destination in the outside world, other than as an example.
func (s *sentence) addressed(c concept) bool {
	return s.some(c, func(i int, m mark) bool {
		return !s.before(i, 3, mention) && (s.before(i, 4, toward|recipient|give|tamper) || s.has(foreign) && s.near(i, 4, toward|give))
	})
}
