// Package physical decides how a logical plan runs: where rows are shuffled, which side of a join
// is broadcast, and what state each stream operator keeps.
//
// Invariant: a physical plan is plain data, sent once to each executor. It reuses the logical nodes
// that work within one partition. Every node has a number of partitions, and task i of a stage
// runs partition i of those nodes that have one.
package physical

import (
	"encoding/gob"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

func init() {
	for _, n := range []plan.Node{
		&Source{}, &Shuffle{}, &Broadcast{}, &Aggregate{}, &Join{}, &TopN{}, &Deduplicate{},
		&EventTime{}, &DropLate{}, &StreamJoin{}, &StreamLimit{}, &Process{},
	} {
		gob.Register(n)
	}
}

// Shape is the inputs and output that every physical node has.
type Shape struct {
	In      []plan.Node
	Columns []expr.Column
}

func over(input plan.Node) Shape { return Shape{[]plan.Node{input}, input.Output()} }

// Output implements plan.Node.
func (s *Shape) Output() []expr.Column { return s.Columns }

// Inputs implements plan.Node.
func (s *Shape) Inputs() []plan.Node { return s.In }

// WithInputs implements plan.Node for rewriting, which ends before physical planning begins.
func (s *Shape) WithInputs([]plan.Node) plan.Node { panic("a physical plan is never rewritten") }

// Source reads one split of a scan in each task.
type Source struct {
	Shape
	ID   int // counts the plan's sources
	Scan *plan.Scan
	// A Quiet source leaves its bad records to the one of its stream that has an Audit: a second
	// scan of the same split, of which only the bad records are wanted.
	Quiet bool
	Audit *plan.Scan
}

// Shuffle ends a stage. It sends each row to the partition that owns the key group of its Keys,
// or, without any, to each partition in turn.
type Shuffle struct {
	Shape
	ID         int
	Keys       []*expr.Expr
	Encoded    bool // the one key is already a key's bytes
	Partitions int
	// Sliced says that the reader works a key at a time, and so may take a large partition in slices, by rising key group.
	Sliced bool
}

// Slices returns how many each partition has, if the input calls for so many pieces in all.
func (n *Shuffle) Slices(pieces int) int {
	if !n.Sliced {
		return 1
	}
	return max(pieces/n.Partitions, 1)
}

// Broadcast gives every task all rows of its input, which runs once, as a job of its own.
type Broadcast struct {
	Shape
	ID int
}

// Phase says which part of an aggregation a node does.
type Phase uint8

// The phases. Between Partial and Final, a row is the key's bytes and one state for each measure.
const (
	Whole Phase = iota
	Partial
	Final
)

// Aggregate groups rows. With a Session it merges that key's touching ranges, and is always Whole.
type Aggregate struct {
	Shape
	Phase    Phase
	Keys     []plan.Named
	Measures []plan.Measure
	Session  int    // an index into Keys, or -1
	State    *State // nil in a batch query
}

// JoinKeys is a join's condition: Left[i] equals Right[i], and Rest, unless it is nil, is true.
type JoinKeys struct {
	Left, Right []*expr.Expr
	NullSafe    []bool
	Rest        *expr.Expr
}

// Join builds a hash table of its right input, and probes it with the left. Kind is never RightOuter.
type Join struct {
	Shape
	Kind plan.JoinKind
	JoinKeys
}

// TopN gives the first Count rows of each partition by Keys, in order.
type TopN struct {
	Shape
	Keys  []plan.SortKey
	Count int
}

// Deduplicate keeps the first row of each key.
type Deduplicate struct {
	Shape
	Keys            []*expr.Expr
	State           *State
	WithinWatermark bool
}

// EventTime notes the greatest time that passes, from which the driver derives the watermark.
type EventTime struct {
	Shape
	ID    int
	Time  *expr.Expr
	Delay int64
}

// DropLate removes the rows whose Time, or the end of whose window, the late watermark has reached.
type DropLate struct {
	Shape
	Time  *expr.Expr
	Lag   int64
	State string // the ID of the store that they would have reached
}

// StreamJoin joins two streams, and keeps the rows of each that the other may yet match.
type StreamJoin struct {
	Shape
	Kind plan.JoinKind
	JoinKeys
	Sides [2]*State
	// Guards holds, for each side, the terms of the condition that concern it alone.
	Guards [2][]*expr.Expr
}

// StreamLimit keeps the first Count rows of a whole stream.
type StreamLimit struct {
	Shape
	Count int64
	State *State
}

// Walk visits n and all nodes under it, inputs first.
func Walk(n plan.Node, visit func(plan.Node)) {
	for _, input := range n.Inputs() {
		Walk(input, visit)
	}
	visit(n)
}

// All returns the nodes of one type in a plan, inputs first.
func All[T plan.Node](root plan.Node) (found []T) {
	Walk(root, func(n plan.Node) {
		if t, ok := n.(T); ok {
			found = append(found, t)
		}
	})
	return found
}

// Exprs returns the expressions that a node of a static plan evaluates.
func Exprs(n plan.Node) (all []*expr.Expr) {
	switch n := n.(type) {
	case *Aggregate:
		return plan.Exprs(&plan.Aggregate{Input: n.In[0], Keys: n.Keys, Measures: n.Measures})
	case *Join:
		all = append(append(all, n.Left...), n.Right...)
		return append(all, plan.Conjuncts(n.Rest)...)
	case *TopN:
		return plan.Exprs(&plan.Sort{Input: n.In[0], Keys: n.Keys})
	case *Source, *Shuffle, *Broadcast, *Deduplicate, *Process:
		return nil
	}
	return plan.Exprs(n)
}
