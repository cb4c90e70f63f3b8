package cores

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// relaxTimers lets each thread's sleeps run a millisecond late, as Go's own timers may. The runtime's
// monitor would otherwise wake several times in each call.
func relaxTimers() {
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0) // a build with cgo does without
}
