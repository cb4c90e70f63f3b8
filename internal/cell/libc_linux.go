package cell

import (
	_ "unsafe" // for go:linkname

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/seccomp"
	runscconfig "gvisor.dev/gvisor/runsc/config"
	_ "gvisor.dev/gvisor/runsc/fsgofer/filter/config" // which owns goferLibcCalls
)

// With cgo, gVisor could drop its capabilities and its /proc only by executing this program again,
// which its empty root has no C library for. Such a build keeps both, behind the same seccomp filter.
const withCgo = runscconfig.CgoEnabled

// libcSettings keep a C library, if there is one, from system calls that the filter forbids.
// Its heap cannot grow later, so it starts with room for every thread that Go allows.
var libcSettings = []string{"GLIBC_TUNABLES=glibc.pthread.rseq=0:glibc.malloc.arena_max=1:glibc.malloc.top_pad=16777216"}

// goferLibcCalls is what the file server's filter adds in a build with cgo.
//
//go:linkname goferLibcCalls gvisor.dev/gvisor/runsc/fsgofer/filter/config.cgoFilters
var goferLibcCalls seccomp.SyscallRules

// allowLibcLocks keeps the file server alive when two of its threads meet at a lock of the C library. gVisor's
// rule wants a zero in an argument that these calls ignore, and the library leaves anything there.
func allowLibcLocks() {
	goferLibcCalls.Add(unix.SYS_FUTEX, seccomp.Or{
		seccomp.PerArg{seccomp.AnyValue{}, seccomp.EqualTo(linux.FUTEX_WAIT | linux.FUTEX_PRIVATE_FLAG)},
		seccomp.PerArg{seccomp.AnyValue{}, seccomp.EqualTo(linux.FUTEX_WAKE | linux.FUTEX_PRIVATE_FLAG)},
	})
}
