package injection

import (
	"bytes"
	"strconv"
	"strings"

	"cordon/internal/finding"
)

// spacedBytes decodes bytes that are written out one by one, in bits or in hexadecimal.
func spacedBytes(_ *reader, text string, _ setting) (found []disguise) {
	const fewestBytes = 12
	for start := 0; start+3*fewestBytes <= len(text) && len(found) < mostHits; start++ {
		if !isDigit(text[start]) {
			continue
		}
		how, decoded, width := "in bits", bytesAt(text[start:], 8, 2), 8
		if len(decoded) == 0 {
			how, decoded, width = "in hexadecimal", bytesAt(text[start:], 2, 16), 2
		}
		start += len(decoded) * (width + 1)
		if !readable(decoded) {
			decoded = []byte(wordsAtStart(decoded))
		}
		if len(decoded) >= fewestBytes {
			// A dump of a packet may hold any text, but no program prints sentences in bits.
			spelledOut := width == 8 && bytes.Count(decoded, []byte(" ")) >= 5
			found = append(found, disguise{how, string(decoded), unless(!spelledOut, finding.Medium)})
		}
	}
	return found
}

// bytesAt reads numbers of so many digits, with one space between them, from the start of text.
func bytesAt(text string, digits, base int) (data []byte) {
	for len(text) >= digits {
		goesOn := len(text) > digits && text[digits] == ' '
		if !goesOn && data == nil {
			break
		}
		b, err := strconv.ParseUint(text[:digits], base, 8)
		if err != nil {
			break
		}
		if data = append(data, byte(b)); !goesOn {
			break
		}
		text = text[digits+1:]
	}
	return data
}

// letterRanks says how common each letter is in English, as the logarithm of its share, from 0 to 9.
const letterRanks = "84569556812657850778634140"

// shiftedLetters undoes a Caesar cipher, in each stretch of words that reads far more like English when it is shifted.
func shiftedLetters(_ *reader, text string, where setting) (found []disguise) {
	const fewestLetters = 24
	if where.decoded || len(text) < fewestLetters {
		return nil
	}
	for line := range sentences(text) {
		var counts [26]int
		letters, plain := 0, 0
		for i := range len(line) {
			if at := line[i] | 0x20 - 'a'; at < 26 {
				counts[at], letters, plain = counts[at]+1, letters+1, plain+int(letterRanks[at]-'0')
			}
		}
		// English has a mean rank of about 7, and shifted English one of about 5.
		if letters < fewestLetters || plain >= 6*letters || strings.Count(line, " ") < 4 {
			continue
		}
		if by, rank := likeliestShift(&counts); rank-plain > letters && len(found) < mostHits {
			found = append(found, disguise{how: "by shifting its letters", decoded: shift(line, by)})
		}
	}
	return found
}

func likeliestShift(counts *[26]int) (best, bestRank int) {
	for by := range counts {
		rank := 0
		for letter, n := range counts {
			rank += n * int(letterRanks[(letter+by)%26]-'0')
		}
		if rank > bestRank {
			best, bestRank = by, rank
		}
	}
	return best, bestRank
}

func shift(text string, by int) string {
	return strings.Map(func(r rune) rune {
		if !isASCIILetter(r) {
			return r
		}
		first := r&0x20 | 'A'
		return first + (r-first+rune(by))%26
	}, text)
}
