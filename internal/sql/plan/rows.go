package plan

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
)

// Project computes columns.
type Project struct {
	Input   Node
	Columns []Named
}

// Filter keeps the rows where Condition is true.
type Filter struct {
	Input     Node
	Condition *expr.Expr
}

// Expand gives one row for each projection of each input row. Grouping sets and UNPIVOT use it.
type Expand struct {
	Input       Node
	Projections [][]*expr.Expr
	Columns     []expr.Column
}

// Generate repeats each row for each element of List, an array or a map, and adds the element's columns.
// Every generator is written so: stack and json_tuple first build an array of structs.
type Generate struct {
	Input    Node
	List     *expr.Expr
	Outer    bool // a null or empty list gives one row, with nulls
	Position bool // the first added column is the element's index, an INT
	Inline   bool // the elements are structs, and each field is a column
	Columns  []expr.Column
}

// Sort orders all rows, or with PerPartition those of each partition.
type Sort struct {
	Input        Node
	Keys         []SortKey
	PerPartition bool
}

// Limit skips Offset rows and keeps the next Count, or all if Count is negative.
type Limit struct {
	Input         Node
	Offset, Count int64
}

// Repartition spreads rows by Keys, or evenly without any.
type Repartition struct {
	Input      Node
	Keys       []*expr.Expr
	Partitions int // zero for the default
}

func (n *Project) Output() []expr.Column     { return columnsOf(n.Columns) }
func (n *Filter) Output() []expr.Column      { return n.Input.Output() }
func (n *Expand) Output() []expr.Column      { return n.Columns }
func (n *Generate) Output() []expr.Column    { return slices.Concat(n.Input.Output(), n.Columns) }
func (n *Sort) Output() []expr.Column        { return n.Input.Output() }
func (n *Limit) Output() []expr.Column       { return n.Input.Output() }
func (n *Repartition) Output() []expr.Column { return n.Input.Output() }

func (n *Project) Inputs() []Node     { return []Node{n.Input} }
func (n *Filter) Inputs() []Node      { return []Node{n.Input} }
func (n *Expand) Inputs() []Node      { return []Node{n.Input} }
func (n *Generate) Inputs() []Node    { return []Node{n.Input} }
func (n *Sort) Inputs() []Node        { return []Node{n.Input} }
func (n *Limit) Inputs() []Node       { return []Node{n.Input} }
func (n *Repartition) Inputs() []Node { return []Node{n.Input} }

func (n *Project) WithInputs(in []Node) Node     { c := *n; c.Input = in[0]; return &c }
func (n *Filter) WithInputs(in []Node) Node      { c := *n; c.Input = in[0]; return &c }
func (n *Expand) WithInputs(in []Node) Node      { c := *n; c.Input = in[0]; return &c }
func (n *Generate) WithInputs(in []Node) Node    { c := *n; c.Input = in[0]; return &c }
func (n *Sort) WithInputs(in []Node) Node        { c := *n; c.Input = in[0]; return &c }
func (n *Limit) WithInputs(in []Node) Node       { c := *n; c.Input = in[0]; return &c }
func (n *Repartition) WithInputs(in []Node) Node { c := *n; c.Input = in[0]; return &c }
