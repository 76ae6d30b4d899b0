package vector_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
	"github.com/gnista-io/gnista/internal/vector/vectortest"
)

func TestMovingRowsKeepsTheirValues(t *testing.T) {
	const n = 20
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		v := vectortest.Vector(r, vectortest.Type(r, 3), n)
		all := vectortest.Text(v)
		want := func(operation string, got *vector.Vector, rows []string) {
			if !slices.Equal(vectortest.Text(got), rows) {
				t.Fatalf("seed %d, %v: %s gives %v, want %v", seed, v.Type, operation, vectortest.Text(got), rows)
			}
		}
		part := v.Slice(3, 11)
		want("Slice", part, all[3:11])
		want("Compact", part.Compact(), all[3:11])
		want("Concat", vector.Concat(part, v.Slice(0, 0), v), slices.Concat(all[3:11], all))
		want("Take", part.Take([]int32{7, 0, 0}), []string{all[10], all[3], all[3]})
		want("TakeOrNull", part.TakeOrNull([]int32{-1, 2}), []string{"<nil>", all[5]})

		b := vector.NewBuilder(v.Type, 0)
		b.AppendRange(v, 0, n)
		b.Truncate(5)
		b.AppendRow(v, 9)
		want("Truncate", b.Finish(), append(slices.Clone(all[:5]), all[9]))

		encoded := (&vector.Batch{Rows: 8, Columns: []*vector.Vector{part}}).AppendTo(nil)
		decoded, rest, err := vector.DecodeBatch([]*types.Type{v.Type}, encoded)
		if err != nil || len(rest) != 0 {
			t.Fatalf("seed %d: %d bytes are left: %v", seed, len(rest), err)
		}
		want("DecodeBatch", decoded.Columns[0], all[3:11])
		if _, _, err := vector.DecodeBatch([]*types.Type{v.Type}, encoded[:len(encoded)-1]); err == nil {
			t.Fatalf("seed %d: a batch that is cut short decodes", seed)
		}
	}
}

func TestFieldOfANullStructIsNull(t *testing.T) {
	inner := vector.Of(types.Int, []int32{1, 2}, nil)
	v := vector.OfStruct(types.Struct(types.Field{Name: "a", Type: types.Int}), 2, []*vector.Vector{inner}, []bool{true, false})
	if field := v.Field(0); field.Get(0) != nil || field.Get(1) != int32(2) {
		t.Errorf("got %v", vectortest.Text(field))
	}
}

func FuzzDecodeBatch(f *testing.F) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		f.Add(seed, (&vector.Batch{Rows: 4, Columns: []*vector.Vector{vectortest.Vector(r, vectortest.Type(r, 3), 4)}}).AppendTo(nil))
	}
	f.Fuzz(func(t *testing.T, seed uint64, data []byte) {
		b, _, err := vector.DecodeBatch([]*types.Type{vectortest.Type(rand.New(rand.NewPCG(seed, 0)), 3)}, data)
		if err == nil && len(vectortest.Text(b.Columns[0])) != b.Rows {
			t.Error("the column is not as long as its batch")
		}
	})
}
