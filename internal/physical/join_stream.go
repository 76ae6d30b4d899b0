package physical

import (
	"slices"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
)

const (
	microsPerMilli = 1000
	microsPerDay   = 24 * 3600 * 1000 * microsPerMilli
)

var sideNames = [2]string{"left", "right"}

func (p *planner) streamJoin(n *plan.Join, keys JoinKeys, left, right part) (part, error) {
	switch {
	case p.Mode != connector.Append:
		return part{}, unsupported("a join of two streams in "+string(p.Mode)+" mode", "use append")
	case n.Kind > plan.LeftSemi:
		return part{}, unsupported("an anti join or a subquery whose inner side is a stream", "use a left outer join and keep the rows with nulls")
	case len(keys.Left) == 0:
		return part{}, unsupported("a join of two streams without an equality", "add one to ON")
	}
	node := &StreamJoin{Shape: Shape{Columns: n.Output()}, Kind: n.Kind, JoinKeys: keys}
	sides, sideKeys := [2]part{left, right}, [2][]*expr.Expr{keys.Left, keys.Right}
	inputLag := max(left.lag, right.lag)
	out := part{streaming: true, bytes: left.bytes, eventTimes: merged(left.eventTimes, right.eventTimes), lag: inputLag}
	rest := plan.Conjuncts(keys.Rest)
	for i, side := range sides {
		side.lag = inputLag
		columns := refs(side.node.Output())
		at, err := side.findEventTime(columns)
		if err != nil {
			return part{}, err
		}
		values := append([]state.Slot{{Name: "(matched)", Type: types.Boolean.SQL()}}, p.lineage.slots(columns)...)
		kept, err := p.newState("join-"+sideNames[i], sideKeys[i], values, side)
		if err != nil {
			return part{}, err
		}
		kept.IndexExpiry, kept.Time = keepsUnmatched(n.Kind, i), timeKey(keys, sides, sideKeys[i])
		if at >= 0 {
			if keep, ok := matchHorizon(plan.Conjuncts(keys.Rest), columns[at], sides[1-i]); ok && kept.Time == nil {
				kept.Time, kept.Keep, out.lag = columns[at], keep, max(out.lag, inputLag+keep)
			}
			side = side.dropLate(columns[at], kept)
		}
		if kept.Time == nil && (kept.IndexExpiry || n.Kind == plan.LeftSemi && i == 0) {
			return part{}, unsupported("an outer or semi join of two streams that can never tell that a row has no match",
				"put a WATERMARK on both, and in ON either equate their times or bound one by the other")
		}
		node.Guards[i], rest = takeGuard(rest, side.node.Output())
		node.Sides[i], node.In = kept, append(node.In, p.cluster(side, sideKeys[i]).node)
	}
	node.Rest = plan.And(rest)
	return out.with(node), nil
}

func keepsUnmatched(kind plan.JoinKind, side int) bool {
	return kind == plan.FullOuter || kind == [2]plan.JoinKind{plan.LeftOuter, plan.RightOuter}[side]
}

// timeKey returns the one of own keys that is event time on either side, or nil.
func timeKey(keys JoinKeys, sides [2]part, own []*expr.Expr) *expr.Expr {
	for i := range own {
		_, onLeft := sides[0].delayOf(keys.Left[i])
		if _, onRight := sides[1].delayOf(keys.Right[i]); onLeft || onRight {
			return own[i]
		}
	}
	return nil
}

// takeGuard splits off the terms that read only one side's columns.
func takeGuard(terms []*expr.Expr, columns []expr.Column) (own, rest []*expr.Expr) {
	for _, term := range terms {
		if readsOnly(term, columns) && function.Deterministic(term) {
			own = append(own, term)
		} else {
			rest = append(rest, term)
		}
	}
	return own, rest
}

// matchHorizon returns how long after its own time a row may still be matched, if the terms bound that:
// `other <= own + 5 seconds` gives five seconds and a millisecond.
func matchHorizon(terms []*expr.Expr, own *expr.Expr, other part) (horizon int64, found bool) {
	for _, term := range terms {
		if term.Op != expr.OpCall || !slices.Contains([]string{"<", "<=", ">", ">="}, term.Name) {
			continue
		}
		low, high := term.Args[0], term.Args[1]
		if term.Name[0] == '>' {
			low, high = high, low
		}
		lowColumn, lowShift, lowOK := shiftedColumn(low)
		highColumn, highShift, highOK := shiftedColumn(high)
		if !lowOK || !highOK || highColumn.Column != own.Column {
			continue
		}
		if _, ok := other.delayOf(lowColumn); !ok {
			continue
		}
		keep := highShift - lowShift
		if len(term.Name) == 2 {
			keep += microsPerMilli
		}
		if !found || keep > horizon { // as in Spark, the loosest bound counts
			horizon, found = keep, true
		}
	}
	return horizon, found
}

// shiftedColumn reads e as a time column plus so many microseconds. A time cast to a number counts in seconds.
func shiftedColumn(e *expr.Expr) (column *expr.Expr, shift int64, ok bool) {
	switch {
	case e.Op == expr.OpColumn:
		return e, 0, e.Type.IsTimestamp()
	case e.Op != expr.OpCall:
		return nil, 0, false
	case e.Name == "cast":
		return shiftedColumn(e.Args[0])
	case e.Name != "+" && e.Name != "-" && e.Name != "add_interval":
		return nil, 0, false
	}
	rest, amount := e.Args[0], e.Args[1]
	if e.Name == "+" && rest.Op == expr.OpLiteral {
		rest, amount = amount, rest
	}
	micros, isAmount := literalMicros(amount)
	if e.Name == "-" {
		micros = -micros
	}
	column, shift, ok = shiftedColumn(rest)
	return column, shift + micros, ok && isAmount
}

func literalMicros(e *expr.Expr) (micros int64, ok bool) {
	switch value := e.Value.(type) {
	case types.CalendarInterval:
		return int64(value.Days)*microsPerDay + value.Micros, value.Months == 0
	case float64:
		return int64(value * 1e6), true
	case int64:
		if e.Type.Kind == types.KindLong {
			return value * 1e6, true
		}
		return value, e.Type.Kind == types.KindDayTime
	}
	return 0, false
}
