package exec

import (
	"encoding/binary"

	"github.com/gnista-io/gnista/internal/keytable"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/vector"
)

// measures accumulates several aggregate calls over numbered groups. Its states and results end it.
type measures struct {
	task   *Task
	input  []expr.Column
	all    []measure
	groups int
}

type measure struct {
	function.Accumulator
	call *expr.Aggregate
	// These are compiled at the first row, since many measures only merge.
	filter selector
	args   projector
	seen   keytable.Table // for DISTINCT: each group with each of its values
}

func (t *Task) newMeasures(calls []plan.Measure, input []expr.Column, groups int) (*measures, error) {
	m := &measures{task: t, input: input}
	for _, c := range calls {
		accumulator, err := function.NewAccumulator(c.Call, &t.Functions)
		if err != nil {
			return nil, err
		}
		m.all = append(m.all, measure{Accumulator: accumulator, call: c.Call})
	}
	m.grow(groups)
	return m, nil
}

func (m *measures) grow(groups int) {
	m.groups = groups
	for i := range m.all {
		m.all[i].Grow(groups)
	}
}

func (m *measures) size() (bytes int) {
	for i := range m.all {
		bytes += m.all[i].Size()
	}
	return bytes
}

// update adds rows of the input.
func (m *measures) update(groups []int32, b *vector.Batch) error {
	for i := range m.all {
		one := &m.all[i]
		if one.args == nil {
			one.filter, one.args = m.task.selector(m.input, one.call.Filter), m.task.projector(m.input, one.call.Args...)
		}
		if err := one.update(groups, b); err != nil {
			return err
		}
	}
	return nil
}

func (m *measure) update(groups []int32, b *vector.Batch) error {
	if m.call.Filter != nil {
		rows, err := m.filter(b)
		if err != nil {
			return err
		}
		groups, b = pick(groups, rows), keep(b, rows)
	}
	args, err := m.args(b)
	if err != nil {
		return err
	}
	if m.call.Distinct {
		rows := m.unseen(groups, args)
		groups, args = pick(groups, rows), keep(args, rows)
	}
	return m.Update(groups, args.Columns)
}

func (m *measure) unseen(groups []int32, args *vector.Batch) []int32 {
	var key []byte
	return rowsWhere(args.Rows, func(row int) bool {
		key = binary.AppendUvarint(key[:0], uint64(groups[row]))
		for _, arg := range args.Columns {
			key = rowcodec.AppendKey(key, arg, row)
		}
		_, added := m.seen.Add(key)
		return added
	})
}

// merge adds rows that have one state for each measure.
func (m *measures) merge(groups []int32, states []*vector.Vector) error {
	for i := range m.all {
		if err := m.all[i].Merge(groups, states[i]); err != nil {
			return err
		}
	}
	return nil
}

func (m *measures) states() *vector.Batch {
	out := &vector.Batch{Rows: m.groups}
	for i := range m.all {
		out.Columns = append(out.Columns, m.all[i].State())
	}
	return out
}

func (m *measures) results() (*vector.Batch, error) {
	out := &vector.Batch{Rows: m.groups}
	for i := range m.all {
		result, err := m.all[i].Result()
		if err != nil {
			return nil, err
		}
		out.Columns = append(out.Columns, result)
	}
	return out, nil
}

// resultsOf returns the result of each row of states.
func (t *Task) resultsOf(calls []plan.Measure, states *vector.Batch) (*vector.Batch, error) {
	m, err := t.newMeasures(calls, nil, states.Rows)
	if err != nil {
		return nil, err
	}
	if err := m.merge(kernel.Sequence(states.Rows), states.Columns); err != nil {
		return nil, err
	}
	return m.results()
}

func pick[T any](values []T, rows []int32) []T {
	out := make([]T, len(rows))
	for i, row := range rows {
		out[i] = values[row]
	}
	return out
}
