package exec

import (
	"errors"
	"math/big"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// The operators that keep nothing from one batch of rows to the next.

func (t *Task) project(n *plan.Project, emit Emit) error {
	return t.transform(n.Input, emit, t.projector(n.Input.Output(), exprsOf(n.Columns)...))
}

func (t *Task) filter(n *plan.Filter, emit Emit) error {
	selectRows := t.selector(n.Input.Output(), n.Condition)
	return t.transform(n.Input, emit, func(b *vector.Batch) (*vector.Batch, error) {
		rows, err := selectRows(b)
		return keep(b, rows), err
	})
}

func (t *Task) expand(n *plan.Expand, emit Emit) error {
	var projections []projector
	for _, exprs := range n.Projections {
		projections = append(projections, t.projector(n.Input.Output(), exprs...))
	}
	return t.run(n.Input, func(b *vector.Batch) error {
		for _, project := range projections {
			out, err := project(b)
			if err == nil {
				err = emit(out)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *Task) union(n *plan.Union, emit Emit) error {
	for _, part := range n.Parts {
		if err := t.Run(part, emit); err != nil {
			return err
		}
	}
	return nil
}

func (t *Task) limit(n *plan.Limit, emit Emit) error {
	enough := errors.New("the limit is reached")
	skip, left := n.Offset, n.Count
	// A stream's operators must run to their end, to finish their state.
	mayStop := t.Mode == ""
	if left == 0 && mayStop {
		return nil
	}
	err := t.run(n.Input, func(b *vector.Batch) error {
		from, to := min(skip, int64(b.Rows)), int64(b.Rows)
		if skip -= from; n.Count >= 0 {
			to = from + min(to-from, left)
			left -= to - from
		}
		if err := emit(b.Slice(int(from), int(to))); err != nil || left != 0 || !mayStop {
			return err
		}
		return enough
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}

func (t *Task) numbers(n *plan.Range, emit Emit) error {
	// The count of a range over all of BIGINT does not fit one.
	count := new(big.Int).Sub(big.NewInt(n.End), big.NewInt(n.Start))
	step := big.NewInt(n.Step)
	if count.Sign() != step.Sign() {
		return nil
	}
	count.Sub(count, big.NewInt(int64(step.Sign()))).Quo(count, step).Add(count, big.NewInt(1))
	firstOf := func(partition int) uint64 {
		first := new(big.Int).Mul(count, big.NewInt(int64(partition)))
		return first.Quo(first, big.NewInt(int64(n.Partitions))).Uint64()
	}
	for at, end := firstOf(t.Functions.Partition), firstOf(t.Functions.Partition+1); at < end; {
		values := make([]int64, min(end-at, vector.BatchRows))
		for i := range values {
			values[i] = n.Start + int64(at)*n.Step
			at++
		}
		if err := emit(batchOf(vector.Of(types.Long, values, nil))); err != nil {
			return err
		}
	}
	return nil
}

func (t *Task) generate(n *plan.Generate, emit Emit) error {
	evaluate := t.projector(n.Input.Output(), n.List)
	return t.run(n.Input, func(b *vector.Batch) error {
		lists, err := evaluate(b)
		if err != nil {
			return err
		}
		list := lists.Columns[0]
		pairs := pairBuffer{flush: func(rows, elements []int32) error {
			return emit(beside(b.Take(rows), generated(n, list, rows, elements)))
		}}
		for row := range b.Rows {
			from, to := list.Span(row)
			if list.IsNull(row) || from == to {
				from, to = -1, -1
				if n.Outer {
					to = 0
				}
			}
			for element := from; element < to; element++ {
				if err := pairs.add(int32(row), int32(element)); err != nil {
					return err
				}
			}
		}
		return pairs.finish()
	})
}

// generated returns the columns of some elements of a list. A negative element gives nulls.
func generated(n *plan.Generate, list *vector.Vector, rows, elements []int32) *vector.Batch {
	out := (&vector.Batch{Columns: list.Children}).TakeOrNull(elements)
	if n.Inline {
		structs := out.Columns[0]
		out.Columns = nil
		for i := range structs.Children {
			out.Columns = append(out.Columns, structs.Field(i))
		}
	}
	if !n.Position {
		return out
	}
	positions, missing := make([]int32, len(rows)), make([]bool, len(rows))
	for i, element := range elements {
		positions[i], missing[i] = element-list.Offsets[rows[i]], element < 0
	}
	return beside(batchOf(vector.Of(types.Int, positions, missing)), out)
}

// pairBuffer hands on pairs of rows a batch at a time, however many one input row makes.
type pairBuffer struct {
	flush       func(left, right []int32) error
	left, right []int32
}

func (p *pairBuffer) add(left, right int32) error {
	if p.left, p.right = append(p.left, left), append(p.right, right); len(p.left) < vector.BatchRows {
		return nil
	}
	return p.finish()
}

func (p *pairBuffer) finish() error {
	if len(p.left) == 0 {
		return nil
	}
	left, right := p.left, p.right
	p.left, p.right = left[:0], right[:0]
	return p.flush(left, right)
}

func nullRows(columns []expr.Column, n int) *vector.Batch {
	out := &vector.Batch{Rows: n}
	for _, c := range columns {
		out.Columns = append(out.Columns, vector.Repeat(c.Type, nil, n))
	}
	return out
}
