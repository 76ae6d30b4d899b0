package ast

import (
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Statement is what a script holds between two semicolons.
// The name of an object is as written, its parts joined by dots.
type Statement interface {
	Pos() sqlerr.Pos
	statement()
}

// Query gives rows.
type Query struct {
	Place
	Relation Relation
}

// Explain shows the plan of a statement.
type Explain struct {
	Place
	Mode      string // "", "extended", "formatted", "cost", "codegen" or "logical"
	Statement Statement
}

// DescribeQuery lists a query's columns.
type DescribeQuery struct {
	Place
	Query Relation
}

// DescribeTable lists the columns of a table or a view.
type DescribeTable struct {
	Place
	Name     string
	Extended bool
}

// DescribeFunction documents a function or an operator.
type DescribeFunction struct {
	Place
	Name     string
	Extended bool
}

// ShowFunctions lists functions. In a Pattern, * is any text and | parts choices; an empty one matches all.
type ShowFunctions struct {
	Place
	Scope   string // "", "all", "user" or "system"
	Pattern string
}

// ShowTables lists tables and views, or views alone. Its Pattern is as in ShowFunctions.
type ShowTables struct {
	Place
	Views    bool
	Database string // empty for the current one
	Pattern  string
}

// ShowStreams lists the running streaming queries.
type ShowStreams struct{ Place }

// StopStream stops a streaming query.
type StopStream struct {
	Place
	Name string
}

// Set changes a setting. Without HasValue it shows the setting, or all of them if Key is empty.
type Set struct {
	Place
	Key, Value string
	HasValue   bool
}

// Reset restores the default of a setting, or of all if Key is empty.
type Reset struct {
	Place
	Key string
}

// SetTimeZone is SET TIME ZONE. Zone is empty for LOCAL; an interval arrives as an offset such as +08:00.
type SetTimeZone struct {
	Place
	Zone string
}

// CreateTable names outside data. With a Query it also writes that data.
// LOCATION is the option "path" of Table, whose Schema is nil if no columns are given.
type CreateTable struct {
	Place
	Table       plan.Table
	Query       Relation
	Like        string // the table whose columns it takes, if any
	Temporary   bool   // it is in no database, as TEMPORARY VIEW ... USING says
	Replace     bool
	IfNotExists bool
}

// CreateStreamingTable starts a streaming query that writes to Table.
type CreateStreamingTable struct {
	Place
	Table       plan.Table
	Query       Relation
	IfNotExists bool
}

// CreateView names a query. The parser puts an Alias with its column names, if any, at the top of Query.
type CreateView struct {
	Place
	Name        string
	Query       Relation
	InDatabase  bool // it is not temporary
	Replace     bool
	IfNotExists bool
}

// CreateFunction defines a function in SQL. A scalar function has a Body, and a table function a Query.
type CreateFunction struct {
	Place
	Name        string
	Params      []Param
	Returns     *types.Type // nil to take the body's type
	Body        Expr
	Columns     []types.Field // nil to take the query's columns
	Query       Relation
	Comment     string
	Replace     bool
	IfNotExists bool
	Python      *pycode.Func // in place of a body
}

// Param is a parameter of a SQL function.
type Param struct {
	Name    string
	Type    *types.Type
	Default Expr // may be nil
}

// DeclareVariable makes session variables. Either Type or Default may be nil.
type DeclareVariable struct {
	Place
	Names   []string
	Type    *types.Type
	Default Expr
	Replace bool
}

// SetVariable gives each of Names the value of one column of Query, which has at most one row.
type SetVariable struct {
	Place
	Names []string
	Query Relation
}

// ObjectKind is a kind of named thing in a session.
type ObjectKind string

// The kinds.
const (
	TableObject    ObjectKind = "table"
	ViewObject     ObjectKind = "view"
	FunctionObject ObjectKind = "function"
	VariableObject ObjectKind = "variable"
	DatabaseObject ObjectKind = "database"
)

// Drop forgets a name.
type Drop struct {
	Place
	Kind     ObjectKind
	Name     string
	IfExists bool
	Cascade  bool // a database goes with its tables
}

// Insert writes the rows of Query to the table Name, or, if Directory is set, to that folder.
type Insert struct {
	Place
	Name      string
	Directory *plan.Table // of INSERT OVERWRITE DIRECTORY
	Overwrite bool
	Partition []PartitionValue
	Columns   []string // the table's columns that Query fills, if not all
	ByName    bool
	Options   map[string]string // beside the table's own, with keys in lower case
	Query     Relation
}

// PartitionValue is a term of PARTITION (...). Value is nil where the query supplies it.
type PartitionValue struct {
	Column string
	Value  Expr
}

// Cache keeps a table's rows in memory. With a Query it first makes Name a view of that.
type Cache struct {
	Place
	Name    string
	Query   Relation
	Lazy    bool
	Options map[string]string
}

// Uncache undoes Cache, for all tables if Name is empty.
type Uncache struct {
	Place
	Name     string
	IfExists bool
}

func (*Query) statement()                {}
func (*Explain) statement()              {}
func (*DescribeQuery) statement()        {}
func (*DescribeTable) statement()        {}
func (*DescribeFunction) statement()     {}
func (*ShowFunctions) statement()        {}
func (*ShowTables) statement()           {}
func (*ShowStreams) statement()          {}
func (*StopStream) statement()           {}
func (*Set) statement()                  {}
func (*Reset) statement()                {}
func (*SetTimeZone) statement()          {}
func (*CreateTable) statement()          {}
func (*CreateStreamingTable) statement() {}
func (*CreateView) statement()           {}
func (*CreateFunction) statement()       {}
func (*DeclareVariable) statement()      {}
func (*SetVariable) statement()          {}
func (*Drop) statement()                 {}
func (*Insert) statement()               {}
func (*Cache) statement()                {}
func (*Uncache) statement()              {}
