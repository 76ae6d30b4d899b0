package parser

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/types"
)

func call(place ast.Place, name string, args ...ast.Expr) *ast.Call {
	return &ast.Call{Place: place, Name: name, Args: args}
}

func text(place ast.Place, s string) *ast.Literal {
	return &ast.Literal{Place: place, Type: types.String, Value: s}
}

// clauseWords may follow an expression or a table, so that without AS they are not its alias.
// Those marked true are one all the same where nothing could follow them.
var clauseWords = map[string]bool{
	"FROM": false, "WHERE": false, "HAVING": false, "LIMIT": false, "UNION": false, "INTERSECT": false, "EXCEPT": false,
	"MINUS": false, "JOIN": false, "INNER": false, "CROSS": false, "LEFT": false, "RIGHT": false, "FULL": false,
	"SEMI": false, "ANTI": false, "NATURAL": false, "ON": false, "USING": false, "LATERAL": false, "SELECT": false,
	"AS": false, "FOR": false, "QUALIFY": false, "NULLS": false, "ASC": true, "DESC": true,
	"GROUP": true, "ORDER": true, "SORT": true, "CLUSTER": true, "DISTRIBUTE": true, "WINDOW": true, "OFFSET": true,
	"PIVOT": true, "UNPIVOT": true, "TABLESAMPLE": true, "WATERMARK": true, "INSERT": true,
}

func (p *parser) atBareAlias() bool {
	soft, isClause := clauseWords[p.peek(0).key]
	after := p.peek(1)
	return p.peek(0).isName() && (!isClause || soft && (after.kind == endOfText || after.is(",", ")", ";", "FROM")))
}

func (p *parser) namedExpression() ast.Expr {
	e := p.expression()
	explicit := p.accept("AS")
	switch {
	case p.at("(") && (explicit || p.peek(1).isName()):
		return &ast.As{Place: ast.Place(e.Pos()), Value: e, Names: p.nameList()}
	case explicit || p.atBareAlias():
		return &ast.As{Place: ast.Place(e.Pos()), Value: e, Names: []string{p.declaredName()}}
	}
	return e
}

func (p *parser) expression() ast.Expr {
	return p.chain("OR", func() ast.Expr { return p.chain("AND", p.negation) })
}

func (p *parser) chain(keyword string, operand func() ast.Expr) ast.Expr {
	first := operand()
	if !p.at(keyword) {
		return first
	}
	terms := []ast.Expr{first}
	for p.accept(keyword) {
		terms = append(terms, operand())
	}
	return balanced(strings.ToLower(keyword), terms)
}

// balanced joins terms in their order into a tree of logarithmic depth.
func balanced(operator string, terms []ast.Expr) ast.Expr {
	if len(terms) == 1 {
		return terms[0]
	}
	half := (len(terms) + 1) / 2
	return call(ast.Place(terms[0].Pos()), operator, balanced(operator, terms[:half]), balanced(operator, terms[half:]))
}

func (p *parser) negation() ast.Expr {
	if place := p.place(); p.acceptAny("NOT", "!") != "" {
		defer p.nest()()
		return call(place, "not", p.negation())
	}
	return p.predicate(p.value())
}

var predicateWords = []string{"BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP"}

func (p *parser) predicate(x ast.Expr) ast.Expr {
	place := ast.Place(x.Pos())
	if p.accept("IS") {
		return p.isPredicate(place, x)
	}
	negated := p.peek(0).is("NOT", "!") && p.peek(1).is(predicateWords...)
	if negated {
		p.take()
	}
	switch keyword := p.acceptAny(predicateWords...); keyword {
	case "BETWEEN":
		low := p.value()
		p.expect("AND")
		x = call(place, "between", x, low, p.value())
	case "IN":
		x = p.inPredicate(place, x)
	case "LIKE", "ILIKE":
		return p.likePredicate(place, strings.ToLower(keyword), x, negated)
	case "RLIKE", "REGEXP":
		x = call(place, "rlike", x, p.value())
	}
	return negateIf(negated, x)
}

func negateIf(negated bool, x ast.Expr) ast.Expr {
	if negated {
		return call(ast.Place(x.Pos()), "not", x)
	}
	return x
}

func (p *parser) isPredicate(place ast.Place, x ast.Expr) ast.Expr {
	negated := p.acceptAny("NOT", "!") != ""
	switch keyword := p.expectAny("NULL", "TRUE", "FALSE", "UNKNOWN", "DISTINCT"); keyword {
	case "TRUE", "FALSE":
		return negateIf(negated, call(place, "<=>", x, &ast.Literal{Place: place, Type: types.Boolean, Value: keyword == "TRUE"}))
	case "DISTINCT":
		p.expect("FROM")
		return negateIf(!negated, call(place, "<=>", x, p.value()))
	}
	if negated {
		return call(place, "isnotnull", x)
	}
	return call(place, "isnull", x)
}

func (p *parser) inPredicate(place ast.Place, x ast.Expr) ast.Expr {
	if !p.atSubquery(0) {
		return call(place, "in", append([]ast.Expr{x}, parenthesized(p, p.expression)...)...)
	}
	values := []ast.Expr{x}
	if row, ok := x.(*ast.Call); ok && (row.Name == ast.Row || row.Name == "struct") && len(row.Args) > 0 {
		values = row.Args
	}
	return &ast.Subquery{Place: place, Kind: ast.In, Values: values, Query: p.subquery()}
}

func (p *parser) likePredicate(place ast.Place, name string, x ast.Expr, negated bool) ast.Expr {
	if p.peek(0).is("ANY", "SOME", "ALL") && p.peek(1).is("(") {
		operator := "or"
		if p.take().key == "ALL" {
			operator = "and"
		}
		return balanced(operator, parenthesized(p, func() ast.Expr { return negateIf(negated, call(place, name, x, p.expression())) }))
	}
	like := call(place, name, x, p.value())
	if p.accept("ESCAPE") {
		at, escape := p.place(), p.stringValue()
		if len([]rune(escape)) != 1 {
			failAt(at, "INVALID_ESC", "ESCAPE takes one character, not '%s'.", escape)
		}
		like.Args = append(like.Args, text(at, escape))
	}
	return negateIf(negated, like)
}

type operator struct {
	name       string
	precedence int
}

var binaryOperators = map[string]operator{
	"=": {"=", 1}, "==": {"=", 1}, "<=>": {"<=>", 1}, "<>": {"!=", 1}, "!=": {"!=", 1}, "<": {"<", 1}, "<=": {"<=", 1},
	"!>": {"<=", 1}, ">": {">", 1}, ">=": {">=", 1}, "!<": {">=", 1},
	"|": {"|", 2}, "^": {"^", 3}, "&": {"&", 4}, "<<": {"<<", 5}, ">>": {">>", 5}, ">>>": {">>>", 5},
	"+": {"+", 6}, "-": {"-", 6}, "||": {"concat", 6}, "*": {"*", 7}, "/": {"/", 7}, "%": {"%", 7}, "DIV": {"div", 7},
}

// value reads an expression without predicates. Every expression within another is read through it.
func (p *parser) value() ast.Expr {
	defer p.nest()()
	return p.binary(1)
}

func (p *parser) binary(least int) ast.Expr {
	left := p.unary()
	for {
		key, width := p.peek(0).key, 1
		for p.at(">") && width < 3 && p.peek(width).is(">") && p.touches(width) {
			key, width = key+">", width+1
		}
		op := binaryOperators[key]
		if op.precedence < least {
			return left
		}
		p.next += width
		left = call(ast.Place(left.Pos()), op.name, left, p.binary(op.precedence+1))
	}
}

var unaryOperators = map[string]string{"-": "negative", "+": "positive", "~": "~"}

func (p *parser) unary() ast.Expr {
	name, ok := unaryOperators[p.peek(0).key]
	if !ok || p.at("-") && p.peek(1).kind == number {
		return p.postfix(p.primary())
	}
	defer p.nest()()
	return call(p.take().place, name, p.unary())
}

func (p *parser) postfix(x ast.Expr) ast.Expr {
	place := ast.Place(x.Pos())
	for {
		switch {
		case p.accept("["):
			x = &ast.Extract{Place: place, Value: x, Key: p.value()}
			p.expect("]")
		case p.accept("."):
			x = &ast.Extract{Place: place, Value: x, Key: text(p.place(), p.name())}
		case p.accept("::"):
			x = &ast.Cast{Place: place, Value: x, To: p.dataType()}
		case p.accept("COLLATE"):
			x = call(place, "collate", x, text(p.place(), p.name()))
		case p.accept(":"):
			x = call(place, "variant_get", x, text(p.place(), p.variantPath()))
		default:
			return x
		}
	}
}

// variantPath reads what follows the colon of v:a.b[0].
func (p *parser) variantPath() string {
	var path strings.Builder
	path.WriteString("$")
	for first := true; ; first = false {
		switch {
		case p.at("[") && p.peek(1).kind == number:
			path.WriteString("[" + p.peek(1).text + "]")
			p.next += 2
			p.expect("]")
		case p.accept("["):
			path.WriteString("['" + p.stringValue() + "']")
			p.expect("]")
		case first || p.accept("."):
			path.WriteString("['" + p.name() + "']")
		default:
			return path.String()
		}
	}
}

func (p *parser) primary() ast.Expr {
	t := p.peek(0)
	if literal := p.literal(); literal != nil {
		return literal
	}
	switch {
	case t.is("("):
		return p.inParentheses()
	case t.is("*"):
		return p.star(p.take().place, nil)
	case t.is("?"):
		p.parameters++
		return &ast.Parameter{Place: p.take().place, Position: p.parameters}
	case t.is(":") && p.peek(1).isName():
		return &ast.Parameter{Place: p.take().place, Name: p.name()}
	case t.is("CASE") && !p.endsExpression(1):
		return p.caseExpression()
	case t.is("EXISTS") && p.atSubquery(1):
		return &ast.Subquery{Place: p.take().place, Kind: ast.Exists, Query: p.subquery()}
	case !t.isName(), t.is("FROM", "SELECT", "WHERE") && !p.endsExpression(1):
		p.unexpected("an expression")
	case p.peek(1).is("->"):
		return p.lambda(t.place, []string{p.name()})
	}
	return p.nameOrCall()
}

// endsExpression reports whether peek(ahead) shows that the keyword before it is a column's name.
func (p *parser) endsExpression(ahead int) bool {
	t := p.peek(ahead)
	return t.kind == endOfText || t.is(",", ")", ".", ";", "AS", "FROM", "IS", "=", "<", ">", "<>", "!=", "<=", ">=")
}

func (p *parser) nameOrCall() ast.Expr {
	place, parts := p.place(), []string{p.name()}
	for p.at(".") {
		if p.accept(".", "*") {
			return p.star(place, parts)
		}
		p.take()
		parts = append(parts, p.name())
	}
	if p.at("(") {
		return p.functionCall(place, strings.ToLower(strings.Join(parts, ".")))
	}
	return &ast.Name{Place: place, Parts: parts}
}

func (p *parser) columnName() *ast.Name { return &ast.Name{Place: p.place(), Parts: p.qualifiedName()} }

func (p *parser) star(place ast.Place, qualifier []string) ast.Expr {
	star := &ast.Star{Place: place, Qualifier: qualifier}
	if p.at("EXCEPT", "(") && !p.atSubquery(1) {
		p.take()
		star.Except = parenthesized(p, p.columnName)
	}
	return star
}

func (p *parser) inParentheses() ast.Expr {
	place := p.place()
	switch {
	case p.afterGroup(0).is("->"):
		return p.lambda(place, p.nameList())
	case p.atSubquery(0):
		return &ast.Subquery{Place: place, Kind: ast.Scalar, Query: p.subquery()}
	}
	items := parenthesized(p, p.namedExpression)
	if _, named := items[0].(*ast.As); len(items) == 1 && !named {
		return items[0]
	}
	return call(place, ast.Row, items...)
}

func (p *parser) lambda(place ast.Place, params []string) ast.Expr {
	p.expect("->")
	return &ast.Lambda{Place: place, Params: params, Body: p.expression()}
}

func (p *parser) caseExpression() ast.Expr {
	when := call(p.take().place, "when")
	var operand ast.Expr
	if !p.at("WHEN") {
		operand = p.expression()
	}
	for len(when.Args) == 0 || p.at("WHEN") {
		p.expect("WHEN")
		condition := p.expression()
		if operand != nil {
			condition = call(ast.Place(condition.Pos()), "=", operand, condition)
		}
		p.expect("THEN")
		when.Args = append(when.Args, condition, p.expression())
	}
	if p.accept("ELSE") {
		when.Args = append(when.Args, p.expression())
	}
	p.expect("END")
	return when
}

func (p *parser) sortKey() ast.SortKey { return p.direction(p.expression()) }

func (p *parser) direction(e ast.Expr) ast.SortKey {
	key := ast.SortKey{Expr: e, Descending: p.acceptAny("ASC", "DESC") == "DESC"}
	key.NullsFirst = !key.Descending
	if p.accept("NULLS") {
		key.NullsFirst = p.expectAny("FIRST", "LAST") == "FIRST"
	}
	return key
}

func ascending(exprs []ast.Expr) []ast.SortKey {
	keys := slices.Grow([]ast.SortKey(nil), len(exprs))
	for _, e := range exprs {
		keys = append(keys, ast.SortKey{Expr: e, NullsFirst: true})
	}
	return keys
}
