package launch

import (
	"bytes"
	"io"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"cordon/internal/safetext"
	"cordon/internal/secret"
)

const (
	maxLine   = 2000
	tailLines = 12
	// Past its burst, error output is read at this many bytes a second, so that a flood of it cannot keep the gateway busy.
	floodRate, floodBurst = 2 << 20, 8 << 20
)

// lines redacts a server's error output as a stream, then hands it on line by line and keeps the end.
type lines struct {
	io.WriteCloser
	split *splitter
	pace  *rate.Limiter
}

func newLines(redactor *secret.Redactor, emit func(string)) *lines {
	split := &splitter{emit: emit}
	return &lines{redactor.Writer(split), split, rate.NewLimiter(floodRate, floodBurst)}
}

func (l *lines) Write(p []byte) (int, error) {
	time.Sleep(l.pace.ReserveN(time.Now(), min(len(p), floodBurst)).Delay())
	return l.WriteCloser.Write(p)
}

// finish returns the last lines, once nothing more is written.
func (l *lines) finish() string {
	_ = l.Close() // the splitter never fails
	l.split.end()
	return strings.Join(l.split.tail, "\n")
}

type splitter struct {
	emit func(string)
	line []byte
	tail []string
	// inKey is set within a private key, whose lines cannot be told from others one at a time.
	inKey bool
}

func (s *splitter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		s.line = append(s.line, part[:min(len(part), maxLine-len(s.line))]...)
		if part[len(part)-1] == '\n' {
			s.end()
		}
	}
	return len(p), nil
}

func (s *splitter) end() {
	line := strings.TrimRight(string(s.line), " \r\n")
	if s.line = s.line[:0]; line != "" {
		line = s.withoutKey(line)
		s.emit(line)
		s.tail = append(s.tail[max(0, len(s.tail)+1-tailLines):], safetext.Clip(line, 300))
	}
}

func (s *splitter) withoutKey(line string) string {
	if strings.HasSuffix(line, "PRIVATE KEY-----") {
		s.inKey = !strings.Contains(line, "-----END")
		return line
	}
	if s.inKey = s.inKey && !strings.Contains(strings.TrimSpace(line), " "); s.inKey {
		return secret.Hidden
	}
	return line
}
