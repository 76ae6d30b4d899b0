package parser

import (
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// from reads what follows FROM. As in Spark, a comma binds as tightly as JOIN.
func (p *parser) from() ast.Relation {
	p.accept("LATERAL")
	r := p.joins(p.tablePrimary())
	for p.at(",") {
		join := &ast.Join{Place: p.take().place, Kind: plan.Inner, Left: r, Lateral: p.accept("LATERAL")}
		join.Right = p.tablePrimary()
		r = p.joins(join)
	}
	return p.joins(p.lateralViews(r))
}

func (p *parser) joins(r ast.Relation) ast.Relation {
	for {
		next := p.extension(r)
		if next == nil {
			return r
		}
		r = next
	}
}

// extension reads one join, PIVOT or UNPIVOT of r, and gives nil if none comes next.
func (p *parser) extension(r ast.Relation) ast.Relation {
	switch {
	case p.at("PIVOT"):
		return p.tableAlias(p.pivot(r))
	case p.at("UNPIVOT"):
		return p.tableAlias(p.unpivot(r))
	case p.peek(0).is("JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "NATURAL"):
		return p.join(r)
	}
	return nil
}

var joinKinds = map[string]plan.JoinKind{
	"LEFT": plan.LeftOuter, "RIGHT": plan.RightOuter, "FULL": plan.FullOuter, "SEMI": plan.LeftSemi, "ANTI": plan.LeftAnti,
}

func (p *parser) join(left ast.Relation) ast.Relation {
	join := &ast.Join{Place: p.place(), Left: left, Natural: p.accept("NATURAL")}
	keyword := p.acceptAny("INNER", "CROSS", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
	if keyword == "LEFT" && p.peek(0).is("SEMI", "ANTI") {
		keyword = p.take().key
	} else if keyword == "LEFT" || keyword == "RIGHT" || keyword == "FULL" {
		p.accept("OUTER")
	}
	p.expect("JOIN")
	join.Kind, join.Lateral = joinKinds[keyword], p.accept("LATERAL")
	join.Right = p.tablePrimary()
	switch {
	case join.Natural && (keyword == "CROSS" || join.Lateral):
		failAt(join.Place, "INCOMPATIBLE_JOIN_TYPES", "A NATURAL join cannot be CROSS or LATERAL.")
	case join.Natural:
	case p.accept("ON"):
		join.On = p.expression()
	case p.at("USING") && join.Lateral:
		failAt(p.place(), "UNSUPPORTED_FEATURE.LATERAL_JOIN_USING", "A LATERAL join cannot have USING. Write the condition with ON.")
	case p.accept("USING"):
		join.Using = p.nameList()
	}
	return join
}

func (p *parser) tablePrimary() ast.Relation {
	defer p.nest()()
	var r ast.Relation
	switch {
	case p.atSubquery(0):
		r = p.subquery()
		r = &ast.Alias{Place: ast.Place(r.Pos()), Input: r}
	case p.accept("("):
		r = p.joins(p.tablePrimary())
		p.expect(")")
	case p.at("VALUES") && p.atQuery(0):
		r = p.values()
	case p.at("STREAM", "("):
		p.next += 2
		r = p.stream()
		p.expect(")")
	case p.at("STREAM") && p.peek(1).isName() && !isClauseWord(p.peek(1)):
		p.take()
		r = p.stream()
	case p.peek(0).isName() && p.peek(1).is("(") && !p.at("IDENTIFIER"):
		r = &ast.TableFunction{Place: p.place(), Name: strings.ToLower(p.name()), Args: parenthesizedOrEmpty(p, p.argument)}
	default:
		r = p.tableName()
	}
	return p.watermark(p.tableAlias(p.watermark(p.sample(r))))
}

func isClauseWord(t *token) bool {
	soft, ok := clauseWords[t.key]
	return ok && !soft
}

func (p *parser) stream() ast.Relation {
	table := p.tableName()
	table.Streaming = true
	return table
}

func (p *parser) tableName() *ast.Table {
	table := &ast.Table{Place: p.place()}
	if p.accept("IDENTIFIER", "(") {
		table.NameText = p.expression()
		p.expect(")")
	} else {
		if !p.peek(0).isName() {
			p.unexpected("a table")
		}
		table.Name = p.qualifiedName()
	}
	if p.at("VERSION", "AS", "OF") || p.at("TIMESTAMP", "AS", "OF") {
		p.unsupported("Time travel")
	}
	if p.at("WITH", "(") {
		p.take()
		table.Options = p.options()
	}
	return table
}

func (p *parser) tableAlias(r ast.Relation) ast.Relation {
	if p.at("AS") && p.atQuery(1) || !p.accept("AS") && !p.atBareAlias() {
		return r
	}
	alias := &ast.Alias{Place: p.place(), Input: r, Name: p.declaredName()}
	if p.at("(") {
		alias.Columns = p.nameList()
	}
	return alias
}

func (p *parser) watermark(r ast.Relation) ast.Relation {
	if !p.accept("WATERMARK") {
		return r
	}
	w := &ast.Watermark{Place: p.place(), Input: r, Time: p.expression()}
	if p.accept("AS") || !p.at("DELAY", "OF") && p.peek(1).is("DELAY") {
		w.Time = &ast.As{Place: w.Place, Value: w.Time, Names: []string{p.name()}}
	}
	p.expect("DELAY", "OF")
	if !p.at("INTERVAL") {
		p.unexpected("an interval such as INTERVAL 10 SECONDS")
	}
	w.Delay = p.interval()
	return w
}

func (p *parser) sample(r ast.Relation) ast.Relation {
	place := p.place()
	if !p.accept("TABLESAMPLE", "(") {
		return r
	}
	sample := &ast.Sample{Place: place, Input: r}
	switch {
	case p.accept("BUCKET"):
		share := p.integer()
		p.expect("OUT", "OF")
		sample.Fraction = float64(share) / float64(p.integer())
	case p.peek(1).is("PERCENT"):
		percent, err := strconv.ParseFloat(p.peek(0).text, 64)
		if err != nil {
			p.unexpected("a number")
		}
		p.next += 2
		sample.Fraction = percent / 100
	default:
		limit := &ast.Limit{Place: place, Input: r, Count: p.expression()}
		p.expect("ROWS", ")")
		return limit
	}
	p.expect(")")
	if p.accept("REPEATABLE", "(") {
		sample.Seed = p.expression()
		p.expect(")")
	}
	return sample
}

func (p *parser) values() ast.Relation {
	return &ast.Values{Place: p.take().place, Rows: list(p, func() []ast.Expr {
		row := p.expression()
		if c, ok := row.(*ast.Call); ok && (c.Name == ast.Row || c.Name == "struct") {
			return c.Args
		}
		return []ast.Expr{row}
	})}
}

func (p *parser) lateralViews(r ast.Relation) ast.Relation {
	for place := p.place(); p.accept("LATERAL", "VIEW"); place = p.place() {
		view := &ast.LateralView{Place: place, Input: r, Outer: p.accept("OUTER")}
		view.Generator = call(p.place(), strings.ToLower(p.name()), parenthesizedOrEmpty(p, p.argument)...)
		if !p.at("AS") {
			view.Name = p.name()
		}
		if p.accept("AS") || p.atBareAlias() {
			view.Columns = list(p, p.name)
		}
		r = view
	}
	return r
}

func (p *parser) columnOrColumns() []ast.Expr {
	column := func() ast.Expr { return p.columnName() }
	if p.at("(") {
		return parenthesized(p, column)
	}
	return []ast.Expr{column()}
}

func (p *parser) pivot(r ast.Relation) ast.Relation {
	pivot := &ast.Pivot{Place: p.take().place, Input: r}
	p.expect("(")
	pivot.Aggregates = list(p, p.namedExpression)
	p.expect("FOR")
	pivot.For = p.columnOrColumns()
	p.expect("IN")
	pivot.Values = parenthesized(p, p.namedExpression)
	p.expect(")")
	return pivot
}

func (p *parser) unpivot(r ast.Relation) ast.Relation {
	unpivot := &ast.Unpivot{Place: p.take().place, Input: r}
	unpivot.IncludeNulls = !p.accept("EXCLUDE", "NULLS") && p.accept("INCLUDE", "NULLS")
	p.expect("(")
	if p.at("(") {
		unpivot.ValueColumns = p.nameList()
	} else {
		unpivot.ValueColumns = []string{p.name()}
	}
	p.expect("FOR")
	unpivot.NameColumn = p.name()
	p.expect("IN")
	unpivot.Groups = parenthesized(p, func() ast.UnpivotGroup {
		group := ast.UnpivotGroup{Columns: p.columnOrColumns()}
		if p.accept("AS") || p.peek(0).isName() {
			group.Label = p.name()
		}
		return group
	})
	p.expect(")")
	return unpivot
}
