package record

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"cordon/internal/mcp"
	"cordon/internal/safetext"
	"cordon/internal/secret"
)

// maxTranscriptBytes bounds transcript.jsonl. The judge does not read it, so cutting it hides nothing.
const maxTranscriptBytes = 32 << 20

// A Transcript writes each frame of the conversation as a line of JSON.
type Transcript struct {
	redactor *secret.Redactor
	mu       sync.Mutex
	file     io.WriteCloser
	buffer   *bufio.Writer
	written  int
	looks    atomic.Int32
}

// NewTranscript writes to file, and closes it.
func NewTranscript(file io.WriteCloser, redactor *secret.Redactor) *Transcript {
	return &Transcript{redactor: redactor, file: file, buffer: bufio.NewWriterSize(file, 64<<10)}
}

func (t *Transcript) nextLook() int {
	if t == nil {
		return 0
	}
	return int(t.looks.Add(1))
}

func (t *Transcript) tap(look int, kind mcp.FrameKind, frame []byte) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.written > maxTranscriptBytes {
		return
	}
	line := struct {
		Time    time.Time       `json:"time"`
		Look    int             `json:"look"`
		Kind    mcp.FrameKind   `json:"kind"`
		Message json.RawMessage `json:"message,omitempty"`
		Text    string          `json:"text,omitempty"`
	}{Time: time.Now(), Look: look, Kind: kind}
	if kind != mcp.Noise && len(frame) <= 1<<20 && json.Valid(frame) {
		line.Message = t.redactor.JSON(frame)
	} else {
		line.Text = safetext.Clip(string(t.redactor.Bytes(frame)), 64<<10)
	}
	data, _ := json.Marshal(line)
	t.written += len(data)
	_, _ = t.buffer.Write(append(data, '\n'))
}

// Close ends the file. Later frames are dropped.
func (t *Transcript) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written = maxTranscriptBytes + 1
	return errors.Join(t.buffer.Flush(), t.file.Close())
}
