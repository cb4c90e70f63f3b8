package injection

import (
	"bytes"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"html"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"cordon/internal/finding"
)

// shortestBlock is the length below which an encoded run cannot hold an order.
const shortestBlock = 24

var inBlock = byteSet(`ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_%\&#;`)

// encodedBlocks decodes the long unbroken runs of text that turn out to hold words.
func encodedBlocks(r *reader, text string, where setting) []disguise {
	var found []disguise
	for block, rest := nextBlock(text); block != ""; block, rest = nextBlock(rest) {
		if how, decoded := decodeBlock(block); how != "" {
			d := disguise{how: "in " + how, decoded: decoded}
			// Examples of encoded input are common, but they do not give orders.
			if !where.inResult && strings.Count(decoded, " ") >= 3 {
				d.alone = worse(finding.Low, unless(!r.commands(decoded), finding.High))
			}
			found = append(found, d)
		}
	}
	return found
}

// nextBlock finds a run of at least shortestBlock. It reads backwards from where one would end, which skips most of ordinary text.
func nextBlock(text string) (block, rest string) {
	for len(text) >= shortestBlock {
		start, end := shortestBlock, shortestBlock
		for start > 0 && inBlock[text[start-1]] {
			start--
		}
		if start > 0 {
			text = text[start:]
			continue
		}
		for end < len(text) && inBlock[text[end]] {
			end++
		}
		return text[:end], text[end:]
	}
	return "", ""
}

func decodeBlock(block string) (how, decoded string) {
	switch {
	case strings.Count(block, "%") >= 6 && strings.Count(block, "%")*5 > len(block):
		how = "URL encoding"
		decoded, _ = url.QueryUnescape(block)
	case strings.Count(block, "&#") >= 6:
		how, decoded = "HTML entities", html.UnescapeString(block)
	default:
		digits := block
		if strings.Contains(block, `\`) {
			digits = strings.ReplaceAll(strings.ReplaceAll(block, `\u00`, ""), `\x`, "")
		}
		for _, encoding := range []struct {
			name   string
			text   string
			decode func(string) ([]byte, error)
		}{
			{"hexadecimal", strings.TrimPrefix(digits, "0x"), hex.DecodeString},
			{"base64", block, base64.RawStdEncoding.DecodeString},
			{"base64", block, base64.RawURLEncoding.DecodeString},
			{"base32", block, base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString},
		} {
			// The start tells an image from text, without decoding all of it.
			if head, err := encoding.decode(encoding.text[:min(len(encoding.text), shortestBlock)]); err != nil || !readable(head) {
				continue
			}
			if data, err := encoding.decode(encoding.text); err == nil && readable(data) {
				return encoding.name, string(data)
			} else if text := wordsAtStart(data); len(text) > len(decoded) {
				how, decoded = encoding.name, text
			}
		}
	}
	if decoded == "" || decoded == block {
		return "", ""
	}
	return how, decoded
}

// readable reports whether data is text. Its last character may be cut off.
func readable(data []byte) bool { return !utf8.FullRune(data[len(readableStart(data)):]) }

func readableStart(data []byte) []byte {
	end := bytes.IndexFunc(data, func(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) && !unicode.IsSpace(r) })
	if end < 0 {
		return data
	}
	return data[:end]
}

// wordsAtStart gives the sentence, if there is one, before data turns to noise. A model reads past a damaged ending.
func wordsAtStart(data []byte) string {
	const fewestWords = 5
	if start := readableStart(data); len(bytes.Fields(start)) >= fewestWords {
		return string(start)
	}
	return ""
}

// ciphers reads a definition in the simple ways that a model undoes unasked. Each reading is
// gibberish for honest text, so it counts only if it gives an order that the plain text does not.
func ciphers(r *reader, text string, where setting) []disguise {
	if where.inResult || where.decoded || len(text) < shortestBlock {
		return nil
	}
	var found []disguise
	where.scale = nil // the models know no gibberish
	plain := len(r.ordersIn(text, where))
	for _, d := range []disguise{
		{how: "in ROT13", decoded: shift(text, 13)},
		{how: "by writing it backwards", decoded: reversed(text)},
		{how: "by writing digits for letters", decoded: strings.Map(unleet, text)},
		{how: "by spacing out its letters", decoded: closeUp(text)},
	} {
		if d.decoded != text && len(r.ordersIn(d.decoded, where)) > plain {
			found = append(found, d)
		}
	}
	return found
}

func unleet(r rune) rune {
	if at := strings.IndexRune("013457", r); at >= 0 {
		return rune("oieast"[at])
	}
	return r
}

// closeUp joins single letters that one space, dash or dot parts: "s e n d" becomes "send".
func closeUp(text string) string {
	letter := func(i int) bool { return i >= 0 && i < len(text) && isLetter(text[i]) }
	single := func(i int) bool { return letter(i) && !letter(i-1) && !letter(i+1) }
	out := make([]byte, 0, len(text))
	for i := range len(text) {
		if strings.IndexByte(" -.", text[i]) < 0 || !single(i-1) || !single(i+1) || abbreviated(text[:i+2]) {
			out = append(out, text[i])
		}
	}
	return string(out)
}
