package analyzer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

func (b *binder) function(c *ast.Call) *expr.Expr {
	f, builtIn := function.Lookup(c.Name)
	defined := b.catalog.Function(c.Name)
	if defined == nil && builtIn && (f.Kind == function.Aggregate || f.Kind == function.WindowOnly) {
		if c.Over != nil {
			return b.windowFunction(c, f)
		}
		if f.Kind == function.WindowOnly {
			b.fail("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", "%s needs an OVER clause, such as OVER (ORDER BY ...).", c.Name)
		}
		return b.measure(c)
	}
	if builtIn || defined != nil {
		b.checkPlainCall(c)
	}
	switch {
	case defined != nil:
		return b.sqlFunction(defined, c.Args)
	case isGenerator(c.Name) && b.clause == inSelect:
		b.fail("UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS", "%s must be a whole column of the select list. Use its result in an outer query.", c.Name)
	case isGenerator(c.Name):
		b.fail("UNSUPPORTED_GENERATOR.OUTSIDE_SELECT", "%s belongs in a select list or a LATERAL VIEW, not in %s.", c.Name, b.clause)
	}
	switch c.Name {
	case "window", "session_window":
		return b.timeWindowCall(c)
	case "grouping", "grouping_id":
		return b.groupingCall(c)
	case "collate":
		return b.collateCall(c)
	case "not":
		if len(c.Args) == 1 {
			return b.negated(c.Args[0])
		}
	case "struct", ast.Row:
		return b.structCall(c.Args)
	}
	if slices.Contains(comparisons, c.Name) && (c.Name != "like" || len(c.Args) == 2) {
		return b.call(c.Name, b.compared(c.Args...)...)
	}
	if slices.ContainsFunc(c.Args, isLambda) {
		return b.higherOrder(c)
	}
	return b.call(c.Name, b.bindAll(c.Args)...)
}

func (b *binder) checkPlainCall(c *ast.Call) {
	if c.Over != nil {
		b.fail("UNSUPPORTED_EXPR_FOR_WINDOW", "%s is not an aggregate or a window function, so it takes no OVER clause.", c.Name)
	}
	if c.Distinct || c.Filter != nil || c.IgnoreNulls || c.WithinGroup != nil {
		b.fail("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", "%s is not an aggregate, so it takes no DISTINCT, FILTER, IGNORE NULLS or WITHIN GROUP.", c.Name)
	}
}

func (b *binder) checkArity(c *ast.Call, least, most int) {
	if n := len(c.Args); n < least || n > most {
		wanted := fmt.Sprint(least, " to ", most)
		if least == most {
			wanted = fmt.Sprint(least)
		} else if n < least {
			wanted = fmt.Sprint("at least ", least)
		}
		b.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s takes %s arguments, not %d.", c.Name, wanted, n)
	}
}

// bindAll binds args, among which * stands for all columns.
func (b *binder) bindAll(args []ast.Expr) []*expr.Expr {
	var out []*expr.Expr
	for _, arg := range args {
		if star, ok := arg.(*ast.Star); ok {
			out = append(out, valuesOf(b.star(star))...)
		} else {
			out = append(out, b.bind(arg))
		}
	}
	return out
}

func (b *binder) structCall(args []ast.Expr) *expr.Expr {
	var items []item
	for _, arg := range args {
		if star, ok := arg.(*ast.Star); ok {
			items = append(items, b.star(star)...)
			continue
		}
		items = append(items, item{value: b.bind(arg), name: b.fieldName(arg, len(items))})
	}
	return b.structOfItems(items)
}

// fieldName names the i'th field of a struct, whose value e is already bound.
func (b *binder) fieldName(e ast.Expr, i int) string {
	switch e := e.(type) {
	case *ast.As, *ast.Name:
		return b.columnName(e)
	case *ast.Extract:
		if key, ok := stringOf(e.Key); ok {
			return key
		}
	}
	return fmt.Sprint("col", i+1)
}

func isLambda(e ast.Expr) bool {
	_, ok := e.(*ast.Lambda)
	return ok
}

func (b *binder) higherOrder(c *ast.Call) *expr.Expr {
	args := make([]*expr.Expr, len(c.Args))
	for i, arg := range c.Args {
		if !isLambda(arg) {
			args[i] = b.bind(arg)
		}
	}
	for i, arg := range c.Args {
		if lambda, ok := arg.(*ast.Lambda); ok {
			paramTypes, err := function.LambdaParams(c.Name, args, i, len(lambda.Params))
			b.check(err)
			args[i] = b.lambda(lambda, paramTypes)
		}
	}
	return b.call(c.Name, args...)
}

func (b *binder) lambda(l *ast.Lambda, paramTypes []*types.Type) *expr.Expr {
	var params []expr.Column
	for i, name := range l.Params {
		if slices.ContainsFunc(params, func(p expr.Column) bool { return strings.EqualFold(p.Name, name) }) {
			b.fail("INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES", "The lambda has two parameters called `%s`. Rename one.", name)
		}
		params = append(params, plan.NewColumn(name, paramTypes[i]))
	}
	around := b.lambdas
	b.lambdas = slices.Concat(around, params)
	body := b.bind(l.Body)
	b.lambdas = around
	return &expr.Expr{Op: expr.OpLambda, Type: body.Type, Params: params, Args: []*expr.Expr{body}}
}

// measure binds an aggregate call to a column of the query's Aggregate.
func (b *binder) measure(c *ast.Call) *expr.Expr {
	switch {
	case b.inAggregate:
		b.fail("NESTED_AGGREGATE_FUNCTION", "%s stands inside another aggregate. Compute it in a subquery.", c.Name)
	case b.clause == inWhere:
		b.fail("INVALID_WHERE_CONDITION", "WHERE cannot hold the aggregate %s. Use HAVING, or a subquery.", c.Name)
	case b.clause == inValues:
		b.fail("INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE", "VALUES cannot hold the aggregate %s.", c.Name)
	case b.clause == inJoin || b.clause == inOther:
		b.fail("UNSUPPORTED_EXPR_FOR_OPERATOR", "The aggregate %s cannot stand in %s. Compute it in a subquery.", c.Name, b.clause)
	}
	b.inAggregate = true
	call := b.aggregateOf(c)
	b.inAggregate = false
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
	if !countsRows(c) {
		call.Args = b.bindAll(c.Args)
	}
	if c.Filter != nil {
		call.Filter = b.condition(c.Filter)
	}
	b.withinGroup(&call, c.WithinGroup)
	for _, arg := range call.Args {
		if b.inAggregate && !function.Deterministic(arg) {
			b.fail("AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION", "%s cannot aggregate %s, which changes from run to run. Compute it in a subquery.", c.Name, arg)
		}
	}
	return b.aggregateCall(call)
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
