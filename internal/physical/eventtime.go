package physical

import (
	"slices"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

var errAnalyticOnStream = sqlerr.New("NON_TIME_WINDOW_NOT_SUPPORTED_IN_STREAMING",
	"A function with OVER cannot run on a stream. Group by window(time, duration) instead.")

// unsupported refuses what Spark refuses on a stream without naming a condition.
func unsupported(what, fix string) error {
	return sqlerr.New("UNSUPPORTED_STREAMING_OPERATION", "Not supported: %s. To go on, %s.", what, fix)
}

func (p *planner) unsupportedMode(what, fix string) error {
	return sqlerr.New("STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION",
		"The output mode %s is not supported for %s. To go on, %s.", p.Mode, what, fix)
}

func (p *planner) watermark(n *plan.Watermark, in part) (part, error) {
	if !in.streaming {
		return in, nil
	}
	for _, below := range All[*EventTime](in.node) {
		return part{}, unsupported("a second watermark above the one on "+below.Time.Name, "keep one watermark for each stream")
	}
	out := in.with(&EventTime{over(in.node), p.watermarks, columnByID(in.node, n.Column).Ref(), n.Delay})
	p.watermarks++
	out.eventTimes = map[expr.ColumnID]int64{n.Column: n.Delay}
	return out, nil
}

// delayOf reports whether e is event time, or a window of it, and its watermark's delay.
func (p part) delayOf(e *expr.Expr) (delay int64, ok bool) {
	if e.IsCall("window_time") {
		e = e.Args[0]
	}
	delay, ok = p.eventTimes[e.Column]
	return delay, ok && e.Op == expr.OpColumn
}

// eventTimesOf returns those of the columns that pass event time on.
func (p part) eventTimesOf(columns ...plan.Named) map[expr.ColumnID]int64 {
	out := map[expr.ColumnID]int64{}
	for _, c := range columns {
		if delay, ok := p.delayOf(c.Expr); ok {
			out[c.Column.ID] = delay
		}
	}
	return out
}

// findEventTime returns the index of the one event time among exprs, or -1.
func (p part) findEventTime(exprs []*expr.Expr) (int, error) {
	isEventTime := func(e *expr.Expr) bool { _, ok := p.delayOf(e); return ok }
	at := slices.IndexFunc(exprs, isEventTime)
	for _, other := range exprs[at+1:] {
		if isEventTime(other) && !expr.Equal(other, exprs[at]) {
			return 0, sqlerr.New("MULTIPLE_EVENT_TIME_COLUMNS",
				"Both %v and %v are event time, and a stateful operator can follow only one. "+
					"Leave one out, or make it plain with an expression such as ts + INTERVAL 0 SECONDS.", exprs[at], other)
		}
	}
	return at, nil
}

func (p part) dropLate(time *expr.Expr, s *State) part {
	return p.with(&DropLate{over(p.node), time, s.Lag, s.ID})
}

// checkChain refuses state above an aggregate that revises its rows, which would be counted twice.
func (p *planner) checkChain(in part) error {
	if in.aggregated && p.Mode != connector.Append {
		return p.unsupportedMode("a stateful operator above a streaming aggregation", "use append with a watermark")
	}
	return nil
}
