package engine

import (
	"errors"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/exec"
	"github.com/gnista-io/gnista/internal/python"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/state"
)

// What the driver and its executors send each other. Both run the same binary, so nothing here has a version.

// program is all of a query that stays the same from batch to batch.
type program struct {
	Root     plan.Node
	Settings expr.Settings
	Conf     conf.Conf
	Mode     connector.Mode
	Python   pycode.Bundle
	Placement
}

// livePlans lets an executor forget the plans that have ended.
type livePlans struct {
	Last int64
	IDs  []int64
}

func (l livePlans) ended(id int64) bool { return id <= l.Last && !slices.Contains(l.IDs, id) }

type stagePayload struct {
	PlanID     int64
	Program    cluster.BroadcastID
	Exchange   int         // the Shuffle or Broadcast that the stage makes, or 0 for the root
	Parents    map[int]int // the stage that makes each Shuffle
	Broadcasts map[int]cluster.BroadcastID
	Live       livePlans
	Affinity   string
	Pieces     int                 // see piecesFor
	FilesInUse map[string][]string // by store; see filesInUse
	Clock
}

// Clock is the place in time of one run of a plan.
type Clock struct {
	Batch        int64
	Now          int64 // in microseconds, as current_timestamp() gives it
	Watermarks   exec.Watermarks
	MaxEventTime int64
}

type taskPayload struct {
	Partition int            // the task's index, unless its stage runs in waves
	Splits    map[int][]byte // by the source's ID
	Stores    map[string]state.Version
}

type taskResult struct {
	Report
	Rows     []byte
	Pending  map[string]connector.Pending
	Versions map[string]state.Version
}

// Report is what tasks count.
type Report struct {
	exec.Stats
	SourceRows map[int]int64 // by the source's ID
	OutputRows int64
	Bad        Sample // records that were dropped or read with nulls
	BadDropped int64
	LateSample string
}

// Sample is a count with the first instance.
type Sample struct {
	Count int64
	First connector.BadRecord
}

// Add joins the counts of other to r.
func (r *Report) Add(other Report) {
	if r.SourceRows == nil {
		r.SourceRows = map[int]int64{}
	}
	r.Stats.Add(other.Stats)
	for id, rows := range other.SourceRows {
		r.SourceRows[id] += rows
	}
	if r.Bad.Count == 0 {
		r.Bad.First = other.Bad.First
	}
	if r.LateSample == "" {
		r.LateSample = other.LateSample
	}
	r.OutputRows += other.OutputRows
	r.Bad.Count += other.Bad.Count
	r.BadDropped += other.BadDropped
}

// pack encodes one of this file's types, which cannot fail.
func pack(value any) []byte {
	data, err := msgpack.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// asTaskError keeps a SQL error's condition and place on its way to the driver.
func asTaskError(err error) error {
	var failure *sqlerr.Error
	if errors.Is(err, state.ErrDamaged) {
		failure = sqlerr.New("CANNOT_LOAD_STATE_STORE",
			"%v. `driver checkpoint verify` names the last intact batch, and `driver checkpoint rewind` goes back to it.", err)
	} else if !errors.As(err, &failure) {
		return err
	}
	return &cluster.TaskError{
		Message: failure.Error(), Detail: pack(failure), Permanent: !failure.Transient, Crashed: failure.Condition == python.WorkerCrashed,
	}
}

func fromTaskError(err error) error {
	var task *cluster.TaskError
	failure := &sqlerr.Error{}
	if errors.As(err, &task) && len(task.Detail) > 0 && msgpack.Unmarshal(task.Detail, failure) == nil {
		return failure
	}
	return err
}
