package optimizer

import (
	"maps"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// prune returns n with at least those of its columns that are wanted, and computes no others that it can avoid.
func prune(n plan.Node, wanted plan.ColumnSet) plan.Node {
	unwanted := func(c plan.Named) bool { return !wanted[c.Column.ID] }
	switch n := n.(type) {
	case *plan.Scan:
		return &plan.Scan{Table: n.Table, Streaming: n.Streaming, Columns: wanted.Pick(n.Columns), Hints: n.Hints}
	case *plan.Values:
		return &plan.Values{Columns: wanted.Pick(n.Columns), Rows: pickEach(n.Rows, n.Columns, wanted)}
	case *plan.Project:
		return pruneInputs(&plan.Project{Input: n.Input, Columns: slices.DeleteFunc(slices.Clone(n.Columns), unwanted)}, nil)
	case *plan.Expand:
		return pruneInputs(&plan.Expand{Input: n.Input, Columns: wanted.Pick(n.Columns), Projections: pickEach(n.Projections, n.Columns, wanted)}, nil)
	case *plan.Aggregate:
		return pruneAggregate(n, wanted)
	case *plan.Union:
		return pruneUnion(n, wanted)
	case *plan.Window:
		window := *n
		window.Functions = slices.DeleteFunc(slices.Clone(n.Functions), func(f plan.WindowFunction) bool { return !wanted[f.Column.ID] })
		if len(window.Functions) == 0 {
			return prune(n.Input, wanted)
		}
		return pruneInputs(&window, wanted)
	case *plan.Join:
		unread := n.Kind == plan.LeftMark && !wanted[n.Mark.ID] || n.Kind == plan.LeftSingle && wanted.Pick(n.Right.Output()) == nil
		if unread && !plan.IsStreaming(n.Right) {
			return prune(n.Left, wanted)
		}
	case *plan.Watermark:
		if plan.IsStreaming(n) {
			wanted = with(wanted, n.Column)
		} else {
			return prune(n.Input, wanted)
		}
	case *plan.Deduplicate:
		if wanted = with(wanted, n.Keys...); n.WithinWatermark {
			maps.Copy(wanted, eventTimes(n.Input))
		}
	case *plan.Filter, *plan.Generate, *plan.Sort, *plan.Limit, *plan.Repartition, *plan.TimeWindow, *plan.SessionWindow, *plan.Observe:
	default: // any other node, such as a stateful function, may read any column
		return plan.MapInputs(n, func(in plan.Node) plan.Node { return exactly(prune(in, plan.SetOf(in.Output())), in.Output()) })
	}
	return pruneInputs(n, wanted)
}

func with(set plan.ColumnSet, ids ...expr.ColumnID) plan.ColumnSet {
	out := make(plan.ColumnSet, len(set)+len(ids))
	maps.Copy(out, set)
	for _, id := range ids {
		out[id] = true
	}
	return out
}

// pruneInputs keeps the columns that n reads, and those that it passes on.
func pruneInputs(n plan.Node, passed plan.ColumnSet) plan.Node {
	wanted := with(passed)
	wanted.AddReads(plan.Exprs(n)...)
	return plan.MapInputs(n, func(in plan.Node) plan.Node {
		in = prune(in, wanted)
		switch n.(type) {
		case *plan.Project, *plan.Expand, *plan.Aggregate, *plan.Watermark:
			return in // a column that these ignore costs nothing
		}
		return exactly(in, wanted.Pick(in.Output()))
	})
}

// exactly returns n with just these columns, in this order.
func exactly(n plan.Node, columns []expr.Column) plan.Node {
	if slices.Equal(n.Output(), columns) {
		return n
	}
	return &plan.Project{Input: n, Columns: plan.Pass(columns)}
}

func pick[T any](row []T, columns []expr.Column, wanted plan.ColumnSet) []T {
	out := []T{}
	for i, c := range columns {
		if wanted[c.ID] {
			out = append(out, row[i])
		}
	}
	return out
}

func pickEach[T any](rows [][]T, columns []expr.Column, wanted plan.ColumnSet) [][]T {
	if !slices.ContainsFunc(columns, func(c expr.Column) bool { return !wanted[c.ID] }) {
		return rows
	}
	out := make([][]T, len(rows))
	for i, row := range rows {
		out[i] = pick(row, columns, wanted)
	}
	return out
}

func pruneAggregate(n *plan.Aggregate, wanted plan.ColumnSet) plan.Node {
	if plan.IsStreaming(n) {
		return pruneInputs(n, nil)
	}
	fewer := *n
	fewer.Measures = slices.DeleteFunc(slices.Clone(n.Measures), func(m plan.Measure) bool { return !wanted[m.Column.ID] })
	if len(fewer.Keys)+len(fewer.Measures) == 0 {
		return &plan.Values{Rows: [][]any{{}}}
	}
	return pruneInputs(&fewer, nil)
}

func pruneUnion(n *plan.Union, wanted plan.ColumnSet) plan.Node {
	out := plan.MapInputs(n, func(part plan.Node) plan.Node {
		columns := pick(part.Output(), n.Columns, wanted)
		return exactly(prune(part, plan.SetOf(columns)), columns)
	}).(*plan.Union)
	out.Columns = wanted.Pick(n.Columns)
	return out
}

// eventTimes returns the columns, in n or below it, that carry a watermark's time.
func eventTimes(n plan.Node) plan.ColumnSet {
	times := plan.ColumnSet{}
	for _, in := range n.Inputs() {
		maps.Copy(times, eventTimes(in))
	}
	derive := func(c expr.Column, e *expr.Expr) {
		if e.IsCall("window_time") {
			e = e.Args[0]
		}
		if times[e.Column] {
			times[c.ID] = true
		}
	}
	var named []plan.Named
	switch n := n.(type) {
	case *plan.Watermark:
		times[n.Column] = true
	case *plan.Project:
		named = n.Columns
	case *plan.Aggregate:
		named = n.Keys
	case *plan.TimeWindow:
		derive(n.Column, n.Time)
	case *plan.SessionWindow:
		derive(n.Column, n.Start)
	case *plan.Union:
		for _, part := range n.Parts {
			for i, c := range part.Output() {
				derive(n.Columns[i], c.Ref())
			}
		}
	}
	for _, c := range named {
		derive(c.Column, c.Expr)
	}
	return times
}
