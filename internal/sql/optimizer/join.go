package optimizer

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// side is an input of a join, with the conditions that move into it.
type side struct {
	node        plan.Node
	columns     plan.ColumnSet
	watermarked bool
	conditions  []*expr.Expr
}

func sideOf(n plan.Node) *side {
	return &side{node: n, columns: plan.SetOf(n.Output()), watermarked: hasWatermark(n)}
}

// take moves e into the side if it reads nothing else. A condition that can fail stays, to see only
// the rows that the join keeps, except above a watermark, which the same rows must move as in Spark.
func (s *side) take(e *expr.Expr, settings expr.Settings) bool {
	if !s.columns.Covers(e) || !s.watermarked && function.CanFail(e, settings) {
		return false
	}
	s.conditions = append(s.conditions, e)
	return true
}

func (o optimizer) pushThroughJoin(n *plan.Join, conditions []*expr.Expr) plan.Node {
	if better := reordered(n, conditions); better != nil {
		return o.pushFilters(better, conditions)
	}
	join, left, right := *n, sideOf(n.Left), sideOf(n.Right)
	join.Kind = narrowed(n.Kind, left.columns, right.columns, conditions)
	kind := join.Kind
	if n.Condition != nil && !function.Deterministic(n.Condition) {
		join.Left, join.Right = o.pushFilters(n.Left, nil), o.pushFilters(n.Right, nil)
		return plan.Where(&join, conditions)
	}
	dropsLeft := kind == plan.Inner || kind == plan.RightOuter || kind == plan.LeftSemi
	dropsRight := kind != plan.RightOuter && kind != plan.FullOuter
	var on, above []*expr.Expr
	for _, e := range plan.Conjuncts(n.Condition) {
		if moved := dropsLeft && left.take(e, o.settings) || dropsRight && right.take(e, o.settings); !moved {
			on = append(on, e)
		}
	}
	for _, e := range conditions {
		switch {
		case dropsRight && left.take(e, o.settings):
		case (kind == plan.Inner || kind == plan.RightOuter) && right.take(e, o.settings):
		case kind == plan.Inner:
			on = append(on, e)
		default:
			above = append(above, e)
		}
	}
	if dropsLeft {
		left.infer(on, right)
	}
	if dropsRight {
		right.infer(on, left)
	}
	join.Left, join.Right, join.Condition = o.pushFilters(left.node, left.conditions), o.pushFilters(right.node, right.conditions), plan.And(on)
	return plan.Where(&join, above)
}

// infer removes rows that cannot match before a watermark sees them, as Spark does: those with a
// null key, and those with a key that fails a condition on the other side's.
func (s *side) infer(on []*expr.Expr, other *side) {
	if !s.watermarked {
		return
	}
	times, equal := eventTimes(s.node), plan.Substitution{}
	var inferred []*expr.Expr
	for _, c := range neverNull(on).Pick(s.node.Output()) {
		inferred = append(inferred, expr.Call("isnotnull", types.Boolean, c.Ref()))
	}
	for _, e := range on {
		for i := 0; i < 2 && e.IsCall("="); i++ {
			if own, theirs := e.Args[i], e.Args[1-i]; s.columns[own.Column] && other.columns[theirs.Column] {
				equal[theirs.Column] = own
			}
		}
	}
	for _, e := range append(knownOf(other.node), other.conditions...) {
		if substitutable(equal, e) && function.Deterministic(e) {
			inferred = append(inferred, equal.Apply(e))
		}
	}
	for _, e := range inferred {
		if !times.Meets(e) && !slices.ContainsFunc(s.conditions, func(known *expr.Expr) bool { return expr.Equal(known, e) }) {
			s.conditions = append(s.conditions, e)
		}
	}
}

// knownOf returns conditions that the rows of n have passed.
func knownOf(n plan.Node) []*expr.Expr {
	switch n := n.(type) {
	case *plan.Filter:
		return append(knownOf(n.Input), plan.Conjuncts(n.Condition)...)
	case *plan.Watermark:
		return knownOf(n.Input)
	case *plan.Project:
		renamed := plan.Substitution{}
		for _, c := range n.Columns {
			renamed[c.Expr.Column] = c.Column.Ref()
		}
		delete(renamed, 0)
		return substitute(renamed, slices.DeleteFunc(knownOf(n.Input), func(e *expr.Expr) bool { return !substitutable(renamed, e) }))
	}
	return nil
}

// nullInNullOut are functions that give null, or isnotnull false, if any argument is null.
var nullInNullOut = []string{"=", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "add_interval", "cast", "like", "rlike", "getfield", "lower", "upper"}

// neverNull returns columns that are not null in any row that meets conditions.
func neverNull(conditions []*expr.Expr) plan.ColumnSet {
	columns := plan.ColumnSet{}
	for _, e := range conditions {
		if e.IsCall("isnotnull") || e.IsCall("not") || e.IsCall("in") {
			e = e.Args[0]
		}
		expr.Walk(e, func(e *expr.Expr) bool {
			if e.Op == expr.OpColumn {
				columns[e.Column] = true
			}
			return e.Op == expr.OpCall && slices.Contains(nullInNullOut, e.Name)
		})
	}
	return columns
}

// narrowed returns the kind of join that is left when conditions above it remove its rows of nulls.
func narrowed(kind plan.JoinKind, left, right plan.ColumnSet, conditions []*expr.Expr) plan.JoinKind {
	var needsLeft, needsRight bool
	for id := range neverNull(conditions) {
		needsLeft, needsRight = needsLeft || left[id], needsRight || right[id]
	}
	switch {
	case kind == plan.LeftOuter && needsRight, kind == plan.RightOuter && needsLeft, kind == plan.FullOuter && needsLeft && needsRight:
		return plan.Inner
	case kind == plan.FullOuter && needsLeft:
		return plan.LeftOuter
	case kind == plan.FullOuter && needsRight:
		return plan.RightOuter
	}
	return kind
}

// reordered returns a chain of joins without conditions, as FROM a, b, c makes, in an order in which
// each table has a condition with those before it. It gives nil if the order is already as good.
func reordered(n *plan.Join, conditions []*expr.Expr) plan.Node {
	var tables []plan.Node
	var first plan.Node = n
	for join, ok := n, true; ok && join.Kind == plan.Inner && join.Condition == nil && join.Broadcast == plan.NoSide; join, ok = first.(*plan.Join) {
		tables, first = append(tables, join.Right), join.Left
	}
	if len(tables) < 2 || plan.IsStreaming(n) {
		return nil
	}
	slices.Reverse(tables)
	joined, changed := plan.SetOf(first.Output()), false
	for len(tables) > 0 {
		next := max(0, slices.IndexFunc(tables, func(table plan.Node) bool { return connects(joined, table, conditions) }))
		first, changed = &plan.Join{Kind: plan.Inner, Left: first, Right: tables[next]}, changed || next > 0
		for _, c := range tables[next].Output() {
			joined[c.ID] = true
		}
		tables = slices.Delete(tables, next, next+1)
	}
	if !changed {
		return nil
	}
	return first
}

func connects(joined plan.ColumnSet, table plan.Node, conditions []*expr.Expr) bool {
	own := plan.SetOf(table.Output())
	return slices.ContainsFunc(conditions, func(e *expr.Expr) bool {
		return own.Meets(e) && joined.Meets(e) && !slices.ContainsFunc(expr.Columns(e), func(id expr.ColumnID) bool { return !own[id] && !joined[id] })
	})
}
