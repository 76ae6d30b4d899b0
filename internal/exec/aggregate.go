package exec

import (
	"github.com/gnista-io/gnista/internal/keytable"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/vector"
)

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
		keys, err := g.table.Keys.Decode(expr.Types(n.Columns[:len(n.Keys)]))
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
	panes   panes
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
	input := keyedInput{from: n.In[0], keys: keysOf, passing: len(n.Keys) == 0}
	var whole *grouping
	if n.Phase == physical.Final && !input.passing {
		input.reduce = func(rows stream, rest Emit) (err error) {
			whole, err = t.mergeWhileItFits(n, keysOf, rows, rest)
			return err
		}
	}
	return t.byKey(func(pieces []stream) error {
		if g := whole; g != nil {
			whole = nil // so that it is not kept beside the next
			return done(g)
		}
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

// mergeWhileItFits merges partial aggregates as they come, and returns the groups. If these outgrow
// memory it returns nil, and has given them to overflow as partial aggregates, followed by the rest.
func (t *Task) mergeWhileItFits(n *physical.Aggregate, keysOf keyer, rows stream, overflow Emit) (*grouping, error) {
	g, err := t.newGrouping(n, keysOf)
	if err != nil {
		return nil, err
	}
	err = rows(func(b *vector.Batch) error {
		if g == nil {
			return overflow(b)
		}
		if err := g.add(b); err != nil || g.table.Size()+g.size()+rowOverhead*g.table.Len() <= t.Memory {
			return err
		}
		partials := g.partials()
		g = nil
		return emitInSlices(partials, overflow)
	})
	return g, err
}

// partials returns each group as its key's bytes and its states.
func (g *grouping) partials() *vector.Batch {
	return beside(batchOf(keyColumn(&g.table.Keys)), g.states())
}
