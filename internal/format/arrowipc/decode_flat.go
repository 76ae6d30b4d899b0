package arrowipc

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const millisPerDay = 86_400_000

// flat is a column that is not nested, on its way to becoming a vector of the type t.
type flat struct {
	a     arrow.Array
	t     *types.Type
	nulls []bool
}

// decodeFlat shares text with the array, whose buffers the decoder owns and never reuses.
func decodeFlat(a arrow.Array, t *types.Type, nulls []bool) (*vector.Vector, error) {
	f, text := flat{a, t, nulls}, t.Kind == types.KindString || t.Kind == types.KindBinary
	switch a := a.(type) {
	case *array.Boolean:
		return fill(f, t.Kind == types.KindBoolean, func(i int) (bool, bool) { return a.Value(i), true })
	case *array.Int8:
		return numbers(f, a.Values())
	case *array.Int16:
		return numbers(f, a.Values())
	case *array.Int32:
		return numbers(f, a.Values())
	case *array.Int64:
		return numbers(f, a.Values())
	case *array.Uint8:
		return numbers(f, a.Values())
	case *array.Uint16:
		return numbers(f, a.Values())
	case *array.Uint32:
		return numbers(f, a.Values())
	case *array.Uint64:
		return numbers(f, a.Values())
	case *array.Float32:
		return numbers(f, a.Values())
	case *array.Float64:
		return numbers(f, a.Values())
	case *array.Decimal128:
		scale := int(a.DataType().(*arrow.Decimal128Type).Scale)
		return fill(f, t.Kind == types.KindDecimal && scale >= 0 && scale <= types.MaxPrecision, func(i int) (decimal.Int128, bool) {
			value, ok := decimal.Rescale(decimal.Int128{Lo: a.Value(i).LowBits(), Hi: a.Value(i).HighBits()}, scale, t.Scale, decimal.HalfUp)
			return value, ok && value.Fits(t.Precision)
		})
	case *array.Date32:
		return fill(f, t.Kind == types.KindDate, func(i int) (int32, bool) { return int32(a.Value(i)), true })
	case *array.Date64:
		return fill(f, t.Kind == types.KindDate, func(i int) (int32, bool) { return exactly[int32](datetime.FloorDiv(int64(a.Value(i)), millisPerDay)) })
	case *array.Timestamp:
		return micros(f, t.IsTimestamp(), a.Values(), a.DataType().(*arrow.TimestampType).Unit)
	case *array.Duration:
		return micros(f, t.Kind == types.KindDayTime, a.Values(), a.DataType().(*arrow.DurationType).Unit)
	case *array.MonthInterval:
		return fill(f, t.Kind == types.KindYearMonth, func(i int) (int32, bool) { return int32(a.Value(i)), true })
	case *array.MonthDayNanoInterval:
		return fill(f, t.Kind == types.KindInterval, func(i int) (types.CalendarInterval, bool) {
			value := a.Value(i)
			return types.CalendarInterval{Months: value.Months, Days: value.Days, Micros: value.Nanoseconds / 1000}, true
		})
	case interface{ Value(int) string }:
		return fill(f, text, func(i int) (string, bool) { return a.Value(i), true })
	case interface{ Value(int) []byte }:
		return fill(f, text, func(i int) (string, bool) { return vector.Freeze(a.Value(i)), true })
	}
	return nil, mismatch(a)
}

// fill makes a vector of the values that are not null, if the array is of a type that suits.
func fill[T vector.Element](f flat, suits bool, value func(i int) (T, bool)) (*vector.Vector, error) {
	if !suits {
		return nil, mismatch(f.a)
	}
	values := make([]T, f.a.Len())
	for i := range values {
		if f.nulls != nil && f.nulls[i] {
			continue
		}
		var fits bool
		if values[i], fits = value(i); !fits {
			return nil, fmt.Errorf("the value %s does not fit", f.a.ValueStr(i))
		}
	}
	return vector.Of(f.t, values, f.nulls), nil
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func exactly[To, From number](n From) (To, bool) {
	return To(n), From(To(n)) == n && (To(n) < 0) == (n < 0)
}

func numbers[T number](f flat, values []T) (*vector.Vector, error) {
	switch f.t.Kind {
	case types.KindByte:
		return fill(f, true, func(i int) (int8, bool) { return exactly[int8](values[i]) })
	case types.KindShort:
		return fill(f, true, func(i int) (int16, bool) { return exactly[int16](values[i]) })
	case types.KindInt:
		return fill(f, true, func(i int) (int32, bool) { return exactly[int32](values[i]) })
	case types.KindLong:
		return fill(f, true, func(i int) (int64, bool) { return exactly[int64](values[i]) })
	case types.KindFloat:
		return fill(f, true, func(i int) (float32, bool) { return float32(values[i]), true })
	}
	return fill(f, f.t.Kind == types.KindDouble, func(i int) (float64, bool) { return float64(values[i]), true })
}

func micros[T ~int64](f flat, suits bool, values []T, unit arrow.TimeUnit) (*vector.Vector, error) {
	if unit == arrow.Nanosecond {
		return fill(f, suits, func(i int) (int64, bool) { return datetime.FloorDiv(int64(values[i]), 1000), true })
	}
	factor := unit.Multiplier().Microseconds()
	return fill(f, suits, func(i int) (int64, bool) { return multiply(int64(values[i]), factor) })
}
