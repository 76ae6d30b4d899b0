package plan

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
)

// JoinKind says which rows a join gives.
type JoinKind uint8

// The kinds of join. Subqueries become the last four.
const (
	Inner JoinKind = iota
	LeftOuter
	RightOuter
	FullOuter
	LeftSemi
	LeftAnti
	LeftSingle // as LeftOuter, but a second match is the error SCALAR_SUBQUERY_TOO_MANY_ROWS
	LeftMark   // each left row once, and in the column Mark whether it has a match
)

// Side names an input of a join.
type Side uint8

// The sides.
const (
	NoSide Side = iota
	LeftSide
	RightSide
)

// Join pairs the rows for which Condition, unless it is nil, is true.
// The engine finds the equalities among the condition's conjuncts itself.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	Condition   *expr.Expr
	Mark        expr.Column // a boolean that is never null
	Broadcast   Side        // the user's hint
}

// Union gives the rows of all its parts, whose columns have the types of Columns, by position.
type Union struct {
	Parts   []Node
	Columns []expr.Column
}

func (n *Join) Output() []expr.Column {
	switch n.Kind {
	case LeftSemi, LeftAnti:
		return n.Left.Output()
	case LeftMark:
		return append(slices.Clip(n.Left.Output()), n.Mark)
	}
	return slices.Concat(n.Left.Output(), n.Right.Output())
}

func (n *Join) Inputs() []Node            { return []Node{n.Left, n.Right} }
func (n *Join) WithInputs(in []Node) Node { c := *n; c.Left, c.Right = in[0], in[1]; return &c }

func (n *Union) Output() []expr.Column     { return n.Columns }
func (n *Union) Inputs() []Node            { return n.Parts }
func (n *Union) WithInputs(in []Node) Node { c := *n; c.Parts = in; return &c }
