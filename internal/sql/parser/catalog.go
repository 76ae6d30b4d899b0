package parser

import "github.com/gnista-io/gnista/internal/sql/ast"

// The statements that look after databases and tables.

func (p *parser) acceptDatabase() bool { return p.acceptAny("DATABASE", "SCHEMA", "NAMESPACE") != "" }

func (p *parser) createDatabase(place ast.Place) ast.Statement {
	create := &ast.CreateDatabase{Place: place, IfNotExists: p.accept("IF", "NOT", "EXISTS"), Name: p.objectName()}
	for {
		switch {
		case p.accept("COMMENT"):
			p.stringValue()
		case p.accept("WITH"):
			p.expectAny("DBPROPERTIES", "PROPERTIES")
			p.options()
		case p.at("LOCATION"):
			failAt(p.place(), "UNSUPPORTED_FEATURE", "The LOCATION of a database is not supported. Give each table its own.")
		default:
			return create
		}
	}
}

func (p *parser) use() ast.Statement {
	place := p.take().place
	if p.peek(1).isName() {
		p.acceptDatabase()
	}
	return &ast.Use{Place: place, Database: p.objectName()}
}

// inDatabase reads the IN or FROM of a SHOW, if there is one.
func (p *parser) inDatabase() string {
	if p.acceptAny("IN", "FROM") == "" {
		return ""
	}
	return p.objectName()
}

func (p *parser) partitionValues() []ast.PartitionValue {
	if !p.accept("PARTITION") {
		return nil
	}
	return parenthesized(p, func() ast.PartitionValue {
		v := ast.PartitionValue{Column: p.name()}
		if p.accept("=") {
			v.Value = p.unary()
		}
		return v
	})
}

func (p *parser) refresh() ast.Statement {
	refresh := &ast.Refresh{Place: p.take().place}
	if p.peek(0).kind == stringLiteral {
		p.stringValue()
	} else {
		p.expect("TABLE")
		refresh.Name = p.objectName()
	}
	return refresh
}

// repair has nothing to do, as every query lists a table's folders.
func (p *parser) repair() ast.Statement {
	place := p.place()
	p.accept("MSCK")
	p.expect("REPAIR", "TABLE")
	refresh := &ast.Refresh{Place: place, Name: p.objectName()}
	if p.acceptAny("ADD", "DROP", "SYNC") != "" {
		p.expect("PARTITIONS")
	}
	return refresh
}

// analyze has nothing to do, as plans go by the sizes of files.
func (p *parser) analyze() ast.Statement {
	place := p.take().place
	p.expect("TABLE")
	refresh := &ast.Refresh{Place: place, Name: p.objectName()}
	p.partitionValues()
	if p.expect("COMPUTE", "STATISTICS"); p.accept("FOR", "COLUMNS") {
		list(p, p.name)
	} else if !p.accept("NOSCAN") {
		p.accept("FOR", "ALL", "COLUMNS")
	}
	return refresh
}

func (p *parser) comment() ast.Statement {
	place := p.take().place
	p.expect("ON", "TABLE")
	refresh := &ast.Refresh{Place: place, Name: p.objectName()}
	if p.expect("IS"); !p.accept("NULL") {
		p.stringValue()
	}
	return refresh
}

func (p *parser) truncate() ast.Statement {
	place := p.take().place
	p.expect("TABLE")
	return &ast.Truncate{Place: place, Name: p.objectName(), Partitions: [][]ast.PartitionValue{p.partitionValues()}}
}

func (p *parser) alter() ast.Statement {
	place := p.take().place
	if p.acceptAny("TABLE", "VIEW") == "" {
		p.unsupported("ALTER " + p.peek(0).key)
	}
	name := p.objectName()
	switch {
	case p.accept("RENAME", "TO"):
		return &ast.Rename{Place: place, Name: name, To: p.objectName()}
	case p.accept("ADD", "COLUMNS"), p.accept("ADD", "COLUMN"):
		if p.at("(") {
			return &ast.AddColumns{Place: place, Name: name, Columns: parenthesized(p, p.field)}
		}
		return &ast.AddColumns{Place: place, Name: name, Columns: list(p, p.field)}
	case p.accept("DROP", "IF", "EXISTS"), p.at("DROP", "PARTITION") && p.accept("DROP"):
		drop := &ast.Truncate{Place: place, Name: name, Partitions: list(p, func() []ast.PartitionValue {
			if !p.at("PARTITION") {
				p.unexpected("PARTITION")
			}
			return p.partitionValues()
		})}
		p.accept("PURGE")
		return drop
	case p.accept("SET", "TBLPROPERTIES"):
		p.options()
	case !p.accept("RECOVER", "PARTITIONS"):
		p.unsupported("ALTER TABLE with " + p.peek(0).key + " " + p.peek(1).key)
	}
	return &ast.Refresh{Place: place, Name: name}
}
