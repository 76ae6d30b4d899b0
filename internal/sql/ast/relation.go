package ast

import (
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// Relation is an operator of relational algebra.
type Relation interface {
	Pos() sqlerr.Pos
	relation()
}

// Table is a table, a view or a common table expression by name, or format.`path`.
type Table struct {
	Place
	Name      []string
	NameText  Expr // in place of Name: the argument of IDENTIFIER(...)
	Streaming bool
	Options   map[string]string // of WITH (...), with keys in lower case
}

// Source reads outside data whose schema is known.
type Source struct {
	Place
	Table     *plan.Table
	Streaming bool
}

// Resolved is a finished plan, such as rows that a program supplies.
type Resolved struct {
	Place
	Plan plan.Node
}

// OneRow is what a SELECT without FROM reads.
type OneRow struct{ Place }

// Values is a table of constant expressions.
type Values struct {
	Place
	Rows [][]Expr
}

// TableFunction is a call in FROM, such as range(10) or explode(list).
type TableFunction struct {
	Place
	Name   string // in lower case
	Args   []Expr
	Python *pycode.Func // a function that has no name in the catalog
}

// Project computes Columns. If they hold an aggregate call, it aggregates all rows.
type Project struct {
	Place
	Input   Relation
	Columns []Expr
	Piped   bool // |> SELECT, which refuses an aggregate call
}

// WithColumns appends Columns, or with Replace puts each in the place of the column of its name.
// MustExist refuses a name that is new.
type WithColumns struct {
	Place
	Input     Relation
	Columns   []Expr
	Replace   bool
	MustExist bool
}

// Filter keeps the rows where Condition is true.
type Filter struct {
	Place
	Input     Relation
	Condition Expr
}

// Aggregate computes Columns for each group that passes Having.
type Aggregate struct {
	Place
	Input   Relation
	Columns []Expr
	GroupBy []Expr
	// Sets, unless nil, are the grouping sets, as indexes into GroupBy. ROLLUP and CUBE are written out.
	Sets      [][]int
	All       bool // GROUP BY ALL
	Ordinals  bool // an integer in GroupBy is a position in Columns
	KeysFirst bool // GroupBy, which may carry names, is put before Columns
	Piped     bool // |> AGGREGATE
	Having    Expr
}

// Distinct is SELECT DISTINCT.
type Distinct struct {
	Place
	Input Relation
}

// Deduplicate keeps the first row for each value of Columns, or of all columns if there are none.
type Deduplicate struct {
	Place
	Input           Relation
	Columns         []Expr
	WithinWatermark bool
}

// Join combines two relations. At most one of On, Using and Natural is set.
type Join struct {
	Place
	Kind        plan.JoinKind // one of Inner to LeftAnti
	Left, Right Relation
	On          Expr
	Using       []string
	Natural     bool
	Lateral     bool // Right may read the columns of Left
}

// SetKind is a set operator.
type SetKind uint8

// The set operators.
const (
	Union SetKind = iota
	Intersect
	Except
)

// SetOp applies an operator to two or more Parts, from the left.
type SetOp struct {
	Place
	Kind         SetKind
	All          bool
	Parts        []Relation
	ByName       bool // a union matches columns by name
	AllowMissing bool // and fills those that a part lacks with nulls
}

// Sort orders all rows, or those of each partition.
type Sort struct {
	Place
	Input        Relation
	Keys         []SortKey
	Ordinals     bool // an integer key is a column's position, and the key ALL is every column
	PerPartition bool
}

// Limit skips Offset rows and keeps Count. Either may be nil.
type Limit struct {
	Place
	Input         Relation
	Count, Offset Expr
}

// Sample keeps each row with the probability Fraction.
type Sample struct {
	Place
	Input    Relation
	Fraction float64
	Seed     Expr // may be nil
}

// Repartition spreads rows by Keys, or evenly without any.
type Repartition struct {
	Place
	Input      Relation
	Keys       []Expr
	Partitions int // zero for the default
}

// Alias qualifies columns by Name, if it is set, and renames them to Columns, if there are any.
type Alias struct {
	Place
	Input   Relation
	Name    string
	Columns []string
	OfView  bool // the columns are a view's, so no two may have one name
}

// Watermark declares event time. Time is a column, or an As that adds one. Delay is an interval, or its text.
type Watermark struct {
	Place
	Input Relation
	Time  Expr
	Delay Expr
}

// LateralView adds the columns of a generator to each row.
type LateralView struct {
	Place
	Input     Relation
	Generator *Call
	Outer     bool
	Name      string
	Columns   []string
}

// Pivot makes a column for each of Values and each of Aggregates.
type Pivot struct {
	Place
	Input      Relation
	GroupBy    []Expr
	Grouped    bool // GroupBy is given; otherwise all columns that are not mentioned group
	Aggregates []Expr
	For        []Expr
	Values     []Expr // each may be an As; a struct where For has several columns
}

// Unpivot turns each of Groups into a row, with its label in NameColumn and its values in ValueColumns.
type Unpivot struct {
	Place
	Input        Relation
	Groups       []UnpivotGroup
	NameColumn   string
	ValueColumns []string
	IncludeNulls bool
}

// UnpivotGroup is the columns that make one row of an Unpivot.
type UnpivotGroup struct {
	Columns []Expr
	Label   string // empty for the columns' names
}

// With makes common table expressions known to Input.
type With struct {
	Place
	Tables    []CommonTable
	Recursive bool
	Input     Relation
}

// CommonTable is one definition of a WITH clause.
type CommonTable struct {
	Place
	Name     string
	Columns  []string
	Query    Relation
	MaxLevel int // MAX RECURSION LEVEL, or zero
}

// WithWindows makes the definitions of a WINDOW clause, by their names in lower case, known to Input.
type WithWindows struct {
	Place
	Windows map[string]*WindowSpec
	Input   Relation
}

// WithParameters gives values to the parameter markers in Input.
type WithParameters struct {
	Place
	Named      map[string]Expr
	Positional []Expr
	Input      Relation
}

// Hint is advice such as BROADCAST(t) or REPARTITION(4).
type Hint struct {
	Place
	Input Relation
	Name  string // in lower case
	Args  []Expr
}

func (*Table) relation()          {}
func (*Source) relation()         {}
func (*Resolved) relation()       {}
func (*OneRow) relation()         {}
func (*Values) relation()         {}
func (*TableFunction) relation()  {}
func (*Project) relation()        {}
func (*WithColumns) relation()    {}
func (*Filter) relation()         {}
func (*Aggregate) relation()      {}
func (*Distinct) relation()       {}
func (*Deduplicate) relation()    {}
func (*Join) relation()           {}
func (*SetOp) relation()          {}
func (*Sort) relation()           {}
func (*Limit) relation()          {}
func (*Sample) relation()         {}
func (*Repartition) relation()    {}
func (*Alias) relation()          {}
func (*Watermark) relation()      {}
func (*LateralView) relation()    {}
func (*Pivot) relation()          {}
func (*Unpivot) relation()        {}
func (*With) relation()           {}
func (*WithWindows) relation()    {}
func (*WithParameters) relation() {}
func (*Hint) relation()           {}
