package parser

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// creation is what all CREATE statements start with.
type creation struct {
	place                           ast.Place
	name                            string
	replace, ifNotExists, temporary bool
}

func (p *parser) create() ast.Statement {
	c := creation{place: p.take().place, replace: p.accept("OR", "REPLACE")}
	global := p.accept("GLOBAL")
	c.temporary = p.acceptAny("TEMPORARY", "TEMP") != ""
	if p.accept("EXTERNAL"); p.acceptDatabase() {
		return p.createDatabase(c.place)
	}
	if p.peek(0).is("MATERIALIZED", "INDEX", "FLOW") {
		p.unsupported("CREATE " + p.peek(0).key)
	}
	kind := p.expectAny("TABLE", "STREAMING", "VIEW", "FUNCTION")
	if kind == "STREAMING" {
		p.expect("TABLE")
	}
	c.ifNotExists, c.name = p.accept("IF", "NOT", "EXISTS"), p.objectName()
	if global {
		c.name = "global_temp." + c.name
	}
	switch {
	case kind == "FUNCTION":
		return p.createFunction(c)
	case kind == "VIEW" && !p.at("USING") && (!p.at("(") || !p.afterGroup(0).is("USING")):
		return p.createView(c)
	}
	table := plan.Table{Name: c.name, Options: map[string]string{}}
	if kind == "TABLE" && p.accept("LIKE") {
		like := p.objectName()
		p.tableClauses(&table)
		return &ast.CreateTable{Place: c.place, Table: table, Like: like, IfNotExists: c.ifNotExists}
	}
	if p.at("(") && !p.atSubquery(0) {
		table.Schema = parenthesized(p, p.field)
	}
	p.tableClauses(&table)
	if kind == "STREAMING" {
		p.expect("AS")
		return &ast.CreateStreamingTable{Place: c.place, Table: table, Query: p.query(), IfNotExists: c.ifNotExists}
	}
	create := &ast.CreateTable{Place: c.place, Table: table, Temporary: c.temporary, Replace: c.replace, IfNotExists: c.ifNotExists}
	if p.accept("AS") || p.atQuery(0) || p.at("(") {
		create.Query = p.query()
	}
	return create
}

func (p *parser) tableClauses(table *plan.Table) {
	seen := map[string]bool{}
	for {
		t := p.peek(0)
		switch {
		case p.accept("USING"), p.accept("STORED", "AS"):
			table.Format = strings.ToLower(p.objectName())
		case p.accept("OPTIONS"):
			for key, value := range p.options() {
				setOption(t.place, table.Options, key, value)
			}
		case p.accept("LOCATION"):
			setOption(t.place, table.Options, "path", p.stringValue())
		case p.accept("PARTITIONED", "BY"):
			table.PartitionBy = parenthesized(p, func() string { return p.partitionColumn(table) })
		case p.accept("COMMENT"):
			p.stringValue()
		case p.accept("TBLPROPERTIES"):
			p.options() // notes on a table, which no reader or writer sees
		case t.is("CLUSTERED", "CLUSTER", "SKEWED", "ROW"):
			p.unsupported("The clause " + t.key + " of a table")
		default:
			return
		}
		if seen[t.key] {
			failAt(t.place, "DUPLICATE_CLAUSES", "The clause %s stands twice. Keep one.", t.key)
		}
		seen[t.key] = true
	}
}

// partitionColumn reads a name, or a definition, which it adds to the table's schema.
func (p *parser) partitionColumn(table *plan.Table) string {
	switch {
	case p.peek(1).is("("):
		p.unsupported("Partitioning by an expression")
	case p.peek(1).is(",", ")"):
		return p.name()
	}
	f := p.field()
	table.Schema = append(table.Schema, f)
	return f.Name
}

func (p *parser) options() map[string]string {
	options := map[string]string{}
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		place, key := p.place(), ""
		if p.peek(0).kind == stringLiteral {
			key = p.oneString()
		} else {
			key = p.objectName()
		}
		p.acceptAny("=", "==")
		setOption(place, options, strings.ToLower(key), p.optionValue())
	}
	p.closeList()
	return options
}

func setOption(place ast.Place, options map[string]string, key, value string) {
	if _, ok := options[key]; ok {
		failAt(place, "DUPLICATE_KEY", "The option `%s` is given twice. Keep one.", key)
	}
	options[key] = value
}

func (p *parser) optionValue() string {
	switch t := p.peek(0); {
	case t.is("TRUE", "FALSE"), t.kind == number:
		return strings.ToLower(p.take().text)
	case t.is("-") && p.peek(1).kind == number:
		return p.take().text + p.take().text
	}
	value := p.stringValue()
	for p.accept("||") {
		value += p.stringValue()
	}
	return value
}

func (p *parser) createView(c creation) ast.Statement {
	var columns []string
	if p.at("(") {
		columns = parenthesized(p, func() string {
			name := p.declaredName()
			if p.accept("COMMENT") {
				p.stringValue()
			}
			return name
		})
	}
	if p.accept("COMMENT") {
		p.stringValue()
	}
	if p.accept("TBLPROPERTIES") {
		p.options()
	}
	p.expect("AS")
	query := &ast.Alias{Place: c.place, Input: p.query(), Columns: columns, OfView: true}
	return &ast.CreateView{Place: c.place, Name: c.name, Query: query, InDatabase: !c.temporary, Replace: c.replace, IfNotExists: c.ifNotExists}
}

func (p *parser) createFunction(c creation) ast.Statement {
	if p.at("AS") {
		p.unsupported("A function from a JVM class")
	}
	f := &ast.CreateFunction{Place: c.place, Name: c.name, Replace: c.replace, IfNotExists: c.ifNotExists}
	f.Params = parenthesizedOrEmpty(p, p.param)
	for i, param := range f.Params {
		if slices.ContainsFunc(f.Params[:i], func(q ast.Param) bool { return strings.EqualFold(q.Name, param.Name) }) {
			failAt(c.place, "DUPLICATE_ROUTINE_PARAMETER_NAMES", "The function has two parameters called `%s`. Rename one.", param.Name)
		}
	}
	givesTable := p.accept("RETURNS", "TABLE")
	if givesTable && p.at("(") {
		f.Columns = parenthesized(p, p.field)
	} else if !givesTable && p.accept("RETURNS") {
		f.Returns = p.dataType()
	}
	p.characteristics(f)
	p.expect("RETURN")
	switch {
	case givesTable:
		f.Query = p.query()
	case p.atQuery(0):
		f.Body = &ast.Subquery{Place: p.place(), Kind: ast.Scalar, Query: p.query()}
	default:
		f.Body = p.expression()
	}
	return f
}

func (p *parser) param() ast.Param {
	param := ast.Param{Name: p.declaredName()}
	if param.Type = p.dataType(); p.accept("DEFAULT") {
		param.Default = p.expression()
	}
	if p.accept("COMMENT") {
		p.stringValue()
	}
	return param
}

func (p *parser) characteristics(f *ast.CreateFunction) {
	for {
		switch {
		case p.accept("COMMENT"):
			f.Comment = p.stringValue()
		case p.accept("LANGUAGE", "SQL"), p.accept("DETERMINISTIC"), p.accept("NOT", "DETERMINISTIC"),
			p.accept("CONTAINS", "SQL"), p.accept("READS", "SQL", "DATA"):
		case p.at("LANGUAGE"):
			p.unsupported("A function in a language other than SQL")
		default:
			return
		}
	}
}
