package exec

import (
	"slices"

	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/vector"
)

// projector computes some columns from a batch.
type projector func(*vector.Batch) (*vector.Batch, error)

// projector compiles exprs. A failure to compile comes at the first batch, like any other of an expression.
func (t *Task) projector(input []expr.Column, exprs ...*expr.Expr) projector {
	evaluators := make([]function.Evaluator, len(exprs))
	for i, e := range exprs {
		var err error
		if evaluators[i], err = function.Compile(e, input, &t.Functions); err != nil {
			return func(*vector.Batch) (*vector.Batch, error) { return nil, err }
		}
	}
	return func(b *vector.Batch) (out *vector.Batch, err error) {
		out = &vector.Batch{Rows: b.Rows, Columns: make([]*vector.Vector, len(evaluators))}
		for i, evaluate := range evaluators {
			if out.Columns[i], err = evaluate(b); err != nil {
				return nil, err
			}
		}
		return out, nil
	}
}

// selector returns the rows of a batch that a condition keeps. They are valid until the next call.
type selector func(*vector.Batch) ([]int32, error)

// selector keeps all rows if condition is nil.
func (t *Task) selector(input []expr.Column, condition *expr.Expr) selector {
	if condition == nil {
		return func(b *vector.Batch) ([]int32, error) { return kernel.Sequence(b.Rows), nil }
	}
	evaluate := t.projector(input, condition)
	var rows []int32
	return func(b *vector.Batch) ([]int32, error) {
		truth, err := evaluate(b)
		if err != nil {
			return nil, err
		}
		rows = vector.TrueRows(rows[:0], truth.Columns[0])
		return rows, nil
	}
}

// keyer returns the canonical bytes of each row's key. They are valid until the next call.
type keyer func(*vector.Batch) (*rowcodec.Rows, error)

func (t *Task) keyer(input []expr.Column, keys []*expr.Expr) keyer {
	evaluate := t.projector(input, keys...)
	var rows rowcodec.Rows
	return func(b *vector.Batch) (*rowcodec.Rows, error) {
		columns, err := evaluate(b)
		if err != nil {
			return nil, err
		}
		rows.SetKeys(columns)
		return &rows, nil
	}
}

// encodedKeyer is for rows whose first column is already the key's bytes.
func encodedKeyer() keyer {
	var rows rowcodec.Rows
	return func(b *vector.Batch) (*rowcodec.Rows, error) {
		rows.Reset()
		for _, key := range vector.Values[string](b.Columns[0]) {
			rows.Add(vector.Bytes(key))
		}
		return &rows, nil
	}
}

// keep returns some rows of b, which must be in rising order.
func keep(b *vector.Batch, rows []int32) *vector.Batch {
	if len(rows) == b.Rows {
		return b
	}
	return b.Take(rows)
}

// beside returns the columns of a, then those of b.
func beside(a, b *vector.Batch) *vector.Batch {
	return &vector.Batch{Rows: a.Rows, Columns: slices.Concat(a.Columns, b.Columns)}
}

func batchOf(columns ...*vector.Vector) *vector.Batch {
	return &vector.Batch{Rows: columns[0].Len(), Columns: columns}
}

// rowsWhere returns those of 0 to n-1 that are wanted.
func rowsWhere(n int, wanted func(i int) bool) []int32 {
	rows := make([]int32, 0, n)
	for i := range n {
		if wanted(i) {
			rows = append(rows, int32(i))
		}
	}
	return rows
}

// groupRows sorts rows by their group, and keeps their order within one. Group g has members[starts[g]:starts[g+1]].
// A row whose group is negative is left out.
func groupRows(groups []int32, count int) (starts, members []int32) {
	starts = make([]int32, count+2)
	for _, g := range groups {
		if g >= 0 {
			starts[g+2]++
		}
	}
	for g := range count {
		starts[g+2] += starts[g+1]
	}
	members = make([]int32, starts[count+1])
	for row, g := range groups {
		if g >= 0 {
			members[starts[g+1]] = int32(row)
			starts[g+1]++
		}
	}
	return starts[:count+1], members
}

func exprsOf(named []plan.Named) []*expr.Expr {
	exprs := make([]*expr.Expr, len(named))
	for i, n := range named {
		exprs[i] = n.Expr
	}
	return exprs
}
