package function

import (
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/vector"
)

func init() {
	Register(kernel.Internal(expr.PythonCall, kernel.On("any~...", kernel.Failing(callPython))))
}

func callPython(c *kernel.Call) *vector.Vector {
	var result *vector.Vector
	var err error
	if call := kernel.State[Evaluator](c); c.Python == nil {
		err = sqlerr.Unsupported("The Python function %s cannot stand where a constant is needed.", c.Expr.Python.Name)
	} else if c.Rows == 0 {
		result = vector.Repeat(c.Type, nil, 0)
	} else {
		if *call == nil {
			*call = c.Python(c.Expr)
		}
		result, err = (*call)(&vector.Batch{Rows: c.Rows, Columns: c.Args})
	}
	if err != nil {
		c.Begin(1, nil)
		c.Row = 0
		c.Abort(err)
	}
	return result
}
