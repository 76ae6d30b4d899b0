// Package vectortest makes random types and values for property tests.
package vectortest

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var flatTypes = []*types.Type{
	types.Boolean, types.Byte, types.Short, types.Int, types.Long, types.Float, types.Double, types.Decimal(38, 2),
	types.String, types.Binary, types.Date, types.Timestamp, types.Interval, types.Null,
}

// Type returns a type that nests at most depth deep.
func Type(r *rand.Rand, depth int) *types.Type {
	if depth == 0 || r.IntN(2) == 0 {
		return oneOf(r, flatTypes...)
	}
	a, b := Type(r, depth-1), Type(r, depth-1)
	return oneOf(r, types.Array(a), types.Map(a, b), types.Struct(types.Field{Name: "a", Type: a}, types.Field{Name: "b", Type: b}))
}

// Vector returns n values, many of them equal or at an edge of their type.
func Vector(r *rand.Rand, t *types.Type, n int) *vector.Vector {
	b := vector.NewBuilder(t, n)
	for range n {
		b.AppendValue(value(r, t))
	}
	return b.Finish()
}

// Text spells each row, so that rows can be compared although they hold NaN.
func Text(v *vector.Vector) []string {
	rows := make([]string, v.Len())
	for i := range rows {
		rows[i] = fmt.Sprintf("%#v", v.Get(i))
	}
	return rows
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func value(r *rand.Rand, t *types.Type) any {
	if r.IntN(5) == 0 || t.Kind == types.KindNull {
		return nil
	}
	several := func(t *types.Type, n int) []any {
		values := make([]any, n)
		for i := range values {
			values[i] = value(r, t)
		}
		return values
	}
	n := r.IntN(3)
	switch t.Kind {
	case types.KindArray:
		return several(t.Elem, n)
	case types.KindMap:
		return types.MapValue{Keys: several(t.Key, n), Values: several(t.Elem, n)}
	case types.KindStruct:
		return []any{value(r, t.Fields[0].Type), value(r, t.Fields[1].Type)}
	}
	return flatValue(r, t.Kind)
}

func flatValue(r *rand.Rand, kind types.Kind) any {
	whole := oneOf(r, 0, 1, -1, 127, -128, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64, r.Int64())
	fraction := oneOf(r, 0, math.Copysign(0, -1), 1.5, -1.5, math.NaN(), math.Inf(1), math.Inf(-1), r.NormFloat64())
	switch kind {
	case types.KindBoolean:
		return whole&1 == 0
	case types.KindByte:
		return int8(whole)
	case types.KindShort:
		return int16(whole)
	case types.KindInt, types.KindDate:
		return int32(whole)
	case types.KindFloat:
		return float32(fraction)
	case types.KindDouble:
		return fraction
	case types.KindDecimal:
		return decimal.Int128{Hi: int64(r.IntN(3) - 1), Lo: uint64(whole)}
	case types.KindString, types.KindBinary:
		return oneOf(r, "", "a", "a\x00", "a\x00b", "a\x01", "ab", "\x00", "\xff", "år")
	case types.KindInterval:
		return types.CalendarInterval{Months: int32(r.IntN(3) - 1), Days: int32(r.IntN(2)), Micros: whole}
	}
	return whole
}
