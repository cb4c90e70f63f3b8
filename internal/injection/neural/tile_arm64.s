#include "textflag.h"

// Go's assembler lacks these signed instructions. The arguments are the numbers of vector registers.
#define SXTL(from, to) WORD $(0x0F08A400 | (from << 5) | to)
#define SMLAL(a, b, sum) WORD $(0x0E608000 | (a << 16) | (b << 5) | sum)
#define SMLAL2(a, b, sum) WORD $(0x4E608000 | (a << 16) | (b << 5) | sum)

// ROW adds 8 products of one row of input with each row of weights, which are in V8 and V9.
#define ROW(from, upper, lower) \
	VLD1.P 16(from), [V10.H8] \
	SMLAL(8, 10, upper)       \
	SMLAL(9, 10, lower)       \
	SMLAL2(8, 10, upper)      \
	SMLAL2(9, 10, lower)

// func tileNEON(sums *[4][2]int32, values *int16, weights *byte, length int)
TEXT ·tileNEON(SB), NOSPLIT, $0-32
	MOVD values+8(FP), R0
	MOVD weights+16(FP), R4
	MOVD length+24(FP), R6
	ADD  R6<<1, R0, R1
	ADD  R6<<1, R1, R2
	ADD  R6<<1, R2, R3
	ADD  R6, R4, R5
	VEOR V0.B16, V0.B16, V0.B16
	VEOR V1.B16, V1.B16, V1.B16
	VEOR V2.B16, V2.B16, V2.B16
	VEOR V3.B16, V3.B16, V3.B16
	VEOR V4.B16, V4.B16, V4.B16
	VEOR V5.B16, V5.B16, V5.B16
	VEOR V6.B16, V6.B16, V6.B16
	VEOR V7.B16, V7.B16, V7.B16

next:
	VLD1.P 8(R4), [V8.B8]
	VLD1.P 8(R5), [V9.B8]
	SXTL(8, 8)
	SXTL(9, 9)
	ROW(R0, 0, 1)
	ROW(R1, 2, 3)
	ROW(R2, 4, 5)
	ROW(R3, 6, 7)
	SUBS   $8, R6
	BNE    next

	VADDP V1.S4, V0.S4, V0.S4
	VADDP V3.S4, V2.S4, V2.S4
	VADDP V5.S4, V4.S4, V4.S4
	VADDP V7.S4, V6.S4, V6.S4
	VADDP V2.S4, V0.S4, V0.S4
	VADDP V6.S4, V4.S4, V1.S4
	MOVD  sums+0(FP), R0
	VST1  [V0.S4, V1.S4], (R0)
	RET
