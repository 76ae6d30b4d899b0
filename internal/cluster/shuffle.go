package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/rpc"
	"github.com/gnista-io/gnista/scheduler"
)

// maxFetchSources is how many executors a task reads at once. Each may have a window of data in flight.
const maxFetchSources = 8

// FetchError says that shuffle output could not be read. The task runs again, after the map tasks
// that wrote the output; this does not count toward spark.task.maxFailures.
type FetchError struct {
	source scheduler.FetchFailed
	cause  error
}

func (e *FetchError) Error() string {
	return fmt.Sprintf("fetch the output of task %d of stage %d: %v", e.source.Map, e.source.Parent, e.cause)
}

var errOutputLost = errors.New("it has been lost")

// ReadShuffle calls each with the blocks that the tasks of stage parent wrote for a partition,
// in the order of those tasks. It returns the error of each, of ctx, or a *FetchError.
func (t *Task) ReadShuffle(ctx context.Context, parent, partition int, each func(Block) error) error {
	if !slices.Contains(t.launch.Parents, parent) {
		return &TaskError{Permanent: true, Message: fmt.Sprintf("stage %d is not a parent of stage %d", parent, t.Stage)}
	}
	statuses, err := t.x.mapOutputs(ctx, t.launch.Attempt.Job, parent, t.launch.Epoch)
	if err != nil {
		return err
	}
	r := shuffleRead{t, ctx, parent, partition, statuses, each}
	if missing := slices.Index(statuses.Outputs.Attempts, 0); missing >= 0 {
		return r.failed(missing, errOutputLost)
	}
	for from := 0; from < len(statuses.Outputs.Attempts) && err == nil; {
		from, err = r.readSome(from)
	}
	return err
}

// mapOutputs asks the driver only if what the executor knows is older than epoch.
func (x *executor) mapOutputs(ctx context.Context, job scheduler.JobID, stage int, epoch int64) (*endpoint.MapOutputStatuses, error) {
	x.mu.Lock()
	known := x.statuses[job][stage]
	x.mu.Unlock()
	if known != nil && known.Outputs.Epoch >= epoch {
		return known, nil
	}
	fresh, err := rpc.Ask[endpoint.MapOutputStatuses](ctx, x.at(endpoint.MapOutputTrackerMaster), endpoint.GetMapOutputStatuses{Job: job, Stage: stage})
	if err != nil || slices.Contains(fresh.Outputs.Attempts, 0) { // gaps are filled within an epoch
		return &fresh, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.statuses[job] == nil {
		x.statuses[job] = map[int]*endpoint.MapOutputStatuses{}
	}
	x.statuses[job][stage] = &fresh
	return &fresh, nil
}

type shuffleRead struct {
	task      *Task
	ctx       context.Context
	parent    int
	partition int
	statuses  *endpoint.MapOutputStatuses
	each      func(Block) error
}

// A source is another executor, with the map tasks that are to be read from it.
type source struct {
	first    int
	attempts []scheduler.AttemptID
	blocks   *endpoint.BlockReader
}

// readSome reads map tasks from the one at from, with one stream for each executor, and returns
// where it stopped. All streams open first, so that they fill while earlier ones are read.
func (r *shuffleRead) readSome(from int) (to int, err error) {
	x, job, outputs := r.task.x, r.task.launch.Attempt.Job, &r.statuses.Outputs
	sources, to := r.sources(from)
	for id, s := range sources {
		server := x.transfer.Ref(r.statuses.Servers[id], endpoint.BlockManagerSlave)
		s.blocks, err = endpoint.OpenBlocks(r.ctx, server, endpoint.FetchShuffle{Job: job, Partition: r.partition, Attempts: s.attempts})
		if err != nil {
			return to, r.failed(s.first, err)
		}
		defer s.blocks.Close()
	}
	for i := from; i < to && err == nil; i++ {
		switch id := outputs.Executors[i]; id {
		case 0:
		case x.id:
			err = r.deliver(i, x.blocks.ReadShuffle(int64(job), int64(outputs.Attempts[i]), r.partition))
		default:
			err = r.deliver(i, sources[id].blocks.Run)
		}
	}
	return to, err
}

func (r *shuffleRead) sources(from int) (sources map[scheduler.ExecutorID]*source, to int) {
	outputs := &r.statuses.Outputs
	sources = map[scheduler.ExecutorID]*source{}
	for to = from; to < len(outputs.Executors); to++ {
		id := outputs.Executors[to]
		if id == 0 || id == r.task.x.id {
			continue
		}
		if sources[id] == nil {
			if len(sources) == maxFetchSources {
				break
			}
			sources[id] = &source{first: to}
		}
		sources[id].attempts = append(sources[id].attempts, outputs.Attempts[to])
	}
	return sources, to
}

func (r *shuffleRead) deliver(mapIndex int, blocks func(yield func(Block, error) bool)) error {
	for b, err := range blocks {
		if err != nil || r.ctx.Err() != nil {
			return r.failed(mapIndex, err)
		}
		r.task.x.metrics.shuffle["read"].Add(float64(b.Size()))
		if err := r.each(b); err != nil {
			return err
		}
	}
	return nil
}

func (r *shuffleRead) failed(mapIndex int, cause error) error {
	if err := r.ctx.Err(); err != nil {
		return err // the reader gave up; the output is not to blame
	}
	failure := &FetchError{scheduler.FetchFailed{Parent: r.parent, Map: mapIndex, Source: r.statuses.Outputs.Attempts[mapIndex]}, cause}
	r.task.fetchFailed.CompareAndSwap(nil, failure)
	return failure
}
