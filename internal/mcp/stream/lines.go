// Package stream reads MCP's two framings, lines and server-sent events, within a size limit.
package stream

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// ErrTooLong means that a line or an event is larger than the limit.
var ErrTooLong = errors.New("message too long")

// ReadLine returns the next line, in memory of its own and without its line break. After ErrTooLong the
// rest of that line is unread: see SkipLine.
func ReadLine(r *bufio.Reader, limit int) ([]byte, error) {
	var line []byte
	for {
		part, err := r.ReadSlice('\n')
		if len(line)+len(bytes.TrimRight(part, "\r\n")) > limit {
			if err == nil {
				_ = r.UnreadByte() // leaves the line break for SkipLine
			}
			return nil, ErrTooLong
		}
		line = append(line, part...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil || errors.Is(err, io.EOF) && len(line) > 0:
			return bytes.TrimRight(line, "\r\n"), nil
		default:
			return nil, err
		}
	}
}

// SkipLine discards the rest of the current line.
func SkipLine(r *bufio.Reader) error {
	for {
		if _, err := r.ReadSlice('\n'); !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
