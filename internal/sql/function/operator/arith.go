package operator

import (
	"math"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

func (op operation) run(c *kernel.Call) *vector.Vector {
	c.BeginArgs()
	switch a := c.Args[0].Data().(type) {
	case []int8:
		return integers(c, op, a)
	case []int16:
		return integers(c, op, a)
	case []int32:
		if op == quotient {
			return kernel.AsLongs(kernel.Whole(op.run)).Run(c)
		}
		return integers(c, op, a)
	case []int64:
		return integers(c, op, a)
	case []float32:
		return floats(c, op, a)
	case []float64:
		return floats(c, op, a)
	case []decimal.Int128:
		return decimals(c, op, a)
	}
	return kernel.Row2(func(_ *kernel.Call, a, b types.CalendarInterval) types.CalendarInterval {
		if op == subtract {
			b = negateInterval(b)
		}
		return types.CalendarInterval{Months: a.Months + b.Months, Days: a.Days + b.Days, Micros: a.Micros + b.Micros}
	}).Run(c)
}

// overflowAt fails row i, unless it is null or its type wraps around in this mode.
func overflowAt(c *kernel.Call, i int) {
	switch t := c.Type; {
	case !c.Visit(i) || !c.Checked && !kernel.IsUnits(t):
	case kernel.IsUnits(t):
		c.Raise("INTERVAL_ARITHMETIC_OVERFLOW.WITH_SUGGESTION", "The interval overflows in %s. Use a try_ function for a null.", c.Expr)
	case t.Kind < types.KindInt && len(c.Args) == 2:
		c.Raise("BINARY_ARITHMETIC_OVERFLOW", "%s overflows in %s. Use a wider type, or a try_ function for a null.", t.SQL(), c.Expr)
	default:
		c.Overflow(t.SQL())
	}
}

func (op operation) zeroAt(c *kernel.Call, i int) {
	switch {
	case !c.Visit(i):
	case op >= remainder:
		c.Fail("REMAINDER_BY_ZERO", "Remainder by zero in %s. Use try_mod for a null.", c.Expr)
	default:
		c.Fail("DIVIDE_BY_ZERO", "Division by zero in %s. Use try_divide for a null.", c.Expr)
	}
}

func integers[T kernel.Integer](c *kernel.Call, op operation, a []T) *vector.Vector {
	b, out := vector.Values[T](c.Args[1])[:len(a)], make([]T, len(a))
	switch op {
	case add:
		for i, x := range a {
			if out[i] = x + b[i]; (x^out[i])&(b[i]^out[i]) < 0 {
				overflowAt(c, i)
			}
		}
	case subtract:
		for i, x := range a {
			if out[i] = x - b[i]; (x^b[i])&(x^out[i]) < 0 {
				overflowAt(c, i)
			}
		}
	case multiply:
		for i, x := range a {
			product, ok := kernel.MulExact(int64(x), int64(b[i]))
			if out[i] = T(product); !ok || int64(out[i]) != product {
				overflowAt(c, i)
			}
		}
	default:
		divideIntegers(c, op, a, b, out)
	}
	return vector.Of(c.Type, out, c.Nulls())
}

func divideIntegers[T kernel.Integer](c *kernel.Call, op operation, a, b, out []T) {
	for i, x := range a {
		switch y := b[i]; {
		case y == 0:
			op.zeroAt(c, i)
		case op == quotient:
			if out[i] = x / y; y == -1 && x < 0 && out[i] < 0 {
				overflowAt(c, i)
			}
		case uint64(x|y) <= math.MaxUint32: // many processors divide 32 bits several times faster
			out[i] = T(uint32(x) % uint32(y))
		default:
			if out[i] = x % y; op == modulus && out[i] < 0 {
				out[i] = T((int64(out[i]) + int64(y)) % int64(y))
			}
		}
	}
}

func floats[T kernel.Float](c *kernel.Call, op operation, a []T) *vector.Vector {
	b, out := vector.Values[T](c.Args[1])[:len(a)], make([]T, len(a))
	for i, x := range a {
		switch y := b[i]; {
		case op == add:
			out[i] = x + y
		case op == subtract:
			out[i] = x - y
		case op == multiply:
			out[i] = x * y
		case y == 0:
			op.zeroAt(c, i)
		case op == divide:
			out[i] = x / y
		default:
			if out[i] = T(math.Mod(float64(x), float64(y))); op == modulus && out[i] < 0 {
				out[i] = T(math.Mod(float64(out[i]+y), float64(y)))
			}
		}
	}
	return vector.Of(c.Type, out, c.Nulls())
}

func decimals(c *kernel.Call, op operation, a []decimal.Int128) *vector.Vector {
	b, out := vector.Values[decimal.Int128](c.Args[1]), make([]decimal.Int128, len(a))
	aScale, bScale, scale := c.Args[0].Type.Scale, c.Args[1].Type.Scale, c.Type.Scale
	exactProduct := op == multiply && c.Type.Precision < types.MaxPrecision
	for i, x := range a {
		y, ok := b[i], true
		switch {
		case exactProduct && x.IsInt64() && y.IsInt64():
			out[i] = decimal.Product(x.Int64(), y.Int64())
			continue
		case !c.Visit(i):
			continue
		case op >= divide && y == decimal.Int128{}:
			op.zeroAt(c, i)
		default:
			out[i], ok = op.decimal(x, aScale, y, bScale, scale)
		}
		if op == quotient {
			if !ok || !out[i].IsInt64() {
				overflowAt(c, i)
			}
		} else if !ok || !out[i].Fits(c.Type.Precision) {
			c.Fail("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", "The result of %s does not fit %s. Use a try_ function for a null.", c.Expr, c.Type.SQL())
		}
	}
	v := vector.Of(c.Type, out, c.Nulls())
	if op == quotient {
		return kernel.Apply(c, v, c.Type, func(_ *kernel.Call, d decimal.Int128) int64 { return d.Int64() })
	}
	return v
}

func (op operation) decimal(x decimal.Int128, xScale int, y decimal.Int128, yScale, scale int) (decimal.Int128, bool) {
	switch op {
	case add:
		return decimal.Add(x, xScale, y, yScale, scale)
	case subtract:
		return decimal.Add(x, xScale, y.Neg(), yScale, scale)
	case multiply:
		return decimal.Mul(x, xScale, y, yScale, scale)
	case divide:
		return decimal.Div(x, xScale, y, yScale, scale, decimal.HalfUp)
	case quotient:
		return decimal.Div(x, xScale, y, yScale, 0, decimal.Down)
	}
	rest, ok := decimal.Rem(x, xScale, y, yScale, scale)
	if op == modulus && ok && rest.Sign() < 0 && y.Sign() > 0 {
		return decimal.Add(rest, scale, y, yScale, scale)
	}
	return rest, ok
}

// negate flips the sign of every value, or of only the negative ones.
func negate(onlyNegative bool) kernel.Maker {
	whole := kernel.AsLongs(kernel.Row1(func(c *kernel.Call, n int64) int64 {
		if onlyNegative && n >= 0 {
			return n
		}
		if n == -1<<(kernel.Bits(c.Type)-1) {
			overflowAt(c, c.Row)
		}
		return -n
	}))
	float, exact := func(f float64) float64 { return -f }, decimal.Int128.Neg
	if onlyNegative {
		float, exact = math.Abs, decimal.Int128.Abs
	}
	m := kernel.ByKind(types.KindByte, whole, whole, whole, whole, kernel.Map1(func(f float32) float32 { return float32(float(float64(f))) }), kernel.Map1(float), kernel.Map1(exact), whole)
	m.Fails = func(e *expr.Expr, s expr.Settings) bool {
		return s.ANSI && e.Type.IsIntegral() || kernel.IsUnits(e.Type)
	}
	return m
}

func negateInterval(v types.CalendarInterval) types.CalendarInterval {
	return types.CalendarInterval{Months: -v.Months, Days: -v.Days, Micros: -v.Micros}
}

// scaleInterval multiplies or divides an interval by a number, rounding half up.
func scaleInterval(op operation) []*kernel.Overload {
	finish := func(c *kernel.Call, n int64, zero, ok bool) int64 {
		if zero && op == divide {
			c.Raise("INTERVAL_DIVIDED_BY_ZERO", "Division by zero in %s. Use try_divide for a null.", c.Expr)
		} else if !ok || !kernel.FitsBits(n, kernel.Bits(c.Type)) {
			overflowAt(c, c.Row)
		}
		return n
	}
	apply := func(x, by float64) float64 {
		if op == divide {
			return x / by
		}
		return x * by
	}
	exact := kernel.AsLongs(kernel.Row2(func(c *kernel.Call, n int64, by decimal.Int128) int64 {
		if by.Sign() == 0 {
			return finish(c, 0, true, true)
		}
		d, ok := op.decimal(decimal.FromInt64(n), 0, by, c.Args[1].Type.Scale, 0)
		return finish(c, d.Int64(), false, ok && d.IsInt64())
	}))
	rough := kernel.AsLongs(kernel.Row2(func(c *kernel.Call, n int64, by float64) int64 {
		f := math.Round(apply(float64(n), by))
		return finish(c, int64(f), by == 0, math.Abs(f) < 1<<63)
	}))
	byNumber := func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		if kernel.IsFloating(a[1].Type) {
			return b.Same([]*expr.Expr{a[0], b.Cast(a[1], types.Double)})
		}
		return b.Same([]*expr.Expr{a[0], b.Cast(a[1], kernel.DecimalFor(a[1].Type))})
	}
	either := kernel.Failing(func(c *kernel.Call) *vector.Vector {
		if kernel.IsFloating(c.Args[1].Type) {
			return rough.Run(c)
		}
		return exact.Run(c)
	})
	return []*kernel.Overload{
		kernel.On("ym, numeric -> ym", either).Then(byNumber), kernel.On("dt, numeric -> dt", either).Then(byNumber),
		kernel.On("interval, double -> interval", kernel.Row2(func(c *kernel.Call, v types.CalendarInterval, by float64) types.CalendarInterval {
			if op == divide && by == 0 {
				c.Fail("INTERVAL_DIVIDED_BY_ZERO", "Division by zero in %s. Use try_divide for a null.", c.Expr)
			}
			days, part := math.Modf(apply(float64(v.Days), by))
			micros := math.Round(apply(float64(v.Micros), by) + part*float64(datetime.Day))
			months := apply(float64(v.Months), by)
			if fits := max(math.Abs(months), math.Abs(days)) < 1<<31 && math.Abs(micros) < 1<<63; !fits {
				c.Fail("ARITHMETIC_OVERFLOW", "The interval overflows in %s.", c.Expr)
			}
			return types.CalendarInterval{Months: int32(months), Days: int32(days), Micros: int64(micros)}
		})),
	}
}
