package analyzer

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

func (a *analyzer) join(n *ast.Join, s scope) relation {
	left, rightScope := a.relation(n.Left, s), s
	if n.Lateral {
		if n.Kind != plan.Inner && n.Kind != plan.LeftOuter {
			a.fail("INVALID_LATERAL_JOIN_TYPE", "A LATERAL join must be INNER, CROSS or LEFT.")
		}
		rightScope.outer = a.binder(left, s, inOther)
	}
	right := a.relation(n.Right, rightScope)
	join := &plan.Join{Kind: n.Kind, Left: left.node, Right: right.node}
	if n.Lateral && n.On == nil && outerGenerate(right.node) != nil {
		join.Kind = plan.Inner // as in Spark, LEFT JOIN LATERAL explode(...) keeps a row without elements only if it has an ON
	}
	if right.isBroadcast(s) {
		join.Broadcast = plan.RightSide
	} else if left.isBroadcast(s) {
		join.Broadcast = plan.LeftSide
	}
	if n.Natural || n.Using != nil {
		return a.usingJoin(n, join, left, right)
	}
	out := relation{node: join, attrs: slices.Concat(left.attrs, right.attrs), hidden: slices.Concat(left.hidden, right.hidden)}
	out.metadata = slices.Concat(left.metadata, right.metadata)
	b := a.binder(out, s, inJoin)
	var conditions, above []*expr.Expr
	if n.On != nil {
		conditions = b.conjuncts(n.On)
	}
	conditions = slices.DeleteFunc(conditions, func(e *expr.Expr) bool { return e.Value == true })
	if len(b.deferred) > 0 && n.Kind == plan.Inner {
		conditions, above = nil, conditions
	}
	join.Condition = plan.And(conditions)
	b.attachToSides(join)
	if n.Lateral {
		out.node = a.correlate(join)
	}
	if n.Kind == plan.LeftSemi || n.Kind == plan.LeftAnti {
		out.attrs, out.hidden, out.metadata = left.attrs, left.hidden, left.metadata
	}
	return out.over(b.filter(out.node, above))
}

func (r relation) isBroadcast(s scope) bool {
	return r.broadcast || slices.ContainsFunc(s.broadcast, func(table string) bool {
		return len(r.attrs) > 0 && !slices.ContainsFunc(r.attrs, func(c attr) bool { return !strings.EqualFold(c.table, table) })
	})
}

// attachToSides computes each subquery of a join's condition on the side that it reads.
func (b *binder) attachToSides(join *plan.Join) {
	for _, d := range slices.Concat(b.stages(plan.Exprs(join))...) {
		exprs, made := d.exprs(), d.columns[0].Ref()
		switch {
		case !plan.SetOf(join.Right.Output()).Meets(exprs...):
			join.Left = b.attach(join.Left, made)
		case !plan.SetOf(join.Left.Output()).Meets(exprs...):
			join.Right = b.attach(join.Right, made)
		default:
			b.fail("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_EXPRESSION_IN_JOIN_CONDITION",
				"A subquery in the ON of this join can read only one of its sides.")
		}
	}
}

// usingJoin gives the keys once, then the other columns of each side.
func (a *analyzer) usingJoin(n *ast.Join, join *plan.Join, left, right relation) relation {
	names := n.Using
	if n.Natural {
		names = slices.DeleteFunc(namesOf(left.attrs), func(name string) bool {
			return !slices.ContainsFunc(right.attrs, func(c attr) bool { return strings.EqualFold(c.Name, name) })
		})
	}
	out := relation{node: join, hidden: slices.Concat(left.hidden, right.hidden), metadata: slices.Concat(left.metadata, right.metadata)}
	var conditions []*expr.Expr
	var merged []plan.Named
	keys := plan.ColumnSet{}
	for _, name := range names {
		l, r := a.usingColumn(name, left, "left"), a.usingColumn(name, right, "right")
		conditions = append(conditions, a.call("=", l.Ref(), r.Ref()))
		keys[l.ID], keys[r.ID] = true, true
		switch n.Kind {
		case plan.FullOuter:
			merged = append(merged, named(l.Name, a.call("coalesce", l.Ref(), r.Ref())))
			out.attrs, out.hidden = append(out.attrs, attr{Column: merged[len(merged)-1].Column}), append(out.hidden, l, r)
		case plan.RightOuter:
			out.attrs, out.hidden = append(out.attrs, r), append(out.hidden, l)
		default:
			out.attrs, out.hidden = append(out.attrs, l), append(out.hidden, r)
		}
	}
	join.Condition = plan.And(conditions)
	if n.Kind == plan.LeftSemi || n.Kind == plan.LeftAnti {
		right.attrs, out.hidden, out.metadata = nil, left.hidden, left.metadata
	}
	out.attrs = append(out.attrs, slices.DeleteFunc(slices.Concat(left.attrs, right.attrs), func(c attr) bool { return keys[c.ID] })...)
	if merged != nil {
		out.node = a.extend(join, merged...)
	}
	return out
}

func (a *analyzer) usingColumn(name string, side relation, which string) attr {
	found := a.binder(side, scope{}, inJoin).among(side.attrs, &ast.Name{Parts: []string{name}})
	if found == nil {
		a.fail("UNRESOLVED_USING_COLUMN_FOR_JOIN", "The %s side of the join has no column `%s`.%s", which, name, suggest(name, namesOf(side.attrs), ""))
	}
	return side.attrs[slices.IndexFunc(side.attrs, func(c attr) bool { return c.ID == found.Column })]
}
