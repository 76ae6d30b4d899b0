package kernel

import (
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Integer is the Go type of an integral value.
type Integer interface{ int8 | int16 | int32 | int64 }

// Float is the Go type of a floating-point value.
type Float interface{ float32 | float64 }

// Number is the Go type of a numeric value that is not a decimal.
type Number interface{ Integer | Float }

// Whole runs a function that handles whole vectors and cannot fail.
func Whole(run func(c *Call) *vector.Vector) Maker { return Maker{Run: run} }

// Failing is Whole for a function that can fail.
func Failing(run func(c *Call) *vector.Vector) Maker { return Maker{Run: run, Fails: Always} }

// Relabel returns the first argument as the result's type, which has the same layout.
var Relabel = Maker{Cheap: true, Run: func(c *Call) *vector.Vector { return c.Args[0].WithType(c.Type) }}

// Map1 runs a function that has a result for every value.
func Map1[A, R vector.Element](f func(A) R) Maker {
	return Whole(func(c *Call) *vector.Vector {
		v, out := c.Args[0], make([]R, c.Rows)
		for i, a := range vector.Values[A](v) {
			if !v.IsNull(i) {
				out[i] = f(a)
			}
		}
		return vector.Of(c.Type, out, v.Nulls)
	})
}

// Map2 is Map1 for two arguments.
func Map2[A, B, R vector.Element](f func(A, B) R) Maker {
	return Row2(func(_ *Call, a A, b B) R { return f(a, b) }).Safe()
}

// Map3 is Map1 for three arguments.
func Map3[A, B, C, R vector.Element](f func(A, B, C) R) Maker {
	return Row3(func(_ *Call, a A, b B, c C) R { return f(a, b, c) }).Safe()
}

// Apply runs f on each row of v that is not null.
func Apply[A, R vector.Element](c *Call, v *vector.Vector, to *types.Type, f func(*Call, A) R) *vector.Vector {
	c.Begin(v.Len(), v.Nulls)
	out := make([]R, v.Len())
	for i, a := range vector.Values[A](v) {
		if c.Visit(i) {
			out[i] = f(c, a)
		}
	}
	return vector.Of(to, out, c.nulls)
}

// Row1 runs a function that may call Null, Fail or Raise in place of giving a result.
func Row1[A, R vector.Element](f func(*Call, A) R) Maker {
	return Failing(func(c *Call) *vector.Vector { return Apply(c, c.Args[0], c.Type, f) })
}

// Row2 is Row1 for two arguments. It may read more with Arg.
func Row2[A, B, R vector.Element](f func(*Call, A, B) R) Maker {
	return Failing(func(c *Call) *vector.Vector {
		c.BeginArgs()
		out, b := make([]R, c.Rows), vector.Values[B](c.Args[1])
		for i, a := range vector.Values[A](c.Args[0]) {
			if c.Visit(i) {
				out[i] = f(c, a, b[i])
			}
		}
		return vector.Of(c.Type, out, c.nulls)
	})
}

// Row3 is Row1 for three arguments. It may read more with Arg.
func Row3[A, B, C, R vector.Element](f func(*Call, A, B, C) R) Maker {
	return Failing(func(c *Call) *vector.Vector {
		c.BeginArgs()
		out, b, third := make([]R, c.Rows), vector.Values[B](c.Args[1]), vector.Values[C](c.Args[2])
		for i, a := range vector.Values[A](c.Args[0]) {
			if c.Visit(i) {
				out[i] = f(c, a, b[i], third[i])
			}
		}
		return vector.Of(c.Type, out, c.nulls)
	})
}

// Row is Row1 for a function that reads its own arguments, with Arg and Span.
func Row[R vector.Element](f func(*Call) R) Maker {
	return Failing(func(c *Call) *vector.Vector {
		c.BeginArgs()
		out := make([]R, c.Rows)
		for i := range out {
			if c.Visit(i) {
				out[i] = f(c)
			}
		}
		return vector.Of(c.Type, out, c.nulls)
	})
}

// Build is Row for a result of any type. f appends one row to out; of a nested row only the
// children. What it appended is dropped if it calls Null or fails.
func Build(f func(c *Call, out *vector.Builder)) Maker {
	return Failing(func(c *Call) *vector.Vector {
		c.BeginArgs()
		out := vector.NewBuilder(c.Type, c.Rows)
		for i := range c.Rows {
			if c.Visit(i) {
				f(c, out)
			}
			if !c.Visit(i) {
				out.Truncate(i)
				out.AppendNull()
			} else if out.Len() == i {
				out.Close()
			}
		}
		return out.Finish()
	})
}

// ByKind picks a maker by the kind of the first argument. The makers follow the order of the
// kinds, from first on, and the last serves all later ones.
func ByKind(first types.Kind, makers ...Maker) Maker {
	m := Maker{Run: func(c *Call) *vector.Vector {
		return makers[min(int(c.Args[0].Type.Kind-first), len(makers)-1)].Run(c)
	}}
	for _, maker := range makers {
		if maker.Fails != nil {
			m.Fails = maker.Fails
		}
	}
	return m
}

// Longs returns the values of a vector of any integral layout.
func Longs(v *vector.Vector) []int64 {
	switch values := v.Data().(type) {
	case []int8:
		return ConvertAll[int64](values)
	case []int16:
		return ConvertAll[int64](values)
	case []int32:
		return ConvertAll[int64](values)
	}
	return vector.Values[int64](v)
}

// OfLongs is the inverse of Longs. Values that are too wide wrap around.
func OfLongs(t *types.Type, values []int64, nulls []bool) *vector.Vector {
	switch Bits(t) {
	case 8:
		return vector.Of(t, ConvertAll[int8](values), nulls)
	case 16:
		return vector.Of(t, ConvertAll[int16](values), nulls)
	case 32:
		return vector.Of(t, ConvertAll[int32](values), nulls)
	}
	return vector.Of(t, values, nulls)
}

// Bits returns the width of a number, date, timestamp or interval of units.
func Bits(t *types.Type) int {
	switch t.Kind {
	case types.KindByte:
		return 8
	case types.KindShort:
		return 16
	case types.KindInt, types.KindFloat, types.KindDate, types.KindYearMonth:
		return 32
	}
	return 64
}

// FitsBits reports whether n fits a signed integer of that width.
func FitsBits(n int64, bits int) bool { return n<<(64-bits)>>(64-bits) == n }

// ConvertAll converts each number as Go does.
func ConvertAll[R, A Number](values []A) []R {
	out := make([]R, len(values))
	for i, v := range values {
		out[i] = R(v)
	}
	return out
}

// AsLongs runs a maker for BIGINT on arguments of any integral layout, and narrows its result.
func AsLongs(m Maker) Maker {
	run := m.Run
	m.Run = func(c *Call) *vector.Vector {
		for i, arg := range c.Args {
			if arg.Type.IsIntegral() || IsUnits(arg.Type) {
				c.Args[i] = vector.Of(types.Long, Longs(arg), arg.Nulls)
			}
		}
		out := run(c)
		if values, ok := out.Data().([]int64); ok {
			return OfLongs(c.Type, values, out.Nulls)
		}
		return out
	}
	return m
}

// AddExact returns a+b, and whether that fits.
func AddExact(a, b int64) (int64, bool) { return a + b, (a+b > a) == (b > 0) }

// MulExact returns a*b, and whether that fits.
func MulExact(a, b int64) (int64, bool) {
	product := a * b
	if int64(int32(a)) == a && int64(int32(b)) == b {
		return product, true
	}
	return product, a == 0 || product/a == b && (a != -1 || product != b)
}
