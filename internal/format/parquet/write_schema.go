package parquet

import (
	"math"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/gnista-io/gnista/internal/sql/types"
)

const noFieldID = -1

// nodeOf lays a type out as Spark does. Only the keys of maps and the parts of variants are required.
func nodeOf(name string, t *types.Type, repetition parquet.Repetition) schema.Node {
	group := func(name string, repetition parquet.Repetition, logical schema.LogicalType, fields ...schema.Node) schema.Node {
		return schema.Must(schema.NewGroupNodeLogical(name, repetition, fields, logical, noFieldID))
	}
	optional, required, repeated := parquet.Repetitions.Optional, parquet.Repetitions.Required, parquet.Repetitions.Repeated
	switch t.Kind {
	case types.KindArray:
		return group(name, repetition, schema.NewListLogicalType(), group("list", repeated, nil, nodeOf("element", t.Elem, optional)))
	case types.KindMap:
		return group(name, repetition, schema.MapLogicalType{},
			group("key_value", repeated, nil, nodeOf("key", t.Key, required), nodeOf("value", t.Elem, optional)))
	case types.KindVariant:
		return group(name, repetition, schema.VariantLogicalType{}, nodeOf("value", types.Binary, required), nodeOf("metadata", types.Binary, required))
	case types.KindStruct:
		var fields []schema.Node
		for _, f := range t.Fields {
			fields = append(fields, nodeOf(f.Name, f.Type, optional))
		}
		return group(name, repetition, nil, fields...)
	}
	logical, physical, length := leafOf(t)
	return schema.Must(schema.NewPrimitiveNodeLogical(name, repetition, logical, physical, length, noFieldID))
}

func leafOf(t *types.Type) (logical schema.LogicalType, physical parquet.Type, length int) {
	logical, physical, length = schema.NoLogicalType{}, parquet.Types.Int32, -1
	switch t.Kind {
	case types.KindNull:
		logical, physical = schema.NullLogicalType{}, parquet.Types.Boolean
	case types.KindBoolean:
		physical = parquet.Types.Boolean
	case types.KindByte:
		logical = schema.NewIntLogicalType(8, true)
	case types.KindShort:
		logical = schema.NewIntLogicalType(16, true)
	case types.KindLong, types.KindDayTime:
		physical = parquet.Types.Int64
	case types.KindFloat:
		physical = parquet.Types.Float
	case types.KindDouble:
		physical = parquet.Types.Double
	case types.KindString:
		logical, physical = schema.StringLogicalType{}, parquet.Types.ByteArray
	case types.KindBinary:
		physical = parquet.Types.ByteArray
	case types.KindDate:
		logical = schema.DateLogicalType{}
	case types.KindTimestamp, types.KindTimestampNTZ:
		logical, physical = schema.NewTimestampLogicalType(t.Kind == types.KindTimestamp, schema.TimeUnitMicros), parquet.Types.Int64
	case types.KindDecimal:
		if logical = schema.NewDecimalLogicalType(int32(t.Precision), int32(t.Scale)); t.Precision > 18 {
			physical, length = parquet.Types.FixedLenByteArray, int(math.Ceil((float64(t.Precision)*math.Log2(10)+1)/8))
		} else if t.Precision > 9 {
			physical = parquet.Types.Int64
		}
	}
	return logical, physical, length
}
