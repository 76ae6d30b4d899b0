package plan

import (
	"github.com/gnista-io/gnista/internal/sql/expr"
)

// Observe passes its rows on, and aggregates them for a report beside the query's result.
type Observe struct {
	Input    Node
	Name     string
	ID       int // given by the physical planner
	Measures []Measure
	Metrics  []Named // over the columns of Measures, which no other node sees
}

func (n *Observe) Output() []expr.Column     { return n.Input.Output() }
func (n *Observe) Inputs() []Node            { return []Node{n.Input} }
func (n *Observe) WithInputs(in []Node) Node { c := *n; c.Input = in[0]; return &c }
func (n *Observe) Describe() string          { return "Observe " + n.Name }

// Rewrite implements Rewritable.
func (n *Observe) Rewrite(expression func(*expr.Expr) *expr.Expr, _ func(expr.Column) expr.Column) Node {
	c := *n
	c.Measures = mapSlice(n.Measures, rewriter{expression, func(c expr.Column) expr.Column { return c }}.measure)
	return &c
}
