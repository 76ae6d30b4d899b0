package plan

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
)

// Watermark declares a timestamp column to be event time, which may lag by Delay microseconds.
type Watermark struct {
	Input  Node
	Column expr.ColumnID
	Delay  int64
}

// TimeWindow repeats each row for each window that its Time falls in, and adds the window as a
// struct of start and end. A row whose time is null is dropped. Lengths are in microseconds.
type TimeWindow struct {
	Input               Node
	Time                *expr.Expr // a timestamp; for a window of windows, a call of window_time
	Size, Slide, Offset int64
	Column              expr.Column
}

// SessionWindow adds to each row its own session, a struct of Start and End, which the Aggregate
// above merges. A row is dropped unless End is after Start.
type SessionWindow struct {
	Input      Node
	Start, End *expr.Expr
	Column     expr.Column
}

func (n *Watermark) Output() []expr.Column  { return n.Input.Output() }
func (n *TimeWindow) Output() []expr.Column { return append(slices.Clip(n.Input.Output()), n.Column) }
func (n *SessionWindow) Output() []expr.Column {
	return append(slices.Clip(n.Input.Output()), n.Column)
}

func (n *Watermark) Inputs() []Node     { return []Node{n.Input} }
func (n *TimeWindow) Inputs() []Node    { return []Node{n.Input} }
func (n *SessionWindow) Inputs() []Node { return []Node{n.Input} }

func (n *Watermark) WithInputs(in []Node) Node     { c := *n; c.Input = in[0]; return &c }
func (n *TimeWindow) WithInputs(in []Node) Node    { c := *n; c.Input = in[0]; return &c }
func (n *SessionWindow) WithInputs(in []Node) Node { c := *n; c.Input = in[0]; return &c }
