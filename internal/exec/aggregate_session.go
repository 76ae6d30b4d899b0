package exec

import (
	"cmp"
	"slices"

	"github.com/gnista-io/gnista/internal/keytable"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/vector"
)

// sessionizer aggregates by session. In a store, the prefix of a session's key is the other keys and
// its suffix is the window, so all sessions of a key are read together.
type sessionizer struct {
	task     *Task
	node     *physical.Aggregate
	emit     Emit
	store    *rowStore     // nil in a batch query
	keyTypes []*types.Type // the other keys, then the window
	keysOf   keyer
	windowOf projector
}

func (t *Task) sessionAggregate(n *physical.Aggregate, emit Emit) error {
	input := n.In[0].Output()
	z := &sessionizer{task: t, node: n, emit: emit, keysOf: t.aggregateKeyer(n), windowOf: t.projector(input, n.Keys[n.Session].Expr)}
	keyTypes := expr.Types(n.Columns[:len(n.Keys)])
	z.keyTypes = append(slices.Delete(keyTypes, n.Session, n.Session+1), n.Columns[n.Session].Type)
	addRows := func() error {
		return t.byKey(func(pieces []stream) error { return z.add(pieces[0]) }, keyedInput{from: n.In[0], keys: z.keysOf})
	}
	if n.State == nil {
		return addRows()
	}
	return t.withStore(n.State, n.In[0], n.Columns[n.Session:n.Session+1], func(s *rowStore) error {
		z.store = s
		if err := addRows(); err != nil {
			return err
		}
		return s.readAll(t.dueEntries(s), z.keyTypes, z.emitSessions)
	})
}

// emitSessions takes keys in the order of keyTypes.
func (z *sessionizer) emitSessions(keys, states *vector.Batch) error {
	results, err := z.task.resultsOf(z.node.Measures, states)
	if err != nil {
		return err
	}
	last := len(keys.Columns) - 1
	ordered := slices.Insert(slices.Clone(keys.Columns[:last]), z.node.Session, keys.Columns[last])
	return emitInSlices(beside(batchOf(ordered...), results), z.emit)
}

// spans is a list of time ranges, each of a numbered key.
type spans struct {
	keys         []int32
	starts, ends []int64
}

func (s *spans) addWindows(windows *vector.Vector) {
	s.starts = append(s.starts, vector.Values[int64](windows.Children[0])...)
	s.ends = append(s.ends, vector.Values[int64](windows.Children[1])...)
}

// merge joins the ranges of each key that touch, and returns which session each has become.
func (s *spans) merge(keyCount int) (sessions spans, sessionOf []int32) {
	sessionOf = make([]int32, len(s.keys))
	firsts, members := groupRows(s.keys, keyCount)
	type span struct {
		start, end int64
		number     int32
	}
	var own []span // side by side, so that sorting stays in the cache
	for key := range keyCount {
		own = own[:0]
		for _, i := range members[firsts[key]:firsts[key+1]] {
			own = append(own, span{s.starts[i], s.ends[i], i})
		}
		slices.SortFunc(own, func(a, b span) int { return cmp.Compare(a.start, b.start) })
		for n, one := range own {
			if last := len(sessions.keys) - 1; n > 0 && one.start <= sessions.ends[last] {
				sessions.ends[last] = max(sessions.ends[last], one.end)
			} else {
				sessions.keys = append(sessions.keys, int32(key))
				sessions.starts, sessions.ends = append(sessions.starts, one.start), append(sessions.ends, one.end)
			}
			sessionOf[one.number] = int32(len(sessions.keys) - 1)
		}
	}
	return sessions, sessionOf
}

func (z *sessionizer) add(rows stream) error {
	var (
		table   keytable.Table
		ranges  spans // of the rows, then of the stored sessions
		batches []*vector.Batch
	)
	err := rows(func(b *vector.Batch) error {
		keys, err := z.keysOf(b)
		if err != nil {
			return err
		}
		windows, err := z.windowOf(b)
		if err != nil {
			return err
		}
		ranges.keys, batches = table.AddAll(ranges.keys, keys), append(batches, b)
		ranges.addWindows(windows.Columns[0])
		return nil
	})
	if err != nil || len(batches) == 0 {
		return err
	}
	rowCount := len(ranges.keys)
	stored, err := z.takeStored(&table.Keys, &ranges)
	if err != nil {
		return err
	}
	sessions, sessionOf := ranges.merge(table.Len())
	m, err := z.task.newMeasures(z.node.Measures, z.node.In[0].Output(), len(sessions.keys))
	if err == nil && stored != nil {
		err = m.merge(sessionOf[rowCount:], stored.Columns)
	}
	for _, b := range batches {
		if err == nil {
			err, sessionOf = m.update(sessionOf[:b.Rows], b), sessionOf[b.Rows:]
		}
	}
	if err != nil {
		return err
	}
	return z.finish(&table.Keys, sessions, m.states())
}

// takeStored removes the stored sessions of some keys, adds their ranges, and returns their states.
func (z *sessionizer) takeStored(keys *rowcodec.Rows, ranges *spans) (*vector.Batch, error) {
	if z.store == nil {
		return nil, nil
	}
	states, windows := z.store.newReader(), vector.NewBuilder(z.keyTypes[len(z.keyTypes)-1], 0)
	err := z.store.Scan(keys, func(key int, e *state.Entry) error {
		prefix := len(keys.At(key))
		ranges.keys = append(ranges.keys, int32(key))
		if _, err := rowcodec.Decode(windows, e.Key[prefix:]); err != nil {
			return err
		}
		if err := states.add(e); err != nil {
			return err
		}
		return z.store.Delete(e.Key, prefix, e.Expiry)
	})
	if err != nil {
		return nil, err
	}
	ranges.addWindows(windows.Finish())
	return states.finish(), nil
}

// finish stores the sessions that are open and emits the rest.
func (z *sessionizer) finish(encoded *rowcodec.Rows, sessions spans, states *vector.Batch) error {
	last := len(z.keyTypes) - 1
	keys, err := encoded.Decode(z.keyTypes[:last])
	if err != nil {
		return err
	}
	windows := batchOf(windowsOf(z.keyTypes[last], sessions.starts, sessions.ends))
	keys = beside(keys.Take(sessions.keys), windows)
	if z.store == nil {
		return z.emitSessions(keys, states)
	}
	expiries, err := z.store.expiries(windows)
	if err != nil {
		return err
	}
	var closed []int32
	var key []byte
	for i, expiry := range expiries {
		if expiry <= z.store.horizon {
			closed = append(closed, int32(i))
			continue
		}
		prefix := encoded.At(int(sessions.keys[i]))
		key = rowcodec.AppendKey(append(key[:0], prefix...), windows.Columns[0], i)
		if err := z.store.put(key, len(prefix), states, i, expiry); err != nil {
			return err
		}
	}
	return z.emitSessions(keep(keys, closed), keep(states, closed))
}
