package exec

import (
	"github.com/gnista-io/gnista/internal/keytable"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/vector"
)

func (t *Task) deduplicate(n *physical.Deduplicate, emit Emit) error {
	input := keyedInput{from: n.In[0], keys: t.keyer(n.Columns, n.Keys)}
	if n.State == nil {
		return t.byKey(func(pieces []stream) error { return firstOfEachKey(pieces[0], input.keys, &keytable.Table{}, emit) }, input)
	}
	return t.withStore(n.State, n.In[0], n.Columns, func(s *rowStore) error {
		return t.byKey(func(pieces []stream) error {
			var table keytable.Table
			firsts, err := collect(func(emit Emit) error { return firstOfEachKey(pieces[0], input.keys, &table, emit) }, n.Columns)
			if err != nil {
				return err
			}
			unseen, err := s.remember(&table.Keys, firsts)
			if err != nil {
				return err
			}
			return emitInSlices(keep(firsts, unseen), emit)
		}, input)
	})
}

func firstOfEachKey(rows stream, keysOf keyer, seen *keytable.Table, emit Emit) error {
	return rows(func(b *vector.Batch) error {
		keys, err := keysOf(b)
		if err != nil {
			return err
		}
		return emit(keep(b, rowsWhere(b.Rows, func(i int) bool {
			_, added := seen.Add(keys.At(i))
			return added
		})))
	})
}

// remember stores the keys that are new, one for each of rows, and returns which those are.
func (s *rowStore) remember(keys *rowcodec.Rows, rows *vector.Batch) ([]int32, error) {
	seen := make([]bool, keys.Len())
	if err := s.Scan(keys, func(i int, _ *state.Entry) error { seen[i] = true; return nil }); err != nil {
		return nil, err
	}
	expiries, err := s.expiries(rows)
	if err != nil {
		return nil, err
	}
	unseen := rowsWhere(len(seen), func(i int) bool { return !seen[i] })
	for _, i := range unseen {
		if key := keys.At(int(i)); expiries[i] > s.horizon {
			if err := s.put(key, len(key), nil, 0, expiries[i]); err != nil {
				return nil, err
			}
		}
	}
	return unseen, nil
}

func (t *Task) streamLimit(n *physical.StreamLimit, emit Emit) error {
	return t.withStore(n.State, n.In[0], nil, func(s *rowStore) error {
		var before int64
		err := s.readAll(s.All, nil, func(_, values *vector.Batch) error {
			before = vector.Values[int64](values.Columns[0])[0]
			return nil
		})
		if err != nil {
			return err
		}
		count := before
		err = t.transform(n.In[0], emit, func(b *vector.Batch) (*vector.Batch, error) {
			rows := min(int64(b.Rows), max(n.Count-count, 0))
			count += rows
			return b.Slice(0, int(rows)), nil
		})
		if err != nil || count == before {
			return err
		}
		return s.put(nil, 0, batchOf(vector.Of(types.Long, []int64{count}, nil)), 0, state.Never)
	})
}
