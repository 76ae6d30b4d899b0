package python

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/format/arrowipc"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/typejson"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Task is the Python side of one attempt at a task. It takes workers as it needs them, and ends with Finish or Abandon.
// A nil Task has none.
type Task struct {
	Ctx    context.Context
	Conf   conf.Conf // with the session's time zone
	Bundle pycode.Bundle
	Logger *slog.Logger

	Batch, Attempt   int64
	Stage, Partition int

	leases []*lease
	calls  int
}

// lease is a task's use of a worker.
type lease struct {
	*worker
	shared bool        // by scalar functions, whose turns never overlap
	busy   bool        // a function of the worker's is waiting for more input
	detach func() bool // from the task's context; false if that has killed the worker
}

// call is one use of a function by a task.
type call struct {
	*lease
	task *Task
	id   int
	name string
}

// open loads f in a worker. spec is what its kind of function needs to know.
func (t *Task) open(f *pycode.Func, spec fields) (*call, error) {
	code := t.Bundle.Code[f.ID]
	l, err := t.lease(kind{Interpreter(t.Conf), code.Library}, f.Eval.IsScalar() || f.Eval.IsAggregate())
	if err != nil {
		return nil, err
	}
	t.calls++
	c := &call{lease: l, task: t, id: t.calls, name: f.Name}
	return c, c.load(f, spec)
}

func (t *Task) lease(k kind, shared bool) (*lease, error) {
	for _, l := range t.leases {
		if shared && l.shared && l.kind == k {
			return l, nil
		}
	}
	w, err := idle.take(k, t.Bundle.Modules[k.library])
	if err != nil {
		return nil, err
	}
	l := &lease{worker: w, shared: shared, detach: context.AfterFunc(t.Ctx, w.killGroup)}
	t.leases = append(t.leases, l)
	return l, nil
}

func (c *call) load(f *pycode.Func, spec fields) error {
	t, code := c.task, c.task.Bundle.Code[f.ID]
	settings := maps.Clone(t.Conf)
	maps.DeleteFunc(settings, func(key, _ string) bool { return !strings.HasPrefix(key, "spark.sql.") })
	header := fields{
		"function": f.ID, "name": f.Name, "eval": f.Eval, "version": code.Version, "keywords": f.Keywords, "settings": settings,
		"batch": t.Batch, "stage": t.Stage, "partition": t.Partition, "attempt": t.Attempt,
	}
	maps.Copy(header, spec)
	var parts [][]byte
	if !c.pickles[f.ID] {
		c.pickles[f.ID], c.pickleBytes, parts = true, c.pickleBytes+len(code.Pickle), [][]byte{code.Pickle}
	}
	_, err := c.ask("open", header, parts, nil)
	return err
}

func (c *call) ask(op string, header fields, parts [][]byte, onRows func([]byte) error) (*reply, error) {
	header["op"], header["call"] = op, c.id
	r, err := c.worker.ask(header, parts, onRows)
	if err != nil {
		return nil, cmp.Or(c.task.Ctx.Err(), err)
	}
	return r, nil
}

// rowsTo returns an onRows that emits what f makes.
func rowsTo(f *pycode.Func, emit func(*vector.Batch) error) func([]byte) error {
	return func(data []byte) error {
		b, err := decode(data, f.Returns.Fields)
		if err != nil {
			return err
		}
		return emit(b)
	}
}

func (t *Task) encode(schema []types.Field, b *vector.Batch) ([]byte, error) {
	for _, f := range schema {
		if f.Type.Contains(types.KindYearMonth) || f.Type.Contains(types.KindInterval) {
			return nil, sqlerr.Unsupported("Python has no value for months, so a function cannot take %s. Cast it to a string or a number first.", f.Type.SQL())
		}
	}
	return arrowipc.Encode(schema, b, conf.SessionTimeZone.Get(t.Conf))
}

func decode(data []byte, schema []types.Field) (*vector.Batch, error) {
	_, batches, err := arrowipc.Decode(data, schema)
	if err != nil {
		return nil, err
	}
	return vector.ConcatBatches(types.OfFields(schema), batches), nil
}

func spell(schema []types.Field) string { return typejson.Format(types.Struct(schema...)) }

// Finish lets each function run to its end, which may yet fail the task, and gives the workers back.
func (t *Task) Finish() error { return t.release(true) }

// Abandon gives back the workers of a task that has failed, or ends them. After Finish it does nothing.
func (t *Task) Abandon() { _ = t.release(false) }

func (t *Task) release(succeeded bool) (err error) {
	if t == nil {
		return nil
	}
	for _, l := range t.leases {
		if !l.midTurn && !l.busy {
			r, endErr := l.ask(fields{"op": "end", "succeeded": succeeded && err == nil}, nil, nil)
			if err = cmp.Or(err, endErr); endErr == nil && r.Warning != "" {
				t.Logger.Warn(r.Warning)
			}
		}
		if l.detach() && !l.busy && l.reusable() {
			idle.put(l.worker, conf.PythonIdleTimeout.Get(t.Conf))
		} else {
			l.end()
		}
	}
	if t.leases = nil; err != nil {
		return cmp.Or(t.Ctx.Err(), err)
	}
	return nil
}
