package exec

import (
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var errSecondMatch = sqlerr.New("SCALAR_SUBQUERY_TOO_MANY_ROWS",
	"A subquery that is used as a value gave more than one row. Aggregate it, or add a LIMIT 1.")

func (t *Task) join(n *physical.Join, emit Emit) error {
	left, right := n.In[0].Output(), n.In[1].Output()
	m := t.newMatcher(n.JoinKeys, left, right)
	if broadcast, ok := n.In[1].(*physical.Broadcast); ok {
		table, err := t.Host.Broadcast(broadcast, func(rows []*vector.Batch) (any, error) {
			return m.build(1, vector.ConcatBatches(expr.Types(right), rows))
		})
		if err != nil {
			return err
		}
		return t.probe(n, m, t.input(n.In[0]), table.(*joinTable), emit)
	}
	return t.byKey(func(pieces []stream) error {
		rows, err := collect(pieces[0], right)
		if err != nil {
			return err
		}
		table, err := m.build(1, rows)
		if err != nil {
			return err
		}
		return t.probe(n, m, pieces[1], table, emit)
	},
		keyedInput{from: n.In[1], keys: t.keyer(right, n.Right)},
		keyedInput{from: n.In[0], keys: t.keyer(left, n.Left), passing: true})
}

func (t *Task) probe(n *physical.Join, m *matcher, left stream, right *joinTable, emit Emit) error {
	var rightMatched []bool
	if n.Kind == plan.FullOuter {
		rightMatched = make([]bool, right.rows.Rows)
	}
	err := left(func(b *vector.Batch) error {
		switch n.Kind {
		case plan.LeftSemi, plan.LeftAnti, plan.LeftMark:
			return t.probeForExistence(n.Kind, m, b, right, emit)
		}
		return probeForPairs(n.Kind, m, b, right, rightMatched, emit)
	})
	if err != nil {
		return err
	}
	lonely := right.rows.Take(rowsWhere(len(rightMatched), func(i int) bool { return !rightMatched[i] }))
	return emitInSlices(lonely, func(b *vector.Batch) error { return emit(beside(nullRows(n.In[0].Output(), b.Rows), b)) })
}

func (t *Task) probeForExistence(kind plan.JoinKind, m *matcher, b *vector.Batch, right *joinTable, emit Emit) error {
	matched := make([]bool, b.Rows)
	if err := m.match(b, right, matched, true, func(_, _ []int32) error { return t.Ctx.Err() }); err != nil {
		return err
	}
	if kind == plan.LeftMark {
		return emit(beside(b, batchOf(vector.Of(types.Boolean, matched, nil))))
	}
	return emit(keep(b, rowsWhere(b.Rows, func(i int) bool { return matched[i] == (kind == plan.LeftSemi) })))
}

// probeForPairs keeps the order of the left rows, the unmatched ones too.
func probeForPairs(kind plan.JoinKind, m *matcher, b *vector.Batch, right *joinTable, rightMatched []bool, emit Emit) error {
	emitPairs := func(l, r []int32) error { return emit(beside(b.Take(l), right.rows.TakeOrNull(r))) }
	matched := make([]bool, b.Rows)
	if kind == plan.Inner {
		return m.match(b, right, matched, false, emitPairs)
	}
	out, next := pairBuffer{flush: emitPairs}, int32(0) // no left row before next is still to come
	padUntil := func(row int32) (err error) {
		for ; next < row && err == nil; next++ {
			err = out.add(next, -1)
		}
		return err
	}
	err := m.match(b, right, matched, false, func(l, r []int32) error {
		for i, row := range l {
			if row < next && kind == plan.LeftSingle {
				return errSecondMatch
			}
			if err := padUntil(row); err != nil {
				return err
			}
			if next = row + 1; rightMatched != nil {
				rightMatched[r[i]] = true
			}
			if err := out.add(row, r[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = padUntil(int32(b.Rows))
	}
	if err != nil {
		return err
	}
	return out.finish()
}
