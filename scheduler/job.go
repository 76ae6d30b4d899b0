package scheduler

import "slices"

type job struct {
	id      JobID
	pool    *pool
	stages  []*stage
	running int   // attempts that hold a core
	epoch   int64 // rises whenever map output is lost or discarded
	ended   bool
}

type taskState uint8

const (
	pending taskState = iota
	running
	done
	lost // its result stands, but its shuffle output is gone; it runs again only if that is needed
)

type task struct {
	attempt          AttemptID  // the live attempt, or the winner
	twin             AttemptID  // a second live attempt, started because the first was slow
	committer        AttemptID  // the live attempt that has been allowed to commit
	output           ExecutorID // where the winner's shuffle output is; 0 if it wrote none
	failures, losses int32
	state            taskState
}

type stage struct {
	Stage
	children      []int
	tasks         []task
	count         [lost + 1]int // tasks by state
	fetchFailures map[ExecutorID]int
	failedOn      map[int][]ExecutorID // by task
	queue
	pace
}

func (st *stage) setState(index int, state taskState) {
	st.count[st.tasks[index].state]--
	st.count[state]++
	st.tasks[index].state = state
}

func (s *Scheduler) submit(ev JobSubmitted) {
	if s.jobs[ev.Job] != nil {
		return
	}
	at := slices.IndexFunc(s.pools, func(p *pool) bool { return p.name == ev.Pool })
	if at < 0 {
		at, s.pools = len(s.pools), append(s.pools, &pool{name: ev.Pool})
	}
	j := &job{id: ev.Job, pool: s.pools[at], stages: make([]*stage, len(ev.Stages))}
	for i, spec := range ev.Stages {
		j.stages[i] = &stage{Stage: spec, tasks: make([]task, spec.Tasks)}
		j.stages[i].count[pending] = spec.Tasks
		for _, parent := range spec.Parents {
			j.stages[parent].children = append(j.stages[parent].children, i)
		}
	}
	s.jobs[j.id], j.pool.jobs = j, append(j.pool.jobs, j)
	s.settle(j)
}

func (s *Scheduler) accept(a *attempt, wrote bool) {
	st := a.job.stages[a.Stage]
	s.killAttempts(st, a.Index)
	st.setState(a.Index, done)
	t := &st.tasks[a.Index]
	if t.attempt, t.output = a.ID, 0; wrote {
		t.output = a.Executor
	}
	if aff := s.affinities[st.Affinity]; aff != nil && a.Index < len(aff.homes) {
		aff.homes[a.Index] = a.Executor
	}
	s.out = append(s.out, Accept{a.Attempt})
	s.timeTask(st, a)
	s.blame(st, a)
}

func (s *Scheduler) fail(a *attempt, permanent bool) {
	st := a.job.stages[a.Stage]
	st.queued = false
	s.noteFailure(st, a)
	t := &st.tasks[a.Index]
	if t.failures++; permanent || int(t.failures) >= s.cfg.MaxTaskFailures {
		s.end(a.job, FailedInTask, a.Attempt)
	}
}

func (s *Scheduler) lose(a *attempt) {
	st := a.job.stages[a.Stage]
	st.queued = false
	t := &st.tasks[a.Index]
	if t.losses++; int(t.losses) >= s.cfg.MaxTaskLosses {
		s.end(a.job, LostTooManyTimes, a.Attempt)
	}
}

// failFetch gives up all of the job's output on the executor that could not be read. Failures are
// counted by source: a dead executor is blamed once, so only one that lives on reaches the limit.
func (s *Scheduler) failFetch(a *attempt, ev FetchFailed) {
	j, st := a.job, a.job.stages[a.Stage]
	st.queued = false
	if !slices.Contains(st.Parents, ev.Parent) || ev.Map < 0 || ev.Map >= j.stages[ev.Parent].Tasks {
		s.fail(a, false)
		return
	}
	source := j.stages[ev.Parent].tasks[ev.Map]
	if source.state != done || source.attempt != ev.Source || source.output == 0 {
		return // old news: that output has been given up already
	}
	j.loseOutputs(source.output)
	if st.fetchFailures == nil {
		st.fetchFailures = map[ExecutorID]int{}
	}
	if st.fetchFailures[source.output]++; st.fetchFailures[source.output] >= s.cfg.MaxFetchFailures {
		s.end(j, FailedToFetch, a.Attempt)
	}
}

func (j *job) loseOutputs(on ExecutorID) {
	j.epoch++
	for _, st := range j.stages {
		st.queued = false
		for i, t := range st.tasks {
			if t.state == done && t.output == on {
				st.setState(i, lost)
			}
		}
	}
}

// settle draws the consequences of a change to j: reruns, its end, its release.
func (s *Scheduler) settle(j *job) {
	if !j.ended {
		for s.rerunNeeded(j) {
		}
		if !slices.ContainsFunc(j.stages, func(st *stage) bool { return st.count[pending]+st.count[running] > 0 }) {
			s.end(j, Succeeded, Attempt{})
		}
	}
	if j.ended && j.running == 0 {
		delete(s.jobs, j.id)
		if j.pool.jobs = remove(j.pool.jobs, j); len(j.pool.jobs) == 0 {
			s.pools = remove(s.pools, j.pool)
		}
		s.out = append(s.out, ReleaseJob{j.id})
	}
}

// rerunNeeded makes pending the lost tasks of one stage whose output a pending task will read, and
// reports whether it found such a stage. Running readers may have their input, so they do not count.
func (s *Scheduler) rerunNeeded(j *job) bool {
	for at, st := range slices.Backward(j.stages) {
		if st.count[lost] == 0 || !slices.ContainsFunc(st.children, func(c int) bool { return j.stages[c].count[pending] > 0 }) {
			continue
		}
		for i, t := range st.tasks {
			if t.state == lost {
				st.setState(i, pending)
			}
		}
		st.queued = false
		if st.Indeterminate {
			s.discardDownstream(j, at)
		}
		return true
	}
	return false
}

// discardDownstream restarts every task that depends on stage from, however far.
func (s *Scheduler) discardDownstream(j *job, from int) {
	j.epoch++
	tainted := make([]bool, len(j.stages))
	tainted[from] = true
	for at, st := range j.stages {
		if slices.ContainsFunc(st.Parents, func(parent int) bool { return tainted[parent] }) {
			tainted[at] = true
			s.restart(st)
		}
	}
}

// restart makes all tasks of a stage pending, and kills their live attempts.
func (s *Scheduler) restart(st *stage) {
	st.queued = false
	for i := range st.tasks {
		s.killAttempts(st, i)
	}
}

func (s *Scheduler) end(j *job, outcome Outcome, culprit Attempt) {
	if j.ended {
		return
	}
	j.ended = true
	for _, st := range j.stages {
		if st.count[running] > 0 {
			s.restart(st)
		}
	}
	s.out = append(s.out, EndJob{j.id, outcome, culprit})
}
