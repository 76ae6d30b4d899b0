package analyzer

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// negated binds NOT e, where e holds IN (query). As in Spark, IN and NOT IN are false where
// nulls leave the answer open, so the NOT must first reach the IN.
func (b *binder) negated(e ast.Expr) *expr.Expr {
	defer b.leave(b.enter(e.Pos()))
	if in, ok := e.(*ast.Subquery); ok && in.Kind == ast.In {
		m := b.membership(in)
		return b.call("and", b.call("not", m.found()), b.call("not", m.unknown()))
	}
	c, _ := e.(*ast.Call)
	switch {
	case !holdsInSubquery(e, b.depth):
		return b.call("not", b.bind(e))
	case c.Name == "not":
		return b.bind(c.Args[0])
	}
	return b.call(choose(c.Name == "and", "or", "and"), mapSlice(c.Args, b.negated)...)
}

// holdsInSubquery looks through AND, OR and NOT alone.
func holdsInSubquery(e ast.Expr, depth int) bool {
	switch e := e.(type) {
	case *ast.Subquery:
		return e.Kind == ast.In
	case *ast.Call:
		logical := e.Name == "and" || e.Name == "or" || e.Name == "not" && len(e.Args) == 1
		return logical && depth < maxDepth && slices.ContainsFunc(e.Args, func(arg ast.Expr) bool { return holdsInSubquery(arg, depth+1) })
	}
	return false
}

func (b *binder) subquery(e *ast.Subquery) *expr.Expr {
	switch e.Kind {
	case ast.Exists:
		return b.mark(b.inner(e.Query), nil)
	case ast.In:
		return b.membership(e).found()
	}
	query := b.inner(e.Query)
	columns := query.Output()
	if len(columns) != 1 {
		b.fail("INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN", "A subquery that stands for a value has one column, not %d.", len(columns))
	}
	b.postpone(&plan.Join{Kind: plan.LeftSingle, Right: query}, columns[0])
	return columns[0].Ref()
}

func (b *binder) inner(query ast.Relation) plan.Node {
	if b.clause == inValues {
		b.fail("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.SCALAR_SUBQUERY_IN_VALUES", "VALUES cannot hold a subquery. Use SELECT.")
	}
	s := b.scope
	s.outer, s.windows = b, nil
	return b.relation(query, s).exact()
}

// mark returns whether query has a row that meets condition.
func (b *binder) mark(query plan.Node, condition *expr.Expr) *expr.Expr {
	column := plan.NewColumn("exists", types.Boolean)
	b.postpone(&plan.Join{Kind: plan.LeftMark, Right: query, Condition: condition, Mark: column}, column)
	return column.Ref()
}

// membership is `values IN (query)`.
type membership struct {
	*binder
	values []*expr.Expr
	query  plan.Node
}

func (b *binder) membership(e *ast.Subquery) membership {
	m := membership{b, mapSlice(e.Values, b.bind), b.inner(e.Query)}
	columns := m.query.Output()
	if len(m.values) != len(columns) {
		b.fail("DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH", "IN looks for %d values, but its subquery has %d columns.", len(m.values), len(columns))
	}
	for i, value := range m.values {
		t, ok := b.commonType([]*expr.Expr{value, columns[i].Ref()})
		if !ok {
			b.fail("DATATYPE_MISMATCH.IN_SUBQUERY_DATA_TYPE_MISMATCH", "IN cannot look for a %s among values of type %s. Cast one.", value.Type.SQL(), columns[i].Type.SQL())
		}
		m.values[i] = b.cast(value, t)
	}
	return m
}

func (m membership) equalities(query plan.Node) []*expr.Expr {
	var out []*expr.Expr
	for i, c := range query.Output() {
		out = append(out, m.call("=", m.values[i], m.cast(c.Ref(), m.values[i].Type)))
	}
	return out
}

// found returns whether some row equals the values.
func (m membership) found() *expr.Expr { return m.mark(m.query, plan.And(m.equalities(m.query))) }

// unknown returns whether some row might equal the values, were it not for nulls.
func (m membership) unknown() *expr.Expr {
	query := m.copyOf(m.query)
	if len(m.values) > 1 {
		return m.mark(query, m.call("isnull", plan.And(m.equalities(query))))
	}
	isNull := named("is_null", m.call("isnull", query.Output()[0].Ref()))
	summary := &plan.Aggregate{Input: query, Keys: []plan.Named{isNull}} // at most two rows, so the join is cheap
	return m.mark(summary, m.call("or", m.call("isnull", m.values[0]), isNull.Column.Ref()))
}
