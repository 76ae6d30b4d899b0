package parser

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
)

func (p *parser) atQuery(ahead int) bool {
	t, after := p.peek(ahead), p.peek(ahead+1)
	switch t.key {
	case "SELECT", "FROM":
		return after.kind != endOfText && !after.is(",", ")", ".")
	case "WITH", "TABLE":
		return after.isName() && !after.is("AS", "IS", "IN", "AND", "OR")
	case "VALUES":
		return !p.endsExpression(ahead+1) && !after.is("[", "*", "+", "/")
	}
	return false
}

// atSubquery reports whether peek(ahead) opens parentheses that hold a query, and not
// an expression or a join that only starts with one.
func (p *parser) atSubquery(ahead int) bool {
	if !p.peek(ahead).is("(") {
		return false
	}
	for ahead++; p.peek(ahead).is("("); ahead++ {
		if !p.afterGroup(ahead).is(")", "UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER", "SORT", "CLUSTER", "DISTRIBUTE", "LIMIT", "OFFSET", "|>") {
			return false
		}
	}
	return p.atQuery(ahead)
}

func (p *parser) subquery() ast.Relation {
	p.expect("(")
	query := p.query()
	p.expect(")")
	return query
}

func (p *parser) query() ast.Relation {
	defer p.nest()()
	if with := p.with(); with != nil {
		with.Input = p.queryBody()
		return with
	}
	return p.queryBody()
}

func (p *parser) queryBody() ast.Relation {
	r := p.organization(p.setOperations())
	for p.accept("|>") {
		r = p.pipeOperator(r)
	}
	return r
}

func (p *parser) with() *ast.With {
	with := &ast.With{Place: p.place()}
	if !p.accept("WITH") {
		return nil
	}
	with.Recursive = !p.peek(1).is("AS", "(") && p.accept("RECURSIVE")
	seen := map[string]bool{}
	with.Tables = list(p, func() ast.CommonTable {
		t := ast.CommonTable{Place: p.place(), Name: p.declaredName()}
		if seen[strings.ToLower(t.Name)] {
			failAt(t.Place, "DUPLICATED_CTE_NAMES", "This WITH clause defines `%s` twice. Rename one.", t.Name)
		}
		seen[strings.ToLower(t.Name)] = true
		if p.at("(") && !p.atSubquery(0) {
			t.Columns = p.nameList()
		}
		if p.accept("MAX", "RECURSION", "LEVEL") {
			t.MaxLevel = p.integer()
		}
		p.accept("AS")
		t.Query = p.subquery()
		return t
	})
	return with
}

var setKinds = map[string]ast.SetKind{"UNION": ast.Union, "INTERSECT": ast.Intersect, "EXCEPT": ast.Except, "MINUS": ast.Except}

func (p *parser) setOperations() ast.Relation {
	intersection := func() ast.Relation { return p.setChain(p.queryPrimary(), p.queryPrimary, "INTERSECT") }
	return p.setChain(intersection(), intersection, "UNION", "EXCEPT", "MINUS")
}

// setChain keeps a run of one operator in one node, so that a long UNION ALL is not deep.
func (p *parser) setChain(left ast.Relation, operand func() ast.Relation, keywords ...string) ast.Relation {
	var run *ast.SetOp
	for p.peek(0).is(keywords...) {
		t := p.take()
		kind, all := setKinds[t.key], p.acceptAny("ALL", "DISTINCT") == "ALL"
		if run == nil || run.Kind != kind || run.All != all {
			run = &ast.SetOp{Place: t.place, Kind: kind, All: all, Parts: []ast.Relation{left}}
			left = run
		}
		run.Parts = append(run.Parts, operand())
	}
	return left
}

func (p *parser) queryPrimary() ast.Relation {
	switch {
	case p.at("SELECT"):
		return p.selectQuery(nil)
	case p.accept("FROM"):
		from := p.from()
		if p.at("SELECT") {
			return p.selectQuery(from)
		}
		return from
	case p.accept("TABLE"):
		return p.tableName()
	case p.at("VALUES"):
		return p.tableAlias(p.values())
	case !p.at("("):
		p.unexpected("a query")
	}
	return p.subquery()
}

// selectList reads from SELECT to the last column.
func (p *parser) selectList() (hints []ast.Hint, distinct bool, columns []ast.Expr) {
	p.expect("SELECT")
	for p.accept("/*+") {
		for !p.accept("*/") {
			h := ast.Hint{Place: p.place(), Name: strings.ToLower(p.name())}
			if p.at("(") {
				h.Args = parenthesizedOrEmpty(p, p.expression)
			}
			hints = append(hints, h)
			p.accept(",")
		}
	}
	if !p.endsExpression(1) {
		distinct = p.acceptAny("DISTINCT", "ALL") == "DISTINCT"
	}
	if p.at("TRANSFORM", "(") && p.afterGroup(1).is("USING", "ROW") {
		p.unsupported("SELECT TRANSFORM ... USING")
	}
	return hints, distinct, list(p, func() ast.Expr {
		if p.at("FROM") && p.peek(-1).is(",") && !p.endsExpression(1) && !p.peek(1).is("(") {
			failAt(p.peek(-1).place, "TRAILING_COMMA_IN_SELECT", "A comma stands before FROM. Remove it.")
		}
		return p.namedExpression()
	})
}

// selectQuery reads a SELECT, whose FROM clause came before it if input is not nil.
func (p *parser) selectQuery(input ast.Relation) ast.Relation {
	place := p.place()
	hints, distinct, columns := p.selectList()
	if input == nil {
		if input = (&ast.OneRow{Place: place}); p.accept("FROM") {
			input = p.from()
		}
	}
	input = p.lateralViews(input)
	if p.accept("WHERE") {
		input = &ast.Filter{Place: p.place(), Input: input, Condition: p.expression()}
	}
	var r ast.Relation = &ast.Project{Place: place, Input: input, Columns: columns}
	group := &ast.Aggregate{Place: place, Input: input, Columns: columns, Ordinals: true}
	if p.accept("GROUP", "BY") {
		r = group
		p.groupBy(group)
	}
	if p.accept("HAVING") {
		r, group.Having = group, p.expression()
	}
	if p.at("QUALIFY") {
		failAt(p.place(), syntaxError, "Spark SQL has no QUALIFY. Compute the window function in a subquery, and filter on it with WHERE.")
	}
	return p.finishSelect(r, hints, distinct)
}

func (p *parser) finishSelect(r ast.Relation, hints []ast.Hint, distinct bool) ast.Relation {
	if distinct {
		r = &ast.Distinct{Place: ast.Place(r.Pos()), Input: r}
	}
	r = p.windowClause(r)
	for _, h := range slices.Backward(hints) {
		h.Input = r
		r = &h
	}
	return r
}

func (p *parser) windowClause(r ast.Relation) ast.Relation {
	with := &ast.WithWindows{Place: p.place(), Input: r, Windows: map[string]*ast.WindowSpec{}}
	if !p.accept("WINDOW") {
		return r
	}
	for more := true; more; more = p.accept(",") {
		place, name := p.place(), strings.ToLower(p.name())
		if with.Windows[name] != nil {
			failAt(place, "INVALID_SQL_SYNTAX.REPETITIVE_WINDOW_DEFINITION", "The window `%s` is defined twice. Rename one.", name)
		}
		p.expect("AS")
		with.Windows[name] = p.windowSpec()
	}
	return with
}

// organization reads ORDER BY and its kin, LIMIT and OFFSET.
func (p *parser) organization(r ast.Relation) ast.Relation {
	if windows, ok := r.(*ast.WithWindows); ok { // ORDER BY may use the windows too
		return &ast.WithWindows{Place: windows.Place, Windows: windows.Windows, Input: p.ordering(windows.Input)}
	}
	return p.ordering(r)
}

func (p *parser) ordering(r ast.Relation) ast.Relation {
	place := p.place()
	switch {
	case p.accept("ORDER", "BY"):
		r = &ast.Sort{Place: place, Input: r, Keys: list(p, p.sortKey), Ordinals: true}
	case p.accept("CLUSTER", "BY"):
		keys := list(p, p.expression)
		r = &ast.Sort{Place: place, Input: &ast.Repartition{Place: place, Input: r, Keys: keys}, Keys: ascending(keys), Ordinals: true, PerPartition: true}
	default:
		if p.accept("DISTRIBUTE", "BY") {
			r = &ast.Repartition{Place: place, Input: r, Keys: list(p, p.expression)}
		}
		if p.accept("SORT", "BY") {
			r = &ast.Sort{Place: place, Input: r, Keys: list(p, p.sortKey), Ordinals: true, PerPartition: true}
		}
	}
	if p.peek(0).is("ORDER", "CLUSTER", "DISTRIBUTE", "SORT") && p.peek(1).is("BY") {
		failAt(p.place(), "UNSUPPORTED_FEATURE.COMBINATION_QUERY_RESULT_CLAUSES", "Of ORDER BY, CLUSTER BY, DISTRIBUTE BY and SORT BY, only the last two go together.")
	}
	r = p.windowClause(r)
	limit := &ast.Limit{Place: p.place(), Input: r}
	if !p.accept("LIMIT", "ALL") && p.accept("LIMIT") {
		limit.Count = p.expression()
	}
	if p.accept("OFFSET") {
		limit.Offset = p.expression()
	}
	if limit.Count == nil && limit.Offset == nil {
		return r
	}
	return limit
}
