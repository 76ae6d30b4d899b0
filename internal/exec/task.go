// Package exec runs one partition of a physical plan, a batch of rows at a time.
//
// Invariant: an operator pushes its output to emit, and returns emit's error as it is. It holds
// about Task.Memory bytes at most, and spills the rest. The cluster is known only as a Host.
package exec

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/python"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/vector"
)

// Emit takes an operator's output.
type Emit = func(*vector.Batch) error

// stream pushes all its rows to emit. It may be called once.
type stream = func(emit Emit) error

// Host is what a task needs from its executor.
type Host interface {
	// HasSplit reports whether this task has anything to read from a source.
	HasSplit(*physical.Source) bool
	Read(*physical.Source, Emit) error
	ReadShuffle(n *physical.Shuffle, slice int, emit Emit) error
	// Broadcast returns what build made of the broadcast's rows, built once for all tasks of the executor.
	Broadcast(node *physical.Broadcast, build func([]*vector.Batch) (any, error)) (any, error)
	NewSpill() Spill
	// OpenStore opens this task's key groups of a store. The host finishes it when the task succeeds.
	OpenStore(s *physical.State, partitions int) (*state.Store, error)
	// Late takes the rows that the watermark dropped.
	Late(node *physical.DropLate, rows *vector.Batch) error
}

// Spill is a temporary file: first written, then read once.
type Spill interface {
	Write(*vector.Batch) error
	// Next returns the bytes of a batch, which the caller may keep, or io.EOF.
	Next() ([]byte, error)
	Close()
}

// Watermarks are in microseconds. Evict comes from the batches before this one, and Late is the Evict of the last.
type Watermarks struct {
	Late  int64 `json:"late"`
	Evict int64 `json:"evict"`
}

// Task is one attempt at one partition of a stage.
type Task struct {
	Ctx       context.Context
	Host      Host
	Functions function.Context // with the partition
	Memory    int              // for each operator that gathers rows
	Pieces    int              // decides the slices of each shuffle
	Python    *python.Task     // nil if the plan has no Python code

	// Of a stream:
	Batch      int64
	Mode       connector.Mode
	Watermarks Watermarks
	// MaxEventTime is the latest time that may move the watermark.
	MaxEventTime int64

	Stats Stats
	// Numbers, unless nil, has the operators whose rows and time are counted.
	Numbers map[plan.Node]int
	running plan.Node
	since   time.Time
}

// Run pushes the task's partition of n to emit, in batches that are not empty.
func (t *Task) Run(n plan.Node, emit Emit) error {
	if !t.hasPartition(n) {
		return nil
	}
	return t.run(n, emit)
}

func (t *Task) hasPartition(n plan.Node) bool {
	switch n := n.(type) {
	case *physical.Source:
		return t.Host.HasSplit(n)
	case *physical.Broadcast:
		return false
	}
	return t.Functions.Partition < FixedPartitions(n) || !IsLeaf(n) && slices.ContainsFunc(n.Inputs(), t.hasPartition)
}

// IsLeaf reports whether n is where a stage's rows come from.
func IsLeaf(n plan.Node) bool {
	switch n.(type) {
	case *physical.Shuffle, *physical.Broadcast:
		return true
	}
	return len(n.Inputs()) == 0
}

// FixedPartitions returns the partitions of a leaf that has the same number in every batch, and else zero.
func FixedPartitions(n plan.Node) int {
	switch n := n.(type) {
	case *physical.Shuffle:
		return n.Partitions
	case *plan.Range:
		return n.Partitions
	case *plan.Values:
		return 1
	}
	return 0
}

func (t *Task) run(n plan.Node, to Emit) error {
	return t.measure(n, to, func(emit Emit) error { return t.operate(n, emit) })
}

// measure counts the rows and the time of a stream as those of n.
func (t *Task) measure(n plan.Node, to Emit, rows stream) error {
	reader := t.Charge(n)
	defer t.Charge(reader)
	return rows(func(b *vector.Batch) error {
		if err := t.Ctx.Err(); err != nil || b.Rows == 0 {
			return err
		}
		t.Count(n, OperatorStats{Rows: int64(b.Rows)})
		defer t.Charge(t.Charge(reader))
		return to(b)
	})
}

func (t *Task) operate(n plan.Node, emit Emit) error {
	switch n := n.(type) {
	case *physical.Source:
		return t.Host.Read(n, emit)
	case *physical.Shuffle:
		return t.readShuffle(n, emit)
	case *plan.Values:
		return emitInSlices(vector.BatchOf(expr.Types(n.Columns), n.Rows...), emit)
	case *plan.Range:
		return t.numbers(n, emit)
	case *plan.Union:
		return t.union(n, emit)
	case *plan.Project:
		return t.project(n, emit)
	case *plan.Filter:
		return t.filter(n, emit)
	case *plan.Expand:
		return t.expand(n, emit)
	case *plan.Generate:
		return t.generate(n, emit)
	case *plan.Observe:
		return t.observe(n, emit)
	case *plan.Limit:
		return t.limit(n, emit)
	case *plan.Sort:
		return t.sort(t.input(n.Input), n.Input.Output(), n.Keys, emit)
	case *physical.TopN:
		return t.topN(n, emit)
	case *plan.Window:
		return t.window(n, emit)
	case *plan.TimeWindow:
		return t.timeWindow(n, emit)
	case *plan.SessionWindow:
		return t.sessionWindow(n, emit)
	case *physical.EventTime:
		return t.eventTime(n, emit)
	case *physical.DropLate:
		return t.transform(n.In[0], emit, t.lateDropper(n))
	case *physical.Aggregate:
		return t.aggregate(n, emit)
	case *physical.Deduplicate:
		return t.deduplicate(n, emit)
	case *physical.Process:
		return t.process(n, emit)
	case *plan.PythonMap:
		return t.pythonMap(n, emit)
	case *physical.FirstBatch:
		return t.firstBatch(n, emit)
	case *physical.Join:
		return t.join(n, emit)
	case *physical.StreamJoin:
		return t.streamJoin(n, emit)
	case *physical.StreamLimit:
		return t.streamLimit(n, emit)
	}
	return fmt.Errorf("no operator runs %T", n)
}

func (t *Task) input(n plan.Node) stream {
	return func(emit Emit) error { return t.run(n, emit) }
}

// transform emits what change makes of each batch of an input.
func (t *Task) transform(input plan.Node, emit Emit, change func(*vector.Batch) (*vector.Batch, error)) error {
	return t.run(input, func(b *vector.Batch) error {
		out, err := change(b)
		if err != nil {
			return err
		}
		return emit(out)
	})
}

func emitInSlices(b *vector.Batch, emit Emit) error {
	for from := 0; from < b.Rows; from += vector.BatchRows {
		if err := emit(b.Slice(from, min(from+vector.BatchRows, b.Rows))); err != nil {
			return err
		}
	}
	return nil
}
