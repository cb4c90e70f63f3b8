package gateway

import (
	"os"
	"runtime"
)

// UseOneCore tunes a process that guards a single server, unless GOMAXPROCS is set. A call passes
// through several goroutines, and waking a thread for each costs more than their work.
func UseOneCore() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
		relaxTimers()
	}
}
