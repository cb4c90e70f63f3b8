// Package cores says how many processors a process that guards a single server uses.
package cores

import (
	"os"
	"runtime"
	"sync"
)

var (
	mu sync.Mutex
	// all is 0 unless the process keeps to one. borrowers counts the jobs that use them all for now.
	all, borrowers int
)

// KeepToOne has no effect if GOMAXPROCS is set. A call passes through several goroutines, and waking
// a thread for each costs more than their work.
func KeepToOne() {
	mu.Lock()
	defer mu.Unlock()
	if os.Getenv("GOMAXPROCS") == "" && all == 0 {
		all = runtime.GOMAXPROCS(1)
		relaxTimers()
	}
}

// Borrow gives a large job all processors, and says how many those are.
func Borrow() (count int, giveBack func()) {
	change := func(by int) {
		mu.Lock()
		defer mu.Unlock()
		if borrowers += by; all > 0 && borrowers > 0 {
			runtime.GOMAXPROCS(all)
		} else if all > 0 {
			runtime.GOMAXPROCS(1)
		}
	}
	change(1)
	return runtime.GOMAXPROCS(0), func() { change(-1) }
}
