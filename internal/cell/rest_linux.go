package cell

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// AwaitRest returns once the cell has neither used nor wanted a CPU for a moment, and isOwed has not reported that it
// waits for its caller. It gives up when the cell has worked for most, which takes longer on a busy machine, or ctx has ended.
func (c *Cell) AwaitRest(ctx context.Context, most time.Duration, isOwed func() bool) {
	// An idle kernel's own upkeep takes less than stirring in a pause.
	const looks, pause, stirring = 3, 2 * time.Millisecond, 400 * time.Microsecond
	kernel := c.kernel.Process.Pid
	processes := func() []int { return append(Descendants(kernel), kernel, c.gofer.Process.Pid) }
	used, worked := timeUsed(processes()), time.Duration(0)
	for calm := 0; calm < looks && worked < most && ctx.Err() == nil; calm++ {
		time.Sleep(pause)
		all, before := processes(), used
		// Threads are read one by one, so work that passes between two of them shows only in the time used.
		isWaiting := isOwed() || c.brokerAnswers.Load() || slices.ContainsFunc(all, isBusy)
		used = timeUsed(all)
		if worked += max(used-before, 0); isWaiting || (used-before).Abs() > stirring {
			calm = -1
		}
	}
}

func timeUsed(pids []int) (sum time.Duration) {
	const scheduledTime = 2 // as clock_getcpuclockid(3) gives it
	for _, pid := range pids {
		var used unix.Timespec
		if unix.ClockGettime(int32(^pid<<3|scheduledTime), &used) == nil {
			sum += time.Duration(used.Nano())
		}
	}
	return sum
}

func isBusy(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	return slices.ContainsFunc(threads, func(thread string) bool {
		status, _ := os.ReadFile(thread)
		state := status[bytes.LastIndexByte(status, ')')+1:]
		return bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D"))
	})
}
