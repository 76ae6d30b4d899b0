package exec

import (
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/python"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/usercode"
	"github.com/gnista-io/gnista/internal/vector"
)

func (t *Task) pythonMap(n *plan.PythonMap, emit Emit) error {
	if !t.hasPartition(n) {
		return nil
	}
	return t.Python.Map(n.Func, expr.Fields(n.Input.Output()), t.input(n.Input), func(b *vector.Batch) error { return emitInSlices(b, emit) })
}

func (t *Task) firstBatch(n *physical.FirstBatch, emit Emit) error {
	if t.Batch > 0 {
		return nil
	}
	return t.run(n.In[0], emit)
}

// startProcessor runs a stateful function in either language.
func (t *Task) startProcessor(n *physical.Process, keys, rows []types.Field) (usercode.Processor, error) {
	if n.Python == nil {
		return usercode.Start(n.Name, keys, rows)
	}
	return t.Python.Processor(python.Grouping{StatefulFunc: n.StatefulFunc, Keys: keys, Rows: rows, Others: n.Others, Watermarked: n.Watermarked}), nil
}
