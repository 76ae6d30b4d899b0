package numeric

import (
	"bytes"
	"math"
	"strconv"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/cast"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
)

var roundFuncs = []*kernel.Func{
	kernel.Define("round(x[, digits])", "Rounds half away from zero. Negative digits round to tens, hundreds and so on.", "round(2.675D, 2) => 2.68",
		kernel.On("numeric, int!=0", rounding(decimal.HalfUp)).Then(bindRound)),
	kernel.Define("bround(x[, digits])", "Rounds half to even.", "bround(2.5) => 2",
		kernel.On("numeric, int!=0", rounding(decimal.HalfEven)).Then(bindRound)),
	kernel.Define("floor(x[, digits])", "Rounds down.", "floor(-2.1) => -3", directed(decimal.Floor, math.Floor)...),
	kernel.Define("ceil|ceiling(x[, digits])", "Rounds up.", "ceil(2.11, 1) => 2.2", directed(decimal.Ceiling, math.Ceil)...),
}

func directed(mode decimal.Rounding, f func(float64) float64) []*kernel.Overload {
	return []*kernel.Overload{
		kernel.On("double -> long", kernel.Map1(func(x float64) int64 { return cast.Truncate(f(x)) })),
		kernel.Rewrite("integral", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { return b.Cast(a[0], types.Long) }),
		kernel.Rewrite("decimal", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			if a[0].Type.Scale == 0 {
				return a[0]
			}
			return bindRound(b, append(a, kernel.Int(0)))
		}),
		kernel.On("decimal, int!", rounding(mode)).Then(bindRound),
	}
}

// farDigits is beyond the digits of any number, on either side of the point.
const farDigits = 400

func bindRound(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	t := a[0].Type
	n, _ := kernel.WholeValue(a[1])
	if digits := int(min(max(n, -farDigits), farDigits)); t.Kind == types.KindDecimal {
		scale := min(t.Scale, max(digits, 0))
		t = types.Decimal(min(max(t.Precision-t.Scale+1+scale, 1-digits), types.MaxPrecision), scale)
	}
	return b.Result(t, a...)
}

// roundAt drops digits of a value, and returns it at the scale to.
func roundAt(d decimal.Int128, scale, digits, to int, mode decimal.Rounding) (decimal.Int128, bool) {
	digits = min(digits, scale)
	d, _ = decimal.Rescale(d, scale, digits, mode)
	return decimal.Rescale(d, digits, to, mode)
}

func rounding(mode decimal.Rounding) kernel.Maker {
	whole := kernel.AsLongs(kernel.Row2(func(c *kernel.Call, n, digits int64) int64 {
		d, _ := roundAt(decimal.FromInt64(n), 0, int(digits), 0, mode)
		if c.Checked && (!d.IsInt64() || !kernel.FitsBits(d.Int64(), kernel.Bits(c.Type))) {
			c.Overflow(c.Type.SQL())
		}
		return d.Int64()
	}))
	m := kernel.ByKind(types.KindByte, whole, whole, whole, whole,
		kernel.Map2(func(x float32, digits int32) float32 { return float32(roundFloat(float64(x), int(digits), mode)) }),
		kernel.Map2(func(x float64, digits int32) float64 { return roundFloat(x, int(digits), mode) }),
		kernel.Row2(func(c *kernel.Call, d decimal.Int128, digits int32) decimal.Int128 {
			d, ok := roundAt(d, c.Args[0].Type.Scale, int(digits), c.Type.Scale, mode)
			if !ok || !d.Fits(c.Type.Precision) {
				c.Raise("NUMERIC_VALUE_OUT_OF_RANGE.WITHOUT_SUGGESTION", "The result of %s does not fit %s.", c.Expr, c.Type.SQL())
			}
			return d
		}))
	m.Fails = func(e *expr.Expr, _ expr.Settings) bool {
		digits, _ := kernel.WholeValue(e.Args[1])
		return digits < 0 && !kernel.IsFloating(e.Type)
	}
	return m
}

// roundFloat rounds the shortest decimal text of x.
func roundFloat(x float64, digits int, mode decimal.Rounding) float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return x
	}
	if digits >= 0 && digits <= 15 {
		scale := math.Pow10(digits)
		if scaled := x * scale; math.Abs(scaled) < 1e12 && math.Abs(scaled-math.Round(scaled)) < 0.499 {
			return math.Round(scaled)/scale + 0 // far from a tie, binary and decimal digits agree; adding zero drops the sign of -0
		}
	}
	var buf [40]byte
	mantissa, power, _ := bytes.Cut(strconv.AppendFloat(buf[:0], x, 'e', -1, 64), []byte("e"))
	exponent, _ := strconv.Atoi(string(power))
	d, _, scale, _ := decimal.ParseExact(string(mantissa))
	if scale -= exponent; scale <= digits {
		return x
	}
	d, _ = decimal.Rescale(d, scale, digits, mode)
	x, _ = strconv.ParseFloat(string(strconv.AppendInt(append(decimal.Append(buf[:0], d, 0), 'e'), int64(-digits), 10)), 64)
	return x
}
