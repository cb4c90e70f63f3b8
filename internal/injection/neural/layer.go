package neural

import "math"

// A tile multiplies so many rows of input by so many of weights. Their length is a multiple of tileDepth.
const tileRows, tileOutputs, tileDepth = 4, 2, 16

// With inputs up to largestInput, the longest row's sum fits in 32 bits.
const largestInput = math.MaxInt32 / (inner * math.MaxInt8)

// A layer holds for each output a row of signed bytes, their scale, and a bias.
type layer struct {
	weights        []byte
	scales, biases []float32
}

// roundedRows is room for a layer's input as whole numbers.
type roundedRows struct {
	values [positions * inner]int16
	scales [positions]float32
}

// apply maps each row of in to one of out, which may be the same memory.
func (l layer) apply(in, out []float32, rounded *roundedRows) {
	outputs := len(l.scales)
	inputs, rows := len(l.weights)/outputs, len(out)/outputs
	for row := range rows {
		rounded.scales[row] = round(in[row*inputs:][:inputs], rounded.values[row*inputs:], largestInput)
	}
	var sums [tileRows][tileOutputs]int32
	for first := 0; first < rows; first += tileRows {
		values, scales := rounded.values[first*inputs:][:tileRows*inputs], rounded.scales[first:min(first+tileRows, rows)]
		for o := 0; o < outputs; o += tileOutputs {
			tile(&sums, values, l.weights[o*inputs:][:tileOutputs*inputs])
			weighs, biases := l.scales[o:][:tileOutputs], l.biases[o:][:tileOutputs]
			for r, scale := range scales {
				to := out[(first+r)*outputs+o:][:tileOutputs]
				to[0], to[1] = float32(sums[r][0])*scale*weighs[0]+biases[0], float32(sums[r][1])*scale*weighs[1]+biases[1]
			}
		}
	}
}

// round writes values as whole numbers up to largest, and gives their scale.
func round[T byte | int16](values []float32, to []T, largest int) (scale float32) {
	const signBit = 1 << 31
	peak := math.Float32bits(1e-9)
	for _, value := range values {
		peak = max(peak, math.Float32bits(value)&^signBit)
	}
	scale = math.Float32frombits(peak) / float32(largest)
	factor, offset := 1/scale, float32(largest)+0.5
	to = to[:len(values)]
	for i, value := range values {
		to[i] = T(int(value*factor+offset) - largest)
	}
	return scale
}

// portableTile is what the processors' own versions of tile must compute.
func portableTile(sums *[tileRows][tileOutputs]int32, values []int16, weights []byte) {
	length := len(weights) / tileOutputs
	upper, lower := weights[:length], weights[length:][:length]
	for r := range sums {
		var a, b int32
		for i, value := range values[r*length:][:length] {
			a, b = a+int32(value)*int32(int8(upper[i])), b+int32(value)*int32(int8(lower[i]))
		}
		sums[r] = [tileOutputs]int32{a, b}
	}
}
