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
	if f := b.pythonFunc(c); f != nil {
		return b.pythonCall(c, *f)
	}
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
	case "mask":
		if slices.ContainsFunc(c.Args, isNamedArg) {
			return b.maskByName(c.Args)
		}
	case "collate":
		return b.collateCall(c)
	case "input_file_name":
		return b.inputFileName(c)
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

// inputFileName fails where Spark would give an empty string, which a job could take for a name.
func (b *binder) inputFileName(c *ast.Call) *expr.Expr {
	b.checkArity(c, 0, 0)
	name := &ast.Name{Place: c.Place, Parts: []string{metadataName, "file_path"}}
	path := b.lookup(name)
	if path == nil {
		path = b.inOrigin(name)
	}
	if path == nil {
		b.fail("UNSUPPORTED_FEATURE", "input_file_name() finds no single table of files here. Call it before the rows are grouped, joined, cached or given to foreachBatch.")
	}
	return b.call("regexp_replace", path, stringLiteral("^file:/"), stringLiteral("file:///")) // Spark spells the two differently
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
	case *ast.As, *ast.Name, *ast.Ref:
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
