package cell

import (
	"os"
	"os/exec"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/runsc/fsgofer/filter"
)

func TestTheFileServerOutlivesALockOfTheCLibrary(t *testing.T) {
	const filtered = "BEHIND_THE_FILTER"
	if os.Getenv(filtered) == "" {
		again := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		again.Env = append([]string{filtered + "=1"}, libcSettings...)
		if out, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	allowLibcLocks()
	if err := filter.Install(filter.Options{CgoEnabled: true}); err != nil {
		t.Fatal(err)
	}
	const leftOver = 0x7f00
	var lock uint32
	for _, operation := range []uintptr{linux.FUTEX_WAIT, linux.FUTEX_WAKE} {
		_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&lock)), operation|linux.FUTEX_PRIVATE_FLAG, 1, 0, leftOver, 0)
	}
	unix.Exit(0)
}
