package parquet

import (
	"fmt"

	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// convertFunc turns decoded values, none of them null, into those of a SQL type.
type convertFunc func(*vector.Vector) (*vector.Vector, error)

func relabel(to *types.Type) convertFunc {
	return func(v *vector.Vector) (*vector.Vector, error) { return v.WithType(to), nil }
}

func each[A, R vector.Element](to *types.Type, convert func(A) (R, bool)) convertFunc {
	return func(v *vector.Vector) (*vector.Vector, error) {
		out := make([]R, v.Len())
		for i, value := range vector.Values[A](v) {
			var fits bool
			if out[i], fits = convert(value); !fits {
				return nil, fmt.Errorf("the stored value %#v does not fit %s", value, to.SQL())
			}
		}
		return vector.Of(to, out, nil), nil
	}
}

// converter returns nil if the leaf cannot be read as the type.
func converter(f *field, to *types.Type) convertFunc {
	stored := physicalType(f.node.PhysicalType()).Kind
	integer, _ := f.node.LogicalType().(schema.IntLogicalType)
	unsigned := f.node.LogicalType() == integer && !integer.IsSigned()
	switch from := f.typ; {
	case to.Kind == types.KindDecimal && (from.Kind == types.KindDecimal || from.IsIntegral()):
		return decimalConverter(stored, unsigned, from, to)
	case from.Kind == types.KindDecimal:
	case from.IsTimestamp() && (to.IsTimestamp() || to.Kind == types.KindLong):
		return timestampConverter(f.node, to)
	case from.Kind == types.KindDate && to.Kind == types.KindTimestampNTZ:
		return each(to, func(days int32) (int64, bool) { return datetime.Local(days, 0) })
	case stored == types.KindInt:
		return intConverter(unsigned, from, to)
	case stored == types.KindFloat && to.Kind == types.KindDouble:
		return each(to, func(v float32) (float64, bool) { return float64(v), true })
	case stored == to.Kind, stored == types.KindBinary && to.Kind == types.KindString, stored == types.KindLong && to.Kind == types.KindDayTime:
		return relabel(to)
	}
	return nil
}

func intConverter(unsigned bool, from, to *types.Type) convertFunc {
	mask := int64(-1)
	if unsigned {
		mask = 1<<32 - 1
	}
	switch {
	case to.Kind == types.KindInt && from.Kind != types.KindLong, to.Kind == types.KindDate && !unsigned, to.Kind == types.KindYearMonth && !unsigned:
		return relabel(to)
	case !from.IsIntegral():
	case to.Kind == types.KindByte:
		return each(to, func(v int32) (int8, bool) { return int8(v), int64(int8(v)) == int64(v)&mask })
	case to.Kind == types.KindShort:
		return each(to, func(v int32) (int16, bool) { return int16(v), int64(int16(v)) == int64(v)&mask })
	case to.Kind == types.KindLong:
		return each(to, func(v int32) (int64, bool) { return int64(v) & mask, true })
	case to.Kind == types.KindDouble:
		return each(to, func(v int32) (float64, bool) { return float64(int64(v) & mask), true })
	}
	return nil
}

func decimalConverter(stored types.Kind, unsigned bool, from, to *types.Type) convertFunc {
	if to.Scale < from.Scale {
		return nil
	}
	fit := func(v decimal.Int128, ok bool) (decimal.Int128, bool) {
		if ok && to.Scale != from.Scale {
			v, ok = decimal.Rescale(v, from.Scale, to.Scale, decimal.HalfUp)
		}
		return v, ok && v.Fits(to.Precision)
	}
	switch {
	case stored == types.KindInt && unsigned:
		return each(to, func(v int32) (decimal.Int128, bool) { return fit(decimal.Int128{Lo: uint64(uint32(v))}, true) })
	case stored == types.KindInt:
		return each(to, func(v int32) (decimal.Int128, bool) { return fit(decimal.FromInt64(int64(v)), true) })
	case stored == types.KindLong && unsigned:
		return each(to, func(v int64) (decimal.Int128, bool) { return fit(decimal.Int128{Lo: uint64(v)}, true) })
	case stored == types.KindLong:
		return each(to, func(v int64) (decimal.Int128, bool) { return fit(decimal.FromInt64(v), true) })
	}
	return each(to, func(v string) (decimal.Int128, bool) { return fit(decimal.FromBytes(vector.Bytes(v))) })
}

func timestampConverter(n *schema.PrimitiveNode, to *types.Type) convertFunc {
	logical, annotated := n.LogicalType().(schema.TimestampLogicalType)
	switch {
	case !annotated || to.Kind == types.KindLong:
	case logical.TimeUnit() == schema.TimeUnitMillis:
		return each(to, func(millis int64) (int64, bool) { return millis * 1000, millis*1000/1000 == millis })
	case logical.TimeUnit() == schema.TimeUnitNanos:
		return each(to, func(nanos int64) (int64, bool) { return datetime.FloorDiv(nanos, 1000), true })
	}
	return relabel(to)
}
