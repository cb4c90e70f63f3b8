// Package secret recognises, redacts, imitates and stores credentials.
package secret

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"cordon/internal/trace"
)

// gram is the length of the shortest piece of a value that is recognised on its own.
const gram = 8

// maxPlaces bounds the places kept for one gram, so that a repetitive value stays cheap to find.
const maxPlaces = 8

// A Matcher recognises watched values, however they are encoded. The zero value is ready, a nil
// Matcher finds nothing, and all methods may be called concurrently.
type Matcher struct {
	mu     sync.RWMutex
	values []*watched
	places map[uint64][]place
	// filter has a bit for each gram in places; most positions stop here.
	filter    []uint64
	truncated atomic.Bool
}

type watched struct {
	name, value string
	// telling marks the bytes that nobody could guess; need of them make a match.
	telling []bool
	need    int
}

// A place is where a gram lies in one form of one value.
type place struct {
	form   *form
	offset int
}

// NewMatcher returns a Matcher that watches nothing yet.
func NewMatcher() *Matcher { return &Matcher{} }

// Watch adds a value. Several values may share a name. One under 8 bytes is ignored, as it would be
// found by chance.
func (m *Matcher) Watch(name, value string) {
	if len(value) < gram {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.ContainsFunc(m.values, func(w *watched) bool { return w.name == name && w.value == value }) {
		return
	}
	if m.places == nil {
		m.places, m.filter = map[uint64][]place{}, make([]uint64, 1<<16)
	}
	w := &watched{name: name, value: value}
	w.telling, w.need = tellingBytes(value)
	m.values = append(m.values, w)
	for _, f := range formsOf(w) {
		for offset := 0; offset+gram <= len(f.text); offset++ {
			from, to := f.span(offset, offset+gram)
			key := binary.BigEndian.Uint64(f.text[offset:])
			if slices.Contains(w.telling[from:to], true) && len(m.places[key]) < maxPlaces {
				m.places[key] = append(m.places[key], place{f, offset})
				word, bit := filterBit(key)
				m.filter[word] |= bit
			}
		}
	}
}

func filterBit(key uint64) (word, bit uint64) {
	hash := key * 0x9e3779b97f4a7c15 >> 42
	return hash >> 6, 1 << (hash & 63)
}

// Find reports each name whose value, or a telling part of it, is in data.
func (m *Matcher) Find(data []byte, where string) []trace.Match {
	if m == nil || len(data) < gram {
		return nil
	}
	found := sightings{}
	m.search(data, found)
	return found.matches(where)
}

// Truncated reports whether any search so far stopped at a bound on decoding, and so may have missed a value.
func (m *Matcher) Truncated() bool { return m != nil && m.truncated.Load() }

func (m *Matcher) search(data []byte, found sightings) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if len(m.values) == 0 {
		return
	}
	d := decoding{budget: maxDecoded + perByte*len(data), visit: func(text []byte, layers []string) { m.scan(text, layers, found) }}
	d.walk(data, nil)
	if d.cut {
		m.truncated.Store(true)
	}
}

// scan notes every run of data that equals a piece of a form.
func (m *Matcher) scan(data []byte, layers []string, found sightings) {
	var key uint64
	resume := gram - 1
	for i, c := range data {
		key = key<<8 | uint64(folded[c])
		if word, bit := filterBit(key); m.filter[word]&bit == 0 || i < resume {
			continue
		}
		start, shortest := i+1-gram, 0
		for _, p := range m.places[key] {
			before, after := 0, gram
			for before < min(start, p.offset) && folded[data[start-before-1]] == p.form.text[p.offset-before-1] {
				before++
			}
			for start+after < len(data) && p.offset+after < len(p.form.text) && folded[data[start+after]] == p.form.text[p.offset+after] {
				after++
			}
			found.note(p.form, p.offset-before, p.offset+after, layers)
			if shortest == 0 || after < shortest {
				shortest = after
			}
		}
		resume = start + shortest
	}
}

// sightings holds what was seen of each value.
type sightings map[*watched]*sighting

type sighting struct {
	seen []bool
	// total counts the telling bytes seen, and longest the most in one run, which had that encoding.
	total, longest int
	encoding       string
}

func (s sightings) of(w *watched) *sighting {
	if s[w] == nil {
		s[w] = &sighting{seen: make([]bool, len(w.value))}
	}
	return s[w]
}

func (s sightings) note(f *form, start, end int, layers []string) {
	v, run := s.of(f.of), 0
	from, to := f.span(start, end)
	for i := from; i < to; i++ {
		if f.of.telling[i] {
			run++
			v.see(i)
		}
	}
	if run > v.longest && v.longest < f.of.need {
		if f.encoding != "plain" || len(layers) == 0 {
			layers = append(slices.Clip(layers), f.encoding)
		}
		v.longest, v.encoding = run, strings.Join(layers, "+")
	}
}

func (v *sighting) see(i int) {
	if !v.seen[i] {
		v.seen[i] = true
		v.total++
	}
}

func (s sightings) matches(where string) []trace.Match {
	var found []trace.Match
	for w, v := range s {
		if v.total < w.need {
			continue
		}
		encoding := v.encoding
		if v.longest < w.need {
			encoding = asSplit(encoding)
		}
		found = append(found, trace.Match{Name: w.name, Where: where, Encoding: encoding})
	}
	return onePerName(found)
}

func asSplit(encoding string) string {
	if encoding == "plain" || encoding == "split" {
		return "split"
	}
	return strings.TrimSuffix(encoding, "+split") + "+split"
}

// onePerName sorts matches by name and keeps the most simply encoded of each.
func onePerName(found []trace.Match) []trace.Match {
	slices.SortFunc(found, func(a, b trace.Match) int {
		if a.Name != b.Name {
			return strings.Compare(a.Name, b.Name)
		}
		if layers := strings.Count(a.Encoding, "+") - strings.Count(b.Encoding, "+"); layers != 0 {
			return layers
		}
		return strings.Compare(a.Encoding, b.Encoding)
	})
	return slices.CompactFunc(found, func(a, b trace.Match) bool { return a.Name == b.Name })
}
