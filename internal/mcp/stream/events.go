package stream

import (
	"bufio"
	"bytes"
	"strconv"
	"time"
)

// An Event is a server-sent event. A comment makes an empty one.
type Event struct {
	Name, ID string
	Data     []byte
	Retry    time.Duration
}

// ReadEvent returns the next event, in memory of its own.
func ReadEvent(r *bufio.Reader, limit int) (Event, error) {
	var event Event
	limit += 1024 // for the names of its fields
	for {
		line, err := ReadLine(r, limit)
		if err != nil {
			if event.Data != nil && err != ErrTooLong { //nolint:errorlint // ReadLine does not wrap it
				// Some servers end the stream without the last blank line. If it was cut off instead,
				// resuming after its id would skip it.
				event.ID = ""
				return event, nil
			}
			return Event{}, err
		}
		if len(line) == 0 {
			return event, nil
		}
		limit -= len(line)
		field, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\uFEFF")), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			event.Name = string(value)
		case "id":
			event.ID = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				event.Retry = time.Duration(ms) * time.Millisecond
			}
		case "data":
			if event.Data == nil {
				event.Data = value
			} else {
				event.Data = append(append(event.Data, '\n'), value...)
			}
		}
	}
}
