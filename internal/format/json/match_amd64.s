#include "go_asm.h"
#include "textflag.h"

#define REPEAT(byte, x, y) \
	MOVL         $byte, CX \
	VMOVD        CX, x     \
	VPBROADCASTB x, y

// SI is the data, AX the place in it, and R8 the last place at which a window can be loaded.
// BX is the step, between R9 and R10. DI is the span, and R11 the end of all. R12 counts rows.
// Y7 gathers the bits of all text.
TEXT ·matchAVX2(SB), NOSPLIT, $0-81
	MOVQ   data_base+0(FP), SI
	MOVQ   data_len+8(FP), R8
	SUBQ   $const_window, R8
	MOVQ   steps_base+24(FP), R9
	MOVQ   steps_len+32(FP), R10
	IMULQ  $step__size, R10
	ADDQ   R9, R10
	MOVQ   spans_base+48(FP), DI
	MOVQ   spans_len+56(FP), R11
	LEAQ   (DI)(R11*8), R11
	XORL   AX, AX
	XORL   R12, R12
	VPXOR  Y7, Y7, Y7
	REPEAT(0x22, X8, Y8)   // quote
	REPEAT(0x5c, X9, Y9)   // backslash
	REPEAT(0x1f, X10, Y10) // the last control character
	REPEAT(0x2c, X11, Y11) // comma
	REPEAT(0x7d, X12, Y12) // closing brace, and closing bracket with bit 5 set
	REPEAT(0x20, X13, Y13) // bit 5
	REPEAT(0x21, X14, Y14) // the first byte after white space

row:
	CMPQ DI, R11
	JAE  done
	MOVQ R9, BX

lead:
	CMPQ      AX, R8
	JGT       done
	VMOVDQU   (SI)(AX*1), Y0
	VPCMPEQB  step_lead(BX), Y0, Y0
	VPMOVMSKB Y0, CX
	ANDNL     step_mask(BX), CX, CX
	JNZ       done
	ADDL      step_length(BX), AX
	MOVL      AX, span_start(DI)
	CMPL      step_value(BX), $const_quotedValue
	JEQ       quoted
	JLT       next

	CMPQ      AX, R8
	JGT       done
	VMOVDQU   (SI)(AX*1), Y0
	VPCMPEQB  Y11, Y0, Y1
	VPCMPGTB  Y0, Y14, Y2
	VPOR      Y13, Y0, Y0
	VPCMPEQB  Y12, Y0, Y0
	VPOR      Y1, Y2, Y1
	VPOR      Y0, Y1, Y1
	VPMOVMSKB Y1, CX
	TZCNTL    CX, CX
	JCS       done
	JMP       found

longer:
	ADDQ $const_window, AX

quoted:
	CMPQ      AX, R8
	JGT       done
	VMOVDQU   (SI)(AX*1), Y0
	VPCMPEQB  Y8, Y0, Y1
	VPCMPEQB  Y9, Y0, Y2
	VPMINUB   Y10, Y0, Y3
	VPCMPEQB  Y3, Y0, Y3
	VPOR      Y0, Y7, Y7
	VPOR      Y1, Y2, Y1
	VPOR      Y3, Y1, Y1
	VPMOVMSKB Y1, CX
	TZCNTL    CX, CX
	JCS       longer

found:
	ADDQ CX, AX

next:
	MOVL AX, span_end(DI)
	ADDQ $span__size, DI
	ADDQ $step__size, BX
	CMPQ BX, R10
	JNE  lead
	INCQ R12
	JMP  row

done:
	VPMOVMSKB Y7, CX
	TESTL     CX, CX
	SETEQ     ascii+80(FP)
	MOVQ      R12, rows+72(FP)
	VZEROUPPER
	RET
