package plan

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
)

// Aggregate gives one row for each distinct Keys: the keys, then the measures. SELECT DISTINCT is one too.
type Aggregate struct {
	Input    Node
	Keys     []Named
	Measures []Measure
	// Session, unless zero, is the output column among Keys whose touching ranges are merged.
	Session expr.ColumnID
}

// Measure is an aggregate call and the column that it makes.
type Measure struct {
	Column expr.Column
	Call   *expr.Aggregate
}

// Deduplicate keeps the first row of each distinct Keys.
type Deduplicate struct {
	Input Node
	Keys  []expr.ColumnID
	// WithinWatermark forgets a key once the watermark has passed its first row by the delay.
	WithinWatermark bool
}

// Window adds the columns of functions that share one PARTITION BY and ORDER BY.
type Window struct {
	Input       Node
	PartitionBy []*expr.Expr
	OrderBy     []SortKey
	Functions   []WindowFunction
}

// WindowFunction is a call with its frame. Ranking and offset functions ignore the frame.
type WindowFunction struct {
	Measure
	Range      bool // the frame counts values of the order, not rows
	Start, End FrameBound
}

// FrameBound is one end of a frame. The zero bound is CURRENT ROW.
type FrameBound struct {
	Unbounded bool
	Rows      int64 // in a ROWS frame: the distance from the current row, negative before it
	// Value, in a RANGE frame with an offset, is the bound for the current row, such as `ts - INTERVAL 1 DAY`.
	// It has the type of the one sort key.
	Value *expr.Expr
}

func (n *Aggregate) Output() []expr.Column {
	out := columnsOf(n.Keys)
	for _, m := range n.Measures {
		out = append(out, m.Column)
	}
	return out
}

func (n *Window) Output() []expr.Column {
	out := slices.Clone(n.Input.Output())
	for _, f := range n.Functions {
		out = append(out, f.Column)
	}
	return out
}

func (n *Deduplicate) Output() []expr.Column { return n.Input.Output() }

func (n *Aggregate) Inputs() []Node   { return []Node{n.Input} }
func (n *Deduplicate) Inputs() []Node { return []Node{n.Input} }
func (n *Window) Inputs() []Node      { return []Node{n.Input} }

func (n *Aggregate) WithInputs(in []Node) Node   { c := *n; c.Input = in[0]; return &c }
func (n *Deduplicate) WithInputs(in []Node) Node { c := *n; c.Input = in[0]; return &c }
func (n *Window) WithInputs(in []Node) Node      { c := *n; c.Input = in[0]; return &c }
