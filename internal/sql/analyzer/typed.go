package analyzer

import (
	"strings"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

func (a *analyzer) call(name string, args ...*expr.Expr) *expr.Expr {
	e := a.placed(function.Bind(name, args, a.settings))
	added := a.size(e) // more than one where a function is written out with an argument twice, as BETWEEN is
	for _, arg := range args {
		added -= a.size(arg)
	}
	a.spend(max(0, added))
	return e
}

func (a *analyzer) cast(e *expr.Expr, to *types.Type) *expr.Expr {
	if e.Type.Equal(to) {
		return e
	}
	return a.placed(function.Cast(e, to, a.settings))
}

func (a *analyzer) storeCast(e *expr.Expr, to *types.Type) *expr.Expr {
	return a.placed(function.StoreCast(e, to))
}

// placed gives the place at hand to the calls that binding has just made.
func (a *analyzer) placed(e *expr.Expr, err error) *expr.Expr {
	a.check(err)
	if e.Op != expr.OpCall || e.Pos != (sqlerr.Pos{}) || a.place == (sqlerr.Pos{}) {
		return e
	}
	c := *expr.MapArgs(e, func(arg *expr.Expr) *expr.Expr { return a.placed(arg, nil) })
	c.Pos = a.place
	return &c
}

func foldable(e *expr.Expr) bool { return e.Op == expr.OpLiteral || function.Foldable(e) }

func (a *analyzer) fold(e *expr.Expr) any {
	if e.Op == expr.OpLiteral {
		return e.Value
	}
	value, err := function.Fold(e, a.settings)
	a.check(err)
	return value
}

// constant returns the value of e as the type to. what names e in the error if it is not constant or is null.
func (a *analyzer) constant(e *expr.Expr, to *types.Type, what string) any {
	if !foldable(e) {
		a.fail("NON_FOLDABLE_ARGUMENT", "%s must be a constant, not %s.", what, e)
	}
	value := a.fold(a.cast(e, to))
	if value == nil {
		a.fail("DATATYPE_MISMATCH.UNEXPECTED_NULL", "%s must not be null.", what)
	}
	return value
}

func (a *analyzer) commonType(exprs []*expr.Expr) (*types.Type, bool) {
	var distinct []*types.Type
	for _, e := range exprs {
		if n := len(distinct); n == 0 || !distinct[n-1].Equal(e.Type) {
			distinct = append(distinct, e.Type)
		}
	}
	if len(distinct) == 1 {
		return distinct[0], true
	}
	return function.CommonType(distinct, a.settings)
}

// commonTypeKeepingText is commonType, except that text mixes with no other type.
func (a *analyzer) commonTypeKeepingText(exprs []*expr.Expr) (*types.Type, bool) {
	var text, other bool
	for _, e := range exprs {
		t := e.Type
		for t.Kind == types.KindArray {
			t = t.Elem
		}
		text, other = text || t.Kind == types.KindString, other || t.Kind != types.KindString && t.Kind != types.KindNull
	}
	t, ok := a.commonType(exprs)
	return t, ok && (!text || !other)
}

// typeList names the distinct types of exprs.
func typeList(exprs []*expr.Expr) string {
	var names []string
	seen := map[string]bool{}
	for _, e := range exprs {
		if name := e.Type.SQL(); !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

func (a *analyzer) structOf(names []string, values []*expr.Expr) *expr.Expr {
	var args []*expr.Expr
	for i, value := range values {
		args = append(args, stringLiteral(names[i]), value)
	}
	return a.call("named_struct", args...)
}

func (a *analyzer) aggregateCall(call expr.Aggregate) *expr.Aggregate {
	call.Pos = a.place
	bound, err := function.BindAggregate(call, a.settings)
	a.check(err)
	return bound
}

// same is the condition that two rows are alike, where a null equals a null.
func (a *analyzer) same(left, right []expr.Column) []*expr.Expr {
	var conditions []*expr.Expr
	for i := range left {
		conditions = append(conditions, a.call("<=>", left[i].Ref(), right[i].Ref()))
	}
	return conditions
}

func named(name string, e *expr.Expr) plan.Named {
	return plan.Named{Column: plan.NewColumn(name, e.Type), Expr: e}
}

func refs(columns []expr.Column) []*expr.Expr { return mapSlice(columns, expr.Column.Ref) }

func stringLiteral(s string) *expr.Expr { return expr.Literal(types.String, s) }
func intLiteral(n int) *expr.Expr       { return expr.Literal(types.Int, int32(n)) }
func longLiteral(n int64) *expr.Expr    { return expr.Literal(types.Long, n) }
func boolLiteral(b bool) *expr.Expr     { return expr.Literal(types.Boolean, b) }

func oneRow() plan.Node { return &plan.Values{Rows: [][]any{{}}} }

func isOneRow(n plan.Node) bool {
	values, ok := n.(*plan.Values)
	return ok && len(values.Rows) == 1 && len(values.Columns) == 0
}

// extend adds columns to those of n.
func (a *analyzer) extend(n plan.Node, columns ...plan.Named) plan.Node {
	all := append(plan.Pass(n.Output()), columns...)
	a.spend(len(all))
	return &plan.Project{Input: n, Columns: all}
}

func mapSlice[T, U any](in []T, f func(T) U) []U {
	out := make([]U, len(in))
	for i, v := range in {
		out[i] = f(v)
	}
	return out
}
