package plan

import (
	"encoding/gob"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

func init() { gob.Register(&Process{}) }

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
	Keys  int
	StatefulFunc
	Columns []expr.Column
}

// StatefulFunc describes a function that is registered under Name.
type StatefulFunc struct {
	Name      string
	Time      TimeMode
	Variables []StateVariable
	// EventTimeColumn, unless empty, is the output column that later operators take for event time.
	EventTimeColumn string
}

// StateVariable is a value, a list or a map that a function keeps for each key.
type StateVariable struct {
	Name  string
	Shape string      // such as "list"; it must not change between runs
	Type  *types.Type // of one entry
	TTL   int64       // in microseconds; zero for none
}

func (n *Process) Output() []expr.Column     { return n.Columns }
func (n *Process) Inputs() []Node            { return []Node{n.Input} }
func (n *Process) WithInputs(in []Node) Node { c := *n; c.Input = in[0]; return &c }
func (n *Process) Describe() string          { return "Process with " + n.Name }

// Rewrite implements Rewritable.
func (n *Process) Rewrite(_ func(*expr.Expr) *expr.Expr, column func(expr.Column) expr.Column) Node {
	c := *n
	c.Columns = mapSlice(n.Columns, column)
	return &c
}
