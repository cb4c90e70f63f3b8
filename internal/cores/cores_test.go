package cores

import (
	"runtime"
	"testing"
)

func TestAllAreLentUntilTheLastJobEnds(t *testing.T) {
	t.Setenv("GOMAXPROCS", "")
	runtime.GOMAXPROCS(3)
	KeepToOne()
	before := runtime.GOMAXPROCS(0)
	lent, endFirst := Borrow()
	_, endSecond := Borrow()
	endFirst()
	between := runtime.GOMAXPROCS(0)
	endSecond()
	if got, want := [...]int{before, lent, between, runtime.GOMAXPROCS(0)}, [...]int{1, 3, 3, 1}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
