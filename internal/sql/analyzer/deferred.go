package analyzer

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// deferred is an operator that makes columns for a bound expression, and still lacks its input.
// A subquery is a Join that lacks its left side.
type deferred struct {
	node    plan.Node
	columns []expr.Column
	place   sqlerr.Pos
	lifted  bool // it reads the output of the query's aggregate, not the input
}

func (b *binder) postpone(n plan.Node, columns ...expr.Column) {
	d := &deferred{node: n, columns: columns, place: b.place}
	for _, c := range columns {
		b.deferred[c.ID] = d
	}
}

// compute returns a new column for e.
func (b *binder) compute(e *expr.Expr, name string) expr.Column {
	n := named(name, e)
	b.postpone(&plan.Project{Columns: []plan.Named{n}}, n.Column)
	return n.Column
}

// asColumn returns the column of the input that e only reads, or else a new one.
func (b *binder) asColumn(e *expr.Expr, name string) expr.Column {
	if e.Op == expr.OpColumn && slices.ContainsFunc(b.input.attrs, func(c attr) bool { return c.ID == e.Column }) {
		return expr.Column{ID: e.Column, Name: name, Type: e.Type}
	}
	return b.compute(e, name)
}

// inlined returns e with the expressions of the computed columns that it reads.
func (b *binder) inlined(e *expr.Expr) *expr.Expr {
	b.spend(1)
	if d := b.deferred[e.Column]; d != nil {
		if project, ok := d.node.(*plan.Project); ok {
			return b.inlined(project.Columns[0].Expr)
		}
	}
	return expr.MapArgs(e, b.inlined)
}

// exprs returns all that d reads, within its subquery too.
func (d *deferred) exprs() []*expr.Expr {
	exprs := plan.Exprs(d.node)
	if join, ok := d.node.(*plan.Join); ok {
		plan.Walk(join.Right, func(n plan.Node) { exprs = append(exprs, plan.Exprs(n)...) })
	}
	return exprs
}

func (d *deferred) rewrite(f func(*expr.Expr) *expr.Expr) {
	d.node = plan.MapExprs(d.node, f)
	if join, ok := d.node.(*plan.Join); ok {
		join.Right = plan.Transform(join.Right, func(n plan.Node) plan.Node { return plan.MapExprs(n, f) })
	}
}

// stages lists the deferred operators that exprs need, each in a later stage than those that it needs.
func (b *binder) stages(exprs []*expr.Expr) [][]*deferred {
	var stages [][]*deferred
	levels := map[*deferred]int{}
	var after func(exprs []*expr.Expr) int
	after = func(exprs []*expr.Expr) (level int) {
		for _, id := range expr.Columns(exprs...) {
			d := b.deferred[id]
			if d == nil {
				continue
			}
			if _, seen := levels[d]; !seen {
				levels[d] = -1 // a subquery reads the columns that it makes
				at := after(d.exprs())
				if levels[d] = at; at == len(stages) {
					stages = append(stages, nil)
				}
				stages[at] = append(stages[at], d)
			}
			level = max(level, levels[d]+1)
		}
		return level
	}
	after(exprs)
	return stages
}

// needs reports whether exprs need a deferred operator of the type T.
func needs[T plan.Node](b *binder, exprs ...*expr.Expr) bool {
	return slices.ContainsFunc(slices.Concat(b.stages(exprs)...), func(d *deferred) bool {
		_, ok := d.node.(T)
		return ok
	})
}

// attach puts the operators that exprs need on top of n.
func (b *binder) attach(n plan.Node, exprs ...*expr.Expr) plan.Node {
	for _, stage := range b.stages(exprs) {
		var computed []plan.Named
		for _, d := range stage {
			for _, c := range d.columns {
				delete(b.deferred, c.ID)
			}
			switch op := d.node.(type) {
			case *plan.Project:
				computed = append(computed, op.Columns...)
			case *plan.Window:
				n = addWindow(n, op)
			case *plan.Join:
				op.Left = n
				b.moveTo(d.place)
				n = b.correlate(op)
			default:
				n = op.WithInputs([]plan.Node{n})
			}
		}
		if computed != nil {
			n = b.extend(n, computed...)
		}
	}
	return n
}

// complete puts op, which has one input, on top of n and of what its expressions need.
func (b *binder) complete(op, n plan.Node) plan.Node {
	return op.WithInputs([]plan.Node{b.attach(n, plan.Exprs(op)...)})
}

// filter keeps the rows of n that meet conditions. One that is only a subquery's mark becomes a semi or an anti join.
func (b *binder) filter(n plan.Node, conditions []*expr.Expr) plan.Node {
	var plain []*expr.Expr
	for _, condition := range conditions {
		if !needs[*plan.Join](b, condition) {
			plain = append(plain, condition)
			continue
		}
		n, plain = plan.Where(b.attach(n, plain...), plain), nil
		mark, kind := condition, plan.LeftSemi
		if condition.IsCall("not") {
			mark, kind = condition.Args[0], plan.LeftAnti
		}
		if join := b.markJoin(mark); join != nil {
			join.Kind, join.Mark = kind, expr.Column{}
			n = belowWatermark(b.attach(n, mark))
		} else {
			plain = append(plain, condition)
		}
	}
	return plan.Where(b.attach(n, plain...), plain)
}

func (b *binder) markJoin(mark *expr.Expr) *plan.Join {
	if d := b.deferred[mark.Column]; d != nil && !b.isAliased(mark.Column) {
		if join, ok := d.node.(*plan.Join); ok && join.Kind == plan.LeftMark {
			return join
		}
	}
	return nil
}

// isAliased reports whether a computed column reads id, which must then stay a column.
func (b *binder) isAliased(id expr.ColumnID) bool {
	for _, d := range b.deferred {
		if project, ok := d.node.(*plan.Project); ok && (plan.ColumnSet{id: true}).Meets(project.Columns[0].Expr) {
			return true
		}
	}
	return false
}
