//go:build linux

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cordon/bench/internal/rig"
	"cordon/internal/cell"
)

// A process is one run of cordon, with what it printed and what it used.
type process struct {
	cmd            *exec.Cmd
	stdout, stderr output
	// done is closed when it has ended. Then took, cpu and peak are set.
	done      chan struct{}
	took, cpu time.Duration
	peak      int64
}

// An output may be read while it is written.
type output struct {
	mu   sync.Mutex
	data []byte
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.data = append(o.data, p...)
	return len(p), nil
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.data)
}

func startProcess(cmd *exec.Cmd) *process {
	p := &process{cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &p.stdout, &p.stderr, &syscall.SysProcAttr{Setsid: true}
	rig.Check(cmd.Start())
	go p.measure()
	return p
}

// measure reads /proc before the process is reaped, since what wait reports includes the cells.
func (p *process) measure() {
	defer close(p.done)
	pid, begun := p.cmd.Process.Pid, time.Now()
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			err = unix.Waitid(unix.P_PID, pid, &unix.Siginfo{}, unix.WEXITED|unix.WNOWAIT, nil)
		}
	}()
	for running := true; running; {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
			kibibytes, _ := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
			p.peak = max(p.peak, kibibytes<<10)
		}
		select {
		case <-exited:
			running = false
		case <-time.After(10 * time.Millisecond):
		}
	}
	p.took, p.cpu = time.Since(begun), statOf(pid).cpu
	_ = p.cmd.Wait()
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) wait() *process {
	select {
	case <-p.done:
	case <-time.After(patience):
		must(false, "it hangs: %s", p)
	}
	return p
}

func (p *process) status() int { return p.wait().cmd.ProcessState.ExitCode() }

// expect waits for the process, and checks its exit status and that it printed each text.
func (p *process) expect(status int, texts ...string) *process {
	must(p.status() == status, "exit status %d in place of %d: %s", p.status(), status, p)
	for _, text := range texts {
		must(strings.Contains(p.stdout.String()+p.stderr.String(), text), "it did not say %q: %s", text, p)
	}
	return p
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	defer time.AfterFunc(20*time.Second, func() { _ = p.cmd.Process.Kill() }).Stop()
	<-p.done
}

// kill sends SIGKILL, and checks that all which the process started goes too. It is false if the process had ended by itself.
func (p *process) kill() bool {
	pid := p.cmd.Process.Pid
	family := cell.Descendants(pid)
	_ = p.cmd.Process.Kill()
	killed := p.status() == -1
	await("no process is left", func() bool {
		entries, _ := os.ReadDir("/proc")
		return !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
			other, _ := strconv.Atoi(entry.Name())
			s := statOf(other)
			return s.alive && (s.session == pid || slices.Contains(family, other))
		})
	})
	return killed
}

func (p *process) String() string {
	stderr := p.stderr.String()
	return fmt.Sprintf("%s\n%s%.1500s", strings.Join(p.cmd.Args[1:], " "), stderr[max(0, len(stderr)-1000):], &p.stdout)
}

type stat struct {
	alive   bool
	session int
	cpu     time.Duration
}

func statOf(pid int) stat {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(line[bytes.LastIndexByte(line, ')')+1:]))
	if len(fields) < 13 {
		return stat{}
	}
	number := func(i int) int { n, _ := strconv.Atoi(fields[i]); return n }
	const tick = 10 * time.Millisecond
	return stat{alive: fields[0] != "Z", session: number(3), cpu: time.Duration(number(11)+number(12)) * tick}
}

func await(what string, holds func() bool) {
	for begun := time.Now(); !holds(); time.Sleep(min(50*time.Millisecond, time.Since(begun)/200)) {
		must(time.Since(begun) < patience, "waited in vain until %s", what)
	}
}
