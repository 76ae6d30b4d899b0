package exec

import (
	"slices"

	"github.com/gnista-io/gnista/internal/keytable"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// span is the rows from one up to and without another.
type span struct{ from, to int32 }

// windowRows is whole partitions of an OVER clause, sorted.
type windowRows struct {
	*vector.Batch
	task      *Task
	node      *plan.Window
	partition []span // of each row
	peers     []span // the rows that sort equal to each
}

func (t *Task) window(n *plan.Window, emit Emit) error {
	columns := n.Input.Output()
	input := keyedInput{from: n.Input, keys: t.keyer(columns, n.PartitionBy)}
	return t.byKey(func(pieces []stream) error {
		w, err := t.sortWindowRows(n, pieces[0], input.keys)
		if err != nil || w.Rows == 0 {
			return err
		}
		out := w.Batch
		for _, f := range n.Functions {
			column, err := w.compute(f)
			if err != nil {
				return err
			}
			out = beside(out, batchOf(column))
		}
		return emitInSlices(out, emit)
	}, input)
}

func (t *Task) sortWindowRows(n *plan.Window, rows stream, keysOf keyer) (*windowRows, error) {
	s := t.newSorter(n.Input.Output(), n.OrderBy)
	var partitions keytable.Table
	var partitionOf []int32
	err := rows(func(b *vector.Batch) error {
		keys, err := keysOf(b)
		if err != nil {
			return err
		}
		partitionOf = partitions.AddAll(partitionOf, keys)
		b, err = s.withKeys(b)
		s.held = append(s.held, b)
		return err
	})
	if err != nil {
		return nil, err
	}
	all, sorted := s.order()
	starts, members := groupRows(pick(partitionOf, sorted), partitions.Len())
	all = all.Take(pick(sorted, members))
	keys := keysOfRows(all)
	w := &windowRows{Batch: &vector.Batch{Rows: all.Rows, Columns: all.Columns[:len(all.Columns)-1]}, task: t, node: n}
	for p := range partitions.Len() {
		whole := span{starts[p], starts[p+1]}
		for peers := (span{whole.from, whole.from}); peers.to < whole.to; peers.from = peers.to {
			for peers.to < whole.to && keys[peers.to] == keys[peers.from] {
				peers.to++
			}
			for range peers.to - peers.from {
				w.partition, w.peers = append(w.partition, whole), append(w.peers, peers)
			}
		}
	}
	return w, nil
}

func (w *windowRows) evaluate(exprs ...*expr.Expr) (*vector.Batch, error) {
	var columns []expr.Column
	for _, e := range exprs {
		columns = append(columns, expr.Column{Type: e.Type})
	}
	project := w.task.projector(w.node.Input.Output(), exprs...)
	return collect(func(emit Emit) error {
		return emitInSlices(w.Batch, func(b *vector.Batch) error {
			out, err := project(b)
			if err != nil {
				return err
			}
			return emit(out)
		})
	}, columns)
}

func (w *windowRows) compute(f plan.WindowFunction) (*vector.Vector, error) {
	switch f.Call.Name {
	case "row_number":
		return perRow(w, types.Int, func(i int32, all, _ span) int32 { return i - all.from + 1 }), nil
	case "rank":
		return perRow(w, types.Int, func(_ int32, all, peers span) int32 { return peers.from - all.from + 1 }), nil
	case "dense_rank":
		return w.denseRank(), nil
	case "percent_rank":
		return perRow(w, types.Double, func(_ int32, all, peers span) float64 {
			return float64(peers.from-all.from) / float64(max(all.to-all.from-1, 1))
		}), nil
	case "cume_dist":
		return perRow(w, types.Double, func(_ int32, all, peers span) float64 {
			return float64(peers.to-all.from) / float64(all.to-all.from)
		}), nil
	case "ntile", "lag", "lead", "nth_value":
		return w.positional(f)
	}
	frames, err := w.frames(f)
	if err != nil {
		return nil, err
	}
	return w.aggregateFrames(f.Measure, frames)
}

func perRow[T vector.Element](w *windowRows, t *types.Type, value func(row int32, partition, peers span) T) *vector.Vector {
	out := make([]T, w.Rows)
	for i := range out {
		out[i] = value(int32(i), w.partition[i], w.peers[i])
	}
	return vector.Of(t, out, nil)
}

func (w *windowRows) denseRank() *vector.Vector {
	var rank int32
	return perRow(w, types.Int, func(i int32, all, peers span) int32 {
		if i == all.from {
			rank = 0
		}
		if i == peers.from {
			rank++
		}
		return rank
	})
}

// positional computes the functions that take a count of rows.
func (w *windowRows) positional(f plan.WindowFunction) (*vector.Vector, error) {
	args, err := w.evaluate(f.Call.Args...)
	if err != nil {
		return nil, err
	}
	if f.Call.Name == "ntile" {
		buckets := vector.Values[int32](args.Columns[0])[0]
		return perRow(w, types.Int, func(i int32, all, _ span) int32 { return tile(i-all.from, all.to-all.from, buckets) }), nil
	}
	values, count := args.Columns[0], int64(1)
	if len(args.Columns) > 1 {
		count = int64(vector.Values[int32](args.Columns[1])[0])
	}
	eligible := rowsWhere(w.Rows, func(i int) bool { return !f.Call.IgnoreNulls || !values.IsNull(i) })
	limits := w.partition
	if f.Call.Name == "nth_value" {
		if limits, err = w.frames(f); err != nil {
			return nil, err
		}
	}
	rows := make([]int32, w.Rows)
	for i := range rows {
		rows[i] = offsetRow(f.Call.Name, eligible, int32(i), limits[i], count)
		if rows[i] < 0 && len(args.Columns) > 2 {
			rows[i] = int32(w.Rows + i)
		}
	}
	if len(args.Columns) > 2 { // the default
		values = vector.Concat(values, args.Columns[2])
	}
	return values.TakeOrNull(rows), nil
}

// tile returns the bucket of a row, where the first buckets take the remainder.
func tile(row, rows, buckets int32) int32 {
	size, larger := rows/buckets, rows%buckets
	if row < larger*(size+1) {
		return row/(size+1) + 1
	}
	return (row-larger)/size + 1
}

// offsetRow returns the eligible row within limits that lag, lead or nth_value asks for, or -1.
func offsetRow(name string, eligible []int32, row int32, limits span, count int64) int32 {
	if name == "lag" {
		count = -count
	}
	switch {
	case name == "nth_value":
		row, count = limits.from, count-1
	case count == 0:
		return row
	case count > 0:
		row, count = row+1, count-1
	}
	first, _ := slices.BinarySearch(eligible, row)
	if at := int64(first) + count; at >= 0 && at < int64(len(eligible)) && eligible[at] >= limits.from && eligible[at] < limits.to {
		return eligible[at]
	}
	return -1
}
