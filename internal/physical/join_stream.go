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
	if !isBounded(n.Kind, keys, sides) {
		return part{}, unsupported("an outer or semi join of two streams that can never tell that a row has no match",
			"put a WATERMARK on both, and in ON either equate their times or bound one by the other")
	}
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
		node.Guards[i], rest = takeGuard(rest, side.node.Output())
		node.Sides[i], node.In = kept, append(node.In, p.cluster(side, sideKeys[i]).node)
	}
	node.Rest = plan.And(rest)
	return out.with(node), nil
}

func keepsUnmatched(kind plan.JoinKind, side int) bool {
	return kind == plan.FullOuter || kind == [2]plan.JoinKind{plan.LeftOuter, plan.RightOuter}[side]
}

// isBounded is Spark's test of an outer or semi join. It asks for a bound on one kept side, by the other side's event time.
// Only a side that has both such a bound and a watermark of its own ever evicts.
func isBounded(kind plan.JoinKind, keys JoinKeys, sides [2]part) bool {
	if kind == plan.Inner || timeKey(keys, sides, keys.Left) != nil {
		return true
	}
	for i, side := range sides {
		if !keepsUnmatched(kind, i) && (kind != plan.LeftSemi || i != 0) {
			continue
		}
		for _, own := range refs(side.node.Output()) {
			if _, ok := matchHorizon(plan.Conjuncts(keys.Rest), own, sides[1-i]); ok {
				return true
			}
		}
	}
	return false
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
		var gap timeSum // high - low
		if !gap.add(high, 1) || !gap.add(low, -1) || len(gap.added) != 1 || len(gap.taken) != 1 || gap.added[0].Column != own.Column {
			continue
		}
		if _, ok := other.delayOf(gap.taken[0]); !ok {
			continue
		}
		keep := gap.micros
		if len(term.Name) == 2 {
			keep += microsPerMilli
		}
		if !found || keep > horizon { // as in Spark, the loosest bound counts
			horizon, found = keep, true
		}
	}
	return horizon, found
}

// timeSum is a sum of time columns, some of them taken away, and of microseconds.
type timeSum struct {
	added, taken []*expr.Expr
	micros       int64
}

// add adds e times sign, and reports whether e is such a sum. A time cast to a number counts in seconds.
func (s *timeSum) add(e *expr.Expr, sign int64) bool {
	switch {
	case e.Op == expr.OpColumn && sign > 0:
		s.added = append(s.added, e)
	case e.Op == expr.OpColumn:
		s.taken = append(s.taken, e)
	case e.Op == expr.OpLiteral:
		micros, ok := literalMicros(e)
		s.micros += sign * micros
		return ok
	case e.IsCall("cast"):
		// Only a cast that keeps the scale and the zone keeps the bound.
		return (e.Type.IsNumeric() || e.Type.Kind == e.Args[0].Type.Kind) && s.add(e.Args[0], sign)
	case e.IsCall("+") || e.IsCall("add_interval"):
		return s.add(e.Args[0], sign) && s.add(e.Args[1], sign)
	case e.IsCall("-"):
		return len(e.Args) == 2 && !e.Args[1].Type.IsTimestamp() && s.add(e.Args[0], sign) && s.add(e.Args[1], -sign)
	default:
		return false
	}
	return e.Type.IsTimestamp()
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
