package parser

import "github.com/gnista-io/gnista/internal/sql/ast"

// pipeOperator reads what follows |>. An empty Alias closes r, so that the operator sees only its columns.
func (p *parser) pipeOperator(r ast.Relation) ast.Relation {
	place := p.place()
	switch r.(type) {
	case *ast.Project, *ast.Aggregate, *ast.Distinct, *ast.WithWindows, *ast.Hint:
		r = &ast.Alias{Place: place, Input: r}
	}
	switch {
	case p.at("SELECT"):
		hints, distinct, columns := p.selectList()
		return p.finishSelect(&ast.Project{Place: place, Input: r, Columns: columns, Piped: true}, hints, distinct)
	case p.accept("EXTEND"):
		return p.windowClause(&ast.WithColumns{Place: place, Input: r, Columns: list(p, p.namedExpression)})
	case p.accept("SET"):
		for more := true; more; more = p.accept(",") {
			as := &ast.As{Place: p.place(), Names: []string{p.name()}}
			p.expect("=")
			as.Value = p.expression()
			r = &ast.WithColumns{Place: as.Place, Input: r, Columns: []ast.Expr{as}, Replace: true, MustExist: true}
		}
		return r
	case p.accept("DROP"):
		star := &ast.Star{Place: place, Except: list(p, p.columnName)}
		return &ast.Project{Place: place, Input: r, Columns: []ast.Expr{star}}
	case p.accept("AS"):
		return &ast.Alias{Place: place, Input: r, Name: p.declaredName()}
	case p.accept("WHERE"):
		return &ast.Filter{Place: place, Input: r, Condition: p.expression()}
	case p.accept("AGGREGATE"):
		return p.pipeAggregate(place, r)
	case p.at("TABLESAMPLE", "("):
		return p.sample(r)
	case p.peek(0).is("UNION", "INTERSECT", "EXCEPT", "MINUS"):
		return p.setChain(r, p.queryPrimary, p.peek(0).key)
	case p.peek(0).is("ORDER", "SORT", "CLUSTER", "DISTRIBUTE", "LIMIT", "OFFSET"):
		return p.ordering(r)
	}
	next := p.extension(r)
	if next == nil {
		p.unexpected("a pipe operator such as SELECT, WHERE, EXTEND, AGGREGATE or JOIN")
	}
	return next
}

func (p *parser) pipeAggregate(place ast.Place, r ast.Relation) ast.Relation {
	group := &ast.Aggregate{Place: place, Input: r, KeysFirst: true, Piped: true, Ordinals: true}
	if !p.at("GROUP", "BY") {
		group.Columns = list(p, p.namedExpression)
	}
	if p.accept("GROUP", "BY") {
		if p.at("ROLLUP", "(") || p.at("CUBE", "(") || p.at("GROUPING", "SETS") {
			p.unsupported("A grouping set in |> AGGREGATE")
		}
		group.GroupBy = list(p, p.namedExpression)
	}
	return group
}
