package neural

func tile(sums *[tileRows][tileOutputs]int32, values []int16, weights []byte) {
	tileNEON(sums, &values[0], &weights[0], len(weights)/tileOutputs)
}

//go:noescape
func tileNEON(sums *[tileRows][tileOutputs]int32, values *int16, weights *byte, length int)
