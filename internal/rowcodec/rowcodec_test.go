package rowcodec

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
	"github.com/gnista-io/gnista/internal/vector/vectortest"
)

func TestBytesOrderAndDecodeAsTheirValues(t *testing.T) {
	const n = 12
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		v := vectortest.Vector(r, vectortest.Type(r, 3), n)
		decoded := vector.NewBuilder(v.Type, n)
		for i := range n {
			if rest, err := Decode(decoded, append(AppendExact(nil, v, i), 9)); err != nil || len(rest) != 1 {
				t.Fatalf("seed %d: row %d leaves %v: %v", seed, i, rest, err)
			}
			for j := range n {
				want := vector.Compare(v, i, v, j)
				rising := bytes.Compare(AppendKey(nil, v, i), AppendKey(nil, v, j))
				falling := bytes.Compare(AppendSortKey(nil, v, i, true, false), AppendSortKey(nil, v, j, true, false))
				if rising != want || falling != -want {
					t.Fatalf("seed %d: %v against %v gives %d and %d, want %d", seed, v.Get(i), v.Get(j), rising, falling, want)
				}
			}
		}
		if got := vectortest.Text(decoded.Finish()); !slices.Equal(got, vectortest.Text(v)) {
			t.Fatalf("seed %d: decoded %v, want %v", seed, got, vectortest.Text(v))
		}
	}
}

func TestKeysOfABatchAreThoseOfItsValues(t *testing.T) {
	window := types.Struct(types.Field{Type: types.Timestamp}, types.Field{Type: types.Timestamp})
	var keys Rows
	for _, last := range []any{int64(-5), nil} { // with and without the path for words
		batch := vector.BatchOf([]*types.Type{window, types.Long}, []any{[]any{int64(1), int64(2)}, int64(3)}, []any{[]any{int64(-1), int64(0)}, last})
		keys.SetKeys(batch)
		for i := range batch.Rows {
			if want := AppendKey(AppendKey(nil, batch.Columns[0], i), batch.Columns[1], i); !bytes.Equal(keys.At(i), want) {
				t.Errorf("got %x, want %x", keys.At(i), want)
			}
		}
	}
}

// Checkpoints hold these bytes.
func TestEncodingNeverChanges(t *testing.T) {
	for _, c := range []struct {
		t     *types.Type
		value any
		want  string
	}{
		{types.Int, nil, "01"},
		{types.Boolean, true, "0201"},
		{types.Byte, int8(-1), "027fffffff"},
		{types.Timestamp, int64(258), "028000000000000102"},
		{types.Double, math.Copysign(0, -1), "028000000000000000"},
		{types.Float, float32(math.NaN()), "02fff8000000000001"},
		{types.Decimal(5, 2), decimal.FromInt64(-2), "027ffffffffffffffffffffffffffffffe"},
		{types.Interval, types.CalendarInterval{Months: 1, Days: 2, Micros: 3}, "0280000001800000028000000000000003"},
		{types.String, "a\x00", "026100010000"},
		{types.Array(types.Boolean), []any{nil, false}, "0201020000"},
		{types.Map(types.String, types.Int), types.MapValue{Keys: []any{""}, Values: []any{nil}}, "020200000100"},
		{types.Struct(types.Field{Type: types.Short}), []any{int16(1)}, "020280000001"},
	} {
		if got := hex.EncodeToString(AppendKey(nil, vector.Repeat(c.t, c.value, 1), 0)); got != c.want {
			t.Errorf("%v %v is %s, want %s", c.t, c.value, got, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		f.Add(seed, AppendExact(nil, vectortest.Vector(r, vectortest.Type(r, 3), 1), 0))
	}
	f.Fuzz(func(t *testing.T, seed uint64, data []byte) {
		b := vector.NewBuilder(vectortest.Type(rand.New(rand.NewPCG(seed, 0)), 3), 1)
		if _, err := Decode(b, data); err == nil && len(vectortest.Text(b.Finish())) != 1 {
			t.Error("one value did not give one row")
		}
	})
}
