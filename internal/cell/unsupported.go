//go:build !linux

package cell

import (
	"context"
	"fmt"
	"net"
	"time"

	"cordon/internal/hint"
)

type machine struct{}

// Reexec has nothing to do where no cell can run.
func Reexec() {}

// Start always fails: gVisor needs Linux.
func Start(context.Context, Spec) (*Cell, error) {
	return nil, hint.Wrap(fmt.Errorf("%w: gVisor needs Linux", ErrUnavailable), "run cordon build, then set CONTAINER_RUNTIME=docker")
}

func (*Cell) kill() {}

// AwaitRest has no guest to wait for.
func (*Cell) AwaitRest(context.Context, time.Duration, func() bool) {}

// Sync has no events to wait for.
func (*Cell) Sync() {}

// Dial always fails.
func (*Cell) Dial(context.Context, int) (net.Conn, error) { return nil, ErrUnavailable }

// Terminate has no guest to signal.
func (*Cell) Terminate() {}

func checkKernel() []Check { return nil }
