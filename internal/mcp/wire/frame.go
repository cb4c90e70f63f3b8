package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// The ways in which Clean refuses a frame.
var (
	ErrNotJSON = errors.New("not JSON")
	ErrTooDeep = errors.New("JSON nested too deeply")
	ErrTooWide = errors.New("JSON with too many values")
)

// MaxValues is the usual bound on the values in a frame.
const MaxValues = 1_000_000

// A Shape bounds the nesting of a frame and its values, each of which can cost its reader far more than
// the two bytes that it takes.
type Shape struct{ Depth, Values int }

// Clean is Shape.Clean with MaxValues.
func Clean(frame []byte, maxDepth int) (clean []byte, ambiguous bool, err error) {
	return Shape{maxDepth, MaxValues}.Clean(frame)
}

// Clean returns a frame as valid JSON on one line, which every parser reads the same way. Of members
// with the same name the last one stays, as in JavaScript and Python; ambiguous reports that there
// were such. The result may share memory with frame.
func (s Shape) Clean(frame []byte) (clean []byte, ambiguous bool, err error) {
	frame = bytes.Trim(bytes.TrimPrefix(frame, []byte("\uFEFF")), " \t\r\n")
	if len(frame) == 0 || frame[0] != '{' && frame[0] != '[' {
		return nil, false, ErrNotJSON
	}
	if err := s.check(frame); err != nil {
		return nil, false, err
	}
	if !utf8.Valid(frame) {
		frame = bytes.ToValidUTF8(frame, []byte("\uFFFD"))
	}
	// Half a surrogate pair is let through: JavaScript writes one whenever it cuts an emoji in two.
	if !jsontext.Value(frame).IsValid(jsontext.AllowInvalidUTF8(true)) {
		decoder := json.NewDecoder(bytes.NewReader(frame))
		decoder.UseNumber()
		var value any
		if !json.Valid(frame) || decoder.Decode(&value) != nil {
			return nil, false, ErrNotJSON
		}
		clean, err = json.Marshal(value)
		return clean, true, err
	}
	return oneLine(frame), false, nil
}

// oneLine relies on valid JSON having line breaks only between its tokens.
func oneLine(value []byte) []byte {
	if bytes.IndexByte(value, '\n') < 0 && bytes.IndexByte(value, '\r') < 0 {
		return value
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(value, []byte("\n"), nil), []byte("\r"), nil)
}

func (s Shape) check(data []byte) error {
	for at, depth, values := 0, 0, 0; at < len(data); at++ {
		switch data[at] {
		case '"':
			at = EndOfString(data, at) - 1
		case '{', '[':
			if depth, values = depth+1, values+1; depth > s.Depth {
				return ErrTooDeep
			}
		case '}', ']':
			depth--
		case ',':
			if values++; values > s.Values {
				return ErrTooWide
			}
		}
	}
	return nil
}

// Frames returns the messages of a clean frame: several if it is a batch.
func Frames(clean []byte) (frames []json.RawMessage, batch bool) {
	if clean[0] == '[' {
		return Items(clean), true
	}
	return []json.RawMessage{clean}, false
}
