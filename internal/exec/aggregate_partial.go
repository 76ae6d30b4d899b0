package exec

import (
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// maxPartialBytes keeps the table before a shuffle near the processor's cache. A key that is sent twice costs little.
const maxPartialBytes = 4 << 20

// passFactor says, once a table has hardly merged any rows, how many times as many go by before another is tried.
const passFactor = 16

// partialAggregate merges what rows it cheaply can before a shuffle.
type partialAggregate struct {
	task   *Task
	node   *physical.Aggregate
	keysOf keyer
	emit   Emit

	groups         *grouping
	rows, passRows int // in the table, and still to go by it
}

func (t *Task) partialAggregate(n *physical.Aggregate, emit Emit) (err error) {
	p := &partialAggregate{task: t, node: n, keysOf: t.aggregateKeyer(n), emit: emit}
	if s := t.slidingUnder(n); s != nil {
		err = s.run(p)
	} else {
		err = t.run(n.In[0], p.add)
	}
	if err != nil {
		return err
	}
	return p.flush()
}

func (p *partialAggregate) add(b *vector.Batch) error {
	if p.passRows > 0 {
		p.passRows -= b.Rows
		return p.pass(b)
	}
	return p.addWith(b.Rows, func(g *grouping) error { return g.add(b) })
}

func (p *partialAggregate) addWith(rows int, add func(*grouping) error) (err error) {
	if p.rows += rows; p.groups == nil {
		if p.groups, err = p.task.newGrouping(p.node, p.keysOf); err != nil {
			return err
		}
	}
	g := p.groups
	if err := add(g); err != nil || g.table.Size()+g.size() < min(p.task.Memory, maxPartialBytes) {
		return err
	}
	return p.flush()
}

func (p *partialAggregate) flush() error {
	g := p.groups
	if g == nil {
		return nil
	}
	if g.table.Len() > p.rows*9/10 {
		p.passRows = passFactor * p.rows
	}
	p.groups, p.rows = nil, 0
	return emitInSlices(g.partials(), p.emit)
}

// pass makes each row a partial aggregate of its own.
func (p *partialAggregate) pass(b *vector.Batch) error {
	encoded, err := p.keysOf(b)
	if err != nil {
		return err
	}
	m, err := p.task.newMeasures(p.node.Measures, p.node.In[0].Output(), b.Rows)
	if err == nil {
		err = m.update(kernel.Sequence(b.Rows), b)
	}
	if err != nil {
		return err
	}
	return p.emit(beside(batchOf(keyColumn(encoded.Clone())), m.states()))
}

// keyColumn points into keys.
func keyColumn(keys *rowcodec.Rows) *vector.Vector {
	texts := make([]string, keys.Len())
	for i := range texts {
		texts[i] = vector.Freeze(keys.At(i))
	}
	return vector.Of(types.Binary, texts, nil)
}
