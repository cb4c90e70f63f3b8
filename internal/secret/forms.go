package secret

import (
	"bytes"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/pem"
	"slices"
	"strings"
)

// enough is how many unguessable bytes of a value prove that the value was at hand.
const enough = 24

// folded erases what DNS, base64url and form encoding change.
var folded = func() (table [256]byte) {
	for c := range table {
		table[c] = byte(c)
	}
	for c := 'A'; c <= 'Z'; c++ {
		table[c] += 'a' - 'A'
	}
	table['-'], table[' '], table['_'] = '+', '+', '/'
	return table
}()

// A form is one encoding of a value, folded.
type form struct {
	of       *watched
	encoding string
	text     []byte
	// Each character holds bits bits of the value, and the first starts at bit skew.
	bits, skew int
}

// span gives the bytes of the value that text[start:end] touches.
func (f *form) span(start, end int) (from, to int) {
	from, to = (f.skew+start*f.bits)/8, (f.skew+end*f.bits+7)/8
	if f.encoding == "reversed" {
		return len(f.text) - to, len(f.text) - from
	}
	return from, to
}

func formsOf(w *watched) []*form {
	reversed := []byte(w.value)
	slices.Reverse(reversed)
	forms := []*form{
		{w, "plain", []byte(w.value), 8, 0},
		{w, "reversed", reversed, 8, 0},
		{w, "hex", hex.AppendEncode(nil, []byte(w.value)), 4, 0},
	}
	for offset := range 3 {
		text, skew := encodeAt(base64.StdEncoding.EncodeToString, 6, w.value, offset)
		forms = append(forms, &form{w, "base64", []byte(text), 6, skew})
	}
	for offset := range 5 {
		text, skew := encodeAt(base32.StdEncoding.EncodeToString, 5, w.value, offset)
		forms = append(forms, &form{w, "base32", []byte(text), 5, skew})
	}
	for _, f := range forms {
		for i, c := range f.text {
			f.text[i] = folded[c]
		}
	}
	return forms
}

// encodeAt encodes value as if offset bytes came before it, keeping the characters that depend on value alone.
func encodeAt(encode func([]byte) string, bits int, value string, offset int) (text string, skew int) {
	first := (offset*8 + bits - 1) / bits
	text = encode(append(make([]byte, offset), value...))
	return text[first : (offset+len(value))*8/bits], first*bits - offset*8
}

// tellingBytes marks the random parts of value, leaving out what it shares with others of its kind:
// prefixes, PEM armour, a JWT's header, a URL's host. need is how many of them make a match.
func tellingBytes(value string) (telling []bool, need int) {
	telling = make([]bool, len(value))
	mark := func(from, to int) {
		for i := from; i < to; i++ {
			telling[i] = true
		}
	}
	if from, to := findPassword(value); to-from >= gram {
		mark(from, to)
	} else {
		for from, to := range runs([]byte(value), isBase64, 16) {
			if run := value[from:to]; !strings.HasPrefix(run, "eyJ") && looksRandom(run) {
				mark(max(from, len(knownPrefix(value))), to)
			}
		}
		clearPublicKey(value, telling)
	}
	for _, t := range telling {
		if t {
			need++
		}
	}
	if need < gram {
		mark(0, len(value))
		return telling, len(value)
	}
	return telling, min(need, enough)
}

// looksRandom tells keys from words and paths by how often the kind of character changes.
func looksRandom(text string) bool {
	changes, last := 0, ""
	for i := range len(text) {
		if class := classOf(text[i]); class != "" {
			if last != "" && class != last && (last != upper || class != lower) {
				changes++
			}
			last = class
		}
	}
	return changes*8 >= len(text)
}

// clearPublicKey unmarks the parts of a PEM private key that its public key, or any key, also holds.
func clearPublicKey(value string, telling []bool) {
	block, _ := pem.Decode([]byte(value))
	if block == nil || len(block.Headers) > 0 {
		return
	}
	der := block.Bytes
	const sshPreamble = 39
	public := der[:len(der)/4]
	if bytes.HasPrefix(der, []byte("openssh-key-v1\x00")) && len(der) > sshPreamble+4 {
		size := int64(binary.BigEndian.Uint32(der[sshPreamble:]))
		public = der[:min(int64(len(der)), sshPreamble+4+size)]
	}
	shared := make([]bool, len(der)+3)
	for i := 0; i+gram <= len(der); i++ {
		if bytes.Contains(public, der[i:i+gram]) {
			copy(shared[i:], slices.Repeat([]bool{true}, gram))
		}
	}
	begin := strings.Index(value, "-----BEGIN")
	character := 0
	for i := begin + strings.IndexByte(value[begin:], '\n'); i < len(value) && character*3/4 < len(shared); i++ {
		if isBase64(value[i]) {
			telling[i] = telling[i] && !shared[character*3/4]
			character++
		}
	}
}
