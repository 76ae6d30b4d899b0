package exec

import (
	"encoding/binary"
	"slices"

	"github.com/gnista-io/gnista/internal/keytable"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/vector"
)

// rowIDBytes is the suffix of a stored row's key: its batch, and its number within the task.
const rowIDBytes = 16

// streamJoiner joins each side's new rows with the other's stored and new ones.
// A stored value is whether the row has been matched, then the row.
type streamJoiner struct {
	task    *Task
	node    *physical.StreamJoin
	emit    Emit
	matcher *matcher
	sides   [2]joinSide
	stored  uint64 // rows so far
}

type joinSide struct {
	columns []expr.Column
	store   *rowStore
	guard   selector
	keysOf  keyer
}

// joinRows is some rows of one side, with what a store needs to know of them.
type joinRows struct {
	*vector.Batch
	matched []bool

	distinct keytable.Table // of new rows: their keys, and which each has
	keyOf    []int32

	storeKeys rowcodec.Rows // of stored rows
	expiries  []int64
}

func (t *Task) streamJoin(n *physical.StreamJoin, emit Emit) error {
	j := &streamJoiner{task: t, node: n, emit: emit, matcher: t.newMatcher(n.JoinKeys, n.In[0].Output(), n.In[1].Output())}
	var inputs []keyedInput
	for i, keys := range [2][]*expr.Expr{n.Left, n.Right} {
		columns := n.In[i].Output()
		j.sides[i] = joinSide{columns: columns, guard: t.selector(columns, plan.And(n.Guards[i])), keysOf: t.keyer(columns, keys)}
		inputs = append(inputs, keyedInput{from: n.In[i], keys: j.sides[i].keysOf})
	}
	return t.withStore(n.Sides[0], n.In[0], j.sides[0].columns, func(left *rowStore) error {
		return t.withStore(n.Sides[1], n.In[1], j.sides[1].columns, func(right *rowStore) error {
			j.sides[0].store, j.sides[1].store = left, right
			if err := t.byKey(j.join, inputs...); err != nil {
				return err
			}
			if err := j.emitExpired(0); err != nil {
				return err
			}
			return j.emitExpired(1)
		})
	})
}

func (j *streamJoiner) join(pieces []stream) (err error) {
	var fresh [2]*joinRows
	for side := range fresh {
		if fresh[side], err = j.admit(side, pieces[side]); err != nil {
			return err
		}
	}
	err = j.eachStored(1, &fresh[0].distinct.Keys, func(old *joinRows) error {
		table, err := j.matcher.build(1, old.Batch)
		if err != nil {
			return err
		}
		return j.pair(fresh[0], old, table)
	})
	if err != nil {
		return err
	}
	table, err := j.matcher.build(1, fresh[1].Batch)
	if err != nil {
		return err
	}
	if err := j.eachStored(0, &fresh[1].distinct.Keys, func(old *joinRows) error { return j.pair(old, fresh[1], table) }); err != nil {
		return err
	}
	if err := j.pair(fresh[0], fresh[1], table); err != nil {
		return err
	}
	if err := j.save(0, fresh[0]); err != nil {
		return err
	}
	return j.save(1, fresh[1])
}

// admit gathers a side's new rows. One that fails the side's guard can never match, and leaves at once.
func (j *streamJoiner) admit(side int, input stream) (rows *joinRows, err error) {
	s := &j.sides[side]
	rows = &joinRows{}
	rows.Batch, err = collect(func(emit Emit) error {
		return input(func(b *vector.Batch) error {
			passed, err := s.guard(b)
			if err != nil {
				return err
			}
			if len(passed) < b.Rows {
				failed := rowsWhere(b.Rows, func(i int) bool { _, ok := slices.BinarySearch(passed, int32(i)); return !ok })
				if err := j.emitUnmatched(side, b.Take(failed)); err != nil {
					return err
				}
			}
			b = keep(b, passed)
			keys, err := s.keysOf(b)
			if err != nil {
				return err
			}
			rows.keyOf = rows.distinct.AddAll(rows.keyOf, keys)
			return emit(b)
		})
	}, s.columns)
	rows.matched = make([]bool, rows.Rows)
	return rows, err
}

// eachStored has a side's stored rows of some keys matched, as many at a time as fit memory.
func (j *streamJoiner) eachStored(side int, keys *rowcodec.Rows, match func(*joinRows) error) error {
	store := j.sides[side].store
	rows, reader, size := &joinRows{}, store.newReader(), 0
	flush := func() error {
		some := rows
		some.matched, some.Batch = splitMatched(reader.finish())
		if rows, reader, size = (&joinRows{}), store.newReader(), 0; some.Rows == 0 {
			return nil
		}
		before := slices.Clone(some.matched)
		if err := match(some); err != nil {
			return err
		}
		return j.noteMatches(side, some, before)
	}
	err := store.Scan(keys, func(_ int, e *state.Entry) error {
		rows.storeKeys.Add(e.Key)
		rows.expiries, size = append(rows.expiries, e.Expiry), size+len(e.Key)+len(e.Value)+rowOverhead
		if err := reader.add(e); err != nil || size <= j.task.Memory/2 {
			return err
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

func splitMatched(values *vector.Batch) (matched []bool, rows *vector.Batch) {
	return slices.Clone(vector.Values[bool](values.Columns[0])), &vector.Batch{Rows: values.Rows, Columns: values.Columns[1:]}
}

func (r *joinRows) values() *vector.Batch {
	return beside(batchOf(vector.Of(types.Boolean, r.matched, nil)), r.Batch)
}

// pair emits the matches between some left rows and some right rows, of which table was built.
func (j *streamJoiner) pair(left, right *joinRows, table *joinTable) error {
	if right.Rows == 0 {
		return nil
	}
	semi, before := j.node.Kind == plan.LeftSemi, slices.Clone(left.matched)
	err := j.matcher.match(left.Batch, table, left.matched, semi, func(l, r []int32) error {
		if semi {
			return nil
		}
		for _, row := range r {
			right.matched[row] = true
		}
		return j.emit(beside(left.Take(l), right.Take(r)))
	})
	if err != nil || !semi {
		return err
	}
	return emitInSlices(left.Take(rowsWhere(left.Rows, func(i int) bool { return left.matched[i] && !before[i] })), j.emit)
}

// noteMatches rewrites the stored rows that have found their first match. It does so for
// every kind of join, so that a restart may change the kind.
func (j *streamJoiner) noteMatches(side int, rows *joinRows, before []bool) error {
	values := rows.values()
	for i, matched := range rows.matched {
		if key := rows.storeKeys.At(i); matched && !before[i] {
			if err := j.sides[side].store.put(key, len(key)-rowIDBytes, values, i, rows.expiries[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// save stores the new rows that may still be matched.
func (j *streamJoiner) save(side int, rows *joinRows) error {
	store, values := j.sides[side].store, rows.values()
	expiries, err := store.expiries(rows.Batch)
	if err != nil {
		return err
	}
	var unmatched []int32
	var key []byte
	for i, expiry := range expiries {
		if expiry <= store.horizon || j.node.Kind == plan.LeftSemi && rows.matched[i] {
			if !rows.matched[i] {
				unmatched = append(unmatched, int32(i))
			}
			continue
		}
		j.stored++
		key = append(key[:0], rows.distinct.Keys.At(int(rows.keyOf[i]))...)
		key = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, uint64(j.task.Batch)), j.stored)
		if err := store.put(key, len(key)-rowIDBytes, values, i, expiry); err != nil {
			return err
		}
	}
	if !store.spec.IndexExpiry {
		return nil
	}
	return j.emitUnmatched(side, rows.Take(unmatched))
}

func (j *streamJoiner) emitExpired(side int) error {
	store := j.sides[side].store
	if !store.spec.IndexExpiry {
		return nil
	}
	return store.readAll(store.expired, nil, func(_, values *vector.Batch) error {
		matched, rows := splitMatched(values)
		return j.emitUnmatched(side, keep(rows, rowsWhere(rows.Rows, func(i int) bool { return !matched[i] })))
	})
}

// emitUnmatched pads rows with nulls, if they are of an outer side.
func (j *streamJoiner) emitUnmatched(side int, rows *vector.Batch) error {
	if !j.node.Sides[side].IndexExpiry {
		return nil
	}
	return emitInSlices(rows, func(b *vector.Batch) error {
		if side == 0 {
			return j.emit(beside(b, nullRows(j.sides[1].columns, b.Rows)))
		}
		return j.emit(beside(nullRows(j.sides[0].columns, b.Rows), b))
	})
}
