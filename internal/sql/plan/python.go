package plan

import (
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/pycode"
)

// PythonMap gives all rows of each partition to a Python function, and has the rows that this makes.
// For a foreach sink it has the rows that were taken, without columns.
type PythonMap struct {
	Input   Node
	Func    *pycode.Func
	Columns []expr.Column
}

func (n *PythonMap) Output() []expr.Column     { return n.Columns }
func (n *PythonMap) Inputs() []Node            { return []Node{n.Input} }
func (n *PythonMap) WithInputs(in []Node) Node { c := *n; c.Input = in[0]; return &c }
func (n *PythonMap) Describe() string          { return "PythonMap with " + n.Func.Name }

// Rewrite implements Rewritable.
func (n *PythonMap) Rewrite(_ func(*expr.Expr) *expr.Expr, column func(expr.Column) expr.Column) Node {
	return &PythonMap{n.Input, n.Func, mapSlice(n.Columns, column)}
}

// PythonFuncs returns the Python functions that root and the nodes under it call.
func PythonFuncs(root Node) (funcs []*pycode.Func) {
	add := func(f *pycode.Func) bool {
		if f != nil {
			funcs = append(funcs, f)
		}
		return true
	}
	Walk(root, func(n Node) {
		switch n := n.(type) {
		case *PythonMap:
			add(n.Func)
		case *Process:
			add(n.Python)
		}
		for _, e := range Exprs(n) {
			expr.Walk(e, func(e *expr.Expr) bool { return add(e.Python) })
		}
	})
	return funcs
}
