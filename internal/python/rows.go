package python

import (
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Scalar returns what computes a call from a batch of its arguments.
func (t *Task) Scalar(e *expr.Expr) function.Evaluator {
	schema := make([]types.Field, len(e.Args))
	for i, arg := range e.Args {
		schema[i].Type = arg.Type
	}
	var c *call
	return func(args *vector.Batch) (_ *vector.Vector, err error) {
		if c == nil {
			if c, err = t.open(e.Python, fields{"input": spell(schema), "returns": spell([]types.Field{{Type: e.Type}})}); err != nil {
				return nil, err
			}
		}
		data, err := t.encode(schema, args)
		if err != nil {
			return nil, err
		}
		r, err := c.ask("run", fields{}, [][]byte{data}, nil)
		if err != nil {
			return nil, err
		}
		if len(r.parts) != 1 {
			return nil, c.crashed(errBadFrame)
		}
		result, err := decode(r.parts[0], []types.Field{{Name: e.Python.Name, Type: e.Type}})
		if err != nil {
			return nil, err
		} else if result.Rows != args.Rows {
			return nil, c.crashed(errBadFrame)
		}
		return result.Columns[0], nil
	}
}

// Map runs f over all the rows that input pushes. The function runs in the worker until it asks for more, which ends the turn.
func (t *Task) Map(f *pycode.Func, schema []types.Field, input func(func(*vector.Batch) error) error, emit func(*vector.Batch) error) error {
	c, err := t.open(f, fields{"input": spell(schema)})
	if err != nil {
		return err
	}
	turn := func(op string, parts ...[]byte) error {
		r, err := c.ask(op, fields{}, parts, rowsTo(f, emit))
		c.busy = err == nil && !r.Finished
		return err
	}
	if err := turn("run"); err != nil {
		return err
	}
	err = input(func(b *vector.Batch) error {
		if !c.busy {
			return nil // the operators below must still run to their end
		}
		data, err := t.encode(schema, b)
		if err == nil {
			err = turn("feed", data)
		}
		if err == nil && f.Eval == pycode.Foreach {
			err = emit(&vector.Batch{Rows: b.Rows})
		}
		return err
	})
	switch {
	case !c.busy || c.midTurn:
		return err
	case err != nil && f.Eval == pycode.Foreach:
		_, _ = c.ask("fail", fields{"error": err.Error()}, nil, nil) // so that the writer's close learns of it
		c.busy = false
		return err
	case err != nil:
		return err
	}
	return turn("feed")
}
