package exec

import (
	"slices"
	"sort"

	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/vector"
)

// frames returns each row's frame.
func (w *windowRows) frames(f plan.WindowFunction) ([]span, error) {
	starts, err := w.bounds(f.Range, f.Start, false)
	if err != nil {
		return nil, err
	}
	ends, err := w.bounds(f.Range, f.End, true)
	if err != nil {
		return nil, err
	}
	frames := make([]span, w.Rows)
	for i := range frames {
		frames[i] = span{starts[i], max(starts[i], ends[i])}
	}
	return frames, nil
}

// bounds returns for each row the first row of its frame, or for the end the first row after it.
func (w *windowRows) bounds(byValue bool, bound plan.FrameBound, isEnd bool) ([]int32, error) {
	if bound.Value != nil {
		return w.valueBounds(bound, isEnd)
	}
	out := make([]int32, w.Rows)
	for i, all := range w.partition {
		s := all
		if byValue && !bound.Unbounded {
			s = w.peers[i]
		} else if !bound.Unbounded {
			clamp := func(row int64) int32 { return int32(min(max(row, int64(all.from)), int64(all.to))) }
			row := int64(i) + min(max(bound.Rows, -int64(w.Rows)), int64(w.Rows))
			s = span{clamp(row), clamp(row + 1)}
		}
		if out[i] = s.from; isEnd {
			out[i] = s.to
		}
	}
	return out, nil
}

func (w *windowRows) valueBounds(bound plan.FrameBound, isEnd bool) ([]int32, error) {
	key := w.node.OrderBy[0]
	both, err := w.evaluate(key.Expr, bound.Value)
	if err != nil {
		return nil, err
	}
	keys, limits, out := both.Columns[0], both.Columns[1], make([]int32, w.Rows)
	for i, all := range w.partition {
		out[i] = all.from + int32(sort.Search(int(all.to-all.from), func(n int) bool {
			row := int(all.from) + n
			order, oneNull := vector.Compare(keys, row, limits, i), keys.IsNull(row) != limits.IsNull(i)
			if oneNull && !key.NullsFirst || !oneNull && key.Descending {
				order = -order
			}
			return order > 0 || order == 0 && !isEnd
		}))
	}
	return out, nil
}

// aggregateFrames aggregates each frame from a tree of partial states, in which level k holds one state
// for each 2^k rows. So any aggregate costs a logarithm of the frame for each row.
func (w *windowRows) aggregateFrames(call plan.Measure, frames []span) (*vector.Vector, error) {
	distinct, frameOf := []span(nil), make([]int32, w.Rows)
	for i, frame := range frames {
		if i == 0 || frame != frames[i-1] {
			distinct = append(distinct, frame)
		}
		frameOf[i] = int32(len(distinct) - 1)
	}
	m, err := w.newMeasure(call, len(distinct))
	if err != nil {
		return nil, err
	}
	if slices.Equal(frames, w.partition) {
		err = w.feed(m, frameOf)
	} else {
		err = w.mergeTree(call, m, distinct)
	}
	if err != nil {
		return nil, err
	}
	results, err := m.results()
	if err != nil {
		return nil, err
	}
	return results.Columns[0].Take(frameOf), nil
}

func (w *windowRows) newMeasure(call plan.Measure, groups int) (*measures, error) {
	return w.task.newMeasures([]plan.Measure{call}, w.node.Input.Output(), groups)
}

func (w *windowRows) feed(m *measures, groups []int32) error {
	return emitInSlices(w.Batch, func(b *vector.Batch) error {
		own := groups[:b.Rows]
		groups = groups[b.Rows:]
		return m.update(own, b)
	})
}

func (w *windowRows) mergeTree(call plan.Measure, into *measures, frames []span) error {
	leaves, err := w.newMeasure(call, w.Rows)
	if err != nil {
		return err
	}
	if err := w.feed(leaves, kernel.Sequence(w.Rows)); err != nil {
		return err
	}
	return w.mergeLevel(call, into, leaves.states(), frames)
}

// mergeLevel gives each frame its odd first node, then what the levels above cover, then its odd last node: all in order.
func (w *windowRows) mergeLevel(call plan.Measure, into *measures, nodes *vector.Batch, frames []span) error {
	var firstOf, first, lastOf, last []int32
	more := false
	for i := range frames {
		f := &frames[i]
		if f.from < f.to && f.from%2 == 1 {
			firstOf, first, f.from = append(firstOf, int32(i)), append(first, f.from), f.from+1
		}
		if f.from < f.to && f.to%2 == 1 {
			lastOf, last, f.to = append(lastOf, int32(i)), append(last, f.to-1), f.to-1
		}
		*f = span{f.from / 2, f.to / 2}
		more = more || f.from < f.to
	}
	if err := into.merge(firstOf, nodes.Take(first).Columns); err != nil {
		return err
	}
	if more {
		parents, err := w.pairUp(call, nodes)
		if err != nil {
			return err
		}
		if err := w.mergeLevel(call, into, parents, frames); err != nil {
			return err
		}
	}
	return into.merge(lastOf, nodes.Take(last).Columns)
}

func (w *windowRows) pairUp(call plan.Measure, nodes *vector.Batch) (*vector.Batch, error) {
	parents, err := w.newMeasure(call, (nodes.Rows+1)/2)
	if err != nil {
		return nil, err
	}
	parentOf := kernel.Sequence(nodes.Rows)
	for i := range parentOf {
		parentOf[i] /= 2
	}
	if err := parents.merge(parentOf, nodes.Columns); err != nil {
		return nil, err
	}
	return parents.states(), nil
}
