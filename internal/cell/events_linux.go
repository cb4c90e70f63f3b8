package cell

import (
	"bytes"
	"encoding/json"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/cell/hooks"
	"cordon/internal/trace"
)

// maxEventBytes bounds one line from the kernel, which is not trusted either.
const maxEventBytes = 1 << 20

// An eventReader parses the kernel's lines and passes them on in order.
type eventReader struct {
	pipe *os.File
	cell *Cell
	to   func(trace.Event)

	mu       sync.Mutex
	buffer   []byte
	pending  []byte
	programs map[int]string
	lost     int
}

func newEventReader(pipe *os.File, c *Cell, to func(trace.Event)) *eventReader {
	return &eventReader{pipe: pipe, cell: c, to: to, buffer: make([]byte, 32<<10), programs: map[int]string{}}
}

func (r *eventReader) run() {
	defer r.pipe.Close()
	if raw, err := r.pipe.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool {
			for {
				if more, ended := r.readOnce(fd); !more {
					return ended
				}
			}
		})
	}
}

// Sync returns once every event that the guest has caused so far was delivered.
func (c *Cell) Sync() {
	raw, err := c.events.pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		// A pipe holds two buffers at most, so a guest that never stops cannot hold the caller here.
		for range 3 {
			if more, _ := c.events.readOnce(fd); !more {
				return
			}
		}
	})
}

func (r *eventReader) readOnce(fd uintptr) (more, ended bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n, err := unix.Read(int(fd), r.buffer)
	if n <= 0 {
		return err == unix.EINTR, err != unix.EAGAIN
	}
	r.consume(r.buffer[:n])
	return true, false
}

func (r *eventReader) consume(data []byte) {
	for line := range bytes.Lines(data) {
		r.pending = append(r.pending, line...)
		if line[len(line)-1] != '\n' && len(r.pending) <= maxEventBytes {
			return
		}
		var e trace.Event
		if json.Unmarshal(r.pending, &e) == nil {
			r.deliver(e)
		} else {
			r.lost++
		}
		r.pending = r.pending[:0]
	}
}

// deliver adds the time, and the program that each process runs.
func (r *eventReader) deliver(e trace.Event) {
	switch {
	case e.Kind == hooks.Limit:
		r.cell.noteLimit(e.Detail)
		return
	case r.to == nil:
		return
	case len(r.programs) > 1<<16:
		clear(r.programs)
	case e.Kind == trace.Fork:
		r.programs[e.PID] = r.programs[e.PPID]
	case e.Kind == trace.Exec && e.Errno == 0:
		r.programs[e.PID] = e.Path
	}
	e.Time, e.Program = time.Now(), r.programs[e.PID]
	if e.Kind == trace.Exit {
		delete(r.programs, e.PID)
	}
	r.to(e)
}
