package cell

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"gvisor.dev/gvisor/pkg/log"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/runsc/cli"
	"gvisor.dev/gvisor/runsc/cmd"
	"gvisor.dev/gvisor/runsc/cmd/sentry/sentrycmd"
	"gvisor.dev/gvisor/runsc/cmd/util"

	"cordon/internal/cell/broker"
	"cordon/internal/cell/hooks"
	"cordon/internal/cell/hostfs"
)

// A cell is two copies of this program, told apart by argv[0]: gVisor's kernel and its file server.
// A third runs for a moment when a granted folder was replaced.
const (
	self       = "/proc/self/exe"
	kernelRole = "runsc-sandbox"
	goferRole  = "runsc-gofer"
	lenderRole = "cordon-lender"
)

// roleProgram is what the roles run. The race detector cannot follow gVisor, so make race links in the path of a plain build.
var roleProgram = self

// Each role reads its plan from the first inherited descriptor. The kernel's events go to the second,
// the third leads to the broker, and a fourth may move its clock.
const (
	planFD   = 3
	traceFD  = 4
	brokerFD = 5
	clockFD  = 6
)

type kernelPlan struct {
	Hooks  hooks.Options
	Shared hostfs.Plan
	Clock  *Clock
}

// withClock has prepare take over the guest's clock first, if the plan gives it one.
func (p kernelPlan) withClock(prepare func(*kernel.Task) error) func(*kernel.Task) error {
	if p.Clock == nil {
		return prepare
	}
	requests := os.NewFile(clockFD, "clock")
	return func(t *kernel.Task) error {
		hooks.TakeClock(t.Kernel(), p.Clock.Later, requests)
		return prepare(t)
	}
}

// Reexec never returns in a process that was started as part of a cell. Call it first in main,
// and in the TestMain of each package that starts cells.
func Reexec() {
	var command util.SubCommand
	switch {
	case os.Args[0] == kernelRole:
		var plan kernelPlan
		orExit(readPlan(&plan))
		mount, err := hostfs.Prepare(os.NewFile(brokerFD, "broker"), plan.Shared)
		orExit(err)
		hooks.Install(traceFD, plan.Hooks, plan.withClock(mount))
		command = new(sentrycmd.Boot)
	case os.Args[0] == lenderRole:
		var share broker.Share
		orExit(readPlan(&share))
		orExit(broker.NewClient(os.NewFile(brokerFD, "broker")).Lend([]broker.Share{share}))
		os.Exit(0)
	case os.Args[0] == goferRole:
		var root rootPlan
		orExit(readPlan(&root))
		orExit(root.build())
		allowLibcLocks()
		command = new(cmd.Gofer)
	case os.Args[0] == self && len(os.Args) > 1 && os.Args[1] == "umount":
		command = new(sentrycmd.Umount)
	default:
		log.SetTarget(&log.Writer{Next: io.Discard}) // gVisor's libraries would write to cordon's stderr
		return
	}
	// Booting makes garbage once. Collecting it afterwards is faster, and leaves an idle cell smaller.
	usual := debug.SetGCPercent(800)
	time.AfterFunc(time.Second, func() {
		debug.SetGCPercent(usual)
		debug.FreeOSMemory()
	})
	cli.Run(nil, map[util.SubCommand]string{command: ""}, nil)
}

func readPlan(plan any) error {
	file := os.NewFile(planFD, "plan")
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, plan)
}

func orExit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(128)
	}
}
