package hooks

import (
	_ "unsafe" // for go:linkname

	"gvisor.dev/gvisor/pkg/sentry/kernel"
	_ "gvisor.dev/gvisor/pkg/sentry/platform/systrap" // which owns the two timeouts
)

// gVisor has no option for these. They are in ticks of the processor.
var (
	//go:linkname awaitGuest gvisor.dev/gvisor/pkg/sentry/platform/systrap.deepSleepTimeout
	awaitGuest uint64
	//go:linkname awaitThread gvisor.dev/gvisor/pkg/sentry/platform/systrap.handshakeTimeout
	awaitThread uint64
)

// tune spares a guest thousands of sleeps and wake-ups, which cost more than its system calls do.
func tune(k *kernel.Kernel) {
	// The kernel polls for the next call for 200 µs, and waits 20 µs for a running thread before it wakes another.
	awaitGuest, awaitThread = 5*awaitGuest, 40*awaitThread
	// A guest reads the time without a system call only after the second update, which would come in a second.
	clock{kernel: k}.change(func() {})
}
