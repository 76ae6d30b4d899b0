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

func (p *planner) aggregate(n *plan.Aggregate, in part) (out part, err error) {
	node := &Aggregate{Shape: Shape{Columns: n.Output()}, Keys: n.Keys, Measures: n.Measures}
	node.Session = slices.IndexFunc(n.Keys, func(k plan.Named) bool { return k.Column.ID == n.Session })
	distinct := slices.ContainsFunc(n.Measures, func(m plan.Measure) bool { return m.Call.Distinct })
	if in.streaming {
		if distinct {
			return part{}, unsupported("a DISTINCT aggregate on a stream", "use approx_count_distinct, or deduplicate first")
		}
		if in, err = p.addAggregateState(node, in); err != nil {
			return part{}, err
		}
	}
	eventTimes := in.eventTimesOf(n.Keys...)
	if distinct || node.Session >= 0 || in.single && !in.streaming {
		out = p.cluster(in, node.GroupKeys())
	} else {
		out = p.partialAggregate(*node, in)
		node.Phase = Final
	}
	node.In = []plan.Node{out.node}
	out.node, out.eventTimes, out.aggregated = node, eventTimes, in.streaming
	if len(n.Keys) == 0 && !in.streaming {
		out.bytes = 1
	}
	return out, nil
}

// GroupKeys returns the keys that rows are shuffled by: all but the session.
func (n *Aggregate) GroupKeys() (keys []*expr.Expr) {
	for i, key := range n.Keys {
		if i != n.Session {
			keys = append(keys, key.Expr)
		}
	}
	return keys
}

func (p *planner) partialAggregate(n Aggregate, in part) part {
	key := plan.NewColumn("key", types.Binary)
	n.Shape, n.Phase, n.State = Shape{[]plan.Node{in.node}, []expr.Column{key}}, Partial, nil
	for _, m := range n.Measures {
		n.Columns = append(n.Columns, plan.NewColumn(m.Column.Name, function.StateType(m.Call)))
	}
	out := p.shuffle(in.with(&n), []*expr.Expr{key.Ref()}, p.partitionsFor(len(n.Keys)))
	shuffle := out.node.(*Shuffle)
	shuffle.Encoded, shuffle.Sliced = true, len(n.Keys) > 0
	return out
}

// addAggregateState gives n its state, and returns its input less the late rows.
func (p *planner) addAggregateState(n *Aggregate, in part) (part, error) {
	var keys []*expr.Expr
	for _, key := range n.Keys {
		keys = append(keys, key.Expr)
	}
	time, err := in.findEventTime(keys)
	if err != nil {
		return part{}, err
	}
	switch {
	case p.Mode == connector.Append && time < 0:
		return part{}, p.unsupportedMode("a streaming aggregation whose keys hold no event time",
			"add a WATERMARK and group by its column or a window of it, or use update or complete")
	case p.Mode == connector.Update && n.Session >= 0:
		return part{}, p.unsupportedMode("session windows", "use append or complete")
	case n.Session >= 0 && len(keys) == 1:
		return part{}, unsupported("a session window without another key", "group by a key as well")
	}
	if err := p.checkChain(in); err != nil {
		return part{}, err
	}
	kind, values := "aggregate", []state.Slot(nil)
	if n.Session >= 0 {
		kind, keys = "session", append(n.GroupKeys(), keys[n.Session])
	}
	for _, m := range n.Measures {
		values = append(values, state.Slot{Name: p.lineage[m.Column.ID], Type: function.StateType(m.Call).SQL()})
	}
	if n.State, err = p.newState(kind, keys, values, in); err != nil {
		return part{}, err
	}
	if time < 0 || p.Mode == connector.Complete {
		return in, nil
	}
	n.State.Time, n.State.IndexExpiry = n.Keys[time].Column.Ref(), p.Mode == connector.Append
	return in.dropLate(n.Keys[time].Expr, n.State), nil
}

func (p *planner) deduplicate(n *plan.Deduplicate, in part) (part, error) {
	node := &Deduplicate{}
	for _, id := range n.Keys {
		node.Keys = append(node.Keys, columnByID(in.node, id).Ref())
	}
	if in.streaming {
		var err error
		if in, err = p.addDeduplicateState(node, n.WithinWatermark, in); err != nil {
			return part{}, err
		}
	} else if n.WithinWatermark {
		return part{}, unsupported("dropping duplicates within a watermark in a batch query", "read a stream, or drop all duplicates")
	}
	in = p.cluster(in, node.Keys)
	node.Shape = over(in.node)
	return in.with(node), nil
}

func (p *planner) addDeduplicateState(n *Deduplicate, withinWatermark bool, in part) (part, error) {
	columns := refs(in.node.Output())
	at, err := in.findEventTime(columns)
	if err != nil {
		return part{}, err
	}
	if at < 0 && withinWatermark {
		return part{}, unsupported("dropping duplicates within a watermark, without one", "add a WATERMARK")
	}
	if err := p.checkChain(in); err != nil {
		return part{}, err
	}
	if n.State, err = p.newState("deduplicate", n.Keys, nil, in); err != nil || at < 0 {
		return in, err
	}
	if n.WithinWatermark = withinWatermark; withinWatermark {
		n.State.Time, n.State.Keep = columns[at], in.eventTimes[columns[at].Column]
	} else if slices.Contains(expr.Columns(n.Keys...), columns[at].Column) {
		n.State.Time = columns[at]
	}
	return in.dropLate(columns[at], n.State), nil
}

func (p *planner) streamLimit(n *plan.Limit, in part) (part, error) {
	if p.Mode == connector.Update {
		return part{}, unsupported("LIMIT in update mode", "use append or complete")
	}
	kept, err := p.newState("limit", nil, []state.Slot{{Name: "count", Type: types.Long.SQL()}}, in)
	in = p.cluster(in, nil)
	return in.with(&StreamLimit{over(in.node), n.Count, kept}), err
}
