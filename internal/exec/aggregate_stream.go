package exec

import (
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/vector"
)

// streamAggregate folds a batch's partial aggregates into the stored ones, touching each key once.
func (t *Task) streamAggregate(n *physical.Aggregate, emit Emit) error {
	keyColumns := n.Columns[:len(n.Keys)]
	emitGroups := func(keys, states *vector.Batch) error {
		results, err := t.resultsOf(n.Measures, states)
		if err != nil {
			return err
		}
		return emitInSlices(beside(keys, results), emit)
	}
	return t.withStore(n.State, n.In[0], keyColumns, func(s *rowStore) error {
		if err := t.group(n, func(g *grouping) error { return t.storeGroups(n, s, g, emitGroups) }); err != nil {
			return err
		}
		if t.Mode == connector.Update {
			return nil
		}
		return s.readAll(t.dueEntries(s), expr.Types(keyColumns), emitGroups)
	})
}

// dueEntries walks what an aggregate emits from its store: the closed groups, or in complete mode all.
func (t *Task) dueEntries(s *rowStore) func(func(*state.Entry) error) error {
	if t.Mode == connector.Complete {
		return s.All
	}
	return s.expired
}

func (t *Task) storeGroups(n *physical.Aggregate, s *rowStore, g *grouping, emitGroups func(keys, states *vector.Batch) error) error {
	encoded := &g.table.Keys
	states, wasStored, err := t.withStoredStates(n, s, g)
	if err != nil {
		return err
	}
	keys, err := encoded.Decode(expr.Types(n.Columns[:len(n.Keys)]))
	if err != nil {
		return err
	}
	expiries, err := s.expiries(keys)
	if err != nil {
		return err
	}
	var closed []int32 // these never reach the store
	for i, expiry := range expiries {
		key := encoded.At(i)
		if expiry > s.horizon {
			err = s.put(key, len(key), states, i, expiry)
		} else if closed = append(closed, int32(i)); wasStored[i] {
			s.stats.Removed++
			err = s.Delete(key, len(key), expiry)
		}
		if err != nil {
			return err
		}
	}
	if t.Mode == connector.Update {
		return emitGroups(keys, states)
	}
	return emitGroups(keep(keys, closed), keep(states, closed))
}

// withStoredStates returns the state of each group after that of earlier batches, and which groups had one.
func (t *Task) withStoredStates(n *physical.Aggregate, s *rowStore, g *grouping) (states *vector.Batch, wasStored []bool, err error) {
	stored, wasStored := s.newReader(), make([]bool, g.table.Len())
	var groups []int32
	err = s.Scan(&g.table.Keys, func(group int, e *state.Entry) error {
		groups, wasStored[group] = append(groups, int32(group)), true
		return stored.add(e)
	})
	if states = g.states(); err != nil || len(groups) == 0 {
		return states, wasStored, err
	}
	both, err := t.newMeasures(n.Measures, nil, len(groups))
	if err != nil {
		return nil, nil, err
	}
	for _, part := range []*vector.Batch{stored.finish(), states.Take(groups)} {
		if err := both.merge(kernel.Sequence(len(groups)), part.Columns); err != nil {
			return nil, nil, err
		}
	}
	return replaced(states, groups, both.states()), wasStored, nil
}

// replaced returns b with others in place of some rows.
func replaced(b *vector.Batch, rows []int32, others *vector.Batch) *vector.Batch {
	order := kernel.Sequence(b.Rows)
	for i, row := range rows {
		order[row] = int32(b.Rows + i)
	}
	out := &vector.Batch{Rows: b.Rows, Columns: make([]*vector.Vector, len(b.Columns))}
	for c, column := range b.Columns {
		out.Columns[c] = vector.Concat(column, others.Columns[c]).Take(order)
	}
	return out
}
