// Package arrowipc converts batches to and from Arrow IPC streams, with Spark's mapping of types.
//
// Invariant: Decode gives back the rows that Encode was given. Whatever its input, it returns
// well-formed vectors or an error, in memory that is bounded by the size of that input.
package arrowipc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/gnista-io/gnista/internal/format/variant"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var errNullKey = errors.New("a map has a null key")

// Encode returns one whole stream: the schema and exactly one record batch. b may be nil for no rows.
func Encode(fields []types.Field, b *vector.Batch, timeZone string) ([]byte, error) {
	if b == nil {
		b = vector.BatchOf(types.OfFields(fields))
	}
	described, columns := make([]arrow.Field, len(fields)), make([]arrow.Array, len(fields))
	for i, f := range fields {
		described[i] = arrow.Field{Name: f.Name, Type: arrowType(f.Type, cmp.Or(timeZone, "UTC")), Nullable: !f.NotNull || f.Type.Kind == types.KindNull}
		data, err := encode(described[i].Type, b.Columns[i])
		if err != nil {
			return nil, fmt.Errorf("convert the column %s to Arrow: %w", types.QuoteIfNeeded(f.Name), err)
		}
		columns[i] = array.MakeFromData(data)
	}
	schema := arrow.NewSchema(described, nil)
	var out bytes.Buffer
	w := ipc.NewWriter(&out, ipc.WithSchema(schema))
	if err := errors.Join(w.Write(array.NewRecordBatch(schema, columns, int64(b.Rows))), w.Close()); err != nil {
		return nil, fmt.Errorf("write Arrow data: %w", err)
	}
	return out.Bytes(), nil
}

var flatTypes = map[types.Kind]arrow.DataType{
	types.KindNull: arrow.Null, types.KindBoolean: arrow.FixedWidthTypes.Boolean,
	types.KindByte: arrow.PrimitiveTypes.Int8, types.KindShort: arrow.PrimitiveTypes.Int16,
	types.KindInt: arrow.PrimitiveTypes.Int32, types.KindLong: arrow.PrimitiveTypes.Int64,
	types.KindFloat: arrow.PrimitiveTypes.Float32, types.KindDouble: arrow.PrimitiveTypes.Float64,
	types.KindString: arrow.BinaryTypes.String, types.KindBinary: arrow.BinaryTypes.Binary,
	types.KindDate: arrow.FixedWidthTypes.Date32, types.KindTimestampNTZ: &arrow.TimestampType{Unit: arrow.Microsecond},
	types.KindYearMonth: arrow.FixedWidthTypes.MonthInterval, types.KindDayTime: arrow.FixedWidthTypes.Duration_us,
	types.KindInterval: arrow.FixedWidthTypes.MonthDayNanoInterval,
	types.KindVariant: arrow.StructOf(
		arrow.Field{Name: "value", Type: arrow.BinaryTypes.Binary},
		arrow.Field{Name: "metadata", Type: arrow.BinaryTypes.Binary, Metadata: arrow.MetadataFrom(map[string]string{"variant": "true"})}),
}

func arrowType(t *types.Type, zone string) arrow.DataType {
	switch t.Kind {
	case types.KindDecimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case types.KindTimestamp:
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: zone}
	case types.KindArray:
		return arrow.ListOfField(arrow.Field{Name: "element", Type: arrowType(t.Elem, zone), Nullable: true})
	case types.KindMap:
		return arrow.MapOf(arrowType(t.Key, zone), arrowType(t.Elem, zone))
	case types.KindStruct:
		fields := make([]arrow.Field, len(t.Fields))
		for i, name := range distinctNames(t.Fields) {
			fields[i] = arrow.Field{Name: name, Type: arrowType(t.Fields[i].Type, zone), Nullable: true}
		}
		return arrow.StructOf(fields...)
	}
	return flatTypes[t.Kind]
}

// distinctNames numbers the fields of a struct that share a name, as PySpark expects: a_0, a_1.
func distinctNames(fields []types.Field) []string {
	total, seen := map[string]int{}, map[string]int{}
	for _, f := range fields {
		total[f.Name]++
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		if names[i] = f.Name; total[f.Name] > 1 {
			names[i] = fmt.Sprintf("%s_%d", f.Name, seen[f.Name])
			seen[f.Name]++
		}
	}
	return names
}

func encode(t arrow.DataType, v *vector.Vector) (arrow.ArrayData, error) {
	var buffers []*memory.Buffer
	var children []arrow.ArrayData
	var err error
	switch t := t.(type) {
	case *arrow.NullType:
		return array.NewData(t, v.Len(), []*memory.Buffer{nil}, nil, v.Len(), 0), nil
	case arrow.ListLikeType:
		buffers, children, err = encodeList(t, v)
	case *arrow.StructType:
		children, err = encodeAll(t, fieldsOf(v))
	default:
		buffers, err = encodeValues(v)
	}
	if err != nil {
		return nil, err
	}
	valid, nulls := bitmap(v.Nulls, false)
	if nulls == 0 {
		valid = nil
	}
	return array.NewData(t, v.Len(), append([]*memory.Buffer{valid}, buffers...), children, nulls, 0), nil
}

func encodeAll(t *arrow.StructType, vectors []*vector.Vector) (out []arrow.ArrayData, err error) {
	out = make([]arrow.ArrayData, len(vectors))
	for i, v := range vectors {
		if out[i], err = encode(t.Field(i).Type, v); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// fieldsOf returns the fields of a struct, or the two parts of a variant.
func fieldsOf(v *vector.Vector) []*vector.Vector {
	if v.Type.Kind == types.KindStruct {
		fields := make([]*vector.Vector, len(v.Children))
		for i := range fields {
			fields[i] = v.Field(i)
		}
		return fields
	}
	values, metadata := make([]string, v.Len()), make([]string, v.Len())
	for i, whole := range vector.Values[string](v) {
		if !v.IsNull(i) {
			metadata[i], values[i] = variant.Split(whole)
		}
	}
	return []*vector.Vector{vector.Of(types.Binary, values, nil), vector.Of(types.Binary, metadata, nil)}
}

func encodeList(t arrow.ListLikeType, v *vector.Vector) ([]*memory.Buffer, []arrow.ArrayData, error) {
	if v.Nulls != nil || v.Offsets[0] != 0 { // leaves out the elements that no list owns
		all := make([]int32, v.Len())
		for i := range all {
			all[i] = int32(i)
		}
		v = v.Take(all)
	}
	n := int(v.Offsets[v.Len()])
	elements := v.Children[0].Slice(0, n)
	if v.Type.Kind == types.KindMap {
		if slices.Contains(elements.Nulls, true) {
			return nil, nil, errNullKey
		}
		entry := types.Struct(types.Field{Type: v.Type.Key}, types.Field{Type: v.Type.Elem})
		elements = vector.OfStruct(entry, n, []*vector.Vector{elements, v.Children[1].Slice(0, n)}, nil)
	}
	child, err := encode(t.Elem(), elements)
	return buffersOf(v.Offsets), []arrow.ArrayData{child}, err
}

func encodeValues(v *vector.Vector) ([]*memory.Buffer, error) {
	switch values := v.Data().(type) {
	case []bool:
		bits, _ := bitmap(values, true)
		return []*memory.Buffer{bits}, nil
	case []int8:
		return buffersOf(values), nil
	case []int16:
		return buffersOf(values), nil
	case []int32:
		return buffersOf(values), nil
	case []int64:
		return buffersOf(values), nil
	case []float32:
		return buffersOf(values), nil
	case []float64:
		return buffersOf(values), nil
	case []decimal.Int128:
		return buffersOf(values), nil
	case []string:
		return encodeText(v, values)
	}
	intervals := make([]arrow.MonthDayNanoInterval, v.Len())
	for i, value := range vector.Values[types.CalendarInterval](v) {
		nanos, ok := multiply(value.Micros, 1000)
		if !ok && !v.IsNull(i) {
			return nil, errors.New("an interval is too long to count in nanoseconds")
		}
		intervals[i] = arrow.MonthDayNanoInterval{Months: value.Months, Days: value.Days, Nanoseconds: nanos}
	}
	return buffersOf(intervals), nil
}

func encodeText(v *vector.Vector, values []string) ([]*memory.Buffer, error) {
	offsets, size := make([]int32, len(values)+1), 0
	for i, s := range values {
		if !v.IsNull(i) {
			size += len(s)
		}
		offsets[i+1] = int32(size)
	}
	if size > math.MaxInt32 {
		return nil, errors.New("one batch holds more than 2 GiB of text")
	}
	text := make([]byte, size)
	for i, s := range values {
		copy(text[offsets[i]:offsets[i+1]], s)
	}
	return append(buffersOf(offsets), memory.NewBufferBytes(text)), nil
}

func buffersOf[T any](values []T) []*memory.Buffer {
	var zero T
	return []*memory.Buffer{memory.NewBufferBytes(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero))))}
}

// bitmap sets a bit for each flag that equals set, and counts the others.
func bitmap(flags []bool, set bool) (bits *memory.Buffer, others int) {
	out := make([]byte, (len(flags)+7)/8)
	for i, flag := range flags {
		if flag == set {
			out[i/8] |= 1 << (i % 8)
		} else {
			others++
		}
	}
	return memory.NewBufferBytes(out), others
}

func multiply(n, factor int64) (product int64, ok bool) {
	return n * factor, n <= math.MaxInt64/factor && n >= math.MinInt64/factor
}
