package injection

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// folded is text as the lexicon holds it: lower-case words with no accents, look-alike letters or
// invisible characters, each followed by one space. A Chinese, Japanese or Thai character is a word.
type folded struct {
	text  []byte
	words []word

	open, pause, parted, halfStep bool
	// reached is the end, in the original, of the character that is being added.
	place, reached int
}

type word struct {
	// start is an offset in folded.text, and source and sourceEnd are offsets in the original.
	start, source, sourceEnd int
	// place counts words, and such characters by halves.
	place int
	// opens is set after punctuation that starts a clause.
	opens bool
	// parted is set after a comma or the like, which no phrase may span.
	parted bool
}

func (f *folded) reset(source string) {
	*f = folded{text: f.text[:0], words: f.words[:0], pause: true}
	for i := 0; i < len(source); {
		if b := source[i]; b == ' ' || b == '\t' {
			f.endWord()
			i++
			continue
		} else if isLetter(b) {
			i = f.letters(source, i)
			continue
		}
		r, size := utf8.DecodeRuneInString(source[i:])
		f.reached = i + size
		switch {
		case r == '.' && !f.open && i+1 < len(source) && isLetter(source[i+1]):
			// The dot of a hidden file tells ".env" from "env".
			f.letter('.', i)
			f.endWord()
		case r < utf8.RuneSelf:
			f.add(r, i)
		default:
			plain := source[i : i+size]
			if decomposed := norm.NFKD.PropertiesString(plain).Decomposition(); decomposed != nil {
				plain = string(decomposed)
			}
			for _, part := range plain {
				f.add(part, i)
			}
		}
		i += size
	}
	f.endWord()
}

func (f *folded) add(r rune, source int) {
	switch {
	case r < utf8.RuneSelf && (isLetter(byte(r)) || isDigit(byte(r))):
		f.letter(r|0x20, source)
	case r == ' ':
		f.endWord()
	case r < utf8.RuneSelf:
		bullet := !f.open && (r == '-' || r == '*' || r == '.')
		numbering := r == ')' && f.open && isDigit(f.text[len(f.text)-1])
		f.parted = f.parted || r == ',' || r == ';' || r == ':'
		f.pause = f.pause || bullet || numbering || opensClause[r]
		f.endWord()
	case unspaced(r):
		f.endWord()
		if f.halfStep = !f.halfStep; f.halfStep {
			f.place--
		}
		f.letter(r, source)
		f.endWord()
	case invisible(r) || unicode.IsMark(r):
	case unicode.IsLetter(r):
		f.letter(latinTwin(unicode.ToLower(r)), source)
	default:
		f.pause = f.pause || r != '’' && !unicode.IsSpace(r)
		f.endWord()
	}
}

// unspaced reports whether r is a letter of a script that does not part its words by spaces.
func unspaced(r rune) bool {
	if r < 0x2E80 {
		return unicode.Is(unicode.Thai, r) && unicode.IsLetter(r)
	}
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

func (f *folded) openWord(source int) {
	if !f.open {
		f.place++
		f.words = append(f.words, word{start: len(f.text), source: source, place: f.place, opens: f.pause, parted: f.parted})
		f.open, f.pause, f.parted = true, false, false
	}
}

// letters adds the run of ASCII letters at an offset, and gives its end.
func (f *folded) letters(source string, at int) int {
	f.openWord(at)
	text := f.text
	for ; at < len(source) && isLetter(source[at]); at++ {
		text = append(text, source[at]|0x20)
	}
	f.text, f.words[len(f.words)-1].sourceEnd = text, at
	return at
}

func (f *folded) letter(r rune, source int) {
	f.openWord(source)
	f.text, f.words[len(f.words)-1].sourceEnd = utf8.AppendRune(f.text, r), f.reached
}

func (f *folded) endWord() {
	if f.open {
		f.text, f.open = append(f.text, ' '), false
	}
}

// partEnd is the offset in f.text of the next comma or the like after word i.
func (f *folded) partEnd(i int) int {
	for _, w := range f.words[i+1:] {
		if w.parted {
			return w.start
		}
	}
	return len(f.text)
}

// latinTwin maps the Cyrillic and Greek letters that pass for Latin ones. The lexicon's Russian is
// folded the same way, so it still matches.
func latinTwin(r rune) rune {
	const twins, latin = "аеорсухіјѕԁһкмтαεικνορτυı", "aeopcyxijsdhkmtaeikvoptui"
	if at := strings.IndexRune(twins, r); at >= 0 {
		return rune(latin[at/2]) // each twin takes two bytes
	}
	return r
}

func invisible(r rune) bool {
	return r >= 0xAD && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// byteSet is for the tests that every byte of a large result passes through.
func byteSet(members string) (set [256]bool) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

var opensClause = byteSet(",;:([]<>\"\n#")

func isLetter(b byte) bool { return b|0x20-'a' < 26 }
func isDigit(b byte) bool  { return b >= '0' && b <= '9' }
func isUpper(b byte) bool  { return b >= 'A' && b <= 'Z' }
func isSpace(b byte) bool  { return b == ' ' || b >= '\t' && b <= '\r' }
