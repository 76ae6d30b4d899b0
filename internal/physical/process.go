package physical

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
)

// Process runs a program's stateful function. In a stream it has two stores. In the first, a key is the
// group's, the variable's name and the entry's own key, and a value has a slot for each variable, of which
// one is set. In the second, a key is the group's and a timer's time.
type Process struct {
	Shape
	Keys []*expr.Expr
	plan.StatefulFunc
	Stores []*State
	// Others counts the last columns of the input if that holds the rows of two: the second one's, and a flag that is true for them.
	Others      int
	Watermarked bool
}

// Describe is the node's line in EXPLAIN.
func (n *Process) Describe() string { return "Process by " + list(n.Keys) + " with " + n.Name }

func (p *planner) process(n *plan.Process, inputs []part) (out part, err error) {
	in := inputs[0]
	node := &Process{Keys: refs(in.node.Output()[:n.Keys]), StatefulFunc: n.StatefulFunc}
	if n.Python != nil {
		err = p.completePython(node, in)
	}
	if err == nil && in.streaming && (n.Python == nil || n.Python.Eval.KeepsState()) {
		in, err = p.addProcessState(node, in)
	}
	if err == nil && n.Other != nil {
		in, err = withOther(node, in, inputs[1])
	}
	if err != nil {
		return part{}, err
	}
	out = p.cluster(in, node.Keys)
	node.Shape = Shape{[]plan.Node{out.node}, n.Columns}
	out.node, out.eventTimes = node, map[expr.ColumnID]int64{}
	for _, c := range n.Columns {
		if strings.EqualFold(c.Name, n.EventTimeColumn) {
			out.eventTimes[c.ID] = 0
		}
	}
	return out, nil
}

func (p *planner) addProcessState(n *Process, in part) (part, error) {
	if err := p.checkChain(in); err != nil {
		return part{}, err
	}
	var slots []state.Slot
	for _, v := range n.Variables {
		slots = append(slots, state.Slot{Name: fmt.Sprintf("%s (%s, TTL %v)", v.Name, v.Shape, time.Duration(v.TTL)*time.Microsecond), Label: v.Name, Type: v.Type.SQL()})
	}
	values, err := p.newState("process", n.Keys, slots, in)
	if err != nil {
		return part{}, err
	}
	for i, old := range values.Values {
		if at := slices.IndexFunc(slots, func(s state.Slot) bool { return s.Label == old.Label }); at >= 0 && values.Positions[i] < 0 {
			return part{}, sqlerr.New("STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE", "The checkpoint has had the state %s as %s, and %s declares %s as %s. "+
				"Undo the change, or give the variable a new name.", old.Name, old.Type, n.Name, slots[at].Name, slots[at].Type)
		}
	}
	values.Keys = append(values.Keys, state.Slot{Name: "variable", Type: types.String.SQL()}, state.Slot{Name: "entry", Type: types.Binary.SQL()})
	if n.Stores = []*State{values}; n.Time == plan.NoTime {
		return in, nil
	}
	timers, err := p.newState(map[plan.TimeMode]string{plan.ProcessingTime: "clock-timers", plan.EventTime: "event-timers"}[n.Time], n.Keys, nil, in)
	if err != nil {
		return part{}, err
	}
	timers.Keys = append(timers.Keys, state.Slot{Name: "timer", Type: types.Timestamp.SQL()})
	timers.IndexExpiry, timers.Timers, n.Stores = true, n.Time, append(n.Stores, timers)
	if n.Time == plan.ProcessingTime {
		return in, nil
	}
	columns := refs(in.node.Output()[len(n.Keys):])
	at, err := in.findEventTime(columns)
	if err != nil || at < 0 {
		return part{}, cmp.Or(err, unsupported("timers in event time without a watermark", "add one before "+n.Name))
	}
	return in.dropLate(columns[at], values), nil
}
