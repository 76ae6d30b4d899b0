package exec

import (
	"github.com/gnista-io/gnista/internal/keytable"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// maxPartialBytes keeps the table before a shuffle near the processor's cache. A key that is sent twice costs little.
const maxPartialBytes = 4 << 20

// passFactor says, once a table has hardly merged any rows, how many times as many go by before another is tried.
const passFactor = 16

func (t *Task) aggregate(n *physical.Aggregate, emit Emit) error {
	switch {
	case n.Phase == physical.Partial:
		return t.partialAggregate(n, emit)
	case n.Session >= 0:
		return t.sessionAggregate(n, emit)
	case n.State != nil:
		return t.streamAggregate(n, emit)
	}
	return t.group(n, func(g *grouping) error {
		keys, err := decodeKeys(expr.Types(n.Columns[:len(n.Keys)]), &g.table.Keys)
		if err != nil {
			return err
		}
		results, err := g.results()
		if err != nil {
			return err
		}
		return emitInSlices(beside(keys, results), emit)
	})
}

// grouping is a hash table of keys with their measures.
type grouping struct {
	*measures
	table   keytable.Table
	merging bool
	keysOf  keyer
	numbers []int32
}

func (t *Task) aggregateKeyer(n *physical.Aggregate) keyer {
	if n.Phase == physical.Final {
		return encodedKeyer()
	}
	return t.keyer(n.In[0].Output(), n.GroupKeys())
}

func (t *Task) newGrouping(n *physical.Aggregate, keysOf keyer) (g *grouping, err error) {
	g = &grouping{merging: n.Phase == physical.Final, keysOf: keysOf}
	if len(n.Keys) == 0 && n.Phase != physical.Partial {
		g.table.Add(nil) // no rows still give a result
	}
	g.measures, err = t.newMeasures(n.Measures, n.In[0].Output(), g.table.Len())
	return g, err
}

func (g *grouping) add(b *vector.Batch) error {
	keys, err := g.keysOf(b)
	if err != nil {
		return err
	}
	g.numbers = g.table.AddAll(g.numbers[:0], keys)
	g.grow(g.table.Len())
	if g.merging {
		return g.merge(g.numbers, b.Columns[1:])
	}
	return g.update(g.numbers, b)
}

// group aggregates the input of n, in as many pieces as memory demands. No key is in two.
func (t *Task) group(n *physical.Aggregate, done func(*grouping) error) error {
	keysOf := t.aggregateKeyer(n)
	input := keyedInput{rows: t.input(n.In[0]), columns: n.In[0].Output(), keys: keysOf, passing: len(n.Keys) == 0}
	return t.byKey(func(pieces []stream) error {
		g, err := t.newGrouping(n, keysOf)
		if err != nil {
			return err
		}
		if err := pieces[0](g.add); err != nil {
			return err
		}
		return done(g)
	}, input)
}

func (t *Task) partialAggregate(n *physical.Aggregate, emit Emit) error {
	keysOf := t.aggregateKeyer(n)
	var g *grouping
	rows, passRows := 0, 0 // in the table, and still to go by it
	flush := func() error {
		if g == nil {
			return nil
		}
		if g.table.Len() > rows*9/10 {
			passRows = passFactor * rows
		}
		rows = 0
		out := beside(batchOf(keyColumn(&g.table.Keys)), g.states())
		g = nil
		return emitInSlices(out, emit)
	}
	err := t.run(n.In[0], func(b *vector.Batch) (err error) {
		if passRows > 0 {
			passRows -= b.Rows
			return t.passUngrouped(n, keysOf, b, emit)
		}
		if rows += b.Rows; g == nil {
			if g, err = t.newGrouping(n, keysOf); err != nil {
				return err
			}
		}
		if err := g.add(b); err != nil || g.table.Size()+g.size() < min(t.Memory, maxPartialBytes) {
			return err
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// passUngrouped makes each row a partial aggregate of its own.
func (t *Task) passUngrouped(n *physical.Aggregate, keysOf keyer, b *vector.Batch, emit Emit) error {
	encoded, err := keysOf(b)
	if err != nil {
		return err
	}
	m, err := t.newMeasures(n.Measures, n.In[0].Output(), b.Rows)
	if err == nil {
		err = m.update(kernel.Sequence(b.Rows), b)
	}
	if err != nil {
		return err
	}
	return emit(beside(batchOf(keyColumn(encoded).Compact()), m.states()))
}

// keyColumn points into keys.
func keyColumn(keys *rowcodec.Rows) *vector.Vector {
	texts := make([]string, keys.Len())
	for i := range texts {
		texts[i] = vector.Freeze(keys.At(i))
	}
	return vector.Of(types.Binary, texts, nil)
}

func decodeKeys(columns []*types.Type, keys *rowcodec.Rows) (*vector.Batch, error) {
	out := vector.NewBatchBuilder(columns, keys.Len())
	for i := range keys.Len() {
		if _, err := rowcodec.DecodeRow(out, keys.At(i)); err != nil {
			return nil, err
		}
	}
	return out.Finish(), nil
}
