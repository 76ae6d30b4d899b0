package parser

import (
	"fmt"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

func (p *parser) statement() ast.Statement {
	defer p.nest()()
	t := p.peek(0)
	switch t.key {
	case "SELECT", "FROM", "VALUES", "TABLE", "(":
		return &ast.Query{Place: t.place, Relation: p.query()}
	case "WITH":
		return p.withStatement()
	case "INSERT":
		return p.insert()
	case "CREATE":
		return p.create()
	case "DROP":
		return p.drop()
	case "SET":
		return p.set()
	case "RESET":
		p.take()
		return &ast.Reset{Place: t.place, Key: p.settingKey()}
	case "DECLARE":
		return p.declare()
	case "EXPLAIN":
		p.take()
		mode := strings.ToLower(p.acceptAny("EXTENDED", "FORMATTED", "COST", "CODEGEN", "LOGICAL"))
		return &ast.Explain{Place: t.place, Mode: mode, Statement: p.statement()}
	case "DESCRIBE", "DESC":
		return p.describe()
	case "SHOW":
		return p.show()
	case "CACHE":
		return p.cache()
	case "UNCACHE":
		p.expect("UNCACHE", "TABLE")
		return &ast.Uncache{Place: t.place, IfExists: p.accept("IF", "EXISTS"), Name: p.objectName()}
	case "CLEAR":
		p.expect("CLEAR", "CACHE")
		return &ast.Uncache{Place: t.place}
	case "STOP":
		p.expect("STOP", "STREAM")
		return &ast.StopStream{Place: t.place, Name: p.objectName()}
	case "USE":
		return p.use()
	case "ALTER":
		return p.alter()
	case "TRUNCATE":
		return p.truncate()
	case "REFRESH":
		return p.refresh()
	case "MSCK", "REPAIR":
		return p.repair()
	case "ANALYZE":
		return p.analyze()
	case "COMMENT":
		return p.comment()
	case "UPDATE", "DELETE", "MERGE", "LOAD", "ADD", "EXECUTE", "CALL", "BEGIN":
		p.unsupported("The statement " + t.key)
	}
	if t.kind == endOfText {
		failAt(t.place, "PARSE_EMPTY_STATEMENT", "The statement is empty.")
	}
	p.unexpected("a statement such as SELECT, CREATE, INSERT or SET")
	return nil
}

func (p *parser) withStatement() ast.Statement {
	with := p.with()
	if !p.at("INSERT") {
		with.Input = p.queryBody()
		return &ast.Query{Place: with.Place, Relation: with}
	}
	insert := p.insert()
	with.Input, insert.Query = insert.Query, with
	return insert
}

func (p *parser) objectName() string {
	if p.at("IDENTIFIER", "(") && p.peek(2).kind == stringLiteral {
		p.next += 2
		place := p.place()
		parts, err := Name(p.stringValue())
		if err != nil {
			failAt(place, syntaxError, "The text of IDENTIFIER is not a name.")
		}
		p.expect(")")
		return strings.Join(parts, ".")
	}
	return strings.Join(p.qualifiedName(), ".")
}

func (p *parser) insert() *ast.Insert {
	insert := &ast.Insert{Place: p.take().place, Overwrite: p.expectAny("INTO", "OVERWRITE") == "OVERWRITE"}
	if insert.Overwrite && (p.accept("LOCAL", "DIRECTORY") || p.accept("DIRECTORY")) {
		insert.Directory = &plan.Table{Options: map[string]string{}}
		if p.peek(0).kind == stringLiteral {
			insert.Directory.Options["path"] = p.stringValue()
		}
		p.tableClauses(insert.Directory)
		insert.Query = p.query()
		return insert
	}
	p.accept("TABLE")
	insert.Name = p.objectName()
	insert.Partition = p.partitionValues()
	if insert.ByName = p.accept("BY", "NAME"); !insert.ByName && p.at("(") && !p.atSubquery(0) {
		insert.Columns = p.nameList()
	}
	insert.Query = p.query()
	return insert
}

var objectKinds = map[string]ast.ObjectKind{
	"TABLE": ast.TableObject, "VIEW": ast.ViewObject, "FUNCTION": ast.FunctionObject, "VARIABLE": ast.VariableObject, "VAR": ast.VariableObject,
	"DATABASE": ast.DatabaseObject, "SCHEMA": ast.DatabaseObject, "NAMESPACE": ast.DatabaseObject,
}

func (p *parser) drop() ast.Statement {
	drop := &ast.Drop{Place: p.take().place}
	p.acceptAny("TEMPORARY", "TEMP")
	drop.Kind = objectKinds[p.expectAny("TABLE", "VIEW", "FUNCTION", "VARIABLE", "VAR", "DATABASE", "SCHEMA", "NAMESPACE")]
	drop.IfExists, drop.Name = p.accept("IF", "EXISTS"), p.objectName()
	switch drop.Kind {
	case ast.DatabaseObject:
		drop.Cascade = p.acceptAny("CASCADE", "RESTRICT") == "CASCADE"
	case ast.TableObject:
		p.accept("PURGE")
	}
	return drop
}

func (p *parser) set() ast.Statement {
	place := p.take().place
	switch {
	case p.accept("TIME", "ZONE"):
		return &ast.SetTimeZone{Place: place, Zone: p.timeZone()}
	case p.peek(0).is("VAR", "VARIABLE") && (p.peek(1).isName() || p.peek(1).is("(")):
		p.take()
		return p.setVariable(place)
	case p.accept("-", "V"):
		return &ast.Set{Place: place}
	}
	set := &ast.Set{Place: place, Key: p.settingKey()}
	if set.HasValue = set.Key != "" && p.accept("="); set.HasValue {
		set.Value = p.settingValue()
	} else if p.peek(0).kind != endOfText && !p.at(";") {
		failAt(p.place(), "INVALID_SET_SYNTAX", "Write SET key = value. A key with spaces or symbols needs backquotes.")
	}
	return set
}

func (p *parser) settingKey() string {
	if p.peek(0).kind == quotedName {
		return p.name()
	}
	var key strings.Builder
	for t := p.peek(0); (t.kind == word || t.kind == number || t.is(".", ":", "-")) && (key.Len() == 0 || p.touches(0)); t = p.peek(0) {
		key.WriteString(p.take().text)
	}
	return key.String()
}

// settingValue is the rest of the statement as it is written, quotes and all, unless it is in backquotes.
func (p *parser) settingValue() string {
	if p.peek(0).kind == quotedName && (p.peek(1).kind == endOfText || p.peek(1).is(";")) {
		return p.name()
	}
	start := int(p.peek(0).start)
	end := start
	for p.peek(0).kind != endOfText && !p.at(";") {
		if p.peek(0).kind == unclosed && strings.Contains(p.peek(0).text, ";") {
			p.unexpected("a value") // it has swallowed the statements after it
		}
		t := p.take()
		end = int(t.start) + len(t.text)
	}
	return strings.TrimSpace(p.text[start:end])
}

func (p *parser) timeZone() string {
	if p.accept("LOCAL") {
		return ""
	}
	if !p.at("INTERVAL") {
		return p.stringValue()
	}
	offset := p.interval()
	micros, ok := offset.Value.(int64)
	seconds, sign := micros/1e6, '+'
	if seconds < 0 {
		seconds, sign = -seconds, '-'
	}
	if !ok || offset.Type.Kind != types.KindDayTime || seconds > 18*3600 || micros%1e6 != 0 {
		failAt(offset.Place, "INVALID_INTERVAL_FORMAT.TIMEZONE_INTERVAL_OUT_OF_RANGE", "A time zone's offset must be whole seconds, and at most 18 hours.")
	}
	return strings.TrimSuffix(fmt.Sprintf("%c%02d:%02d:%02d", sign, seconds/3600, seconds/60%60, seconds%60), ":00")
}

func (p *parser) variableName() string {
	parts := p.qualifiedName()
	return parts[len(parts)-1]
}

func (p *parser) setVariable(place ast.Place) ast.Statement {
	set := &ast.SetVariable{Place: place}
	if p.at("(") {
		set.Names = parenthesized(p, p.variableName)
		p.expect("=")
		set.Query = p.subquery()
		return set
	}
	set.Query = &ast.Project{Place: place, Input: &ast.OneRow{Place: place}, Columns: list(p, func() ast.Expr {
		set.Names = append(set.Names, p.variableName())
		if p.expect("="); p.at("DEFAULT") && p.endsExpression(1) {
			p.unsupported("Setting a variable to DEFAULT")
		}
		return p.expression()
	})}
	return set
}

func (p *parser) declare() ast.Statement {
	declare := &ast.DeclareVariable{Place: p.take().place, Replace: p.accept("OR", "REPLACE")}
	p.acceptAny("VARIABLE", "VAR")
	declare.Names = list(p, p.variableName)
	if !p.peek(0).is("DEFAULT", "=") {
		declare.Type = p.dataType()
	}
	if p.acceptAny("DEFAULT", "=") != "" {
		declare.Default = p.expression()
	}
	return declare
}

func (p *parser) describe() ast.Statement {
	place := p.take().place
	switch {
	case p.accept("FUNCTION"):
		d := &ast.DescribeFunction{Place: place, Extended: p.accept("EXTENDED")}
		switch p.peek(0).kind {
		case stringLiteral:
			d.Name = p.stringValue()
		case symbol:
			for p.peek(0).kind == symbol && !p.at(";") {
				d.Name += p.take().text
			}
		default:
			d.Name = p.objectName()
		}
		return d
	case p.peek(0).is("DATABASE", "SCHEMA", "NAMESPACE") && p.peek(1).isName():
		p.unsupported("DESCRIBE " + p.peek(0).key)
	case p.accept("QUERY"), p.at("("), !p.at("TABLE") && p.atQuery(0):
		return &ast.DescribeQuery{Place: place, Query: p.query()}
	}
	p.accept("TABLE")
	return &ast.DescribeTable{Place: place, Extended: p.acceptAny("EXTENDED", "FORMATTED") != "", Name: p.objectName()}
}

func (p *parser) show() ast.Statement {
	place := p.take().place
	scope := strings.ToLower(p.acceptAny("ALL", "USER", "SYSTEM"))
	if p.peek(0).is("CREATE", "TBLPROPERTIES", "TABLE", "CURRENT", "CATALOGS") {
		p.unsupported("SHOW " + p.peek(0).key)
	}
	switch keyword := p.expectAny("FUNCTIONS", "TABLES", "VIEWS", "COLUMNS", "PARTITIONS", "STREAMS", "DATABASES", "SCHEMAS", "NAMESPACES"); keyword {
	case "DATABASES", "SCHEMAS", "NAMESPACES":
		return &ast.ShowDatabases{Place: place, Pattern: p.pattern()}
	case "PARTITIONS":
		return &ast.ShowPartitions{Place: place, Name: p.objectName()}
	case "FUNCTIONS":
		return &ast.ShowFunctions{Place: place, Scope: scope, Pattern: p.pattern()}
	case "STREAMS":
		return &ast.ShowStreams{Place: place}
	case "COLUMNS":
		p.expectAny("IN", "FROM")
		show := &ast.ShowColumns{Place: place, Name: p.objectName()}
		if database := p.inDatabase(); database != "" && !strings.Contains(show.Name, ".") {
			show.Name = database + "." + show.Name
		}
		return show
	default:
		return &ast.ShowTables{Place: place, Views: keyword == "VIEWS", Database: p.inDatabase(), Pattern: p.pattern()}
	}
}

func (p *parser) pattern() string {
	switch like := p.accept("LIKE"); {
	case p.peek(0).isName():
		return p.name()
	case like || p.peek(0).kind == stringLiteral:
		return p.stringValue()
	}
	return ""
}

func (p *parser) cache() ast.Statement {
	cache := &ast.Cache{Place: p.take().place, Lazy: p.accept("LAZY")}
	p.expect("TABLE")
	if cache.Name = p.objectName(); p.accept("OPTIONS") {
		cache.Options = p.options()
	}
	if p.accept("AS") || p.atQuery(0) || p.at("(") {
		cache.Query = p.query()
	}
	return cache
}
