package analyzer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// clause is the part of a query that an expression stands in.
type clause string

const (
	inSelect  clause = "SELECT"
	inWhere   clause = "WHERE"
	inJoin    clause = "ON"
	inGroupBy clause = "GROUP BY"
	inHaving  clause = "HAVING"
	inOrderBy clause = "ORDER BY"
	inValues  clause = "VALUES"
	inOther   clause = "this clause"
)

// binder resolves the expressions of one operator. What needs an operator of its own, such as an
// aggregate, a window function or a subquery, becomes a new column whose making is deferred.
type binder struct {
	*analyzer
	scope
	input  relation
	clause clause

	fallback []attr        // tried after the input's columns
	selected []attr        // the select list so far
	aliases  []attr        // those of them that AS named
	places   []sqlerr.Pos  // where each of selected stands
	keys     []*expr.Expr  // of GROUP BY
	lambdas  []expr.Column // parameters in reach, innermost last

	inAggregate, inWindow, inFilter bool
	deferred                        map[expr.ColumnID]*deferred
	measures                        []plan.Measure
	timeWindow                      *timeWindow
	usesGrouping                    bool
	pivotFilter                     *expr.Expr // added to each aggregate's filter
}

func (a *analyzer) binder(input relation, s scope, c clause) *binder {
	return &binder{analyzer: a, scope: s, input: input, clause: c, deferred: map[expr.ColumnID]*deferred{}}
}

// scalar binds an expression that reads no table of its own.
func (a *analyzer) scalar(e ast.Expr, s scope) *expr.Expr {
	return a.binder(relation{}, s, inOther).bind(e)
}

func (b *binder) bind(e ast.Expr) *expr.Expr {
	defer b.leave(b.enter(e.Pos()))
	switch e := e.(type) {
	case *ast.Name:
		return b.name(e)
	case *ast.Ref:
		return e.Column.Ref()
	case *ast.WithField:
		if e.Value == nil {
			return b.withField(b.bind(e.Struct), e.Path, nil)
		}
		return b.withField(b.bind(e.Struct), e.Path, b.bind(e.Value))
	case *ast.Literal:
		return expr.Literal(e.Type, e.Value)
	case *ast.TimeLiteral:
		return b.timeLiteral(e)
	case *ast.Call:
		return b.function(e)
	case *ast.Cast:
		if e.Try {
			return b.placed(function.TryCast(b.bind(e.Value), e.To))
		}
		return b.placed(function.Cast(b.bind(e.Value), e.To, b.settings))
	case *ast.Extract:
		part := b.extract(b.bind(e.Value), b.bind(e.Key))
		b.structReads[e] = part.IsCall("getfield")
		return part
	case *ast.As:
		return b.bind(e.Value)
	case *ast.Subquery:
		return b.subquery(e)
	case *ast.Parameter:
		return b.scalar(b.parameter(e), scope{})
	case *ast.Identifier:
		return b.bind(b.spelled(e))
	case *ast.Star:
		b.fail("INVALID_USAGE_OF_STAR_OR_REGEX", "* cannot stand here. It belongs in a select list or among a function's arguments.")
	case *ast.Lambda:
		b.fail("INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION", "A lambda can only be an argument of a function such as transform or filter.")
	case *ast.NamedArg:
		b.fail("NAMED_PARAMETERS_NOT_SUPPORTED", "This function takes its arguments by position. Remove `%s =>`.", e.Name)
	case *ast.TableArg:
		b.fail("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_TABLE_ARGUMENT", "This function takes no TABLE argument here.")
	}
	panic(fmt.Sprintf("analyzer: no rule for %T", e))
}

// condition binds a boolean.
func (b *binder) condition(e ast.Expr, notBoolean string) *expr.Expr {
	bound := b.bind(e)
	if bound.Type.Kind != types.KindBoolean {
		b.failAt(e.Pos(), notBoolean, "A condition must be a BOOLEAN, but %s is %s. Compare it with something.", bound, bound.Type.SQL())
	}
	return bound
}

func (b *binder) conjuncts(e ast.Expr) []*expr.Expr {
	if b.clause == inHaving {
		return plan.Conjuncts(b.cast(b.bind(e), types.Boolean))
	}
	return plan.Conjuncts(b.condition(e, choose(b.clause == inJoin, "JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE", "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN")))
}

func (b *binder) timeLiteral(e *ast.TimeLiteral) *expr.Expr {
	zone, err := datetime.LoadZone(b.settings.TimeZone)
	b.check(err)
	var value any
	var ok bool
	switch e.Type.Kind {
	case types.KindDate:
		value, ok = datetime.ParseDate(e.Text)
	case types.KindTimestampNTZ:
		value, ok = datetime.ParseTimestampNTZ(e.Text)
	default:
		value, ok = datetime.ParseTimestamp(e.Text, zone)
	}
	if ok {
		return expr.Literal(e.Type, value)
	}
	word := strings.ToLower(strings.TrimSpace(e.Text))
	if days, relative := map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1}[word]; relative {
		return b.cast(b.call("date_add", b.call("current_date"), intLiteral(days)), e.Type)
	}
	switch word {
	case "now":
		return b.cast(b.call("current_timestamp"), e.Type)
	case "epoch":
		if e.Type.Kind == types.KindDate {
			return expr.Literal(e.Type, int32(0))
		}
		return expr.Literal(e.Type, int64(0))
	}
	b.fail("INVALID_TYPED_LITERAL", "'%s' is not a %s. Write it as in 2024-03-09 or 2024-03-09 10:30:00.", e.Text, e.Type.SQL())
	return nil
}

func (b *binder) parameter(e *ast.Parameter) ast.Expr {
	if given := b.parameters; given != nil {
		if value := given.Named[e.Name]; value != nil {
			return value
		}
		if e.Position > 0 && e.Position <= len(given.Positional) {
			return given.Positional[e.Position-1]
		}
	}
	b.fail("UNBOUND_SQL_PARAMETER", "This parameter has no value. Pass one with the query, or in a script write ${name}.")
	return nil
}

// spelled returns the name or the call that an IDENTIFIER clause stands for.
func (b *binder) spelled(e *ast.Identifier) ast.Expr {
	parts := b.identifier(e.Text, b.scope)
	if e.Call == nil {
		return &ast.Name{Place: e.Place, Parts: parts}
	}
	call := *e.Call
	call.Name = strings.ToLower(strings.Join(parts, "."))
	return &call
}

func (a *analyzer) identifier(e ast.Expr, s scope) []string {
	bound := a.scalar(e, s)
	if bound.Type.Kind != types.KindString || !foldable(bound) || a.fold(bound) == nil {
		a.fail("NOT_A_CONSTANT_STRING", "IDENTIFIER needs a constant string, not %s.", bound)
	}
	parts, err := parser.Name(a.fold(bound).(string))
	a.check(err)
	return parts
}

// extract is value[key] and value.key.
func (b *binder) extract(value, key *expr.Expr) *expr.Expr {
	t := value.Type
	name, named := key.Value.(string)
	if t.Kind == types.KindArray && t.Elem.Kind == types.KindStruct && named {
		t = t.Elem
	}
	switch {
	case t.Kind == types.KindArray, t.Kind == types.KindMap:
		return b.call("getitem", value, key)
	case t.Kind == types.KindNull:
		return value
	case t.Kind != types.KindStruct:
		b.fail("INVALID_EXTRACT_BASE_FIELD_TYPE", "%s is %s, which has no %s. Only a struct, an array or a map has parts.", value, t.SQL(), key)
	case !named:
		b.fail("INVALID_EXTRACT_FIELD_TYPE", "A field of the struct %s is named by a string literal, not by %s.", value, key)
	}
	return b.call("getfield", value, intLiteral(b.fieldIndex(t, name, value)))
}

func (b *binder) fieldIndex(t *types.Type, name string, of *expr.Expr) int {
	matches := func(f types.Field) bool { return strings.EqualFold(f.Name, name) }
	i := slices.IndexFunc(t.Fields, matches)
	if i < 0 {
		b.fail("FIELD_NOT_FOUND", "%s has no field `%s`.%s", of, name, suggest(name, mapSlice(t.Fields, func(f types.Field) string { return f.Name }), ""))
	}
	if slices.ContainsFunc(t.Fields[i+1:], matches) {
		b.fail("AMBIGUOUS_REFERENCE_TO_FIELDS", "%s has several fields called `%s`. Cast it to a struct with other names.", of, name)
	}
	return i
}

func stringOf(e ast.Expr) (string, bool) {
	if literal, ok := e.(*ast.Literal); ok && literal.Type.Kind == types.KindString && literal.Value != nil {
		return literal.Value.(string), true
	}
	return "", false
}

func firstPos(exprs []ast.Expr) sqlerr.Pos {
	if len(exprs) == 0 {
		return sqlerr.Pos{}
	}
	return exprs[0].Pos()
}
