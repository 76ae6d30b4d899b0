package arrowipc

import (
	"bytes"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/gnista-io/gnista/internal/format/variant"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Decode reads a stream of any number of batches. want, if not nil, gives the types by position,
// and is then the schema that is returned. The batches share no memory with data.
func Decode(data []byte, want []types.Field) (fields []types.Field, batches []*vector.Batch, err error) {
	defer func() {
		// The library reports damage by panicking, and so does a slice that is indexed by a damaged offset.
		if cause := recover(); cause != nil {
			fields, batches, err = nil, nil, damaged(cause)
		}
	}()
	checkMessages(data)
	d := &decoder{budget{left: maxExpansion*len(data) + spareValues}}
	r, err := ipc.NewReader(bytes.NewReader(data), ipc.WithAllocator(&d.budget), ipc.WithMetadataSizeLimit(int64(len(data))), ipc.WithBodySizeLimit(int64(len(data))))
	if err != nil {
		return nil, nil, damaged(err)
	}
	defer r.Release()
	if fields = want; want == nil {
		if fields, err = sparkFields(r.Schema().Fields()); err != nil {
			return nil, nil, err
		}
	} else if n := r.Schema().NumFields(); n != len(want) {
		return nil, nil, sqlerr.New("ARROW_TYPE_MISMATCH", "The Arrow data has %d columns, but its schema has %d.", n, len(want))
	}
	for r.Next() {
		b := &vector.Batch{Rows: int(r.RecordBatch().NumRows()), Columns: make([]*vector.Vector, len(fields))}
		d.spend(b.Rows)
		for i, column := range r.RecordBatch().Columns() {
			if b.Columns[i], err = d.decode(column, fields[i].Type); err != nil {
				return nil, nil, sqlerr.New("ARROW_TYPE_MISMATCH", "Cannot read the column %s as %s: %v.", types.QuoteIfNeeded(fields[i].Name), fields[i].Type.SQL(), err)
			}
			if column.Len() != b.Rows {
				return nil, nil, damaged("its columns differ in length")
			}
		}
		batches = append(batches, b)
	}
	if r.Err() != nil {
		return nil, nil, damaged(r.Err())
	}
	return fields, batches, nil
}

func damaged(cause any) error {
	return sqlerr.New("INVALID_ARROW_DATA", "The Arrow data is damaged or cut short: %v.", cause)
}

func sparkFields(described []arrow.Field) ([]types.Field, error) {
	fields := make([]types.Field, len(described))
	for i, f := range described {
		t, err := sparkType(f.Type)
		if err != nil {
			return nil, err
		}
		fields[i] = types.Field{Name: f.Name, Type: t, NotNull: !f.Nullable}
	}
	return fields, nil
}

var sparkTypes = map[arrow.Type]*types.Type{
	arrow.NULL: types.Null, arrow.BOOL: types.Boolean,
	arrow.INT8: types.Byte, arrow.INT16: types.Short, arrow.INT32: types.Int, arrow.INT64: types.Long,
	arrow.UINT8: types.Short, arrow.UINT16: types.Int, arrow.UINT32: types.Long, arrow.UINT64: types.Long,
	arrow.FLOAT32: types.Float, arrow.FLOAT64: types.Double,
	arrow.STRING: types.String, arrow.LARGE_STRING: types.String, arrow.STRING_VIEW: types.String,
	arrow.BINARY: types.Binary, arrow.LARGE_BINARY: types.Binary, arrow.BINARY_VIEW: types.Binary, arrow.FIXED_SIZE_BINARY: types.Binary,
	arrow.DATE32: types.Date, arrow.DATE64: types.Date, arrow.DURATION: types.DayTime,
	arrow.INTERVAL_MONTHS: types.YearMonth, arrow.INTERVAL_MONTH_DAY_NANO: types.Interval,
}

func sparkType(t arrow.DataType) (*types.Type, error) {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return sparkType(t.StorageType())
	case *arrow.DictionaryType:
		return sparkType(t.ValueType)
	case *arrow.Decimal128Type:
		if t.Precision >= 1 && t.Precision <= types.MaxPrecision && t.Scale >= 0 && t.Scale <= t.Precision {
			return types.Decimal(int(t.Precision), int(t.Scale)), nil
		}
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return types.TimestampNTZ, nil
		}
		return types.Timestamp, nil
	case *arrow.MapType:
		entry, err := sparkFields([]arrow.Field{t.KeyField(), t.ItemField()})
		if err != nil {
			return nil, err
		}
		return types.Map(entry[0].Type, entry[1].Type), nil
	case arrow.ListLikeType:
		element, err := sparkType(t.Elem())
		return types.Array(element), err
	case *arrow.StructType:
		if f, ok := t.FieldByName("metadata"); ok && t.NumFields() == 2 && f.Metadata.FindKey("variant") >= 0 {
			return types.Variant, nil
		}
		fields, err := sparkFields(t.Fields())
		return types.Struct(fields...), err
	}
	if known, ok := sparkTypes[t.ID()]; ok {
		return known, nil
	}
	return nil, sqlerr.New("UNSUPPORTED_ARROWTYPE", "Unsupported arrow type %s.", t)
}

type decoder struct{ budget }

func mismatch(a arrow.Array) error {
	return fmt.Errorf("it holds values of the Arrow type %s", a.DataType())
}

func (d *decoder) decode(a arrow.Array, t *types.Type) (*vector.Vector, error) {
	d.spend(a.Len())
	if extension, ok := a.(array.ExtensionArray); ok {
		a = extension.Storage()
	}
	nulls, count := nullsOf(a)
	if count == a.Len() { // pandas gives a column without values any type
		return vector.Repeat(t, nil, a.Len()), nil
	}
	switch a := a.(type) {
	case *array.Dictionary:
		return d.decodeDictionary(a, t)
	case array.ListLike:
		return d.decodeList(a, t, nulls)
	case *array.Struct:
		if t.Kind == types.KindVariant {
			return d.decodeVariant(a, nulls)
		}
		if t.Kind != types.KindStruct {
			return nil, mismatch(a)
		}
		fields, err := d.decodeFields(a, t.Children())
		return vector.OfStruct(t, a.Len(), fields, nulls), err
	}
	return decodeFlat(a, t, nulls)
}

func nullsOf(a arrow.Array) (nulls []bool, count int) {
	if a.DataType().ID() == arrow.NULL {
		return nil, a.Len()
	}
	if len(a.NullBitmapBytes()) == 0 {
		return nil, 0
	}
	nulls = make([]bool, a.Len())
	for i := range nulls {
		if nulls[i] = a.IsNull(i); nulls[i] {
			count++
		}
	}
	return nulls, count
}

func (d *decoder) decodeDictionary(a *array.Dictionary, t *types.Type) (*vector.Vector, error) {
	values, err := d.decode(a.Dictionary(), t)
	if err != nil {
		return nil, err
	}
	rows := make([]int32, a.Len())
	for i := range rows {
		if rows[i] = -1; a.IsNull(i) {
			continue
		}
		row := a.GetValueIndex(i)
		if row < 0 || row >= values.Len() {
			panic("an index lies outside its dictionary")
		}
		if rows[i] = int32(row); t.IsNested() {
			d.spend(values.Slice(row, row+1).Size())
		}
	}
	return values.TakeOrNull(rows), nil
}

func (d *decoder) decodeFields(a *array.Struct, wanted []*types.Type) (fields []*vector.Vector, err error) {
	if a.NumField() != len(wanted) {
		return nil, mismatch(a)
	}
	fields = make([]*vector.Vector, len(wanted))
	for i, t := range wanted {
		if fields[i], err = d.decode(a.Field(i), t); err != nil {
			return nil, err
		}
		if fields[i].Len() != a.Len() {
			panic("the fields of a struct differ in length")
		}
	}
	return fields, nil
}

func (d *decoder) decodeList(a array.ListLike, t *types.Type, nulls []bool) (*vector.Vector, error) {
	elements := a.ListValues()
	offsets := make([]int32, a.Len()+1)
	for i := range a.Len() {
		from, to := a.ValueOffsets(i)
		if from < 0 || to < from || to > int64(min(elements.Len(), math.MaxInt32)) || i > 0 && from != int64(offsets[i]) {
			panic("the offsets of a list are out of order")
		}
		offsets[i], offsets[i+1] = int32(from), int32(to)
	}
	if t.Kind == types.KindArray {
		child, err := d.decode(elements, t.Elem)
		return vector.OfList(t, offsets, nulls, child), err
	}
	entries, ok := elements.(*array.Struct)
	if !ok || t.Kind != types.KindMap {
		return nil, mismatch(a)
	}
	children, err := d.decodeFields(entries, t.Children())
	return vector.OfList(t, offsets, nulls, children...), err
}

func (d *decoder) decodeVariant(a *array.Struct, nulls []bool) (*vector.Vector, error) {
	parts, err := d.decodeFields(a, []*types.Type{types.Binary, types.Binary})
	if err != nil {
		return nil, err
	}
	values, metadata := vector.Values[string](parts[0]), vector.Values[string](parts[1])
	if a.DataType().(*arrow.StructType).Field(0).Name == "metadata" {
		values, metadata = metadata, values
	}
	v := vector.Of(types.Variant, make([]string, a.Len()), nulls)
	for i := range a.Len() {
		if v.IsNull(i) {
			continue
		}
		d.spend(len(metadata[i]) + len(values[i]))
		if vector.Values[string](v)[i], err = variant.Check(metadata[i], values[i]); err != nil {
			return nil, err
		}
	}
	return v, nil
}
