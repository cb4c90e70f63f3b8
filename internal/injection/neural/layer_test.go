package neural

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheProcessorsTileEqualsThePortableOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for length := tileDepth; length <= inner; length += tileDepth {
		values, weights := make([]int16, tileRows*length), make([]byte, tileOutputs*length)
		for i := range values {
			values[i], weights[i%len(weights)] = int16(random.IntN(2*largestInput+1)-largestInput), byte(random.IntN(255)-127)
		}
		var got, want [tileRows][tileOutputs]int32
		tile(&got, values, weights)
		if portableTile(&want, values, weights); got != want {
			t.Fatalf("rows of %d: got %v, want %v", length, got, want)
		}
	}
}

func TestTheLargestSumsDoNotOverflow(t *testing.T) {
	l := layer{slices.Repeat([]byte{math.MaxInt8}, tileOutputs*inner), []float32{1, -1}, []float32{0, 0}}
	got := make([]float32, tileOutputs)
	l.apply(slices.Repeat([]float32{-3}, inner), got, new(roundedRows))
	if want := 3.0 * math.MaxInt8 * inner; math.Abs(float64(got[0])+want) > 1 || math.Abs(float64(got[1])-want) > 1 {
		t.Errorf("got %v, want ∓%v", got, want)
	}
}
