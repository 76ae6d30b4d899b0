package analyzer

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// correlation removes the references that the right side of a join has to the columns of the left.
// It tries three ways, cheapest first: to run the right's operators on top of the left, to lift the
// conditions that read the left into the join, and to run the right once for each distinct left value.
type correlation struct {
	*analyzer
	left  plan.Node
	outer plan.ColumnSet
}

func (a *analyzer) correlate(join *plan.Join) plan.Node {
	c := correlation{a, join.Left, plan.SetOf(join.Left.Output())}
	if !c.isCorrelated(join.Right) {
		return join
	}
	keepsAll := join.Condition == nil && (join.Kind == plan.LeftOuter || join.Kind == plan.LeftSingle)
	switch {
	case join.Kind == plan.Inner, keepsAll && givesOneRow(join.Right):
		return plan.Where(c.stack(join.Right), plan.Conjuncts(join.Condition))
	case keepsAll && join.Kind == plan.LeftOuter:
		if outer := outerGenerate(join.Right); outer != nil {
			return c.stack(outer)
		}
	case join.Kind == plan.LeftSemi || join.Kind == plan.LeftAnti || join.Kind == plan.LeftMark:
		join = withoutProjections(join)
	}
	return c.join(*join)
}

func (c correlation) isCorrelated(n plan.Node) bool {
	return c.outer.Meets(plan.Exprs(n)...) || slices.ContainsFunc(n.Inputs(), c.isCorrelated)
}

func givesOneRow(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Project:
		return givesOneRow(n.Input)
	case *plan.Aggregate:
		return len(n.Keys) == 0
	}
	return isOneRow(n)
}

// outerGenerate returns a lone generator, perhaps renamed, as one that keeps every row. For other plans it gives nil.
func outerGenerate(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Project:
		computes := slices.ContainsFunc(n.Columns, func(c plan.Named) bool { return c.Expr.Op != expr.OpColumn })
		if input := outerGenerate(n.Input); input != nil && !computes && plan.SetOf(input.Output()).Covers(plan.Exprs(n)...) {
			return n.WithInputs([]plan.Node{input})
		}
	case *plan.Generate:
		if isOneRow(n.Input) {
			outer := *n
			outer.Outer = true
			return &outer
		}
	}
	return nil
}

// withoutProjections simplifies the right side of a join that only asks whether a row exists.
func withoutProjections(join *plan.Join) *plan.Join {
	simpler := *join
	for {
		switch right := simpler.Right.(type) {
		case *plan.Project:
			definitions := plan.Substitution{}
			for _, c := range right.Columns {
				if simpler.Condition != nil && c.Expr.Op == expr.OpCall && (plan.ColumnSet{c.Column.ID: true}).Meets(simpler.Condition) {
					return &simpler
				}
				definitions[c.Column.ID] = c.Expr
			}
			if simpler.Condition != nil {
				simpler.Condition = definitions.Apply(simpler.Condition)
			}
		case *plan.Limit:
			if simpler.Condition != nil || right.Count == 0 || right.Offset > 0 {
				return &simpler
			}
		case *plan.Sort:
		default:
			return &simpler
		}
		simpler.Right = simpler.Right.Inputs()[0]
	}
}

// stack returns the inner join of the left with right.
func (c correlation) stack(right plan.Node) plan.Node {
	if isOneRow(right) {
		return c.left
	}
	if !c.isCorrelated(right) {
		return &plan.Join{Kind: plan.Inner, Left: c.left, Right: right}
	}
	switch n := right.(type) {
	case *plan.Project:
		return &plan.Project{Input: c.stack(n.Input), Columns: append(plan.Pass(c.left.Output()), n.Columns...)}
	case *plan.Expand:
		return expandAlso(n, c.stack(n.Input), c.left.Output())
	case *plan.Filter, *plan.Generate:
		return n.WithInputs([]plan.Node{c.stack(n.Inputs()[0])})
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			break
		}
		if grouped, conditions, ok := c.liftThroughAggregate(n); ok {
			return c.withEmptyGroups(c.left, grouped, conditions)
		}
	}
	return c.join(plan.Join{Kind: plan.Inner, Left: c.left, Right: right})
}

func expandAlso(n *plan.Expand, input plan.Node, columns []expr.Column) plan.Node {
	return &plan.Expand{Input: input, Columns: slices.Concat(columns, n.Columns), Projections: mapSlice(n.Projections, func(row []*expr.Expr) []*expr.Expr {
		return append(refs(columns), row...)
	})}
}

// withEmptyGroups joins left to its groups, and gives a row that has none the measures of no rows.
func (a *analyzer) withEmptyGroups(left plan.Node, grouped *plan.Aggregate, conditions []*expr.Expr) plan.Node {
	renamed := *grouped
	renamed.Measures = nil
	columns := plan.Pass(left.Output())
	for _, m := range grouped.Measures {
		found := plan.NewColumn(m.Column.Name, m.Column.Type)
		renamed.Measures = append(renamed.Measures, plan.Measure{Column: found, Call: m.Call})
		value := found.Ref()
		if empty := overNoRows(m.Call); empty != nil {
			value = a.call("coalesce", value, empty)
		}
		columns = append(columns, plan.Named{Column: m.Column, Expr: value})
	}
	return &plan.Project{Input: &plan.Join{Kind: plan.LeftOuter, Left: left, Right: &renamed, Condition: plan.And(conditions)}, Columns: columns}
}

// overNoRows returns the value of an aggregate of no rows, or nil if that is null.
func overNoRows(call *expr.Aggregate) *expr.Expr {
	switch call.Name {
	case "count", "count_if", "approx_count_distinct", "regr_count":
		return longLiteral(0)
	case "collect_list", "collect_set", "array_agg":
		return expr.Literal(call.Type, []any{})
	}
	return nil
}

func (c correlation) join(join plan.Join) plan.Node {
	right, conditions, ok := c.lift(join.Right)
	if !ok {
		right, conditions = c.perValue(join.Right)
	}
	join.Right, join.Condition = right, plan.And(append(conditions, plan.Conjuncts(join.Condition)...))
	return &join
}

// lift returns n without the conditions that read the left, and those conditions, if that is all that reads it.
func (c correlation) lift(n plan.Node) (_ plan.Node, conditions []*expr.Expr, ok bool) {
	if !c.isCorrelated(n) {
		return n, nil, true
	}
	switch n := n.(type) {
	case *plan.Filter:
		input, conditions, ok := c.lift(n.Input)
		var local []*expr.Expr
		for _, e := range plan.Conjuncts(n.Condition) {
			if c.outer.Meets(e) {
				conditions = append(conditions, e)
			} else {
				local = append(local, e)
			}
		}
		return plan.Where(input, local), conditions, ok && function.Deterministic(n.Condition)
	case *plan.Aggregate:
		grouped, conditions, ok := c.liftThroughAggregate(n)
		return grouped, conditions, ok && len(n.Keys) > 0
	case *plan.Join:
		return c.liftThroughJoin(n)
	case *plan.Project, *plan.Generate, *plan.Sort:
		input, conditions, ok := c.lift(n.Inputs()[0])
		if !ok || c.outer.Meets(plan.Exprs(n)...) {
			return n, nil, false
		}
		project, isProject := n.(*plan.Project)
		if !isProject {
			return n.WithInputs([]plan.Node{input}), conditions, true
		}
		missing := plan.ColumnSet{}
		missing.AddReads(conditions...)
		for _, column := range project.Columns {
			delete(missing, column.Column.ID)
		}
		return &plan.Project{Input: input, Columns: slices.Concat(project.Columns, plan.Pass(missing.Pick(input.Output())))}, conditions, true
	}
	return n, nil, false
}

func (c correlation) liftThroughJoin(n *plan.Join) (plan.Node, []*expr.Expr, bool) {
	if n.Kind == plan.Inner && n.Condition != nil {
		return c.lift(&plan.Filter{Input: &plan.Join{Left: n.Left, Right: n.Right, Broadcast: n.Broadcast}, Condition: n.Condition})
	}
	left, conditions, leftOK := c.lift(n.Left)
	right, more, rightOK := c.lift(n.Right)
	keepsLeft := n.Kind != plan.RightOuter && n.Kind != plan.FullOuter && len(more) == 0 && !c.outer.Meets(plan.Exprs(n)...)
	return n.WithInputs([]plan.Node{left, right}), append(conditions, more...), leftOK && rightOK && (n.Kind == plan.Inner || keepsLeft)
}

// liftThroughAggregate groups by the inner side of each condition, all of which must be equalities.
func (c correlation) liftThroughAggregate(n *plan.Aggregate) (*plan.Aggregate, []*expr.Expr, bool) {
	input, conditions, ok := c.lift(n.Input)
	if !ok || c.outer.Meets(plan.Exprs(n)...) {
		return n, nil, false
	}
	grouped, inner := *n, plan.SetOf(input.Output())
	grouped.Input, grouped.Keys = input, slices.Clone(n.Keys)
	for i, e := range conditions {
		if !inner.Meets(e) {
			continue
		}
		if !e.IsCall("=") && !e.IsCall("<=>") {
			return n, nil, false
		}
		own, other := e.Args[0], e.Args[1]
		if inner.Meets(other) {
			own, other = other, own
		}
		if inner.Meets(other) || c.outer.Meets(own) {
			return n, nil, false
		}
		key := named(own.String(), own)
		grouped.Keys, conditions[i] = append(grouped.Keys, key), c.call(e.Name, key.Column.Ref(), other)
	}
	return &grouped, conditions, true
}
