package plan

import (
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Table describes outside data, to read or to write.
type Table struct {
	Name        string            // for messages; may be empty
	Format      string            // the word after USING, in lower case
	Options     map[string]string // with keys in lower case
	Schema      []types.Field     // partition columns included
	PartitionBy []string
	// Metadata are further columns that a scan can read, and that * leaves out.
	Metadata []types.Field
	// Replaces narrows an overwrite to the partitions where each of these columns has its one value, which may be null.
	Replaces []Hint
}

// Scan reads some columns of a table.
type Scan struct {
	Table     *Table
	Streaming bool
	Columns   []expr.Column // each named exactly as in the table's schema
	// Hints let the source skip files and row groups. A Filter above still checks every row.
	Hints []Hint
}

// Hint says that only rows are wanted where Column compares so with one of Values, which have its type.
type Hint struct {
	Column string
	Op     string // "=", "<", "<=", ">" or ">="; only "=" has several values
	Values []any
}

// Values is a table of constants. SELECT without FROM reads one row of no columns.
type Values struct {
	Columns []expr.Column
	Rows    [][]any
	// Declared, unless empty, is the schema that the rows came with, in Spark's JSON. Only a client's view of it depends on that.
	Declared string
}

// Range counts from Start by Step, up to and without End.
type Range struct {
	Column           expr.Column
	Start, End, Step int64
	Partitions       int // zero for the default
}

func (n *Scan) Output() []expr.Column   { return n.Columns }
func (n *Values) Output() []expr.Column { return n.Columns }
func (n *Range) Output() []expr.Column  { return []expr.Column{n.Column} }

func (n *Scan) Inputs() []Node   { return nil }
func (n *Values) Inputs() []Node { return nil }
func (n *Range) Inputs() []Node  { return nil }

func (n *Scan) WithInputs([]Node) Node   { return n }
func (n *Values) WithInputs([]Node) Node { return n }
func (n *Range) WithInputs([]Node) Node  { return n }
