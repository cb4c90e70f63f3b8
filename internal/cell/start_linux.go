package cell

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"gvisor.dev/gvisor/pkg/urpc"

	"golang.org/x/sys/unix"

	"cordon/internal/cell/broker"
	"cordon/internal/hint"
	"cordon/internal/trace"
)

// machine is the Linux side of a Cell.
type machine struct {
	kernel, gofer *exec.Cmd
	control       *urpc.Client
	events        *eventReader
	// complaints is what gVisor itself wrote to its error output.
	complaints            headBuffer
	killed, brokerAnswers atomic.Bool
	// exited is closed when the kernel is gone, and wired when Start has set up all that Done waits for.
	exited, wired chan struct{}
	link          io.Closer
	pumps         sync.WaitGroup
}

// Start boots a cell and starts its first process. The cell ends when ctx does.
func Start(ctx context.Context, spec Spec) (*Cell, error) {
	spec.Limits = spec.Limits.withDefaults()
	plan, err := newLayout(spec)
	if err != nil {
		return nil, err
	}
	c := &Cell{done: make(chan struct{})}
	own, err := c.launch(spec, plan)
	if err != nil {
		return nil, unavailable(err.Error())
	}
	defer own.booted.Close()
	stop := context.AfterFunc(ctx, c.kill)
	go func() { <-c.done; stop() }()

	c.Stdin, c.Stdout = own.stdin, metered{own.stdout, c, spec.Limits.Output}
	if own.clock != nil {
		c.clock = own.clock
	}
	c.events = newEventReader(own.events, c, spec.Trace)
	c.events.deliver(trace.Event{Kind: trace.Exec, PID: 1, Path: spec.Argv[0], Argv: spec.Argv})
	c.pumps.Go(c.events.run)
	c.pumps.Go(func() { copyStderr(spec.Stderr, metered{own.stderr, c, spec.Limits.Output}) })
	c.pumps.Go(func() { broker.Serve(own.broker, plan.shared.Shares(), spec.Gate, lend, &c.brokerAnswers) })
	quota := measureQuota(spec)

	_, bootErr := own.booted.Read(make([]byte, 1))
	if bootErr == nil {
		err = c.startGuest(spec, quota)
	}
	close(c.wired)
	if bootErr == nil && err == nil {
		return c, nil
	}
	c.Close()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case bootErr != nil:
		return nil, unavailable(c.complaints.String())
	}
	cause := cmp.Or(c.complaints.String(), err.Error())
	return nil, fmt.Errorf("cannot start %s: %s", spec.Argv[0], strings.TrimPrefix(cause, "starting sandbox: "))
}

func unavailable(cause string) error {
	return hint.Wrap(fmt.Errorf("%w: %s", ErrUnavailable, cause), "run cordon setup, which names the fix")
}

func (c *Cell) launch(spec Spec, plan *layout) (ends, error) {
	var l launcher
	kernel, gofer, own := l.wire(spec, plan)
	defer closeAll(l.theirs)
	c.kernel, c.gofer, c.exited, c.wired = kernel, gofer, make(chan struct{}), make(chan struct{})
	kernel.Stderr, gofer.Stderr = &c.complaints, &c.complaints
	if own.control != nil {
		c.control = urpc.NewClient(own.control)
	}
	if l.err == nil {
		started := make(chan error)
		go c.supervise(started)
		l.err = <-started
	}
	if l.err != nil {
		closeAll(l.ours)
		if c.control != nil {
			_ = c.control.Close()
		}
	}
	return own, l.err
}

// supervise owns both processes. They die with the thread that started them, so it keeps its thread.
func (c *Cell) supervise(started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// They inherit its timer slack too, which a gateway widens. This is Linux's default.
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 50_000, 0, 0, 0)
	if err := c.kernel.Start(); err != nil {
		started <- err
		return
	}
	if err := c.gofer.Start(); err != nil {
		c.kill()
		_ = c.kernel.Wait()
		started <- err
		return
	}
	started <- nil
	_ = c.kernel.Wait()
	close(c.exited)
	_ = c.gofer.Process.Kill()
	_ = c.gofer.Wait()
	<-c.wired
	c.pumps.Wait()
	_ = c.control.Close()
	if c.link != nil {
		_ = c.link.Close()
	}
	c.mu.Lock()
	c.exit.Status, c.exit.Lost = exitStatus(c.kernel.ProcessState), c.events.lost
	if !c.killed.Load() && c.complaints.String() != "" {
		c.exit.Lost++ // the kernel itself failed
	}
	c.mu.Unlock()
	close(c.done)
}

func exitStatus(state *os.ProcessState) int {
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal())
	}
	return state.ExitCode()
}

// kill ends the kernel, and with it every process in its PID namespace.
func (c *Cell) kill() {
	c.killed.Store(true)
	_ = c.kernel.Process.Kill()
}

func copyStderr(to io.Writer, from io.ReadCloser) {
	defer from.Close()
	if to != nil {
		_, _ = io.Copy(to, from)
	}
	_, _ = io.Copy(io.Discard, from)
}

// headBuffer keeps the start of what several processes write.
type headBuffer struct {
	mu   sync.Mutex
	data []byte
}

func (b *headBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, p[:min(len(p), 2048-len(b.data))]...)
	return len(p), nil
}

func (b *headBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.TrimSpace(string(b.data))
}
