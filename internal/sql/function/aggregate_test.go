package function_test

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var ansi = &function.Context{Settings: expr.Settings{ANSI: true}}

// samples makes a value of each type from a small number.
var samples = []struct {
	t     *types.Type
	value func(n int) any
}{
	{types.Int, func(n int) any { return int32(n) }},
	{types.Double, func(n int) any { return float64(n) / 4 }},
	{types.Decimal(5, 2), func(n int) any { return decimal.FromInt64(int64(n)) }},
	{types.Boolean, func(n int) any { return n > 0 }},
	{types.String, func(n int) any { return fmt.Sprint(n % 2) }},
	{types.DayTime, func(n int) any { return int64(n) }},
}

// eachAggregate visits every aggregate for each sample type that it takes, with a column or two, or a column and a constant.
func eachAggregate(visit func(call *expr.Aggregate, input expr.Column, value func(int) any)) {
	for _, f := range function.All() {
		for _, sample := range samples {
			input := expr.Column{ID: 1, Name: sample.t.String(), Type: sample.t}
			x := input.Ref()
			for _, args := range [][]*expr.Expr{{x}, {x, x}, {x, expr.Literal(types.Double, 0.25)}, {x, expr.Literal(types.Int, int32(50))}} {
				if call, err := function.BindAggregate(expr.Aggregate{Name: f.Name, Args: args}, ansi.Settings); err == nil && f.Kind == function.Aggregate {
					visit(call, input, sample.value)
					break
				}
			}
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func accumulate(t *testing.T, call *expr.Aggregate, input expr.Column, n int, groups []int32, rows *vector.Batch) function.Accumulator {
	var args []*vector.Vector
	for _, arg := range call.Args {
		args = append(args, must(must(function.Compile(arg, []expr.Column{input}, ansi))(rows)))
	}
	a := must(function.NewAccumulator(call, ansi))
	a.Grow(n)
	if err := a.Update(groups, args); err != nil {
		t.Fatal(err)
	}
	return a
}

func TestMergedStatesGiveTheSameResult(t *testing.T) {
	const groups, rows = 4, 60 // the last group stays empty
	rng := rand.New(rand.NewPCG(1, 2))
	eachAggregate(func(call *expr.Aggregate, input expr.Column, value func(int) any) {
		b, owners := vector.NewBuilder(input.Type, rows), make([]int32, rows)
		for i := range owners {
			owners[i] = rng.Int32N(groups - 1)
			b.AppendValue([]any{nil, value(rng.IntN(20)), value(rng.IntN(5))}[rng.IntN(3)])
		}
		batch := &vector.Batch{Rows: rows, Columns: []*vector.Vector{b.Finish()}}
		merged := must(function.NewAccumulator(call, ansi))
		merged.Grow(groups)
		for from := 0; from < rows; {
			to := min(from+rng.IntN(12), rows)
			state := accumulate(t, call, input, groups, owners[from:to], batch.Slice(from, to)).State()
			hidden := state.WithNulls([]bool{true, true, true, true})
			if err := merged.Merge(append(kernel.Sequence(groups), kernel.Sequence(groups)...), vector.Concat(state, hidden)); err != nil {
				t.Fatal(err)
			}
			from = to
		}
		if state := merged.State(); !state.Type.Equal(function.StateType(call)) || state.Len() != groups || merged.Size() == 0 {
			t.Errorf("%s: %d states of %s in %d bytes", call, state.Len(), state.Type, merged.Size())
		}
		got, want := must(merged.Result()), must(accumulate(t, call, input, groups, owners, batch).Result())
		for g := range groups {
			x, isDouble := got.Get(g).(float64)
			y, _ := want.Get(g).(float64)
			if !got.Type.Equal(call.Type) || vector.Compare(got, g, want, g) != 0 && (!isDouble || math.Abs(x-y) > 1e-9) {
				t.Errorf("%s, group %d: merged %v, whole %v", call, g, got.Get(g), want.Get(g))
			}
		}
	})
}

// TestStateLayouts pins what checkpoints hold. A line may be added, but never changed.
func TestStateLayouts(t *testing.T) {
	datadriven.RunTest(t, "testdata/states.txt", func(t *testing.T, _ *datadriven.TestData) string {
		var out strings.Builder
		eachAggregate(func(call *expr.Aggregate, input expr.Column, value func(int) any) {
			rows := vector.BatchOf([]*types.Type{input.Type}, []any{value(3)}, []any{nil}, []any{value(0)}, []any{value(3)})
			state := accumulate(t, call, input, 1, make([]int32, 4), rows).State()
			if !strings.Contains(call.String(), "CAST") || input.Type.Kind == types.KindInt {
				value := expr.Literal(state.Type, state.Get(0)).String()
				if state.Type.Kind == types.KindBinary {
					value = fmt.Sprintf("%d digits, CRC %08x", len(value), crc32.ChecksumIEEE([]byte(value)))
				}
				fmt.Fprintf(&out, "%s: %s = %s\n", call, state.Type, value)
			}
		})
		return out.String()
	})
}

// Each round merges the last state with a new batch's, as a stream does.
func TestApproximatePercentilesStaySmallAndNear(t *testing.T) {
	const rounds, rows, accuracy = 400, 250, 100
	input := expr.Column{ID: 1, Name: "x", Type: types.Long}
	fractions := []any{0.0, 0.01, 0.25, 0.5, 0.99, 1.0}
	call := must(function.BindAggregate(expr.Aggregate{Name: "approx_percentile", Args: []*expr.Expr{
		input.Ref(), expr.Literal(types.Array(types.Double), fractions), expr.Literal(types.Int, int32(accuracy)),
	}}, ansi.Settings))
	const n = rounds * rows
	shuffled := rand.New(rand.NewPCG(3, 4)).Perm(n)
	for order, value := range map[string]func(int) int{
		"rising": func(i int) int { return i }, "falling": func(i int) int { return n - 1 - i }, "shuffled": func(i int) int { return shuffled[i] },
	} {
		last := accumulate(t, call, input, 1, nil, vector.BatchOf([]*types.Type{input.Type}))
		for round := range rounds {
			values := make([]int64, rows)
			for i := range values {
				values[i] = int64(value(round*rows + i))
			}
			batch := &vector.Batch{Rows: rows, Columns: []*vector.Vector{vector.Of(types.Long, values, nil)}}
			states := vector.Concat(last.State(), accumulate(t, call, input, 1, make([]int32, rows), batch).State())
			last = must(function.NewAccumulator(call, ansi))
			last.Grow(1)
			if err := last.Merge([]int32{0, 0}, states); err != nil {
				t.Fatal(err)
			}
		}
		if samples := last.State().Children[0].Len(); samples > 10*accuracy {
			t.Errorf("%s: the state has %d samples", order, samples)
		}
		for i, got := range must(last.Result()).Get(0).([]any) {
			if want := max(1, math.Ceil(fractions[i].(float64)*n)) - 1; math.Abs(float64(got.(int64))-want) > n/accuracy {
				t.Errorf("%s: the percentile %v is %d, want about %v", order, fractions[i], got, want)
			}
		}
	}
}
