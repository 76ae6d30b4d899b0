// Package scheduler decides which task runs where, and what runs again after a failure. It is a
// state machine without goroutines, locks, I/O or a clock: equal events give equal actions.
//
// Invariant: when a job succeeds, the last accepted attempts of its tasks fit together: each read
// its parents' accepted output, or that of a determinate twin. A task has at most one live attempt,
// and an executor never has more attempts than cores.
//
// The package serves Gnista's own driver. Programs that run jobs have no need of it.
package scheduler

import (
	"maps"
	"slices"
	"time"
)

// Config holds the scheduler's limits.
type Config struct {
	MaxTaskFailures  int           // errors of one task
	MaxTaskLosses    int           // attempts of one task that went down with their executor
	MaxFetchFailures int           // failed fetches of one stage from one executor
	LocalityWait     time.Duration // how long tasks wait for the executor they prefer
}

// Scheduler is the state machine. It is not safe for concurrent use.
type Scheduler struct {
	cfg Config
	now time.Time
	out []Action

	executors []*executor // in the order of their joining
	byID      map[ExecutorID]*executor
	idle      []*executor // those with a free core, the next to be served first
	joins     int         // executors ever added

	pools      []*pool // those with a job
	jobs       map[JobID]*job
	attempts   map[AttemptID]*attempt // all that hold a core, killed ones too
	affinities map[string]*affinity
	last       AttemptID
}

type executor struct {
	id          ExecutorID
	cores, busy int
}

type pool struct {
	name    string
	jobs    []*job // not yet released, the oldest first
	running int
	served  AttemptID // its latest launch, which breaks ties
}

type attempt struct {
	Attempt
	job      *job
	executor *executor
	killed   bool
}

// New returns a scheduler without executors or jobs.
func New(cfg Config) *Scheduler {
	return &Scheduler{
		cfg:        cfg,
		byID:       map[ExecutorID]*executor{},
		jobs:       map[JobID]*job{},
		attempts:   map[AttemptID]*attempt{},
		affinities: map[string]*affinity{},
	}
}

// Step applies ev and appends to out what the driver must do.
func (s *Scheduler) Step(now time.Time, ev Event, out []Action) []Action {
	s.now, s.out = now, out
	switch ev := ev.(type) {
	case ExecutorAdded:
		s.addExecutor(ev)
	case ExecutorLost:
		s.loseExecutor(ev.Executor)
	case JobSubmitted:
		s.submit(ev)
	case JobCancelled:
		if j := s.jobs[ev.Job]; j != nil {
			s.end(j, Cancelled, Attempt{})
			s.settle(j)
		}
	case TaskSucceeded:
		s.finish(ev.Attempt, func(a *attempt) { s.accept(a, ev.Wrote) })
	case TaskFailed:
		s.finish(ev.Attempt, func(a *attempt) { s.fail(a, ev.Permanent) })
	case TaskLost:
		s.finish(ev.Attempt, s.lose)
	case FetchFailed:
		s.finish(ev.Attempt, func(a *attempt) { s.failFetch(a, ev) })
	}
	for len(s.idle) > 0 && s.launchOne() {
	}
	out, s.out = s.out, nil
	return out
}

// CanCommit reports whether an attempt may commit its task's output. Only the task's live attempt
// may, so one is allowed at a time, and another only after that one has ended or been given up.
func (s *Scheduler) CanCommit(id AttemptID) bool {
	a := s.attempts[id]
	return a != nil && !a.killed
}

func (s *Scheduler) addExecutor(ev ExecutorAdded) {
	if s.byID[ev.Executor] != nil || ev.Cores < 1 {
		return
	}
	e := &executor{id: ev.Executor, cores: ev.Cores}
	s.executors, s.idle, s.byID[e.id] = append(s.executors, e), append(s.idle, e), e
	s.joins++
	for _, j := range s.jobs {
		for _, st := range j.stages {
			st.queued = st.queued && st.Affinity == ""
		}
	}
}

func (s *Scheduler) loseExecutor(id ExecutorID) {
	e := s.byID[id]
	if e == nil {
		return
	}
	delete(s.byID, id)
	var doomed []AttemptID
	for _, a := range s.attempts {
		if a.executor == e {
			doomed = append(doomed, a.ID)
		}
	}
	slices.Sort(doomed)
	var live []*attempt
	for _, id := range doomed { // all leave first, so that none of them is sent a Kill
		if a := s.vacate(id); !a.killed {
			live = append(live, a)
		}
	}
	for _, a := range live {
		s.lose(a)
	}
	s.executors, s.idle = remove(s.executors, e), remove(s.idle, e)
	for _, jobID := range slices.Sorted(maps.Keys(s.jobs)) {
		j := s.jobs[jobID]
		j.loseOutputs(id)
		s.settle(j)
	}
}

// finish frees an attempt's core and, if the attempt was still wanted, applies its outcome.
func (s *Scheduler) finish(id AttemptID, outcome func(*attempt)) {
	a := s.vacate(id)
	if a == nil {
		return
	}
	if !a.killed {
		outcome(a)
	}
	s.settle(a.job)
}

// vacate removes an attempt. If it was live, its task is pending again.
func (s *Scheduler) vacate(id AttemptID) *attempt {
	a := s.attempts[id]
	if a == nil {
		return nil
	}
	delete(s.attempts, id)
	if a.executor.busy == a.executor.cores {
		s.idle = append(s.idle, a.executor)
	}
	a.executor.busy--
	a.job.pool.running--
	a.job.running--
	if !a.killed {
		a.job.stages[a.Stage].setState(a.Index, pending)
	}
	return a
}

func remove[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
