package exec

import (
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Observed is one task's share of an Observe: the states of its measures, as an encoded row.
type Observed struct {
	ID     int
	States []byte
}

func (t *Task) observe(n *plan.Observe, emit Emit) error {
	m, err := t.newMeasures(n.Measures, n.Input.Output(), 1)
	if err != nil {
		return err
	}
	var groups []int32 // all zero
	err = t.transform(n.Input, emit, func(b *vector.Batch) (*vector.Batch, error) {
		if len(groups) < b.Rows {
			groups = make([]int32, b.Rows)
		}
		return b, m.update(groups[:b.Rows], b)
	})
	states := &vector.Batch{Rows: 1} // also after an error, which is how a LIMIT above stops its input
	for _, one := range m.all {
		states.Columns = append(states.Columns, one.State())
	}
	t.Stats.Observed = append(t.Stats.Observed, Observed{n.ID, states.AppendTo(nil)})
	return err
}

// Metrics joins the tasks' shares of n, and returns its metrics as one row.
func (t *Task) Metrics(n *plan.Observe, shares []Observed) (*vector.Batch, error) {
	m, err := t.newMeasures(n.Measures, nil, 1)
	if err != nil {
		return nil, err
	}
	var stateTypes []*types.Type
	var measured []expr.Column
	for _, one := range n.Measures {
		stateTypes, measured = append(stateTypes, function.StateType(one.Call)), append(measured, one.Column)
	}
	for _, share := range shares {
		if share.ID != n.ID {
			continue
		}
		states, _, err := vector.DecodeBatch(stateTypes, share.States)
		if err != nil {
			return nil, err
		}
		if err := m.merge([]int32{0}, states.Columns); err != nil {
			return nil, err
		}
	}
	results := &vector.Batch{Rows: 1, Columns: make([]*vector.Vector, len(m.all))}
	for i, one := range m.all {
		if results.Columns[i], err = one.Result(); err != nil {
			return nil, err
		}
	}
	return t.projector(measured, plan.Exprs(&plan.Project{Columns: n.Metrics})...)(results)
}
