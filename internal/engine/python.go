package engine

import (
	"context"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/exec"
	"github.com/gnista-io/gnista/internal/python"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/pycode"
)

// bundlePython has the plan's Python code travel with it.
func (p *Planned) bundlePython() {
	for _, f := range plan.PythonFuncs(p.Logical) {
		p.program.Python.Add(f)
		p.indeterminate = p.indeterminate || !f.Eval.IsScalar() && !f.Eval.IsAggregate()
	}
}

func pythonStateOf(ctx context.Context, c conf.Conf) func(*pycode.Func) ([]plan.StateVariable, error) {
	return func(f *pycode.Func) ([]plan.StateVariable, error) { return python.StateOf(ctx, c, f) }
}

// offerPython lets t call the plan's Python functions, if it has any.
func (a *attempt) offerPython(t *exec.Task) {
	if len(a.plan.Python.Code) == 0 {
		return
	}
	t.Python = &python.Task{
		Ctx: a.ctx, Conf: a.plan.Conf, Bundle: a.plan.Python, Logger: a.runner.executor.Logger,
		Batch: a.stage.Batch, Stage: a.stage.Exchange, Partition: a.task.Index, Attempt: a.task.Attempt,
	}
	t.Functions.Python = t.Python.Scalar
}
