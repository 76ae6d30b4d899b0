package optimizer

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// pushFilters returns the rows of n that meet conditions, with every condition as far down as it can go.
// The conditions are deterministic, and each guards those after it.
func (o optimizer) pushFilters(n plan.Node, conditions []*expr.Expr) plan.Node {
	switch n := n.(type) {
	case *plan.Filter:
		own := plan.Conjuncts(n.Condition)
		random := slices.IndexFunc(own, func(e *expr.Expr) bool { return !function.Deterministic(e) })
		if random < 0 {
			return o.pushFilters(n.Input, append(own, conditions...))
		}
		return plan.Where(o.pushFilters(n.Input, slices.Clip(own[:random])), append(own[random:], conditions...))
	case *plan.Project:
		return o.pushThroughProject(n, conditions)
	case *plan.Join:
		return o.pushThroughJoin(n, conditions)
	case *plan.Union:
		return plan.MapInputs(n, func(part plan.Node) plan.Node {
			own := plan.Substitution{}
			for i, c := range part.Output() {
				own[n.Columns[i].ID] = c.Ref()
			}
			return exactly(o.pushFilters(part, substitute(own, conditions)), part.Output())
		})
	}
	open, watermarked := openColumns(n), len(conditions) > 0 && hasWatermark(n)
	var below, above []*expr.Expr
	for _, e := range conditions {
		guarded := (len(above) > 0 || dropsRows(n)) && !watermarked && function.CanFail(e, o.settings)
		if open != nil && substitutable(open, e) && !guarded {
			below = append(below, open.Apply(e))
		} else {
			above = append(above, e)
		}
	}
	if _, groups := n.(*plan.Aggregate); groups && plan.IsStreaming(n) {
		above = conditions // its state may hold groups from before the query had this filter
	}
	return plan.Where(plan.MapInputs(n, func(in plan.Node) plan.Node { return o.pushFilters(in, below) }), above)
}

// openColumns returns the columns of n on which a filter can as well run below it, as its input has them.
// It gives nil if no filter can.
func openColumns(n plan.Node) plan.Substitution {
	open := plan.Substitution{}
	switch n := n.(type) {
	case *plan.Sort, *plan.Repartition, *plan.Generate, *plan.TimeWindow, *plan.SessionWindow, *plan.Watermark:
		for _, c := range n.Inputs()[0].Output() {
			open[c.ID] = c.Ref()
		}
		if watermark, ok := n.(*plan.Watermark); ok {
			delete(open, watermark.Column) // as in Spark, a row that a filter on its time removes still moves the watermark
		}
	case *plan.Window:
		for _, key := range n.PartitionBy {
			if key.Op == expr.OpColumn {
				open[key.Column] = key
			}
		}
	case *plan.Aggregate:
		if len(n.Keys) == 0 {
			return nil
		}
		for _, key := range n.Keys {
			if isCheap(key.Expr) && key.Column.ID != n.Session {
				open[key.Column.ID] = key.Expr
			}
		}
	default:
		return nil
	}
	return open
}

// dropsRows reports whether n leaves out rows that a condition above it might fail on.
func dropsRows(n plan.Node) bool {
	generate, ok := n.(*plan.Generate)
	return ok && !generate.Outer
}

func substitutable(s plan.Substitution, e *expr.Expr) bool {
	return !slices.ContainsFunc(expr.Columns(e), func(id expr.ColumnID) bool { return s[id] == nil })
}

func substitute(s plan.Substitution, conditions []*expr.Expr) []*expr.Expr {
	out := make([]*expr.Expr, len(conditions))
	for i, e := range conditions {
		out[i] = s.Apply(e)
	}
	return out
}

// hasWatermark reports whether conditions must go just as far down as in Spark, even one that can
// fail, because the rows that reach a watermark decide which later rows are late.
func hasWatermark(n plan.Node) bool {
	_, ok := n.(*plan.Watermark)
	return ok || slices.ContainsFunc(n.Inputs(), hasWatermark)
}

// pushThroughProject runs each condition before the columns that it does not read are computed.
// A column that it does read is computed once, below it, unless the condition must get below a
// watermark, as Spark's would, for the same rows to move that.
func (o optimizer) pushThroughProject(n *plan.Project, conditions []*expr.Expr) plan.Node {
	if len(conditions) == 0 || slices.ContainsFunc(n.Columns, func(c plan.Named) bool { return !function.Deterministic(c.Expr) }) {
		return plan.Where(&plan.Project{Input: o.pushFilters(n.Input, nil), Columns: n.Columns}, conditions)
	}
	inlined, costly, watermarked := plan.Substitution{}, plan.ColumnSet{}, hasWatermark(n.Input)
	for _, c := range n.Columns {
		if isCheap(c.Expr) || watermarked && size(c.Expr)*size(plan.And(conditions)) <= maxInlined*maxInlined {
			inlined[c.Column.ID] = c.Expr
		} else {
			costly[c.Column.ID] = true
		}
	}
	var below, between []*expr.Expr
	for _, e := range substitute(inlined, conditions) {
		if costly.Meets(e) || len(between) > 0 && function.CanFail(e, o.settings) {
			between = append(between, e)
		} else {
			below = append(below, o.fold(e))
		}
	}
	input, columns := o.pushFilters(n.Input, below), slices.Clone(n.Columns)
	for len(between) > 0 {
		early := plan.Pass(input.Output())
		for _, id := range expr.Columns(between[0]) {
			if i := slices.IndexFunc(columns, func(c plan.Named) bool { return c.Column.ID == id }); costly[id] {
				early = append(early, columns[i])
				columns[i].Expr = columns[i].Column.Ref()
				delete(costly, id)
			}
		}
		ready := 1
		for ready < len(between) && !costly.Meets(between[ready]) {
			ready++
		}
		input, between = plan.Where(&plan.Project{Input: input, Columns: early}, between[:ready]), between[ready:]
	}
	return &plan.Project{Input: input, Columns: columns}
}
