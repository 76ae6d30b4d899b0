package arrowipc

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
	"github.com/gnista-io/gnista/internal/vector/vectortest"
)

func randomStream(t testing.TB, seed uint64) (*vector.Vector, []byte) {
	r := rand.New(rand.NewPCG(seed, 1))
	for {
		// Random intervals are out of the range that Arrow holds.
		if kind := vectortest.Type(r, 3); !kind.Contains(types.KindInterval) {
			v := vectortest.Vector(r, kind, 12).Slice(r.IntN(4), 3+r.IntN(9))
			data, err := Encode([]types.Field{{Name: "c", Type: kind}, {Name: "c", Type: kind}}, &vector.Batch{Rows: v.Len(), Columns: []*vector.Vector{v, v}}, "UTC")
			if errors.Is(err, errNullKey) {
				continue
			} else if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			return v, data
		}
	}
}

func TestRandomColumnsComeBack(t *testing.T) {
	for seed := range uint64(1000) {
		v, data := randomStream(t, seed)
		fields, batches, err := Decode(data, nil)
		if err != nil || len(batches) != 1 || !fields[1].Type.Equal(v.Type) || !slices.Equal(vectortest.Text(batches[0].Columns[1]), vectortest.Text(v)) {
			t.Fatalf("seed %d, %s: got %v, %v, %v", seed, v.Type, fields, batches, err)
		}
	}
}

func TestSpecialTypesComeBack(t *testing.T) {
	twins := types.Struct(types.Field{Name: "a", Type: types.Int}, types.Field{Name: "a", Type: types.Int})
	columns := []*types.Type{types.Variant, types.YearMonth, types.DayTime, types.Interval, types.TimestampNTZ, twins}
	row := []any{"\x01\x00\x00\x0c\x07", int32(14), int64(-5), types.CalendarInterval{Months: 1, Days: 2, Micros: 3}, int64(9), []any{int32(1), int32(2)}}
	var fields []types.Field
	for _, column := range columns {
		fields = append(fields, types.Field{Name: "c", Type: column})
	}
	data, err := Encode(fields, vector.BatchOf(columns, row, make([]any, len(row))), "")
	if err != nil {
		t.Fatal(err)
	}
	got, batches, err := Decode(data, nil)
	if err != nil || fmt.Sprint(batches[0].Row(0), batches[0].Row(1)) != fmt.Sprint(row, make([]any, len(row))) {
		t.Fatal(batches, err)
	}
	if want := "struct<c:variant,c:interval year to month,c:interval day to second,c:interval,c:timestamp_ntz,c:struct<a_0:int,a_1:int>>"; types.Struct(got...).String() != want {
		t.Errorf("got %s", types.Struct(got...))
	}
	for _, b := range []*vector.Batch{nil, {Rows: 3}} {
		data, _ = Encode(nil, b, "")
		if _, batches, err = Decode(data, nil); err != nil || len(batches) != 1 || b != nil && batches[0].Rows != 3 {
			t.Errorf("without columns: %v, %v", batches, err)
		}
	}
}

func foreignStream(t testing.TB, kind arrow.DataType, values string) []byte {
	column, _, err := array.FromJSON(memory.DefaultAllocator, kind, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "c", Type: kind, Nullable: true}}, nil)
	var out bytes.Buffer
	w := ipc.NewWriter(&out, ipc.WithSchema(schema))
	if err := w.Write(array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))); err != nil {
		t.Fatal(err)
	}
	w.Close()
	return out.Bytes()
}

var foreign = []struct {
	kind   arrow.DataType
	values string
	as     *types.Type
	want   string
}{
	{arrow.BinaryTypes.LargeString, `["a", null]`, types.String, `"a" <nil>`},
	{arrow.BinaryTypes.StringView, `["longer than twelve bytes"]`, types.String, `"longer than twelve bytes"`},
	{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, `["x", null, "y", "x"]`, types.String, `"x" <nil> "y" "x"`},
	{arrow.FixedWidthTypes.Timestamp_ns, `[-1, 2500]`, types.Timestamp, `-1 2`},
	{arrow.FixedWidthTypes.Timestamp_s, `[2]`, types.TimestampNTZ, `2000000`},
	{arrow.FixedWidthTypes.Duration_ms, `[2]`, types.DayTime, `2000`},
	{arrow.PrimitiveTypes.Int64, `[7]`, types.Byte, `7`},
	{arrow.PrimitiveTypes.Int64, `[300]`, types.Byte, `the value 300 does not fit`},
	{arrow.PrimitiveTypes.Float64, `[1.5]`, types.Long, `the value 1.5 does not fit`},
	{arrow.PrimitiveTypes.Float64, `[null]`, types.Array(types.Int), `<nil>`},
	{arrow.PrimitiveTypes.Int64, `[1]`, types.String, `Arrow type int64`},
	{&arrow.Decimal128Type{Precision: 5, Scale: 2}, `["1.25"]`, types.Decimal(3, 1), `Lo:0xd,`},
	{arrow.LargeListOf(arrow.PrimitiveTypes.Uint8), `[[1, 2], []]`, types.Array(types.Int), `{1, 2} []interface {}{}`},
	{arrow.FixedSizeListOf(1, arrow.PrimitiveTypes.Int32), `[[1], null]`, types.Array(types.Int), `{1} <nil>`},
}

func TestOtherWritersTypes(t *testing.T) {
	for _, c := range foreign {
		_, batches, err := Decode(foreignStream(t, c.kind, c.values), []types.Field{{Name: "c", Type: c.as}})
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(vectortest.Text(batches[0].Columns[0]), " ")
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s %s as %s: got %s, want %s", c.kind, c.values, c.as, got, c.want)
		}
	}
}

// readWhole panics if Decode let a malformed vector through.
func readWhole(data []byte) error {
	_, batches, err := Decode(data, nil)
	for _, b := range batches {
		for i := range min(b.Rows, 100) {
			b.Row(i)
		}
	}
	return err
}

func TestDamageIsAnError(t *testing.T) {
	for seed := range uint64(8) {
		_, data := randomStream(t, seed)
		if readWhole(data[:len(data)-9]) == nil {
			t.Errorf("seed %d: a stream that was cut short was read", seed)
		}
		for i := range data {
			changed := slices.Clone(data)
			changed[i] ^= 0x7f
			_ = readWhole(changed)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range uint64(20) {
		_, data := randomStream(f, seed)
		f.Add(data)
	}
	for _, c := range foreign {
		f.Add(foreignStream(f, c.kind, c.values))
	}
	f.Fuzz(func(_ *testing.T, data []byte) { _ = readWhole(data) })
}
