package analyzer

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// measure binds an aggregate call to a column of the query's Aggregate.
func (b *binder) measure(c *ast.Call) *expr.Expr {
	switch {
	case b.inFilter:
		b.fail("INVALID_AGGREGATE_FILTER.CONTAINS_AGGREGATE", "FILTER cannot hold the aggregate %s. Compute it in a subquery.", c.Name)
	case b.inAggregate:
		b.fail("NESTED_AGGREGATE_FUNCTION", "%s stands inside another aggregate. Compute it in a subquery.", c.Name)
	}
	b.inAggregate = true
	call := b.aggregateOf(c)
	b.inAggregate = false
	switch {
	case b.outer != nil && b.outer.clause == inHaving && len(expr.Columns(call.Args...)) > 0 && plan.SetOf(b.outer.input.node.Output()).Covers(call.Args...):
		return b.outer.addMeasure(call) // it aggregates the rows of the query around this one
	case b.clause == inWhere:
		b.fail("INVALID_WHERE_CONDITION", "WHERE cannot hold the aggregate %s. Use HAVING, or a subquery.", c.Name)
	case b.clause == inValues:
		b.fail("INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE", "VALUES cannot hold the aggregate %s.", c.Name)
	case b.clause == inJoin || b.clause == inOther:
		b.fail("UNSUPPORTED_EXPR_FOR_OPERATOR", "The aggregate %s cannot stand in %s. Compute it in a subquery.", c.Name, b.clause)
	}
	if b.readsMeasure(call.Args...) {
		b.fail("NESTED_AGGREGATE_FUNCTION", "%s reads another aggregate. Compute that in a subquery.", c.Name)
	}
	if b.pivotFilter != nil {
		call.Filter = plan.And(append([]*expr.Expr{b.pivotFilter}, plan.Conjuncts(call.Filter)...))
	}
	return b.addMeasure(call)
}

func (b *binder) addMeasure(call *expr.Aggregate) *expr.Expr {
	for _, m := range b.measures {
		if m.Call.Equal(call) {
			return m.Column.Ref()
		}
	}
	m := plan.Measure{Column: plan.NewColumn(call.String(), call.Type), Call: call}
	b.measures = append(b.measures, m)
	return m.Column.Ref()
}

func (b *binder) aggregateOf(c *ast.Call) *expr.Aggregate {
	call := expr.Aggregate{Name: c.Name, Distinct: c.Distinct, IgnoreNulls: c.IgnoreNulls}
	if c.Name == "count" && len(c.Args) == 0 {
		b.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "count needs an argument. To count rows, write count(*).")
	}
	if arg := onlyArg(c); arg != nil && c.Name == "count" && c.Distinct && b.isCollated(arg) {
		call.Args = b.compared(arg)
	} else if !countsRows(c) {
		call.Args = b.bindAll(c.Args)
	}
	if c.Filter != nil {
		call.Filter = b.aggregateFilter(c.Filter)
	}
	if c.IgnoreNulls && !slices.Contains(skipsNulls, c.Name) {
		b.fail("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", "%s takes no IGNORE NULLS.", c.Name)
	}
	if star, ok := onlyArg(c).(*ast.Star); ok && c.Name == "count" && !c.Distinct && len(star.Qualifier) == 1 && b.ofTable(star.Qualifier[0]) != nil {
		b.fail("_LEGACY_ERROR_TEMP_1021", "count(%s.*) could mean all rows, or those without a null. Write count(*), or name the columns.", star.Qualifier[0])
	}
	b.withinGroup(&call, c.WithinGroup)
	for _, arg := range call.Args {
		if b.inAggregate && !function.Deterministic(arg) {
			b.fail("AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION", "%s cannot aggregate %s, which changes from run to run. Compute it in a subquery.", c.Name, arg)
		}
	}
	return b.aggregateCall(call)
}

var skipsNulls = strings.Fields("first first_value last last_value any_value nth_value lag lead")

func (b *binder) aggregateFilter(e ast.Expr) *expr.Expr {
	b.inFilter = true
	defer func() { b.inFilter = false }()
	return b.condition(e, "INVALID_AGGREGATE_FILTER.NOT_BOOLEAN")
}

func countsRows(c *ast.Call) bool {
	if c.Name != "count" || len(c.Args) != 1 || c.Distinct {
		return false
	}
	star, isStar := c.Args[0].(*ast.Star)
	_, isNumber := ordinal(c.Args[0])
	return isNumber || isStar && star.Qualifier == nil && star.Except == nil
}

// withinGroup turns WITHIN GROUP (ORDER BY ...) into arguments.
func (b *binder) withinGroup(call *expr.Aggregate, order []ast.SortKey) {
	keys := mapSlice(order, b.bindSortKey)
	percentile := call.Name == "percentile_cont" || call.Name == "percentile_disc"
	switch {
	case percentile && len(keys) == 0:
		b.fail("INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING", "%s needs WITHIN GROUP (ORDER BY column).", call.Name)
	case len(keys) == 0:
	case call.Name == "listagg" || call.Name == "string_agg":
		if len(call.Args) == 1 {
			call.Args = append(call.Args, expr.Literal(types.Null, nil))
		}
		for _, key := range keys {
			call.Args = append(call.Args, key.Expr, boolLiteral(key.Descending), boolLiteral(key.NullsFirst))
		}
	case !percentile && call.Name != "mode":
		b.fail("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", "%s takes no WITHIN GROUP.", call.Name)
	case len(keys) > 1 || call.Distinct:
		b.fail("INVALID_WITHIN_GROUP_EXPRESSION", "%s takes one column in WITHIN GROUP, and no DISTINCT.", call.Name)
	default:
		if !percentile {
			call.Args = append(call.Args, boolLiteral(true)) // mode then settles ties by the order
		}
		call.Args = slices.Concat([]*expr.Expr{keys[0].Expr}, call.Args, []*expr.Expr{boolLiteral(keys[0].Descending)})
	}
}
