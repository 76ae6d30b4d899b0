package exec

import (
	"fmt"
	"time"

	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/vector"
)

// rowStore is a state store whose values are rows, laid out as the checkpoint has them.
type rowStore struct {
	*state.Store
	spec    *physical.State
	stats   StoreStats
	slots   []*types.Type
	times   projector
	horizon int64 // entries that expire by then go in this batch
	value   []byte
}

// withStore runs work on a store of the operator above shuffle. The state's Time reads timeColumns.
func (t *Task) withStore(spec *physical.State, shuffle plan.Node, timeColumns []expr.Column, work func(*rowStore) error) (err error) {
	s := &rowStore{spec: spec, horizon: t.Watermarks.Evict - spec.Lag}
	for _, slot := range spec.Values {
		slotType, err := parser.Type(slot.Type)
		if err != nil {
			return fmt.Errorf("the type of %s in state %s: %w", slot.Name, spec.ID, err)
		}
		s.slots = append(s.slots, slotType)
	}
	if s.Store, err = t.Host.OpenStore(spec, FixedPartitions(shuffle)); err != nil {
		return err
	}
	if spec.Time != nil {
		s.times = t.projector(timeColumns, spec.Time)
		s.Evict(s.horizon)
	}
	start := time.Now()
	err = work(s)
	if err == nil && spec.Time != nil {
		var evicted int64
		evicted, err = s.Evicted()
		s.stats.Removed = max(s.stats.Removed, evicted) // an operator has counted those that it emits
	}
	s.stats.Time = time.Since(start)
	t.Stats.AddStore(spec.ID, s.stats)
	return err
}

// expiries returns when each row expires.
func (s *rowStore) expiries(rows *vector.Batch) ([]int64, error) {
	out := make([]int64, rows.Rows)
	for i := range out {
		out[i] = state.Never
	}
	if s.times == nil {
		return out, nil
	}
	times, err := s.times(rows)
	if err != nil {
		return nil, err
	}
	ends := endOf(times.Columns[0])
	for i, end := range vector.Values[int64](ends) {
		if !ends.IsNull(i) {
			out[i] = end + s.spec.Keep
		}
	}
	return out, nil
}

// put stores one row of values.
func (s *rowStore) put(key []byte, prefix int, values *vector.Batch, row int, expiry int64) error {
	s.value = s.value[:0]
	for _, at := range s.spec.Positions {
		if at < 0 {
			s.value = rowcodec.AppendNull(s.value)
		} else {
			s.value = rowcodec.AppendExact(s.value, values.Columns[at], row)
		}
	}
	s.stats.Updated++
	return s.Put(key, prefix, s.value, expiry)
}

// valueReader decodes stored values.
type valueReader struct {
	store *rowStore
	rows  *vector.BatchBuilder
}

func (s *rowStore) newReader() *valueReader {
	return &valueReader{s, vector.NewBatchBuilder(s.slots, 0)}
}

func (r *valueReader) add(e *state.Entry) error {
	if _, err := rowcodec.DecodeRow(r.rows, e.Value); err != nil {
		return fmt.Errorf("state %s: %w", r.store.spec.ID, err)
	}
	return nil
}

// finish returns the values in the operator's order.
func (r *valueReader) finish() *vector.Batch {
	stored := r.rows.Finish()
	out := &vector.Batch{Rows: stored.Rows, Columns: make([]*vector.Vector, len(stored.Columns))}
	live := 0
	for slot, at := range r.store.spec.Positions {
		if at >= 0 {
			out.Columns[at] = stored.Columns[slot]
			live++
		}
	}
	out.Columns = out.Columns[:live]
	return out
}

// readAll decodes the entries that walk visits, a batch at a time. Keys are decoded as far as keyTypes goes.
func (s *rowStore) readAll(walk func(func(*state.Entry) error) error, keyTypes []*types.Type, each func(keys, values *vector.Batch) error) error {
	var encoded rowcodec.Rows
	values := s.newReader()
	flush := func() error {
		if encoded.Len() == 0 {
			return nil
		}
		keys, err := encoded.Decode(keyTypes)
		if err != nil {
			return fmt.Errorf("state %s: %w", s.spec.ID, err)
		}
		stored := values.finish()
		encoded.Reset()
		values.rows = vector.NewBatchBuilder(s.slots, stored.Rows)
		return each(keys, stored)
	}
	err := walk(func(e *state.Entry) error {
		encoded.Add(e.Key)
		if err := values.add(e); err != nil || encoded.Len() < vector.BatchRows {
			return err
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// expired walks the entries that go in this batch.
func (s *rowStore) expired(visit func(*state.Entry) error) error {
	return s.Expired(s.horizon, func(e *state.Entry) error {
		s.stats.Removed++
		return visit(e)
	})
}
