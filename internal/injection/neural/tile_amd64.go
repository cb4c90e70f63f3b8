package neural

import "golang.org/x/sys/cpu"

func tile(sums *[tileRows][tileOutputs]int32, values []int16, weights []byte) {
	if cpu.X86.HasAVX2 {
		tileAVX2(sums, &values[0], &weights[0], len(weights)/tileOutputs)
	} else {
		portableTile(sums, values, weights)
	}
}

//go:noescape
func tileAVX2(sums *[tileRows][tileOutputs]int32, values *int16, weights *byte, length int)
