package physical

import (
	"fmt"
	"time"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// The lines of EXPLAIN.

func (n *Source) Describe() string    { return n.Scan.Describe() }
func (n *Broadcast) Describe() string { return "Broadcast" }
func (n *TopN) Describe() string {
	return fmt.Sprintf("First %d by %s", n.Count, (&plan.Sort{Keys: n.Keys}).Describe())
}

func (n *Shuffle) Describe() string {
	switch {
	case n.Partitions == 1:
		return "Shuffle to 1 partition"
	case len(n.Keys) == 0:
		return fmt.Sprintf("Shuffle evenly to %d partitions", n.Partitions)
	}
	return fmt.Sprintf("Shuffle by %s to %d partitions", list(n.Keys), n.Partitions)
}

func (n *Aggregate) Describe() string {
	logical := &plan.Aggregate{Keys: n.Keys, Measures: n.Measures}
	return [...]string{Whole: "", Partial: "Partial ", Final: "Final "}[n.Phase] + logical.Describe() + n.State.describe()
}

func (n *Join) Describe() string { return fmt.Sprintf("HashJoin %v%s", n.Kind, n.describe()) }

func (n *StreamJoin) Describe() string {
	return fmt.Sprintf("StreamJoin %v%s%s%s", n.Kind, n.describe(), n.Sides[0].describe(), n.Sides[1].describe())
}

func (n *Deduplicate) Describe() string { return "Deduplicate by " + list(n.Keys) + n.State.describe() }
func (n *DropLate) Describe() string    { return "DropLate by " + n.Time.String() }
func (n *StreamLimit) Describe() string {
	return fmt.Sprintf("StreamLimit %d%s", n.Count, n.State.describe())
}

func (n *EventTime) Describe() string {
	return fmt.Sprintf("Watermark on %v, delay %v", n.Time, time.Duration(n.Delay)*time.Microsecond)
}

func (k *JoinKeys) describe() (text string) {
	if len(k.Left) > 0 {
		text = " on " + list(k.Left) + " = " + list(k.Right)
	}
	if k.Rest != nil {
		text += " where " + k.Rest.String()
	}
	return text
}

func (s *State) describe() string {
	if s == nil {
		return ""
	}
	return ", state " + s.ID
}

func list(exprs []*expr.Expr) string { return "[" + expr.Join(exprs) + "]" }
