package analyzer

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

func (b *binder) windowFunction(c *ast.Call, f *function.Func) *expr.Expr {
	switch {
	case b.clause == inWhere || b.clause == inHaving:
		b.fail("_LEGACY_ERROR_TEMP_1034", "%s cannot hold a window function. Compute it in a subquery, and filter on its name.", b.clause)
	case b.clause != inSelect && b.clause != inOrderBy:
		b.fail("UNSUPPORTED_EXPR_FOR_OPERATOR", "A window function cannot stand in %s. Compute it in a subquery.", b.clause)
	case b.inAggregate:
		b.fail("_LEGACY_ERROR_TEMP_1031", "A window function cannot stand inside an aggregate. Compute it in a subquery.")
	case c.Filter != nil:
		b.fail("_LEGACY_ERROR_TEMP_1030", "A window function takes no FILTER. Put the condition in its argument, with CASE WHEN.")
	case c.Distinct:
		b.fail("DISTINCT_WINDOW_FUNCTION_UNSUPPORTED", "A window function takes no DISTINCT. To count values, use size(collect_set(x) OVER (...)).")
	}
	defer func(before bool) { b.inWindow = before }(b.inWindow)
	b.inWindow = true
	spec := b.windowSpec(c.Over)
	w := &plan.Window{PartitionBy: mapSlice(spec.PartitionBy, b.bind)}
	w.OrderBy = mapSlice(spec.OrderBy, b.bindSortKey)
	for _, key := range w.PartitionBy {
		if !kernel.Comparable(key.Type) {
			b.fail("EXPRESSION_TYPE_IS_NOT_ORDERABLE", "Cannot partition by %s: the type %s has no order.", key, key.Type.SQL())
		}
	}
	if f.Kind == function.WindowOnly {
		b.checkRanking(c.Name, spec)
	}
	call := b.aggregateOf(c)
	framed := b.frame(spec.Frame, w.OrderBy)
	framed.Measure = plan.Measure{Column: plan.NewColumn(call.String(), call.Type), Call: call}
	w.Functions = []plan.WindowFunction{framed}
	b.postpone(w, framed.Column)
	return framed.Column.Ref()
}

func (b *binder) windowSpec(spec *ast.WindowSpec) *ast.WindowSpec {
	for range len(b.windows) + 1 {
		if spec.Name == "" {
			return spec
		}
		name := spec.Name
		if spec = b.windows[strings.ToLower(name)]; spec == nil {
			b.fail("MISSING_WINDOW_SPECIFICATION", "There is no window `%s`. Define it with WINDOW %[1]s AS (...).", name)
		}
	}
	b.fail("MISSING_WINDOW_SPECIFICATION", "The window `%s` is defined in terms of itself.", spec.Name)
	return nil
}

func (b *binder) checkRanking(name string, spec *ast.WindowSpec) {
	if len(spec.OrderBy) == 0 {
		b.fail("_LEGACY_ERROR_TEMP_1037", "%s needs an ORDER BY in its OVER clause.", name)
	}
	own := ast.Frame{Range: name == "cume_dist", Start: ast.Bound{Unbounded: true, Preceding: true}}
	if spec.Frame != nil && name != "nth_value" && (*spec.Frame != own || name == "lag" || name == "lead") {
		b.fail("_LEGACY_ERROR_TEMP_1036", "%s takes no frame. Remove ROWS or RANGE.", name)
	}
}

func (b *binder) frame(frame *ast.Frame, order []plan.SortKey) plan.WindowFunction {
	if frame == nil {
		ordered := len(order) > 0
		return plan.WindowFunction{Range: ordered, Start: plan.FrameBound{Unbounded: true}, End: plan.FrameBound{Unbounded: !ordered}}
	}
	if frame.Start.Unbounded && !frame.Start.Preceding || frame.End.Unbounded && frame.End.Preceding {
		b.fail("DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_INVALID_BOUND", "A frame cannot start at UNBOUNDED FOLLOWING or end at UNBOUNDED PRECEDING.")
	}
	whole := frame.Start.Unbounded && frame.End.Unbounded
	if frame.Range && len(order) == 0 && !whole {
		b.fail("DATATYPE_MISMATCH.RANGE_FRAME_WITHOUT_ORDER", "A RANGE frame needs an ORDER BY.")
	}
	f := plan.WindowFunction{Range: frame.Range && !whole}
	var start, end *expr.Expr
	f.Start, start = b.frameBound(frame.Start, frame.Range, order)
	f.End, end = b.frameBound(frame.End, frame.Range, order)
	if start != nil && end != nil && b.fold(b.call(">", start, end)) == true {
		b.fail("DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON", "The frame starts after its end. Swap its bounds.")
	}
	return f
}

// frameBound also returns the bound's signed offset, if it has one.
func (b *binder) frameBound(bound ast.Bound, isRange bool, order []plan.SortKey) (plan.FrameBound, *expr.Expr) {
	if bound.Offset == nil {
		return plan.FrameBound{Unbounded: bound.Unbounded}, nil
	}
	offset := b.bind(bound.Offset)
	if !foldable(offset) || b.fold(offset) == nil {
		b.fail("DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_WITHOUT_FOLDABLE", "A frame's bound must be a constant, not %s.", offset)
	}
	signed := offset
	if bound.Preceding {
		signed = b.call("negative", offset)
	}
	if !isRange {
		if offset.Type.Kind != types.KindInt {
			b.fail("DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE", "A bound of ROWS is an INT, not %s.", offset.Type.SQL())
		}
		return plan.FrameBound{Rows: int64(b.fold(signed).(int32))}, signed
	}
	if len(order) > 1 {
		b.fail("DATATYPE_MISMATCH.RANGE_FRAME_MULTI_ORDER", "A RANGE frame with an offset needs one term in ORDER BY, not %d.", len(order))
	}
	key, kind := order[0].Expr, offset.Type.Kind
	isInterval := kernel.IsInterval(offset.Type)
	switch {
	case key.Type.IsNumeric() && offset.Type.IsNumeric():
		offset = b.cast(offset, key.Type)
	case key.Type.Kind == types.KindDate && (kind == types.KindInt || isInterval), isInterval && (key.Type.IsTimestamp() || key.Type.Kind == kind):
	default:
		b.fail("DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE", "A RANGE over a %s cannot have an offset of type %s.", key.Type.SQL(), offset.Type.SQL())
	}
	operator := "+"
	if bound.Preceding != order[0].Descending {
		operator = "-"
	}
	return plan.FrameBound{Value: b.cast(b.call(operator, key, offset), key.Type)}, signed
}

// addWindow puts w on n, within a Window of the same partitions and order if one is among those at the top.
func addWindow(n plan.Node, w *plan.Window) plan.Node {
	for at := n; ; {
		other, ok := at.(*plan.Window)
		if !ok || !plan.SetOf(other.Input.Output()).Covers(plan.Exprs(w)...) {
			return w.WithInputs([]plan.Node{n})
		}
		sameKey := func(x, y plan.SortKey) bool {
			return x.Descending == y.Descending && x.NullsFirst == y.NullsFirst && expr.Equal(x.Expr, y.Expr)
		}
		if slices.EqualFunc(other.PartitionBy, w.PartitionBy, expr.Equal) && slices.EqualFunc(other.OrderBy, w.OrderBy, sameKey) {
			other.Functions = append(other.Functions, w.Functions...) // attach has only just made it
			return n
		}
		at = other.Input
	}
}

// numbered adds to n the number of each row within its partition, from 1.
func (a *analyzer) numbered(n plan.Node, partition []expr.Column, order []plan.SortKey) (plan.Node, expr.Column) {
	call := a.aggregateCall(expr.Aggregate{Name: "row_number"})
	number := plan.WindowFunction{Measure: plan.Measure{Column: plan.NewColumn("row_number()", call.Type), Call: call}, Start: plan.FrameBound{Unbounded: true}}
	return &plan.Window{Input: n, PartitionBy: refs(partition), OrderBy: order, Functions: []plan.WindowFunction{number}}, number.Column
}
