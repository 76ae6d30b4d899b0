package physical

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/state"
)

// maxPartitions is as many as there are key groups to own.
const maxPartitions = state.KeyGroups

// State describes one store of a stream operator.
type State struct {
	ID string
	state.Schema
	// Positions holds, for each of Schema.Values, which of the operator's values it is, or -1 if it was dropped.
	Positions []int

	// An entry expires once the watermark less Lag reaches its Time plus Keep. Time may be a
	// window, which counts by its end, or nil for never.
	Time        *expr.Expr
	Keep, Lag   int64
	IndexExpiry bool // expiring entries are emitted
	// Timers, unless it is NoTime, says that the entries are timers that follow this clock.
	Timers plan.TimeMode
}

// Expiry returns what the checkpoint records of when entries go.
func (s *State) Expiry() *state.Expiry {
	return &state.Expiry{Expires: s.Time != nil, Emitted: s.Time != nil && s.IndexExpiry, Keep: s.Keep}
}

// States returns the stores that n itself keeps.
func States(n plan.Node) []*State {
	var own *State
	switch n := n.(type) {
	case *Aggregate:
		own = n.State
	case *Deduplicate:
		own = n.State
	case *StreamLimit:
		own = n.State
	case *Process:
		return n.Stores
	case *StreamJoin:
		return n.Sides[:]
	}
	if own == nil {
		return nil
	}
	return []*State{own}
}

// AllStates returns every store of a plan.
func AllStates(root plan.Node) (all []*State) {
	Walk(root, func(n plan.Node) { all = append(all, States(n)...) })
	return all
}

// newState names a store after its kind and keys, and lays its values out as the checkpoint has them.
func (p *planner) newState(kind string, keys []*expr.Expr, values []state.Slot, in part) (*State, error) {
	s := &State{Schema: state.Schema{Kind: kind, Keys: p.lineage.slots(keys)}, Lag: in.lag}
	for i, key := range keys {
		if key.Op == expr.OpColumn && key.Name != s.Keys[i].Name {
			s.Keys[i].Label = key.Name
		}
	}
	base := kind + "-" + digest(s.String())
	s.ID = base
	for n := 2; slices.Contains(p.stateIDs, s.ID); n++ {
		s.ID = fmt.Sprintf("%s-%d", base, n)
	}
	p.stateIDs = append(p.stateIDs, s.ID)

	stored, resumed := p.Stored[s.ID]
	placed := make([]bool, len(values))
	for _, slot := range stored.Values {
		at := -1
		for i, value := range values {
			if value == slot && !placed[i] {
				at, placed[i] = i, true
				break
			}
		}
		slot.Dropped = at < 0
		s.Values, s.Positions = append(s.Values, slot), append(s.Positions, at)
	}
	for i, value := range values {
		if placed[i] {
			continue
		}
		if resumed && strings.HasPrefix(kind, "join") {
			return nil, sqlerr.New("STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE",
				"The query now needs %s %s from the rows that the checkpoint keeps for its %v, and they lack it. "+
					"Leave that column out, or use a new checkpointLocation.", value.Name, value.Type, s.Schema)
		}
		s.Values, s.Positions = append(s.Values, value), append(s.Positions, i)
	}
	return s, nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:5])
}
