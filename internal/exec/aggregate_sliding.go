package exec

import (
	"slices"

	"github.com/gnista-io/gnista/internal/keytable"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/vector"
)

// maxLinkedWindows bounds the groups that one batch can add before the table's size is looked at.
const maxLinkedWindows = 32

// sliding feeds a partial aggregate by sliding windows without making a row for each window. The rows of a pane,
// which share their keys and their latest window, share all their groups, so only the first looks these up.
type sliding struct {
	task    *Task
	window  *plan.TimeWindow
	late    *physical.DropLate // may be nil
	count   int                // windows of a row
	timesOf projector
}

// panes is what a grouping knows of its panes.
type panes struct {
	table keytable.Table
	// links has the groups of each pane. A window has the same place in all its panes, and so gets its rows in their order.
	links []int32
}

// slidingUnder returns nil unless n groups by a sliding window that no measure reads.
func (t *Task) slidingUnder(n *physical.Aggregate) *sliding {
	s, input := &sliding{task: t}, n.In[0]
	if s.late, _ = input.(*physical.DropLate); s.late != nil {
		input = s.late.In[0]
	}
	w, _ := input.(*plan.TimeWindow)
	if w == nil || w.Size%w.Slide != 0 || w.Size == w.Slide || w.Size/w.Slide > maxLinkedWindows {
		return nil
	}
	isWindow := func(e *expr.Expr) bool { return e.Op == expr.OpColumn && e.Column == w.Column.ID }
	readsWindow := func(e *expr.Expr) bool { return e != nil && slices.Contains(expr.Columns(e), w.Column.ID) }
	if !slices.ContainsFunc(n.GroupKeys(), isWindow) || s.late != nil && !isWindow(s.late.Time) ||
		slices.ContainsFunc(n.GroupKeys(), func(e *expr.Expr) bool { return !function.Deterministic(e) }) ||
		slices.ContainsFunc(n.Measures, func(m plan.Measure) bool {
			return readsWindow(m.Call.Filter) || slices.ContainsFunc(m.Call.Args, readsWindow)
		}) {
		return nil
	}
	s.window, s.count, s.timesOf = w, int(w.Size/w.Slide), t.projector(w.Input.Output(), w.Time)
	return s
}

// run feeds p. A batch with a null time or a late window goes through the operators that are otherwise passed over.
func (s *sliding) run(p *partialAggregate) error {
	plainly := p.add
	if s.late != nil {
		dropLate := s.task.lateDropper(s.late)
		plainly = func(b *vector.Batch) (err error) {
			if b, err = dropLate(b); err != nil || b.Rows == 0 {
				return err
			}
			s.task.Count(s.late, OperatorStats{Rows: int64(b.Rows)})
			return p.add(b)
		}
	}
	expand := s.task.windower(s.window, plainly)
	return s.task.run(s.window.Input, func(b *vector.Batch) error {
		rows := OperatorStats{Rows: int64(b.Rows * s.count)}
		s.task.Count(s.window, rows)
		starts, err := s.latestStarts(b)
		if err != nil {
			return err
		} else if starts == nil || p.passRows > 0 {
			return expand(b)
		}
		s.task.Count(s.late, rows)
		return p.addWith(b.Rows*s.count, func(g *grouping) error { return s.add(g, b, starts) })
	})
}

// latestStarts returns nil unless every row has all its windows.
func (s *sliding) latestStarts(b *vector.Batch) ([]int64, error) {
	times, err := s.timesOf(b)
	if err != nil || slices.Contains(times.Columns[0].Nulls, true) {
		return nil, err
	}
	values := vector.Values[int64](times.Columns[0])
	starts := agesInWindow(values, s.window.Slide, s.window.Offset)
	for i, age := range starts {
		starts[i] = values[i] - age
	}
	if s.late != nil && slices.Min(starts)+s.window.Slide <= s.task.Watermarks.Late-s.late.Lag {
		return nil, nil
	}
	return starts, nil
}

// numbered returns the rows, each with the window that starts so many slides before its start, and their numbers in a table.
func (s *sliding) numbered(g *grouping, table *keytable.Table, b *vector.Batch, latest []int64, back int) (*vector.Batch, []int32, error) {
	starts, ends := make([]int64, b.Rows), make([]int64, b.Rows)
	for i, start := range latest {
		starts[i] = start - int64(back)*s.window.Slide
		ends[i] = starts[i] + s.window.Size
	}
	b = beside(b, batchOf(windowsOf(s.window.Column.Type, starts, ends)))
	keys, err := g.keysOf(b)
	if err != nil {
		return nil, nil, err
	}
	return b, table.AddAll(nil, keys), nil
}

func (s *sliding) add(g *grouping, b *vector.Batch, starts []int64) error {
	known := g.panes.table.Len()
	rows, paneOf, err := s.numbered(g, &g.panes.table, b, starts, 0)
	if err != nil {
		return err
	}
	var firsts []int32
	for row, pane := range paneOf {
		if int(pane) == known+len(firsts) {
			firsts = append(firsts, int32(row))
		}
	}
	if err := s.link(g, b.Take(firsts), pick(starts, firsts)); err != nil {
		return err
	}
	g.grow(g.table.Len())
	groups := make([]int32, b.Rows)
	for place := range s.count {
		for row, pane := range paneOf {
			groups[row] = g.panes.links[int(pane)*s.count+place]
		}
		if err := g.update(groups, rows); err != nil {
			return err
		}
	}
	return nil
}

// link finds the groups of new panes, from a row of each.
func (s *sliding) link(g *grouping, b *vector.Batch, starts []int64) error {
	links := make([]int32, b.Rows*s.count)
	for back := 0; back < s.count && b.Rows > 0; back++ {
		_, groups, err := s.numbered(g, &g.table, b, starts, back)
		if err != nil {
			return err
		}
		for pane, group := range groups {
			place := datetime.FloorMod(datetime.FloorDiv(starts[pane], s.window.Slide)-int64(back), int64(s.count))
			links[pane*s.count+int(place)] = group
		}
	}
	g.panes.links = append(g.panes.links, links...)
	return nil
}
