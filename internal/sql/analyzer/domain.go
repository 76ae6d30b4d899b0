package analyzer

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// domain runs a correlated plan for each distinct value of the outer columns that it reads,
// by carrying those values through it as columns.
type domain struct {
	correlation
	read []expr.Column
}

// perValue returns right for all values of the left, and the conditions that match a left row with its own.
func (c correlation) perValue(right plan.Node) (plan.Node, []*expr.Expr) {
	if plan.IsStreaming(c.left) {
		c.check(sqlerr.Unsupported("A subquery can read a stream's columns only in its WHERE, and under an aggregate only in equalities. Write it as a join."))
	}
	read := plan.ColumnSet{}
	plan.Walk(right, func(n plan.Node) { read.AddReads(plan.Exprs(n)...) })
	d := domain{c, read.Pick(c.left.Output())}
	right, values := d.push(right)
	return right, c.same(d.read, values)
}

func (d domain) values() plan.Node {
	return d.copyOf(&plan.Aggregate{Input: d.left, Keys: plan.Pass(d.read)})
}

// reading returns n with values in place of the outer columns in its own expressions.
func (d domain) reading(n plan.Node, values []expr.Column) plan.Node {
	replacements := plan.Substitution{}
	for i, c := range d.read {
		replacements[c.ID] = values[i].Ref()
	}
	return plan.MapExprs(n, replacements.Apply)
}

// push returns the rows of n for each value, and the columns that hold the value.
func (d domain) push(n plan.Node) (plan.Node, []expr.Column) {
	if !d.isCorrelated(n) {
		values := d.values()
		if isOneRow(n) {
			return values, values.Output()
		}
		return &plan.Join{Kind: plan.Inner, Left: n, Right: values}, values.Output()
	}
	switch n := n.(type) {
	case *plan.Join:
		return d.pushJoin(n)
	case *plan.Union:
		return d.pushUnion(n)
	}
	input, values := d.push(n.Inputs()[0])
	switch n := d.reading(n.WithInputs([]plan.Node{input}), values).(type) {
	case *plan.Project:
		n.Columns = append(n.Columns, plan.Pass(values)...)
		return n, values
	case *plan.Expand:
		return expandAlso(n, input, values), values
	case *plan.Window:
		n.PartitionBy = append(n.PartitionBy, refs(values)...)
		return n, values
	case *plan.Deduplicate:
		n.Keys = append(n.Keys, expr.Columns(refs(values)...)...)
		return n, values
	case *plan.Limit:
		return d.limitEach(n, values), values
	case *plan.Aggregate:
		global := len(n.Keys) == 0
		if n.Keys = append(n.Keys, plan.Pass(values)...); !global {
			return n, values
		}
		all := d.values()
		return d.withEmptyGroups(all, n, d.same(all.Output(), values)), all.Output()
	default:
		return n, values
	}
}

// limitEach applies a limit, with the sort below it, to the rows of each value.
func (d domain) limitEach(n *plan.Limit, values []expr.Column) plan.Node {
	var above []*plan.Project
	input := n.Input
	for project, ok := input.(*plan.Project); ok; project, ok = input.(*plan.Project) {
		above, input = append(above, project), project.Input
	}
	var order []plan.SortKey
	if sort, ok := input.(*plan.Sort); ok {
		input, order = sort.Input, sort.Keys
	}
	input, number := d.numbered(input, values, order)
	conditions := []*expr.Expr{d.call(">", number.Ref(), longLiteral(n.Offset))}
	if n.Count >= 0 {
		conditions = append(conditions, d.call("<=", number.Ref(), longLiteral(n.Offset+n.Count)))
	}
	input = plan.Where(input, conditions)
	for _, project := range slices.Backward(above) {
		input = project.WithInputs([]plan.Node{input})
	}
	return input
}

func (d domain) pushJoin(n *plan.Join) (plan.Node, []expr.Column) {
	join := *n
	var values, rightValues []expr.Column
	join.Left, values = d.push(n.Left)
	keepsRight := n.Kind == plan.RightOuter || n.Kind == plan.FullOuter
	if keepsRight || d.isCorrelated(n.Right) {
		join.Right, rightValues = d.push(n.Right)
		join.Condition = plan.And(append(d.same(values, rightValues), plan.Conjuncts(n.Condition)...))
	}
	out := d.reading(&join, values)
	if !keepsRight {
		return out, values
	}
	var either []plan.Named
	for i, c := range values {
		either = append(either, named(c.Name, d.call("coalesce", c.Ref(), rightValues[i].Ref())))
	}
	return d.extend(out, either...), mapSlice(either, func(n plan.Named) expr.Column { return n.Column })
}

func (d domain) pushUnion(n *plan.Union) (plan.Node, []expr.Column) {
	values := mapSlice(d.read, func(c expr.Column) expr.Column { return plan.NewColumn(c.Name, c.Type) })
	return &plan.Union{Columns: slices.Concat(n.Columns, values), Parts: mapSlice(n.Parts, func(part plan.Node) plan.Node {
		pushed, own := d.push(part)
		return &plan.Project{Input: pushed, Columns: plan.Pass(slices.Concat(part.Output(), own))}
	})}, values
}
