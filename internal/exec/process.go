package exec

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/gnista-io/gnista/internal/keytable"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/usercode"
	"github.com/gnista-io/gnista/internal/vector"
)

// groupsPerLoad is how many keys have all their state in memory at once.
const groupsPerLoad = 1 << 14

// processRun calls a stateful function for each key with rows, and then for each timer that is due.
type processRun struct {
	task     *Task
	node     *physical.Process
	emit     Emit
	code     usercode.Processor
	keyTypes []*types.Type

	values, timers *rowStore // nil in a batch query, and the second without timers
	earliestTimer  int64     // a timer that is set for before this fires then
}

func (t *Task) process(n *physical.Process, emit Emit) (err error) {
	input := n.In[0].Output()
	keys, rows := input[:len(n.Keys)], input[len(n.Keys):]
	p := &processRun{task: t, node: n, emit: emit, keyTypes: expr.Types(keys), earliestTimer: math.MinInt64}
	if p.code, err = t.startProcessor(n, expr.Fields(keys), expr.Fields(rows)); err != nil {
		return err
	}
	if len(n.Stores) == 0 {
		return p.run()
	}
	return t.withStore(n.Stores[0], n.In[0], nil, func(values *rowStore) error {
		p.values = values
		if values.Evict(t.Functions.Now); len(n.Stores) == 1 {
			return p.run()
		}
		return t.withStore(n.Stores[1], n.In[0], nil, func(timers *rowStore) error {
			if p.timers = timers; n.Time == plan.ProcessingTime {
				timers.horizon = t.Functions.Now
			}
			timers.Evict(timers.horizon)
			return p.run()
		})
	})
}

func (p *processRun) run() error {
	columns := p.node.In[0].Output()
	input := keyedInput{from: p.node.In[0], keys: p.task.keyer(columns, p.node.Keys)}
	err := p.task.byKey(func(pieces []stream) error {
		rows, err := collect(pieces[0], columns)
		if err != nil {
			return err
		}
		return p.handleRows(rows, input.keys)
	}, input)
	if err == nil && p.timers != nil {
		err = p.fireTimers()
	}
	return cmp.Or(err, p.flush(1))
}

func (p *processRun) handleRows(rows *vector.Batch, keysOf keyer) error {
	encoded, err := keysOf(rows)
	if err != nil {
		return err
	}
	var table keytable.Table
	keys, numbers := &table.Keys, table.AddAll(nil, encoded)
	if p.values != nil && keys.Len() > groupsPerLoad {
		keys = byRisingHash(keys, numbers)
	}
	starts, members := groupRows(numbers, keys.Len())
	rows = (&vector.Batch{Columns: rows.Columns[len(p.keyTypes):]}).Take(members)
	return p.forEachKey(keys, starts, rows, p.code.OnRows)
}

// byRisingHash returns keys in the order of a store, so that each load reads and writes a stretch of its own, and renumbers rows to match.
func byRisingHash(keys *rowcodec.Rows, numbers []int32) *rowcodec.Rows {
	var sorted rowcodec.Rows
	places := make([]int32, keys.Len())
	for place, number := range state.Order(keys) {
		sorted.Add(keys.At(number))
		places[number] = int32(place)
	}
	for row, number := range numbers {
		numbers[row] = places[number]
	}
	return &sorted
}

func (p *processRun) fireTimers() error {
	var keys keytable.Table
	err := p.timers.expired(func(e *state.Entry) error {
		keys.Add(e.Key[:len(e.Key)-timerBytes])
		return nil
	})
	if err != nil {
		return err
	}
	p.earliestTimer = p.timers.horizon + 1
	return p.forEachKey(&keys.Keys, make([]int32, keys.Len()+1), nil, func(g *usercode.Group, key, _, _ int) error {
		for _, at := range slices.Sorted(maps.Keys(g.Timers)) {
			timer := g.Timers[at]
			if !timer.Present || timer.Changed || timer.Expiry > p.timers.horizon {
				continue
			}
			delete(g.Timers, at) // the store drops it as expired
			if err := p.code.OnTimer(g, key, at); err != nil {
				return err
			}
		}
		return nil
	})
}

// forEachKey loads each key's state, calls the function, and saves what it has changed. Key i has the rows from starts[i] on.
func (p *processRun) forEachKey(keys *rowcodec.Rows, starts []int32, rows *vector.Batch, call func(g *usercode.Group, key, from, to int) error) error {
	for first := 0; first < keys.Len(); first += groupsPerLoad {
		var some rowcodec.Rows
		for i := first; i < min(first+groupsPerLoad, keys.Len()); i++ {
			some.Add(keys.At(i))
		}
		groups, err := p.begin(&some, rows, starts[first], starts[first+some.Len()])
		if err != nil {
			return err
		}
		for i := range groups {
			from, to := int(starts[first+i]-starts[first]), int(starts[first+i+1]-starts[first])
			if err := call(&groups[i], i, from, to); err != nil {
				return err
			}
			if err := cmp.Or(p.flush(vector.BatchRows), p.task.Ctx.Err()); err != nil {
				return err
			}
		}
		if later, ok := p.code.(usercode.Deferring); ok {
			err = later.Run(func(b *vector.Batch) error { return emitInSlices(b, p.emit) })
		}
		for i := 0; i < len(groups) && err == nil; i++ {
			err = p.save(some.At(i), &groups[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *processRun) begin(encoded *rowcodec.Rows, rows *vector.Batch, from, to int32) ([]usercode.Group, error) {
	keys, err := encoded.Decode(p.keyTypes)
	if err != nil {
		return nil, err
	}
	if rows != nil {
		rows = rows.Slice(int(from), int(to))
	}
	if err := p.code.Begin(keys, rows); err != nil {
		return nil, err
	}
	return p.load(encoded)
}

func (p *processRun) flush(least int) error {
	out, err := p.code.Output(least)
	if out == nil || err != nil {
		return err
	}
	return emitInSlices(out, p.emit)
}
