// Package scheduler decides which task runs where, and what runs again after a failure. It is a
// state machine without goroutines, locks, I/O or a clock: equal events give equal actions.
//
// Invariant: when a job succeeds, the last accepted attempts of its tasks fit together: each read
// its parents' accepted output, or that of a determinate twin. A task has at most two live attempts,
// of which one may commit, and an executor never has more attempts than cores.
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
	Speculation      Speculation
	Exclusion        Exclusion
}

// Scheduler is the state machine. It is not safe for concurrent use.
type Scheduler struct {
	cfg Config
	now time.Time
	out []Action

	executors []*executor // those that get tasks, in the order of their joining
	excluded  []*executor // the others, the first to return first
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
	failures    []time.Time // that it has been blamed for
	excluded    bool
	until       time.Time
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
	start    time.Time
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
	s.readmit()
	for len(s.idle) > 0 && (s.launchOne() || s.speculateOne()) {
	}
	out, s.out = s.out, nil
	return out
}

// Wanted reports whether an attempt runs and has not been given up.
func (s *Scheduler) Wanted(id AttemptID) bool {
	a := s.attempts[id]
	return a != nil && !a.killed
}

// CanCommit reports whether an attempt may commit its task's output. The first live attempt that asks
// may, and another only after that one has ended or been given up. One that is refused is given up.
func (s *Scheduler) CanCommit(id AttemptID) bool {
	if !s.Wanted(id) {
		return false
	}
	a := s.attempts[id]
	t := &a.job.stages[a.Stage].tasks[a.Index]
	if t.committer == 0 {
		t.committer = id
	} else if t.committer != id {
		s.detach(a)
		a.killed = true
	}
	return !a.killed
}

func (s *Scheduler) addExecutor(ev ExecutorAdded) {
	if s.byID[ev.Executor] != nil || ev.Cores < 1 {
		return
	}
	e := &executor{id: ev.Executor, cores: ev.Cores}
	s.byID[e.id] = e
	s.admit(e)
}

func (s *Scheduler) admit(e *executor) {
	s.executors = append(s.executors, e)
	if e.busy < e.cores {
		s.idle = append(s.idle, e)
	}
	s.joins++
	s.requeue()
}

// requeue has the tasks that prefer an executor choose again.
func (s *Scheduler) requeue() {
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
	s.executors, s.idle, s.excluded = remove(s.executors, e), remove(s.idle, e), remove(s.excluded, e)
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

// vacate removes an attempt.
func (s *Scheduler) vacate(id AttemptID) *attempt {
	a := s.attempts[id]
	if a == nil {
		return nil
	}
	delete(s.attempts, id)
	if a.executor.busy == a.executor.cores && !a.executor.excluded {
		s.idle = append(s.idle, a.executor)
	}
	a.executor.busy--
	a.job.pool.running--
	a.job.running--
	if !a.killed {
		s.detach(a)
	}
	return a
}

// detach takes a live attempt from its task, which is pending again unless it has another.
func (s *Scheduler) detach(a *attempt) {
	st := a.job.stages[a.Stage]
	t := &st.tasks[a.Index]
	if t.committer == a.ID {
		t.committer = 0
	}
	if t.attempt == a.ID {
		t.attempt = t.twin
	}
	if t.twin = 0; t.attempt == 0 {
		st.setState(a.Index, pending)
	}
}

// killAttempts leaves a task pending, without a live attempt.
func (s *Scheduler) killAttempts(st *stage, index int) {
	for t := &st.tasks[index]; t.state == running; {
		a := s.attempts[t.attempt]
		s.detach(a)
		a.killed = true
		s.out = append(s.out, Kill{a.Attempt})
	}
	st.setState(index, pending)
}

func remove[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
