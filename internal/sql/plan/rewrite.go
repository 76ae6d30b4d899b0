package plan

import (
	"slices"
	"sync/atomic"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

var lastColumn atomic.Int64

// NewColumn returns a column whose ID no other in this process has.
func NewColumn(name string, t *types.Type) expr.Column {
	return expr.Column{ID: expr.ColumnID(lastColumn.Add(1)), Name: name, Type: t}
}

// NewColumns returns a new column for each field.
func NewColumns(fields []types.Field) []expr.Column {
	return mapSlice(fields, func(f types.Field) expr.Column { return NewColumn(f.Name, f.Type) })
}

// Pass returns the terms of a Project that hands columns on as they are.
func Pass(columns []expr.Column) []Named {
	return mapSlice(columns, func(c expr.Column) Named { return Named{Column: c, Expr: c.Ref()} })
}

// Passes reports whether n only hands a column on.
func (n Named) Passes() bool { return n.Expr.Op == expr.OpColumn && n.Expr.Column == n.Column.ID }

// Walk calls visit for n and every node under it, parents first.
func Walk(n Node, visit func(Node)) {
	visit(n)
	for _, in := range n.Inputs() {
		Walk(in, visit)
	}
}

// MapInputs returns n over what f makes of each of its inputs.
func MapInputs(n Node, f func(Node) Node) Node { return n.WithInputs(mapSlice(n.Inputs(), f)) }

// Transform applies f to every node, inputs first.
func Transform(n Node, f func(Node) Node) Node {
	return f(MapInputs(n, func(in Node) Node { return Transform(in, f) }))
}

// Exprs returns the expressions of n itself.
func Exprs(n Node) []*expr.Expr {
	var out []*expr.Expr
	MapExprs(n, func(e *expr.Expr) *expr.Expr {
		out = append(out, e)
		return e
	})
	return out
}

// MapExprs returns a copy of n with what f makes of each of its own expressions.
func MapExprs(n Node, f func(*expr.Expr) *expr.Expr) Node {
	return rewriter{f, func(c expr.Column) expr.Column { return c }}.node(n)
}

// Refresh returns a copy of n with new IDs for all the columns that are made in it, so that it can be joined with n.
func Refresh(n Node) Node {
	renewed := map[expr.ColumnID]expr.ColumnID{}
	r := rewriter{
		column: func(c expr.Column) expr.Column {
			if renewed[c.ID] == 0 && c.ID != 0 {
				renewed[c.ID] = expr.ColumnID(lastColumn.Add(1))
			}
			c.ID = renewed[c.ID]
			return c
		},
		expr: func(e *expr.Expr) *expr.Expr {
			return expr.Transform(e, func(e *expr.Expr) *expr.Expr {
				if id := renewed[e.Column]; id != 0 {
					c := *e
					c.Column = id
					return &c
				}
				return e
			})
		},
	}
	return Transform(n, r.node)
}

// rewriter copies a node with other expressions, and other columns in place of those that it makes or names.
type rewriter struct {
	expr   func(*expr.Expr) *expr.Expr
	column func(expr.Column) expr.Column
}

func (r rewriter) node(n Node) Node {
	switch n := n.(type) {
	case *Scan:
		return &Scan{n.Table, n.Streaming, r.columns(n.Columns), n.Hints}
	case *Values:
		return &Values{r.columns(n.Columns), n.Rows, n.Declared}
	case *Range:
		return &Range{r.column(n.Column), n.Start, n.End, n.Step, n.Partitions}
	case *Project:
		return &Project{n.Input, mapSlice(n.Columns, r.named)}
	case *Filter:
		return &Filter{n.Input, r.expr(n.Condition)}
	case *Expand:
		return &Expand{n.Input, mapSlice(n.Projections, r.exprs), r.columns(n.Columns)}
	case *Generate:
		return &Generate{n.Input, r.expr(n.List), n.Outer, n.Position, n.Inline, r.columns(n.Columns)}
	case *Sort:
		return &Sort{n.Input, mapSlice(n.Keys, r.sortKey), n.PerPartition}
	case *Repartition:
		return &Repartition{n.Input, r.exprs(n.Keys), n.Partitions}
	case *Aggregate:
		return &Aggregate{n.Input, mapSlice(n.Keys, r.named), mapSlice(n.Measures, r.measure), r.id(n.Session)}
	case *Deduplicate:
		return &Deduplicate{n.Input, mapSlice(n.Keys, r.id), n.WithinWatermark}
	case *Window:
		return &Window{n.Input, r.exprs(n.PartitionBy), mapSlice(n.OrderBy, r.sortKey), mapSlice(n.Functions, r.function)}
	case *Join:
		return &Join{n.Kind, n.Left, n.Right, r.optional(n.Condition), r.column(n.Mark), n.Broadcast}
	case *Union:
		return &Union{n.Parts, r.columns(n.Columns)}
	case *Watermark:
		return &Watermark{n.Input, r.id(n.Column), n.Delay}
	case *TimeWindow:
		return &TimeWindow{n.Input, r.expr(n.Time), n.Size, n.Slide, n.Offset, r.column(n.Column)}
	case *SessionWindow:
		return &SessionWindow{n.Input, r.expr(n.Start), r.expr(n.End), r.column(n.Column)}
	case Rewritable:
		return n.Rewrite(r.expr, r.column)
	}
	return n
}

// Rewritable is a node that maps its own expressions and columns.
type Rewritable interface {
	// Rewrite returns a copy with each expression, and each column that the node makes, mapped.
	Rewrite(expression func(*expr.Expr) *expr.Expr, column func(expr.Column) expr.Column) Node
}

func (r rewriter) columns(c []expr.Column) []expr.Column { return mapSlice(c, r.column) }
func (r rewriter) exprs(e []*expr.Expr) []*expr.Expr     { return mapSlice(e, r.expr) }
func (r rewriter) id(id expr.ColumnID) expr.ColumnID     { return r.column(expr.Column{ID: id}).ID }

func (r rewriter) optional(e *expr.Expr) *expr.Expr {
	if e == nil {
		return nil
	}
	return r.expr(e)
}

func (r rewriter) named(n Named) Named {
	n.Expr = r.expr(n.Expr)
	n.Column = r.column(n.Column)
	return n
}

func (r rewriter) sortKey(k SortKey) SortKey {
	k.Expr = r.expr(k.Expr)
	return k
}

func (r rewriter) measure(m Measure) Measure {
	call := *m.Call
	call.Args, call.Filter = r.exprs(call.Args), r.optional(call.Filter)
	return Measure{r.column(m.Column), &call}
}

func (r rewriter) function(f WindowFunction) WindowFunction {
	f.Measure = r.measure(f.Measure)
	f.Start.Value, f.End.Value = r.optional(f.Start.Value), r.optional(f.End.Value)
	return f
}

func mapSlice[T, U any](in []T, f func(T) U) []U {
	out := slices.Grow([]U(nil), len(in))
	for _, v := range in {
		out = append(out, f(v))
	}
	return out
}
