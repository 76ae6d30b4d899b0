package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/scheduler"
)

const (
	// killGrace is how long a killed task is waited for. One that ignores its context is left behind.
	killGrace = 5 * time.Second
	// sharedPayloadBytes is where fetching a stage's payload once beats sending it with each task.
	sharedPayloadBytes = 64 << 10
)

// Job is a graph of stages. Parents come before their children, and the last is the result stage.
type Job struct {
	Pool   string // pools share cores evenly; within one, earlier jobs go first
	Stages []Stage
}

// Stage is a set of tasks that can run once its parents have.
type Stage struct {
	Name    string
	Parents []int
	Payload []byte   // shared by its tasks
	Tasks   [][]byte // one payload a task
	// Partitions is how many reduce partitions the stage writes; 0 in the result stage.
	Partitions int
	// Slices, if above one, has each partition written as so many, so that task i reads those from i times Slices on.
	Slices int
	// Indeterminate says that a rerun may write other output. If output of the stage is lost and
	// needed, everything downstream is discarded and runs again, finished tasks too.
	Indeterminate bool
	// Affinity, if set, makes task i prefer the executor where (Affinity, i) last won.
	Affinity string
}

// JobResult holds what the winning attempts returned.
type JobResult struct {
	Results [][][]byte // by stage and task
}

// TaskError is the failure of a task. If Run returns one, the error of RunJob wraps an equal one;
// any other error or panic arrives as the Message of one.
type TaskError struct {
	Message   string
	Detail    []byte
	Permanent bool // another attempt would fail alike, so none is made
	Crashed   bool // a process that worked for the task died, which even local[N] tries again
}

func (e *TaskError) Error() string { return e.Message }

// A run is a job in the driver's hands. The driver's lock guards it.
type run struct {
	Job
	id         scheduler.JobID
	shared     []endpoint.Payload          // by stage
	large      map[[2]int]endpoint.Payload // by stage and task, for payloads that are broadcast
	broadcasts []BroadcastID
	results    [][][]byte
	ranOn      map[*member]struct{}
	speculated bool

	err      error
	ended    chan struct{} // closed once err or results is final
	released chan struct{} // closed once no attempt runs
}

// RunJob runs a job to its end. When ctx ends or a task fails for good, it kills the job's tasks
// and waits a few seconds for them. Neither side may change the payloads.
func (c *Cluster) RunJob(ctx context.Context, job Job) (*JobResult, error) {
	if err := job.check(); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	r, err := c.driver.submit(job)
	if err != nil {
		return nil, err
	}
	select {
	case <-r.ended:
	case <-ctx.Done():
		c.driver.mu.Lock()
		c.driver.cancel(r, context.Cause(ctx))
		c.driver.mu.Unlock()
	}
	if r.err != nil || !r.speculated { // to wait for a slow attempt that lost would undo the gain
		awaitAtMost(r.released, killGrace)
	}
	if r.err != nil {
		return nil, r.err
	}
	return &JobResult{r.results}, nil
}

func awaitAtMost(done <-chan struct{}, limit time.Duration) bool {
	if isClosed(done) {
		return true
	}
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func (j Job) check() error {
	if len(j.Stages) == 0 {
		return errors.New("a job needs a stage")
	}
	for at, stage := range j.Stages {
		for _, parent := range stage.Parents {
			if parent < 0 || parent >= at {
				return fmt.Errorf("stage %d has stage %d as a parent; parents must come first", at, parent)
			}
			if n := j.Stages[parent].Partitions; n > len(stage.Tasks) {
				return fmt.Errorf("stage %d has %d tasks for the %d partitions of stage %d", at, len(stage.Tasks), n, parent)
			}
		}
	}
	return nil
}

func (d *driver) submit(job Job) (*run, error) {
	r := &run{
		Job: job, shared: make([]endpoint.Payload, len(job.Stages)), results: make([][][]byte, len(job.Stages)),
		ranOn: map[*member]struct{}{}, ended: make(chan struct{}), released: make(chan struct{}),
	}
	stages := make([]scheduler.Stage, len(job.Stages))
	for at, s := range job.Stages {
		stages[at] = scheduler.Stage{Parents: s.Parents, Tasks: len(s.Tasks), Indeterminate: s.Indeterminate, Affinity: s.Affinity}
		r.results[at], r.shared[at] = make([][]byte, len(s.Tasks)), endpoint.Payload{Bytes: s.Payload}
	}
	if d.remote {
		d.broadcastPayloads(r)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unusable != nil {
		d.release(r)
		return nil, d.unusable
	}
	d.lastJob++
	r.id = d.lastJob
	d.runs[r.id] = r
	d.step(scheduler.JobSubmitted{Job: r.id, Pool: job.Pool, Stages: stages})
	return r, nil
}

// broadcastPayloads keeps large payloads out of messages, where they would delay heartbeats.
func (d *driver) broadcastPayloads(r *run) {
	limit := directBytes(d.conf)
	broadcast := func(data []byte) endpoint.Payload {
		id := d.broadcast(data)
		r.broadcasts = append(r.broadcasts, id)
		return endpoint.Payload{Broadcast: int64(id)}
	}
	r.large = map[[2]int]endpoint.Payload{}
	for at, s := range r.Stages {
		if len(s.Payload) > min(limit, sharedPayloadBytes) {
			r.shared[at] = broadcast(s.Payload)
		}
		for index, payload := range s.Tasks {
			if len(payload) > limit {
				r.large[[2]int{at, index}] = broadcast(payload)
			}
		}
	}
}

// directBytes is the largest payload or result that travels inside a message.
func directBytes(c conf.Conf) int {
	return int(min(conf.MaxDirectResultSize.Get(c), int64(conf.RPCMessageMaxSize.Get(c))*conf.MiB/2))
}

func (r *run) launchMessage(l scheduler.Launch) endpoint.LaunchTask {
	stage := &r.Stages[l.Stage]
	payload, large := r.large[[2]int{l.Stage, l.Index}]
	if !large {
		payload.Bytes = stage.Tasks[l.Index]
	}
	return endpoint.LaunchTask{
		Attempt: l.Attempt, Epoch: l.Epoch, Parents: stage.Parents, Partitions: stage.Partitions * max(stage.Slices, 1),
		StagePayload: r.shared[l.Stage], Payload: payload,
	}
}

func (r *run) describe(a scheduler.Attempt) string {
	if name := r.Stages[a.Stage].Name; name != "" {
		return fmt.Sprintf("task %d of stage %d (%s)", a.Index, a.Stage, name)
	}
	return fmt.Sprintf("task %d of stage %d", a.Index, a.Stage)
}

// explain returns the error of a job that ended so, where cause is what the last event reported.
func (d *driver) explain(r *run, end scheduler.EndJob, cause error) error {
	switch end.Outcome {
	case scheduler.Succeeded:
		return nil
	case scheduler.FailedInTask:
		return fmt.Errorf("%s failed on executor %d: %w", r.describe(end.Culprit), end.Culprit.Executor, cause)
	case scheduler.FailedToFetch:
		return fmt.Errorf("%s could not read its input in %d tries (%s); check the network and disks of the executors: %w",
			r.describe(end.Culprit), conf.StageMaxAttempts.Get(d.conf), conf.StageMaxAttempts.Key, cause)
	case scheduler.LostTooManyTimes:
		return fmt.Errorf("%s was lost with its executor %d times (%s), so it may be what kills them; the last time: %w",
			r.describe(end.Culprit), conf.TaskMaxExecutorLosses.Get(d.conf), conf.TaskMaxExecutorLosses.Key, cause)
	}
	return cause
}
