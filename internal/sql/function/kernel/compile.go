package kernel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/vector"
)

// Catalog finds functions by any of their names.
type Catalog map[string]*Func

// Context is what expressions may read besides their rows.
type Context struct {
	expr.Settings
	Now       int64 // current_timestamp(), in microseconds
	Partition int
	// Python prepares a call of a Python function, whose Evaluator takes the arguments. It is nil outside a task.
	Python    func(call *expr.Expr) Evaluator
	Streaming bool
	Batch     int64 // of a stream
}

// Evaluator computes an expression for each row of a batch. It belongs to one goroutine.
type Evaluator func(*vector.Batch) (*vector.Vector, error)

func (o *Overload) runs() bool {
	return o.maker.Run != nil || o.maker.Lazy != nil || o.maker.Accumulate != nil
}

// resolve finds the overload that a bound call runs, if there is one.
func (cat Catalog) resolve(e *expr.Expr, ansi bool) (o *Overload, try bool) {
	f := cat[e.Name]
	if f == nil || !slices.ContainsFunc(f.overloads, (*Overload).runs) {
		var name string
		if name, try = strings.CutPrefix(e.Name, tryPrefix); !try || cat[name] == nil {
			return nil, false
		}
		f = cat[name]
	}
	if len(f.overloads) == 1 {
		return f.overloads[0], try
	}
	o, _, _, _ = choose(f, e.Args, ansi, (*Overload).runs)
	return o, try
}

// NewCall prepares to run a bound call.
func (cat Catalog) NewCall(e *expr.Expr, input []expr.Column, ctx *Context) (*Call, Maker, error) {
	o, try := cat.resolve(e, ctx.ANSI)
	if o == nil || !o.runs() {
		return nil, Maker{}, sqlerr.At(sqlerr.Unsupported("%s cannot be computed here.", e), e.Pos)
	}
	zone, err := datetime.LoadZone(ctx.TimeZone)
	c := &Call{Context: ctx, Expr: e, Type: e.Type, Zone: zone, Clock: zone, Checked: ctx.ANSI || try, try: try,
		catalog: cat, input: input, overload: o}
	if i := slices.IndexFunc(e.Args, func(arg *expr.Expr) bool { return arg.Type.IsTimestamp() }); i >= 0 {
		c.Clock = c.ClockOf(e.Args[i].Type)
	}
	return c, o.maker, err
}

// Compile prepares e for batches that have the input's columns.
func (cat Catalog) Compile(e *expr.Expr, input []expr.Column, ctx *Context) (Evaluator, error) {
	switch e.Op {
	case expr.OpColumn:
		i := slices.IndexFunc(input, func(c expr.Column) bool { return c.ID == e.Column })
		if i < 0 {
			return nil, fmt.Errorf("compile: column %s#%d is not an input", e.Name, e.Column)
		}
		return func(b *vector.Batch) (*vector.Vector, error) { return b.Columns[i], nil }, nil
	case expr.OpLiteral:
		return constant(e), nil
	case expr.OpLambda:
		return nil, fmt.Errorf("compile: the lambda %s is outside a function", e)
	}
	c, maker, err := cat.NewCall(e, input, ctx)
	if err != nil {
		return nil, err
	}
	if maker.Lazy != nil {
		return maker.Lazy(c), c.Err()
	}
	if maker.Run == nil {
		return nil, fmt.Errorf("compile: %s is not a scalar function", e.Name)
	}
	args := make([]Evaluator, len(e.Args))
	for i, arg := range e.Args {
		args[i] = c.Compile(arg)
	}
	c.Args = make([]*vector.Vector, len(args))
	return func(b *vector.Batch) (out *vector.Vector, err error) {
		defer clear(c.Args)
		for i, arg := range args {
			if c.Args[i], err = arg(b); err != nil {
				return nil, err
			}
		}
		c.Rows, c.reserved = b.Rows, 0
		return c.Finish(maker.Run(c))
	}, c.Err()
}

func constant(e *expr.Expr) Evaluator {
	var rows *vector.Vector
	return func(b *vector.Batch) (*vector.Vector, error) {
		if rows == nil || rows.Len() < b.Rows {
			rows = vector.Repeat(e.Type, e.Value, b.Rows)
		}
		return rows.Slice(0, b.Rows), nil
	}
}

// Varies reports whether a function in e has at least the given variance.
func (cat Catalog) Varies(e *expr.Expr, least Variance) bool {
	return expr.Any(e, func(e *expr.Expr) bool {
		if e.Python != nil { // never folded, as the driver runs no worker for that
			return least < PerRow || !e.Python.Deterministic
		}
		f := cat[e.Name]
		return e.Op == expr.OpCall && f != nil && f.varies >= least
	})
}

// Foldable reports whether e has one value for all rows and all time.
func (cat Catalog) Foldable(e *expr.Expr) bool {
	return e.Op != expr.OpLambda && len(expr.Columns(e)) == 0 && !cat.Varies(e, PerBatch)
}

// Fold evaluates an expression that reads no column.
func (cat Catalog) Fold(e *expr.Expr, s expr.Settings) (any, error) {
	if e.Op == expr.OpLiteral {
		return e.Value, nil
	}
	eval, err := cat.Compile(e, nil, &Context{Settings: s})
	if err != nil {
		return nil, err
	}
	v, err := eval(&vector.Batch{Rows: 1})
	if err != nil {
		return nil, err
	}
	return v.Get(0), nil
}

// CanFail reports whether some row might make e fail.
func (cat Catalog) CanFail(e *expr.Expr, s expr.Settings) bool { return cat.costly(e, s, false) }

func (cat Catalog) costly(e *expr.Expr, s expr.Settings, orSlow bool) bool {
	return expr.Any(e, func(e *expr.Expr) bool {
		if e.Op != expr.OpCall {
			return false
		}
		o, try := cat.resolve(e, s.ANSI)
		return o == nil || orSlow && !o.maker.Cheap || (!try || !o.maker.NeverAborts) && o.maker.Fails != nil && o.maker.Fails(e, s)
	})
}

// Compile prepares an argument of a lazy function.
func (c *Call) Compile(e *expr.Expr) Evaluator { return c.compile(e, c.input) }

func (c *Call) compile(e *expr.Expr, input []expr.Column) Evaluator {
	eval, err := c.catalog.Compile(e, input, c.Context)
	if c.err == nil {
		c.err = sqlerr.At(err, c.Expr.Pos)
	}
	return func(b *vector.Batch) (*vector.Vector, error) {
		v, err := eval(b)
		if err != nil {
			return nil, sqlerr.At(err, c.Expr.Pos) // an implicit cast has no place of its own
		}
		return v, nil
	}
}

// Branch is an argument that is computed for only some rows, or a lambda.
type Branch struct {
	// Free says that it cannot fail and costs less than gathering its input does.
	Free    bool
	columns []int
	params  int
	eval    Evaluator
}

// Branch prepares an argument of a lazy function.
func (c *Call) Branch(e *expr.Expr) *Branch {
	br := &Branch{Free: !c.catalog.costly(e, c.Settings, true), params: len(e.Params)}
	var input []expr.Column
	for _, id := range expr.Columns(e) {
		if i := slices.IndexFunc(c.input, func(c expr.Column) bool { return c.ID == id }); i >= 0 {
			br.columns, input = append(br.columns, i), append(input, c.input[i])
		}
	}
	if e.Op == expr.OpLambda {
		input, e = append(input, e.Params...), e.Args[0]
	}
	br.eval = c.compile(e, input)
	return br
}

// All computes the branch for every row.
func (br *Branch) All(b *vector.Batch) (*vector.Vector, error) { return br.eval(br.narrow(b)) }

// At computes the branch for the given rows. A lambda also takes its parameters, of which it may ignore the last.
func (br *Branch) At(b *vector.Batch, rows []int32, params ...*vector.Vector) (*vector.Vector, error) {
	b = br.narrow(b).Take(rows)
	b.Columns = append(b.Columns, params[:br.params]...)
	return br.eval(b)
}

func (br *Branch) narrow(b *vector.Batch) *vector.Batch {
	out := &vector.Batch{Rows: b.Rows, Columns: make([]*vector.Vector, len(br.columns))}
	for i, column := range br.columns {
		out.Columns[i] = b.Columns[column]
	}
	return out
}
