package operator

import (
	"math/bits"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
)

var bitFuncs = []*kernel.Func{
	kernel.Define("&(a & b)", "The bits that both have.", "12 & 10 => 8", bitwise(func(a, b int64) int64 { return a & b })),
	kernel.Define("|(a | b)", "The bits that either has.", "12 | 10 => 14", bitwise(func(a, b int64) int64 { return a | b })),
	kernel.Define("^(a ^ b)", "The bits that only one has.", "12 ^ 10 => 6", bitwise(func(a, b int64) int64 { return a ^ b })),
	kernel.Define("~(~ a)", "Flips every bit.", "~0 => -1", kernel.On("integral -> $0", kernel.AsLongs(kernel.Map1(func(a int64) int64 { return ^a })))),
	kernel.Define("shiftleft|<<(a, n)", "Shifts bits left.", "shiftleft(3, 4) => 48",
		shift(func(a, n int32) int32 { return a << (n & 31) }, func(a int64, n int32) int64 { return a << (n & 63) })...),
	kernel.Define("shiftright|>>(a, n)", "Shifts bits right, keeping the sign.", "shiftright(-8, 1) => -4",
		shift(func(a, n int32) int32 { return a >> (n & 31) }, func(a int64, n int32) int64 { return a >> (n & 63) })...),
	kernel.Define("shiftrightunsigned|>>>(a, n)", "Shifts bits right, filling with zeros.", "shiftrightunsigned(-1, 28) => 15",
		shift(func(a, n int32) int32 { return int32(uint32(a) >> (n & 31)) }, func(a int64, n int32) int64 { return int64(uint64(a) >> (n & 63)) })...),
	kernel.Define("bit_count(a)", "How many bits are set.", "bit_count(7) => 3",
		kernel.On("integral -> int", kernel.AsLongs(kernel.Map1(func(a int64) int64 { return int64(bits.OnesCount64(uint64(a))) }))),
		kernel.Rewrite("boolean", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { return b.Cast(a[0], types.Int) })),
	kernel.Define("bit_get|getbit(a, pos)", "One bit, counting from 0 on the right.", "bit_get(4, 2) => 1",
		kernel.On("integral, int -> byte", kernel.AsLongs(kernel.Row2(func(c *kernel.Call, a, pos int64) int64 {
			if width := kernel.Bits(c.Expr.Args[0].Type); pos < 0 || pos >= int64(width) {
				c.Raise("INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE", "The position %d is not from 0 to %d.", pos, width-1)
			}
			return a >> (pos & 63) & 1
		})))),
}

func bitwise(f func(a, b int64) int64) *kernel.Overload {
	return kernel.On("T, T -> T", kernel.AsLongs(kernel.Map2(f))).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		if isVoid(a[0].Type) {
			return b.Cast(a[0], types.Int)
		}
		if !a[0].Type.IsIntegral() {
			return b.Mismatch("BINARY_OP_WRONG_TYPE", "the operands must be whole numbers, not %s", b.Types())
		}
		return b.Same(a)
	})
}

func shift(narrow func(a, n int32) int32, wide func(a int64, n int32) int64) []*kernel.Overload {
	return []*kernel.Overload{kernel.On("int, int -> int", kernel.Map2(narrow)), kernel.On("long, int -> long", kernel.Map2(wide))}
}
