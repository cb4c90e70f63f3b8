package vet

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"time"

	"cordon/internal/mcp"
	"cordon/internal/safetext"
	"cordon/internal/secret"
)

// maxTranscriptBytes bounds transcript.jsonl. The judge does not read it, so cutting it hides nothing.
const maxTranscriptBytes = 32 << 20

// A transcript writes each frame of the conversation as a line of JSON.
type transcript struct {
	redactor *secret.Redactor
	mu       sync.Mutex
	file     *os.File
	buffer   *bufio.Writer
	written  int
}

func newTranscript(file *os.File, redactor *secret.Redactor) *transcript {
	return &transcript{redactor: redactor, file: file, buffer: bufio.NewWriterSize(file, 64<<10)}
}

func (t *transcript) tap(kind mcp.FrameKind, frame []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.written > maxTranscriptBytes {
		return
	}
	line := struct {
		Time    time.Time       `json:"time"`
		Kind    mcp.FrameKind   `json:"kind"`
		Message json.RawMessage `json:"message,omitempty"`
		Text    string          `json:"text,omitempty"`
	}{Time: time.Now(), Kind: kind}
	if kind != mcp.Noise && len(frame) <= 1<<20 && json.Valid(frame) {
		line.Message = t.redactor.JSON(frame)
	} else {
		line.Text = safetext.Clip(string(t.redactor.Bytes(frame)), 64<<10)
	}
	data, _ := json.Marshal(line)
	t.written += len(data)
	_, _ = t.buffer.Write(append(data, '\n'))
}

func (t *transcript) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written = maxTranscriptBytes + 1
	return errors.Join(t.buffer.Flush(), t.file.Close())
}

// A tail keeps the start and the end of what a server prints.
type tail struct {
	mu          sync.Mutex
	first, last []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const kept = 8 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	n := min(len(p), kept-len(t.first))
	t.first, t.last = append(t.first, p[:n]...), append(t.last, p[n:]...)
	t.last = t.last[max(0, len(t.last)-kept):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.first) + string(t.last)
}
