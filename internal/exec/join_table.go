package exec

import (
	"slices"

	"github.com/gnista-io/gnista/internal/keytable"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/vector"
)

// joinTable finds rows by their key. Once built it is safe for concurrent use.
type joinTable struct {
	rows            *vector.Batch
	keys            keytable.Table
	starts, members []int32
}

// matcher pairs the rows of a join's left side with those of its right.
type matcher struct {
	keysOf   [2]projector
	nullSafe []bool
	keys     rowcodec.Rows

	rest        selector // nil without a further condition
	restColumns [2][]int // what it reads of each side
}

func (t *Task) newMatcher(on physical.JoinKeys, left, right []expr.Column) *matcher {
	m := &matcher{keysOf: [2]projector{t.projector(left, on.Left...), t.projector(right, on.Right...)}, nullSafe: on.NullSafe}
	if on.Rest == nil {
		return m
	}
	var read []expr.Column
	for side, columns := range [2][]expr.Column{left, right} {
		for i, c := range columns {
			if slices.Contains(expr.Columns(on.Rest), c.ID) {
				read, m.restColumns[side] = append(read, c), append(m.restColumns[side], i)
			}
		}
	}
	m.rest = t.selector(read, on.Rest)
	return m
}

// number appends what lookUp says of each row's key, or -1 where a null in the key matches nothing.
func (m *matcher) number(numbers []int32, side int, b *vector.Batch, lookUp func(key []byte) int32) ([]int32, error) {
	columns, err := m.keysOf[side](b)
	if err != nil {
		return nil, err
	}
	var nulls []bool
	for i, v := range columns.Columns {
		if !m.nullSafe[i] {
			nulls = vector.EitherNull(nulls, v.Nulls)
		}
	}
	m.keys.SetKeys(columns)
	for row := range b.Rows {
		if nulls != nil && nulls[row] {
			numbers = append(numbers, -1)
		} else {
			numbers = append(numbers, lookUp(m.keys.At(row)))
		}
	}
	return numbers, nil
}

// build makes a table of one side's rows.
func (m *matcher) build(side int, rows *vector.Batch) (*joinTable, error) {
	table := &joinTable{rows: rows}
	numbers := make([]int32, 0, rows.Rows)
	err := emitInSlices(rows, func(b *vector.Batch) (err error) {
		numbers, err = m.number(numbers, side, b, func(key []byte) int32 {
			number, _ := table.keys.Add(key)
			return number
		})
		return err
	})
	table.starts, table.members = groupRows(numbers, table.keys.Len())
	return table, err
}

// match passes on, by left row, the pairs of a row of left and one of the right table that meet the condition.
// It sets matched for those left rows. With firstOnly it need not find a left row's further matches.
func (m *matcher) match(left *vector.Batch, right *joinTable, matched []bool, firstOnly bool, found func(left, right []int32) error) error {
	numbers, err := m.number(make([]int32, 0, left.Rows), 0, left, right.keys.Find)
	if err != nil {
		return err
	}
	pairs := pairBuffer{flush: func(l, r []int32) error {
		if m.rest != nil {
			rows, err := m.rest(beside(m.restInput(0, left).Take(l), m.restInput(1, right.rows).Take(r)))
			if err != nil {
				return err
			}
			l, r = pick(l, rows), pick(r, rows)
		}
		for _, row := range l {
			matched[row] = true
		}
		return found(l, r)
	}}
	for row, number := range numbers {
		if number < 0 {
			continue
		}
		for _, member := range right.members[right.starts[number]:right.starts[number+1]] {
			if err := pairs.add(int32(row), member); err != nil {
				return err
			}
			if firstOnly && (m.rest == nil || matched[row]) {
				break
			}
		}
	}
	return pairs.finish()
}

func (m *matcher) restInput(side int, b *vector.Batch) *vector.Batch {
	out := &vector.Batch{Rows: b.Rows}
	for _, i := range m.restColumns[side] {
		out.Columns = append(out.Columns, b.Columns[i])
	}
	return out
}
