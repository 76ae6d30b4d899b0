package analyzer

import (
	"cmp"
	"math"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// maxOverlap bounds the sliding windows that one row falls in: a day's window that slides by the second is within it.
const maxOverlap = 100_000

// timeWindow is the one window(...) or session_window(...) that a query may have.
type timeWindow struct {
	name    string
	args    []*expr.Expr
	column  expr.Column
	session bool
	visible bool // GROUP BY has it, so the name `window` means it
}

// declareTimeWindow binds the window of a GROUP BY before the select list, which reads it by name.
func (b *binder) declareTimeWindow(keys []ast.Expr) {
	for _, key := range keys {
		if c, ok := key.(*ast.Call); ok && (c.Name == "window" || c.Name == "session_window") && !b.mentionsAlias(c) {
			b.bind(c)
			b.timeWindow.visible = true
		}
	}
}

// mentionsAlias reports whether the time of c is no column of the input, and so may be a name from the select list.
func (b *binder) mentionsAlias(c *ast.Call) bool {
	if len(c.Args) == 0 {
		return false
	}
	name, ok := c.Args[0].(*ast.Name)
	return ok && b.inInput(name) == nil
}

func (b *binder) timeWindowCall(c *ast.Call) *expr.Expr {
	if b.clause == inValues || b.clause == inJoin || b.clause == inOther {
		b.fail("UNSUPPORTED_EXPR_FOR_OPERATOR", "%s belongs in SELECT or GROUP BY, not in %s.", c.Name, b.clause)
	}
	known := b.timeWindow
	b.timeWindow = nil // in window(window, ...) the argument is the input's column
	args := mapSlice(c.Args, b.bind)
	if known != nil {
		if known.name != c.Name || !slices.EqualFunc(known.args, args, expr.Equal) {
			b.fail("_LEGACY_ERROR_TEMP_1039", "A query can have one time window. Compute the other in a subquery.")
		}
		b.timeWindow = known
		return known.column.Ref()
	}
	w := &timeWindow{name: c.Name, args: args, session: c.Name == "session_window"}
	if w.session {
		b.checkArity(c, 2, 2)
	} else {
		b.checkArity(c, 2, 4)
	}
	time := b.eventTime(c.Name, args[0])
	w.column = plan.NewColumn(c.Name, types.Struct(types.Field{Name: "start", Type: time.Type}, types.Field{Name: "end", Type: time.Type}))
	if w.session {
		b.postpone(&plan.SessionWindow{Start: time, End: b.cast(b.call("+", time, b.gap(args[1])), time.Type), Column: w.column}, w.column)
	} else {
		b.postpone(b.slidingWindow(time, args[1:], w.column), w.column)
	}
	b.timeWindow = w
	return w.column.Ref()
}

func (b *binder) attachTimeWindow(n plan.Node) plan.Node {
	if b.timeWindow == nil {
		return n
	}
	return b.attach(n, b.timeWindow.column.Ref())
}

func (b *binder) eventTime(function string, e *expr.Expr) *expr.Expr {
	switch t := e.Type; {
	case t.IsTimestamp():
		return e
	case isWindow(t):
		return b.call("window_time", e)
	case t.Kind != types.KindString && t.Kind != types.KindDate && t.Kind != types.KindNull:
		b.fail("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "%s needs a timestamp, but %s is %s. Convert it, as with timestamp_seconds.", function, e, t.SQL())
	}
	return b.cast(e, types.Timestamp)
}

func isWindow(t *types.Type) bool {
	return len(t.Fields) == 2 && t.Fields[0].Name == "start" && t.Fields[1].Name == "end" && t.Fields[1].Type.IsTimestamp()
}

func (b *binder) slidingWindow(time *expr.Expr, lengths []*expr.Expr, column expr.Column) *plan.TimeWindow {
	micros := mapSlice(lengths, func(e *expr.Expr) int64 {
		length := b.interval(e, "A window's length")
		if length.Months != 0 {
			b.fail("_LEGACY_ERROR_TEMP_3231", "A window cannot be counted in months or years, which vary in length. Use days, or group by date_trunc.")
		}
		return b.micros(length)
	})
	w := &plan.TimeWindow{Time: time, Size: micros[0], Slide: micros[min(1, len(micros)-1)], Column: column}
	if len(micros) == 3 {
		w.Offset = micros[2]
	}
	switch {
	case w.Size <= 0 || w.Slide <= 0:
		b.fail("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "A window's length and slide must be more than zero.")
	case w.Slide > w.Size:
		b.fail("DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION", "The window slides by %s, which is more than its length, %s.", lengths[1], lengths[0])
	case w.Offset >= w.Slide || -w.Offset >= w.Slide:
		b.fail("DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION", "The window's start, %s, must be less than its slide, %s.", lengths[2], lengths[1])
	case w.Size/w.Slide > maxOverlap:
		b.fail(tooComplex, "Each row would fall in more than %d windows. Slide by more than %s.", maxOverlap, lengths[1])
	}
	return w
}

func (b *binder) gap(e *expr.Expr) *expr.Expr {
	switch kind := e.Type.Kind; {
	case kind == types.KindString && foldable(e):
		return expr.Literal(types.Interval, b.interval(e, "A session's gap"))
	case kind == types.KindString:
		return b.cast(e, types.Interval)
	case kind != types.KindInterval && kind != types.KindDayTime:
		b.fail("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "A session's gap is an interval such as '5 minutes', but %s is %s.", e, e.Type.SQL())
	}
	return e
}

// interval returns a constant length of time: an interval, its text, or a number of microseconds.
func (a *analyzer) interval(e *expr.Expr, what string) types.CalendarInterval {
	switch value := a.constant(e, e.Type, what); {
	case e.Type.Kind == types.KindString:
		parsed, err := datetime.ParseInterval(value.(string))
		if err != nil {
			a.fail("CANNOT_PARSE_INTERVAL", "%s is not an interval. Write an amount and a unit, as in '10 minutes'.", e)
		}
		return parsed
	case e.Type.Kind == types.KindInterval:
		return value.(types.CalendarInterval)
	case e.Type.Kind == types.KindYearMonth:
		return types.CalendarInterval{Months: value.(int32)}
	case e.Type.Kind == types.KindDayTime:
		return types.CalendarInterval{Micros: value.(int64)}
	case !e.Type.IsIntegral():
		a.fail("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "%s is an interval such as '10 minutes', not %s.", what, e.Type.SQL())
	}
	return types.CalendarInterval{Micros: a.constant(e, types.Long, what).(int64)}
}

// micros counts a month as 31 days, as Spark's watermarks do.
func (a *analyzer) micros(v types.CalendarInterval) int64 {
	days := int64(v.Months)*31 + int64(v.Days)
	if math.Abs(float64(days))*float64(datetime.Day)+math.Abs(float64(v.Micros)) > math.MaxInt64/4 {
		a.fail("INTERVAL_ARITHMETIC_OVERFLOW", "This interval is too long to count in microseconds.")
	}
	return days*datetime.Day + v.Micros
}

// belowWatermark moves the join of an IN or EXISTS with a table below a watermark on its left, if it does not
// read the time. Spark treats it as any filter, so the rows that it removes do not move the watermark.
func belowWatermark(n plan.Node) plan.Node {
	join, ok := n.(*plan.Join)
	if !ok || plan.IsStreaming(join.Right) {
		return n
	}
	needed := plan.ColumnSet{}
	needed.AddReads(plan.Exprs(join)...)
	for _, c := range join.Right.Output() {
		delete(needed, c.ID)
	}
	var sink func(at plan.Node) plan.Node
	sink = func(at plan.Node) plan.Node {
		inputs := at.Inputs()
		if len(inputs) == 0 || len(needed.Pick(inputs[0].Output())) < len(needed) {
			return nil
		}
		var moved plan.Node
		switch at := at.(type) {
		case *plan.Watermark:
			if !needed[at.Column] {
				moved = join.WithInputs([]plan.Node{at.Input, join.Right})
			}
		case *plan.Join:
			if at.Kind != plan.RightOuter && at.Kind != plan.FullOuter {
				moved = sink(at.Left)
			}
		case *plan.Filter, *plan.Project, *plan.Generate:
			moved = sink(inputs[0])
		}
		if moved == nil {
			return nil
		}
		return at.WithInputs(append([]plan.Node{moved}, inputs[1:]...))
	}
	return cmp.Or(sink(join.Left), n)
}

func (a *analyzer) watermark(n *ast.Watermark, s scope) relation {
	r := a.relation(n.Input, s)
	b := a.binder(r, s, inOther)
	time := b.bind(n.Time)
	_, isName := n.Time.(*ast.Name)
	_, isNamed := n.Time.(*ast.As)
	if !isName && !isNamed {
		a.fail("REQUIRES_EXPLICIT_NAME_IN_WATERMARK_CLAUSE", "Name the event time: WATERMARK %s AS name DELAY OF ...", time)
	}
	if !time.Type.IsTimestamp() && !isWindow(time.Type) || time.Type.Kind == types.KindTimestampNTZ {
		a.fail("EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE", "Event time must be a TIMESTAMP, but %s is %s. Convert it: WATERMARK CAST(...) AS name.", time, time.Type.SQL())
	}
	column := b.asColumn(time, b.columnName(n.Time))
	if isNamed {
		column = b.compute(time, column.Name)
	}
	if b.deferred[column.ID] != nil {
		r.attrs = append(slices.Clip(r.attrs), attr{Column: column})
	}
	delay := a.micros(a.interval(a.scalar(n.Delay, s), "A watermark's delay"))
	if delay < 0 {
		a.fail("INVALID_PARAMETER_VALUE.NEGATIVE_DELAY", "A watermark's delay cannot be negative.")
	}
	return r.over(&plan.Watermark{Input: b.attach(r.node, column.Ref()), Column: column.ID, Delay: delay})
}
