package plan

import (
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// TimeMode is the clock that a stateful function's timers follow.
type TimeMode uint8

// The clocks.
const (
	NoTime TimeMode = iota
	ProcessingTime
	EventTime
)

// Process gives the rows of each key to a program's stateful function.
type Process struct {
	Input Node // its first Keys columns are the key, and the rest are the row
	Other Node // nil, or for a Python function more rows with such keys: a cogroup's second side, or the initial state
	Keys  int
	StatefulFunc
	Columns []expr.Column
}

// StatefulFunc describes a function that is registered under Name, or one in Python.
type StatefulFunc struct {
	Name      string
	Time      TimeMode
	Variables []StateVariable
	// EventTimeColumn, unless empty, is the output column that later operators take for event time.
	EventTimeColumn string

	Python *pycode.Func
	Mode   string // the output mode that applyInPandasWithState was given
}

// StateVariable is a value, a list or a map that a function keeps for each key.
type StateVariable struct {
	Name  string
	Shape string      // such as "list"; it must not change between runs
	Type  *types.Type // of one entry
	Key   *types.Type // of a map that a Python function keeps
	TTL   int64       // in microseconds; zero for none
}

func (n *Process) Output() []expr.Column { return n.Columns }
func (n *Process) Describe() string      { return "Process with " + n.Name }

func (n *Process) Inputs() []Node {
	if n.Other == nil {
		return []Node{n.Input}
	}
	return []Node{n.Input, n.Other}
}

func (n *Process) WithInputs(in []Node) Node {
	c := *n
	if c.Input = in[0]; n.Other != nil {
		c.Other = in[1]
	}
	return &c
}

// Rewrite implements Rewritable.
func (n *Process) Rewrite(_ func(*expr.Expr) *expr.Expr, column func(expr.Column) expr.Column) Node {
	c := *n
	c.Columns = mapSlice(n.Columns, column)
	return &c
}
