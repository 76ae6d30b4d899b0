package cast

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Vector converts v. Rows fail through c.
func Vector(c *kernel.Call, v *vector.Vector, to *types.Type) *vector.Vector {
	switch from := v.Type; {
	case from.Equal(to):
		return v
	case from.Kind == types.KindNull, from.Kind == types.KindDate && !kernel.IsDatetime(to) && to.Kind != types.KindString && to.Kind != types.KindVariant:
		return vector.Repeat(to, nil, v.Len())
	case from.Kind == types.KindVariant || to.Kind == types.KindVariant:
		return variant(c, v, to)
	case to.Kind == types.KindString:
		return toString(c, v)
	case from.Kind == types.KindString:
		return fromString(c, v, to)
	case to.IsNested():
		return nested(c, v, to)
	case kernel.IsDatetime(from) && kernel.IsDatetime(to):
		return betweenTimes(c, v, to)
	case from.Kind == types.KindBoolean:
		return fromBoolean(c, v, to)
	case from.Kind == types.KindTimestamp:
		return fromTimestamp(c, v, to)
	case kernel.IsUnits(from):
		return fromUnits(c, v, to)
	case from.Kind == types.KindDecimal:
		return fromDecimal(c, v, to)
	case from.Kind == types.KindFloat:
		return fromDouble(c, v, kernel.ConvertAll[float64](vector.Values[float32](v)), to)
	case from.Kind == types.KindDouble:
		return fromDouble(c, v, vector.Values[float64](v), to)
	}
	return fromLong(c, v, kernel.Longs(v), to)
}

func nested(c *kernel.Call, v *vector.Vector, to *types.Type) *vector.Vector {
	children := make([]*vector.Vector, len(v.Children))
	if to.Kind == types.KindStruct {
		for i, field := range to.Fields {
			children[i] = Vector(c, v.Field(i), field.Type)
		}
		return vector.OfStruct(to, v.Len(), children, v.Nulls)
	}
	v = kernel.Compact(v)
	for i, t := range to.Children() {
		children[i] = Vector(c, v.Children[i], t)
	}
	c.Begin(v.Len(), v.Nulls)
	if keys := children[0]; to.Kind == types.KindMap && keys.Nulls != nil {
		for i := range v.Len() {
			if from, end := v.Span(i); c.Visit(i) && slices.Contains(keys.Nulls[from:end], true) {
				c.Null()
			}
		}
	}
	return vector.OfList(to, v.Offsets, c.Nulls(), children...)
}

// overflow fails the current row of v.
func overflow(c *kernel.Call, v *vector.Vector, to *types.Type) {
	if c.Lenient() && !kernel.IsUnits(v.Type) && !kernel.IsUnits(to) {
		c.Null()
		return
	}
	condition := "CAST_OVERFLOW"
	if c.Expr.Name == "store_cast" {
		condition = "CAST_OVERFLOW_IN_TABLE_INSERT"
	} else if to.Kind == types.KindDecimal {
		condition = "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"
	}
	c.Raise(condition, "The %s value %s does not fit %s. Use a wider type, or try_cast for a null.", v.Type.SQL(), AppendText(c, nil, v, c.Row), to.SQL())
}

// each is Apply for values that were taken from v, and a conversion that may overflow.
func each[A, R vector.Element](c *kernel.Call, v *vector.Vector, values []A, to *types.Type, f func(A) (R, bool)) *vector.Vector {
	c.Begin(v.Len(), v.Nulls)
	out := make([]R, len(values))
	for i, a := range values {
		if c.Visit(i) {
			var ok bool
			if out[i], ok = f(a); !ok {
				overflow(c, v, to)
			}
		}
	}
	return vector.Of(to, out, c.Nulls())
}

// toLongs is each for a target of any integral layout. Values wrap around unless checked.
func toLongs[A vector.Element](c *kernel.Call, v *vector.Vector, values []A, to *types.Type, checked bool, f func(A) (int64, bool)) *vector.Vector {
	bits := kernel.Bits(to)
	out := each(c, v, values, to, func(a A) (int64, bool) {
		n, ok := f(a)
		return n, !checked || ok && kernel.FitsBits(n, bits)
	})
	return kernel.OfLongs(to, vector.Values[int64](out), out.Nulls)
}

func fromLong(c *kernel.Call, v *vector.Vector, values []int64, to *types.Type) *vector.Vector {
	switch to.Kind {
	case types.KindFloat:
		return vector.Of(to, kernel.ConvertAll[float32](values), v.Nulls)
	case types.KindDouble:
		return vector.Of(to, kernel.ConvertAll[float64](values), v.Nulls)
	case types.KindBoolean:
		return each(c, v, values, to, func(n int64) (bool, bool) { return n != 0, true })
	case types.KindDecimal:
		out := make([]decimal.Int128, len(values))
		for i, n := range values {
			out[i] = decimal.FromInt64(n)
		}
		return rescale(c, v, out, kernel.DecimalFor(v.Type), to)
	case types.KindTimestamp:
		return each(c, v, values, to, func(n int64) (int64, bool) { return saturate(float64(n)*1e6, n*datetime.Second), true })
	case types.KindBinary:
		return each(c, v, values, to, func(n int64) (string, bool) {
			return c.Keep(binary.BigEndian.AppendUint64(c.Buffer(), uint64(n)))[8-kernel.Bits(v.Type)/8:], true
		})
	case types.KindYearMonth, types.KindDayTime:
		return toLongs(c, v, values, to, true, func(n int64) (int64, bool) { return kernel.MulExact(n, datetime.UnitSize(to.To)) })
	}
	if !c.Checked || to.Kind >= v.Type.Kind {
		return kernel.OfLongs(to, values, v.Nulls)
	}
	return toLongs(c, v, values, to, true, func(n int64) (int64, bool) { return n, true })
}

// saturate returns exact, unless about is beyond the range of a BIGINT.
func saturate(about float64, exact int64) int64 {
	switch {
	case about >= 1<<63:
		return math.MaxInt64
	case about <= -1<<63:
		return math.MinInt64
	}
	return exact
}

// Truncate converts as Java does: toward zero, NaN to zero, and no further than a BIGINT goes.
func Truncate(f float64) int64 {
	if math.IsNaN(f) {
		return 0
	}
	return saturate(f, int64(f))
}

func fromDouble(c *kernel.Call, v *vector.Vector, values []float64, to *types.Type) *vector.Vector {
	switch to.Kind {
	case types.KindFloat:
		return vector.Of(to, kernel.ConvertAll[float32](values), v.Nulls)
	case types.KindDouble:
		return vector.Of(to, values, v.Nulls)
	case types.KindBoolean:
		return each(c, v, values, to, func(f float64) (bool, bool) { return f != 0, true })
	case types.KindDecimal:
		return each(c, v, values, to, func(f float64) (decimal.Int128, bool) {
			if math.IsNaN(f) || math.IsInf(f, 0) {
				c.Null()
				return decimal.Int128{}, true
			}
			d, err := decimal.FromFloat(f, to.Precision, to.Scale)
			return d, err == nil
		})
	case types.KindTimestamp:
		return each(c, v, values, to, func(f float64) (int64, bool) {
			if math.IsNaN(f) || math.IsInf(f, 0) {
				invalid(c, v, to)
			}
			return Truncate(f * 1e6), !c.Checked || math.Abs(f*1e6) <= 1<<63
		})
	}
	return toLongs(c, v, values, to, c.Checked, func(f float64) (int64, bool) {
		n := Truncate(f)
		if !c.Checked && to.Kind != types.KindLong {
			n = min(max(n, math.MinInt32), math.MaxInt32)
		}
		return n, math.Abs(f) <= 1<<63
	})
}

func rescale(c *kernel.Call, v *vector.Vector, values []decimal.Int128, from, to *types.Type) *vector.Vector {
	if from.Scale == to.Scale && from.Precision <= to.Precision {
		return vector.Of(to, values, v.Nulls)
	}
	return each(c, v, values, to, func(d decimal.Int128) (decimal.Int128, bool) {
		d, ok := decimal.Rescale(d, from.Scale, to.Scale, decimal.HalfUp)
		return d, ok && d.Fits(to.Precision)
	})
}

func fromDecimal(c *kernel.Call, v *vector.Vector, to *types.Type) *vector.Vector {
	values, scale := vector.Values[decimal.Int128](v), v.Type.Scale
	switch to.Kind {
	case types.KindDecimal:
		return rescale(c, v, values, v.Type, to)
	case types.KindFloat:
		return each(c, v, values, to, func(d decimal.Int128) (float32, bool) { return float32(decimal.ToFloat(d, scale, 32)), true })
	case types.KindDouble:
		return each(c, v, values, to, func(d decimal.Int128) (float64, bool) { return decimal.ToFloat(d, scale, 64), true })
	case types.KindBoolean:
		return each(c, v, values, to, func(d decimal.Int128) (bool, bool) { return d.Sign() != 0, true })
	case types.KindYearMonth, types.KindDayTime:
		return toLongs(c, v, values, to, true, func(d decimal.Int128) (int64, bool) {
			d, ok := decimal.Mul(d, scale, decimal.FromInt64(datetime.UnitSize(to.To)), 0, 0)
			return d.Int64(), ok && d.IsInt64()
		})
	case types.KindTimestamp:
		scale -= 6
	}
	return toLongs(c, v, values, to, c.Checked && to.IsIntegral(), func(d decimal.Int128) (int64, bool) {
		d, ok := decimal.Rescale(d, scale, 0, decimal.Down)
		return d.Int64(), ok && d.IsInt64()
	})
}

func fromBoolean(c *kernel.Call, v *vector.Vector, to *types.Type) *vector.Vector {
	values := make([]int64, v.Len())
	for i, b := range vector.Values[bool](v) {
		if b {
			values[i] = 1
		}
	}
	if to.Kind == types.KindTimestamp {
		return vector.Of(to, values, v.Nulls)
	}
	return Vector(c, kernel.OfLongs(types.Byte, values, v.Nulls), to)
}

func fromTimestamp(c *kernel.Call, v *vector.Vector, to *types.Type) *vector.Vector {
	values := vector.Values[int64](v)
	if to.IsIntegral() {
		return toExactLongs(c, v, values, to, func(micros int64) int64 { return datetime.FloorDiv(micros, datetime.Second) })
	}
	return Vector(c, each(c, v, values, types.Double, func(micros int64) (float64, bool) { return float64(micros) / 1e6, true }), to)
}

// toExactLongs is toLongs for a conversion whose result never wraps around.
func toExactLongs(c *kernel.Call, v *vector.Vector, values []int64, to *types.Type, f func(int64) int64) *vector.Vector {
	return toLongs(c, v, values, to, true, func(n int64) (int64, bool) { return f(n), true })
}

func fromUnits(c *kernel.Call, v *vector.Vector, to *types.Type) *vector.Vector {
	values, size := kernel.Longs(v), datetime.UnitSize(v.Type.To)
	switch {
	case kernel.IsUnits(to):
		if size = datetime.UnitSize(to.To); to.To == types.Second {
			size = 1
		}
		return toExactLongs(c, v, values, to, func(n int64) int64 { return n - n%size })
	case to.IsIntegral():
		return toExactLongs(c, v, values, to, func(n int64) int64 { return n / size })
	}
	return each(c, v, values, to, func(n int64) (decimal.Int128, bool) {
		d, ok := decimal.Div(decimal.FromInt64(n), 0, decimal.FromInt64(size), 0, to.Scale, decimal.HalfUp)
		return d, ok && d.Fits(to.Precision)
	})
}

func betweenTimes(c *kernel.Call, v *vector.Vector, to *types.Type) *vector.Vector {
	from, into := c.ClockOf(v.Type), c.ClockOf(to)
	switch {
	case v.Type.Kind == types.KindDate:
		return each(c, v, vector.Values[int32](v), to, func(date int32) (int64, bool) {
			local, ok := datetime.Local(date, 0)
			return into.ToInstant(local), ok
		})
	case to.Kind == types.KindDate:
		return kernel.Apply(c, v, to, func(_ *kernel.Call, t int64) int32 { return datetime.DateOf(from.ToLocal(t)) })
	case c.Zone.IsUTC():
		return v.WithType(to)
	}
	return kernel.Apply(c, v, to, func(_ *kernel.Call, t int64) int64 { return into.ToInstant(from.ToLocal(t)) })
}
