package parser

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
)

var datetimeUnits = []string{
	"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DAYOFYEAR", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND",
}

// functionCall reads a call from its opening parenthesis on.
func (p *parser) functionCall(place ast.Place, name string) ast.Expr {
	p.expect("(")
	if e := p.keywordCall(place, name); e != nil {
		p.expect(")")
		if id, ok := e.(*ast.Identifier); ok && p.at("(") {
			id.Call, _ = p.functionCall(place, "").(*ast.Call)
		}
		return e
	}
	c := call(place, name)
	if !p.endsExpression(1) {
		c.Distinct = p.acceptAny("DISTINCT", "ALL") == "DISTINCT"
	}
	if name == "struct" && !p.at(")") {
		c.Args = list(p, p.namedExpression)
	} else if !p.at(")") {
		c.Args = list(p, p.argument)
	}
	p.keywordArguments(c)
	p.nullTreatment(c)
	p.closeList()
	p.callClauses(c)
	return c
}

func (p *parser) argument() ast.Expr {
	place := p.place()
	switch {
	case p.peek(0).isName() && p.peek(1).is("=>"):
		name := p.name()
		p.take()
		defer p.nest()()
		return &ast.NamedArg{Place: place, Name: name, Value: p.argument()}
	case p.at("TABLE") && p.atSubquery(1):
		p.take()
		return &ast.TableArg{Place: place, Input: p.subquery()}
	case p.accept("TABLE", "("):
		arg := &ast.TableArg{Place: place, Input: p.tablePrimary()}
		p.expect(")")
		return arg
	case p.at("TABLE") && p.peek(1).isName():
		p.take()
		return &ast.TableArg{Place: place, Input: p.tableName()}
	}
	return p.expression()
}

// keywordCall reads the arguments of the calls that start in a way of their own, and gives nil for others.
func (p *parser) keywordCall(place ast.Place, name string) ast.Expr {
	switch name {
	case "cast", "try_cast":
		value := p.expression()
		p.expect("AS")
		return &ast.Cast{Place: place, Value: value, To: p.dataType(), Try: name == "try_cast"}
	case "identifier":
		return &ast.Identifier{Place: place, Text: p.expression()}
	case "extract":
		if p.peek(0).isName() && p.peek(1).is("FROM") {
			field := text(p.place(), p.name())
			p.take()
			return call(place, name, field, p.value())
		}
	case "position":
		if p.holds("IN") > 0 && p.holds(",") == 0 {
			needle := p.value()
			p.expect("IN")
			return call(place, "locate", needle, p.value())
		}
	case "trim":
		if p.holds("FROM") > 0 {
			return p.trim(place)
		}
	case "timestampadd", "dateadd", "date_add":
		return p.unitCall(place, "timestampadd")
	case "timestampdiff", "datediff", "date_diff", "timediff":
		return p.unitCall(place, "timestampdiff")
	}
	return nil
}

// holds counts key among the tokens up to the closing parenthesis, outside inner parentheses.
func (p *parser) holds(key string) int {
	n := 0
	for i := p.next; i < len(p.tokens) && !p.tokens[i].is(")"); i++ {
		if p.tokens[i].is("(") {
			i = int(p.tokens[i].closing)
		} else if p.tokens[i].is(key) {
			n++
		}
	}
	return n
}

func (p *parser) unitCall(place ast.Place, name string) ast.Expr {
	if p.holds(",") != 2 {
		return nil
	}
	unit := p.take()
	if !slices.Contains(datetimeUnits, unit.key) {
		failAt(unit.place, "INVALID_PARAMETER_VALUE.DATETIME_UNIT", "The unit of %s must be one of %s, without quotes.", name, strings.Join(datetimeUnits, ", "))
	}
	p.expect(",")
	return call(place, name, append([]ast.Expr{text(unit.place, unit.key)}, list(p, p.value)...)...)
}

func (p *parser) trim(place ast.Place) ast.Expr {
	c := call(place, "trim")
	switch p.acceptAny("BOTH", "LEADING", "TRAILING") {
	case "LEADING":
		c.Name = "ltrim"
	case "TRAILING":
		c.Name = "rtrim"
	}
	if !p.at("FROM") {
		c.Args = append(c.Args, p.value())
	}
	p.expect("FROM")
	c.Args = append(c.Args, p.value())
	return c
}

// keywordArguments reads the arguments that keywords introduce, as in substring(s FROM 2 FOR 3).
func (p *parser) keywordArguments(c *ast.Call) {
	var keywords []string
	switch c.Name {
	case "substring", "substr":
		keywords = []string{"FROM", "FOR"}
	case "overlay":
		keywords = []string{"PLACING", "FROM", "FOR"}
	}
	for _, keyword := range keywords {
		if !p.accept(keyword) {
			return
		}
		c.Args = append(c.Args, p.value())
	}
}

func (p *parser) nullTreatment(c *ast.Call) {
	if !p.accept("RESPECT", "NULLS") && p.accept("IGNORE", "NULLS") {
		c.IgnoreNulls = true
	}
}

func (p *parser) callClauses(c *ast.Call) {
	if p.accept("WITHIN", "GROUP") {
		p.expect("(", "ORDER", "BY")
		c.WithinGroup = list(p, p.sortKey)
		p.closeList()
	}
	if p.accept("FILTER", "(") {
		p.expect("WHERE")
		c.Filter = p.expression()
		p.expect(")")
	}
	p.nullTreatment(c)
	if p.at("OVER") && !p.endsExpression(1) {
		p.take()
		c.Over = p.windowSpec()
	}
}

func (p *parser) windowSpec() *ast.WindowSpec {
	if !p.accept("(") {
		return &ast.WindowSpec{Name: p.name()}
	}
	spec := &ast.WindowSpec{}
	switch {
	case p.peek(0).isName() && p.peek(1).is(")"):
		spec.Name = p.name()
	case p.accept("CLUSTER", "BY"):
		spec.PartitionBy = list(p, p.expression)
	default:
		if p.accept("PARTITION", "BY") || p.accept("DISTRIBUTE", "BY") {
			spec.PartitionBy = list(p, p.expression)
		}
		if p.accept("ORDER", "BY") || p.accept("SORT", "BY") {
			spec.OrderBy = list(p, p.sortKey)
		}
	}
	if unit := p.acceptAny("ROWS", "RANGE"); unit != "" {
		between := p.accept("BETWEEN")
		spec.Frame = &ast.Frame{Range: unit == "RANGE", Start: p.frameBound()}
		if between {
			p.expect("AND")
			spec.Frame.End = p.frameBound()
		}
	}
	p.expect(")")
	return spec
}

func (p *parser) frameBound() ast.Bound {
	if p.accept("CURRENT", "ROW") {
		return ast.Bound{}
	}
	bound := ast.Bound{Unbounded: p.accept("UNBOUNDED")}
	if !bound.Unbounded {
		bound.Offset = p.expression()
	}
	bound.Preceding = p.expectAny("PRECEDING", "FOLLOWING") == "PRECEDING"
	return bound
}
