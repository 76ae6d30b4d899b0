package connect

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/javaregex"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

func (t *translator) exprs(all []*pb.Expression) []ast.Expr { return mapSlice(all, t.expr) }

func (t *translator) expr(e *pb.Expression) ast.Expr {
	switch n := e.GetExprType().(type) {
	case *pb.Expression_Literal:
		return t.literal(n.Literal)
	case *pb.Expression_UnresolvedAttribute:
		return &ast.Name{Parts: t.nameParts(n.UnresolvedAttribute.UnparsedIdentifier), Of: frameID(n.UnresolvedAttribute.PlanId)}
	case *pb.Expression_UnresolvedNamedLambdaVariable:
		return &ast.Name{Parts: []string{strings.Join(n.UnresolvedNamedLambdaVariable.NameParts, ".")}}
	case *pb.Expression_UnresolvedStar:
		return t.star(n.UnresolvedStar)
	case *pb.Expression_UnresolvedRegex:
		return t.matching(n.UnresolvedRegex)
	case *pb.Expression_ExpressionString:
		parsed, err := parser.Expression(n.ExpressionString.Expression)
		t.parsed(err)
		return parsed
	case *pb.Expression_UnresolvedFunction:
		return t.call(n.UnresolvedFunction.FunctionName, n.UnresolvedFunction.Arguments, n.UnresolvedFunction.IsDistinct)
	case *pb.Expression_CallFunction:
		return t.call(strings.Join(t.nameParts(n.CallFunction.FunctionName), "."), n.CallFunction.Arguments, false)
	case *pb.Expression_CommonInlineUserDefinedFunction:
		return t.pythonCall(n.CommonInlineUserDefinedFunction)
	case *pb.Expression_NamedArgumentExpression:
		return &ast.NamedArg{Name: n.NamedArgumentExpression.Key, Value: t.expr(n.NamedArgumentExpression.Value)}
	case *pb.Expression_LambdaFunction:
		params := mapSlice(n.LambdaFunction.Arguments, func(v *pb.UnresolvedNamedLambdaVariable) string { return strings.Join(v.NameParts, ".") })
		return &ast.Lambda{Params: params, Body: t.expr(n.LambdaFunction.Function)}
	case *pb.Expression_Alias:
		return t.alias(n.Alias)
	case *pb.Expression_Cast:
		return t.cast(n.Cast)
	case *pb.Expression_UnresolvedExtractValue:
		return &ast.Extract{Value: t.expr(n.UnresolvedExtractValue.Child), Key: t.expr(n.UnresolvedExtractValue.Extraction)}
	case *pb.Expression_UpdateFields:
		update := &ast.WithField{Struct: t.expr(n.UpdateFields.StructExpression), Path: t.nameParts(n.UpdateFields.FieldName)}
		if n.UpdateFields.ValueExpression != nil {
			update.Value = t.expr(n.UpdateFields.ValueExpression)
		}
		return update
	case *pb.Expression_Window:
		return t.over(n.Window)
	case *pb.Expression_SubqueryExpression:
		return t.subquery(n.SubqueryExpression)
	case *pb.Expression_SortOrder:
		t.fail("UNSUPPORTED_EXPR_FOR_OPERATOR", "asc and desc belong in orderBy or a window, at the top of a column.")
	}
	t.refuse(e)
	return nil
}

func (t *translator) alias(a *pb.Alias) ast.Expr {
	if len(a.Name) == 0 {
		t.fail("CONNECT_INVALID_PLAN", "An alias has no name.")
	}
	value := t.expr(a.Expr)
	if inner, ok := value.(*ast.As); ok {
		value = inner.Value
	}
	named := &ast.As{Value: value, Names: a.Name}
	if metadata := a.GetMetadata(); metadata != "" {
		if t.metadata == nil {
			t.metadata = map[expr.ColumnID]string{}
		}
		named.Made = func(id expr.ColumnID) { t.metadata[id] = metadata }
	}
	return named
}

func (t *translator) star(s *pb.UnresolvedStar) ast.Expr {
	star := &ast.Star{Of: frameID(s.PlanId)}
	if target := strings.TrimSuffix(s.GetUnparsedTarget(), ".*"); target != "" && target != "*" {
		star.Qualifier = t.nameParts(target)
	}
	return star
}

var quotedPattern = regexp.MustCompile("^(?:(.+)\\.)?`(.+)`$")

// matching serves colRegex, whose argument is a pattern only within backquotes.
func (t *translator) matching(r *pb.UnresolvedRegex) ast.Expr {
	parts := quotedPattern.FindStringSubmatch(r.ColName)
	if parts == nil {
		return &ast.Name{Parts: t.nameParts(r.ColName), Of: frameID(r.PlanId)}
	}
	pattern, err := javaregex.Compile(`(?i)\A(?:` + parts[2] + `)\z`)
	t.check(err)
	star := &ast.Star{Matching: func(name string) bool {
		matches, err := pattern.Match(name)
		return matches && err == nil
	}}
	if parts[1] != "" {
		star.Qualifier = t.nameParts(parts[1])
	}
	return star
}

func (t *translator) call(name string, args []*pb.Expression, distinct bool) ast.Expr {
	c := &ast.Call{Name: strings.ToLower(name), Args: t.exprs(args), Distinct: distinct, ByName: true}
	// The client passes as a last argument what SQL spells IGNORE NULLS.
	if at := map[string]int{"nth_value": 2, "lag": 3, "lead": 3}[c.Name]; at > 0 && len(args) == at+1 {
		c.Args, c.IgnoreNulls = c.Args[:at], args[at].GetLiteral().GetBoolean()
	}
	return c
}

// aggregates reports whether e holds an aggregate outside any window.
func aggregates(e *pb.Expression) bool {
	switch n := e.GetExprType().(type) {
	case *pb.Expression_UnresolvedFunction:
		f, known := function.Lookup(n.UnresolvedFunction.FunctionName)
		return known && f.Kind == function.Aggregate || slices.ContainsFunc(n.UnresolvedFunction.Arguments, aggregates)
	case *pb.Expression_Alias:
		return aggregates(n.Alias.Expr)
	case *pb.Expression_Cast:
		return aggregates(n.Cast.Expr)
	}
	return false
}

func (t *translator) cast(c *pb.Cast) ast.Expr {
	out := &ast.Cast{Value: t.expr(c.Expr), Try: c.EvalMode == pb.Cast_EVAL_MODE_TRY}
	if c.EvalMode != pb.Cast_EVAL_MODE_UNSPECIFIED && !out.Try {
		t.check(sqlerr.Unsupported("Gnista does not support a cast in the mode %s. Set spark.sql.ansi.enabled.", c.EvalMode))
	}
	if c.GetType() != nil {
		out.To = t.dataType(c.GetType())
	} else {
		var err error
		out.To, err = parser.Type(c.GetTypeStr())
		t.parsed(err)
	}
	out.To = nullable(out.To)
	return out
}

func (t *translator) sortKey(order *pb.SortOrder) ast.SortKey {
	key := ast.SortKey{Expr: t.expr(order.GetChild()), Descending: order.GetDirection() == pb.SortOrder_SORT_DIRECTION_DESCENDING}
	key.NullsFirst = order.GetNullOrdering() == pb.SortOrder_SORT_NULLS_FIRST || order.GetNullOrdering() == pb.SortOrder_SORT_NULLS_UNSPECIFIED && !key.Descending
	return key
}

func (t *translator) over(w *pb.Window) ast.Expr {
	f := t.expr(w.WindowFunction)
	if named, ok := f.(*ast.As); ok {
		f = named.Value
	}
	plain, ok := f.(*ast.Call)
	if !ok {
		t.fail("UNSUPPORTED_EXPR_FOR_WINDOW", "over() applies to an aggregate or a window function, and to no other column.")
	}
	c := *plain
	c.Over = &ast.WindowSpec{PartitionBy: t.exprs(w.PartitionSpec), OrderBy: mapSlice(w.OrderSpec, t.sortKey)}
	if frame := w.FrameSpec; frame != nil {
		c.Over.Frame = &ast.Frame{Range: frame.FrameType == pb.WindowFrame_FRAME_TYPE_RANGE, Start: t.bound(frame.Lower, true), End: t.bound(frame.Upper, false)}
	}
	return &c
}

// bound takes an offset as Spark does here: signed, and following.
func (t *translator) bound(b *pb.FrameBoundary, lower bool) ast.Bound {
	switch {
	case b.GetUnbounded():
		return ast.Bound{Unbounded: true, Preceding: lower}
	case b.GetValue() == nil:
		return ast.Bound{}
	}
	if n := b.GetValue().GetLiteral().GetLong(); n != 0 && n >= math.MinInt32 && n <= math.MaxInt32 {
		return ast.Bound{Offset: integer(int32(n))} // which also suits a range of dates
	}
	return ast.Bound{Offset: t.expr(b.GetValue())}
}

func (t *translator) subquery(s *pb.SubqueryExpression) ast.Expr {
	switch s.SubqueryType {
	case pb.SubqueryExpression_SUBQUERY_TYPE_SCALAR:
		return &ast.Subquery{Kind: ast.Scalar, Query: t.reference(s.PlanId)}
	case pb.SubqueryExpression_SUBQUERY_TYPE_EXISTS:
		return &ast.Subquery{Kind: ast.Exists, Query: t.reference(s.PlanId)}
	case pb.SubqueryExpression_SUBQUERY_TYPE_IN:
		return &ast.Subquery{Kind: ast.In, Query: t.reference(s.PlanId), Values: t.exprs(s.InSubqueryValues)}
	}
	t.check(sqlerr.Unsupported("Gnista does not support a DataFrame as a subquery of the kind %s.", s.SubqueryType))
	return nil
}
