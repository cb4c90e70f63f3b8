#include "textflag.h"

// ROW adds 16 products of one row of input with each row of weights, which are in Y8 and Y9.
#define ROW(from, upper, lower) \
	VMOVDQU  from, Y10         \
	VPMADDWD Y8, Y10, Y11      \
	VPMADDWD Y9, Y10, Y12      \
	VPADDD   Y11, upper, upper \
	VPADDD   Y12, lower, lower

// func tileAVX2(sums *[4][2]int32, values *int16, weights *byte, length int)
TEXT ·tileAVX2(SB), NOSPLIT, $0-32
	MOVQ  values+8(FP), SI
	MOVQ  weights+16(FP), DI
	MOVQ  length+24(FP), CX
	LEAQ  (SI)(CX*4), BX
	LEAQ  (DI)(CX*1), DX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	VPXOR Y2, Y2, Y2
	VPXOR Y3, Y3, Y3
	VPXOR Y4, Y4, Y4
	VPXOR Y5, Y5, Y5
	VPXOR Y6, Y6, Y6
	VPXOR Y7, Y7, Y7

next:
	VPMOVSXBW (DI), Y8
	VPMOVSXBW (DI)(CX*1), Y9
	ROW((SI), Y0, Y1)
	ROW((SI)(CX*2), Y2, Y3)
	ROW((BX), Y4, Y5)
	ROW((BX)(CX*2), Y6, Y7)
	ADDQ      $32, SI
	ADDQ      $32, BX
	ADDQ      $16, DI
	CMPQ      DI, DX
	JB        next

	VPHADDD    Y1, Y0, Y0
	VPHADDD    Y3, Y2, Y2
	VPHADDD    Y5, Y4, Y4
	VPHADDD    Y7, Y6, Y6
	VPHADDD    Y2, Y0, Y0
	VPHADDD    Y6, Y4, Y4
	VPERM2I128 $0x20, Y4, Y0, Y1
	VPERM2I128 $0x31, Y4, Y0, Y2
	VPADDD     Y1, Y2, Y0
	MOVQ       sums+0(FP), AX
	VMOVDQU    Y0, (AX)
	VZEROUPPER
	RET
