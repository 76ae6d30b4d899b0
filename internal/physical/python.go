package physical

import (
	"encoding/gob"
	"slices"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/types"
)

func init() { gob.Register(&FirstBatch{}) }

// FirstBatch has its input's rows in a stream's first batch, and none after that.
type FirstBatch struct{ Shape }

// Describe is the node's line in EXPLAIN.
func (*FirstBatch) Describe() string { return "FirstBatch" }

func pythonMap(n *plan.PythonMap, in part) part {
	out := rowByRow(n, in)
	out.eventTimes = nil
	return out
}

// completePython adds what a Python function needs to know of its input, and what only Python knows of the function.
func (p *planner) completePython(n *Process, in part) (err error) {
	n.Watermarked = len(in.eventTimes) > 0
	if in.streaming && n.Python.Eval == pycode.PandasWithState && connector.Mode(n.Mode) != p.Mode {
		return p.unsupportedMode("applyInPandasWithState in "+n.Mode+" mode", "give both the same output mode")
	}
	if n.Python.Eval.IsProcessor() {
		n.Variables, err = p.StateOf(n.Python)
	}
	return err
}

// withOther returns the rows of both inputs of n, laid out as Process says.
func withOther(n *Process, in, other part) (part, error) {
	keys, marker := len(n.Keys), plan.NewColumn("other", types.Boolean)
	own, others := in.node.Output(), other.node.Output()
	if n.Others = len(others) - keys + 1; n.Python.Eval.IsProcessor() {
		if other.streaming {
			return part{}, unsupported("a stream as initial state", "read the initial state as a table")
		}
		other.node = &FirstBatch{over(other.node)}
	}
	nulls := func(columns []expr.Column) (out []plan.Named) {
		for _, c := range columns {
			out = append(out, plan.Named{Column: c, Expr: expr.Literal(c.Type, nil)})
		}
		return out
	}
	side := func(input plan.Node, isOther bool, columns ...[]plan.Named) plan.Node {
		return &plan.Project{Input: input, Columns: append(slices.Concat(columns...), plan.Named{Column: marker, Expr: expr.Literal(types.Boolean, isOther)})}
	}
	first := side(in.node, false, plan.Pass(own), nulls(others[keys:]))
	second := side(other.node, true, plan.Pass(others[:keys]), nulls(own[keys:]), plan.Pass(others[keys:]))
	in.node = &plan.Union{Parts: []plan.Node{first, second}, Columns: first.Output()}
	in.single, in.streaming, in.bytes = in.single && other.single, in.streaming || other.streaming, in.bytes+other.bytes
	return in, nil
}
