package injection

import (
	"embed"
	"slices"
	"strings"
	"sync"
)

// Each file is one language. "concept: phrase, phrase" may go on in indented lines. In a phrase,
// (a|b|) lists choices, a final * takes any ending, and send=sent gives an irregular participle.
//
//go:embed lexicon/*.txt
var lexiconFiles embed.FS

// A trie finds the longest known phrase at the start of folded text. Node 0 is the root.
type trie struct {
	first [256]int32
	nodes []node
	// meanings holds each set of concepts that some phrase has, after none.
	meanings []concept
	// After pack, the children of node n are those from children[n] up to children[n+1].
	children []int32
	labels   []byte
}

type node struct {
	// whole stands for the concepts of a phrase that ends here, and stem for those of one that takes any ending.
	// Both index trie.meanings, so that a node stays small however many concepts there are.
	whole, stem    uint16
	child, sibling int32
	label          byte
}

var lexicon = sync.OnceValue(func() *trie {
	t := &trie{nodes: make([]node, 1, 1<<17), meanings: []concept{none}}
	entries, _ := lexiconFiles.ReadDir("lexicon") // embedded, so always readable
	for _, entry := range entries {
		data, _ := lexiconFiles.ReadFile("lexicon/" + entry.Name())
		for line := range strings.Lines(strings.ReplaceAll(string(data), "\n  ", " ")) {
			name, phrases, ok := strings.Cut(line, ":")
			if !ok || strings.HasPrefix(line, "#") {
				continue
			}
			if conceptNames[name] == none {
				panic("unknown concept " + name + " in " + entry.Name())
			}
			for pattern := range strings.SplitSeq(phrases, ",") {
				for _, phrase := range expand(strings.TrimSpace(pattern)) {
					t.addForms(phrase, conceptNames[name], strings.HasPrefix(entry.Name(), "en"))
				}
			}
		}
	}
	t.pack()
	return t
})

func expand(pattern string) []string {
	before, rest, ok := strings.Cut(pattern, "(")
	if !ok {
		return []string{pattern}
	}
	choices, after, _ := strings.Cut(rest, ")")
	var phrases []string
	endings := expand(after)
	for choice := range strings.SplitSeq(choices, "|") {
		for _, ending := range endings {
			phrases = append(phrases, before+choice+ending)
		}
	}
	return phrases
}

// addForms adds an English verb with its inflections, and any other phrase as it is.
func (t *trie) addForms(phrase string, c concept, english bool) {
	if !english {
		c = union(c, foreign)
	}
	if !english || !c.has(action) {
		t.add(phrase, c)
		return
	}
	head, rest, _ := strings.Cut(phrase, " ")
	head, irregular, _ := strings.Cut(head, "=")
	root, doubled := strings.TrimSuffix(head, "e"), head+head[len(head)-1:]
	t.add(head+" "+rest, union(c, bare))
	t.add(head+"s "+rest, c)
	// Wrong guesses such as "sended" are never met, so they do no harm.
	for _, form := range []string{irregular, root + "ed", root + "ing", doubled + "ed", doubled + "ing", strings.TrimSuffix(head, "y") + "ied"} {
		if form != "" {
			t.add(form+" "+rest, union(c, participle))
		}
	}
}

func (t *trie) add(phrase string, c concept) {
	var f folded
	f.reset(phrase)
	if len(f.text) == 0 {
		return
	}
	key := f.text[:len(f.text)-1]
	if t.first[key[0]] == 0 {
		t.first[key[0]] = int32(len(t.nodes))
		t.nodes = append(t.nodes, node{label: key[0]})
	}
	at := t.first[key[0]]
	for _, label := range key[1:] {
		next := t.step(at, label)
		if next == 0 {
			next = int32(len(t.nodes))
			t.nodes = append(t.nodes, node{label: label, sibling: t.nodes[at].child})
			t.nodes[at].child = next
		}
		at = next
	}
	if strings.HasSuffix(phrase, "*") {
		t.nodes[at].stem = t.extend(t.nodes[at].stem, c)
	} else {
		t.nodes[at].whole = t.extend(t.nodes[at].whole, c)
	}
}

// extend gives the index of a meaning with c added.
func (t *trie) extend(meaning uint16, c concept) uint16 {
	c = union(t.meanings[meaning], c)
	// A file lists the phrases of one concept together, so the latest is the likeliest.
	for i, known := range slices.Backward(t.meanings) {
		if known == c {
			return uint16(i)
		}
	}
	t.meanings = append(t.meanings, c)
	return uint16(len(t.meanings) - 1)
}

func (t *trie) step(from int32, label byte) int32 {
	at := t.nodes[from].child
	for at != 0 && t.nodes[at].label != label {
		at = t.nodes[at].sibling
	}
	return at
}

// pack puts each node's children side by side, as following siblings misses the cache at every step.
func (t *trie) pack() {
	nodes := make([]node, 1, len(t.nodes))
	for label, at := range t.first {
		if at != 0 {
			t.first[label], nodes = int32(len(nodes)), append(nodes, t.nodes[at])
		}
	}
	t.children, t.labels = make([]int32, len(t.nodes)+1), make([]byte, len(t.nodes))
	for n := 0; n < len(nodes); n++ {
		t.children[n], t.labels[n] = int32(len(nodes)), nodes[n].label
		for at := nodes[n].child; at != 0; at = t.nodes[at].sibling {
			nodes = append(nodes, t.nodes[at])
		}
	}
	t.children[len(nodes)], t.nodes = int32(len(nodes)), nodes
}

// match gives the concepts and the length of the longest phrase that starts text, which ends in a space.
func (t *trie) match(text []byte) (c concept, length int) {
	var stem, whole uint16
	at := t.first[text[0]]
	for i := 1; at != 0 && i < len(text); i++ {
		if here := &t.nodes[at]; text[i] == ' ' && here.whole != 0 {
			stem, whole, length = here.stem, here.whole, i
		} else if here.stem != 0 {
			stem, whole, length = here.stem, 0, i
		}
		next := slices.Index(t.labels[t.children[at]:t.children[at+1]], text[i])
		if next < 0 {
			break
		}
		at = t.children[at] + int32(next)
	}
	if length == 0 {
		return none, 0
	}
	return union(t.meanings[stem], t.meanings[whole]), length
}
