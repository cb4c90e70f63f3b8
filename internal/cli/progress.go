package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"cordon/internal/safetext"
)

// terminalWidth is 0 for a file, a pipe or a terminal that cannot redraw.
func terminalWidth(file *os.File) int {
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil || os.Getenv("TERM") == "dumb" {
		return 0
	}
	return width
}

// progress shows the current step on stderr: on one redrawn line in a terminal, and elsewhere as
// plain lines, of which there is at most one a second for each kind of step.
type progress struct {
	mu      sync.Mutex
	width   int
	step    string
	printed time.Time
	stopped chan struct{}
}

func startProgress() *progress {
	p := &progress{width: terminalWidth(os.Stderr), stopped: make(chan struct{})}
	if p.width > 10 {
		go p.animate()
	}
	return p
}

func (p *progress) show(step string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	kind, _, _ := strings.Cut(step, " ")
	if p.width <= 10 && (!strings.HasPrefix(p.step, kind) || time.Since(p.printed) > time.Second) {
		fmt.Fprintln(os.Stderr, safetext.Clip(safetext.Line(step), 200))
		p.printed = time.Now()
	}
	p.step = step
}

func (p *progress) animate() {
	frames, start := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), time.Now()
	for frame := 0; ; frame++ {
		time.Sleep(100 * time.Millisecond)
		p.mu.Lock()
		select {
		case <-p.stopped:
			p.mu.Unlock()
			return
		default:
		}
		line := fmt.Sprintf("%c %3.0fs %s", frames[frame%len(frames)], time.Since(start).Seconds(), safetext.Line(p.step))
		fmt.Fprint(os.Stderr, "\r\x1b[K", safetext.Clip(line, p.width-1))
		p.mu.Unlock()
	}
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.stopped)
	if p.width > 10 {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
