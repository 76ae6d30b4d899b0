package exec

import (
	"time"

	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// OperatorStats is the rows that an operator gave out, and the time that it took without its inputs and outputs.
type OperatorStats struct {
	Rows int64
	Time time.Duration
}

// Number gives each node of a plan the number of those that Walk visits before it. The sink, which is nil, comes last.
func Number(root plan.Node) map[plan.Node]int {
	numbers, next := map[plan.Node]int{}, 0
	physical.Walk(root, func(n plan.Node) { numbers[n], next = next, next+1 })
	numbers[nil] = next
	return numbers
}

// Charge gives the time since the last call to the operator that it named, and returns that one.
// Rows pass up and down the operators of a task on one goroutine, so one runs at a time.
func (t *Task) Charge(next plan.Node) (previous plan.Node) {
	now := time.Now()
	if !t.since.IsZero() {
		t.Count(t.running, OperatorStats{Time: now.Sub(t.since)})
	}
	previous, t.running, t.since = t.running, next, now
	return previous
}

// Count adds to the figures of an operator.
func (t *Task) Count(n plan.Node, more OperatorStats) {
	if number, ok := t.Numbers[n]; ok {
		t.Stats.addOperator(number, more)
	}
}

func (s *Stats) addOperator(number int, more OperatorStats) {
	if s.Operators == nil {
		s.Operators = map[int]OperatorStats{}
	}
	old := s.Operators[number]
	s.Operators[number] = OperatorStats{old.Rows + more.Rows, old.Time + more.Time}
}
