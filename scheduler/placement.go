package scheduler

import (
	"cmp"
	"slices"
	"time"
)

// A queue orders the pending tasks of a stage. It is rebuilt after anything but a launch has
// changed them, which keeps failures simple and launches cheap.
type queue struct {
	queued   bool
	retries  []int // that avoid the executors on which they failed
	anywhere []int
	at       map[ExecutorID][]int // tasks by the executor they prefer
	since    time.Time            // of the last launch that honoured a preference
}

// launchOne starts a task of the pool that has the fewest running, or of the next that has one ready.
func (s *Scheduler) launchOne() bool {
	slices.SortStableFunc(s.pools, func(a, b *pool) int {
		return cmp.Or(cmp.Compare(a.running, b.running), cmp.Compare(a.served, b.served))
	})
	for _, p := range s.pools {
		for _, j := range p.jobs {
			for at, st := range j.stages {
				if !j.ready(st) {
					continue
				}
				if index, e := s.place(st); e != nil {
					s.launch(j, at, index, e)
					return true
				}
			}
		}
	}
	return false
}

// ready reports whether a stage has pending tasks and all of their input.
func (j *job) ready(st *stage) bool {
	return st.count[pending] > 0 && j.hasInput(st)
}

func (j *job) hasInput(st *stage) bool {
	return !j.ended && !slices.ContainsFunc(st.Parents, func(p int) bool { return j.stages[p].count[done] < j.stages[p].Tasks })
}

// place takes a task from the stage's queue and picks an idle executor for it, if it may run now.
func (s *Scheduler) place(st *stage) (index int, on *executor) {
	if !st.queued {
		s.enqueue(st)
	}
	for i, index := range st.retries {
		if e := s.placeRetry(st.failedOn[index]); e != nil {
			st.retries = slices.Delete(st.retries, i, i+1)
			return index, e
		}
	}
	if len(st.anywhere) > 0 {
		index, st.anywhere = st.anywhere[0], st.anywhere[1:]
		return index, s.idle[0]
	}
	for _, e := range s.idle {
		if len(st.at[e.id]) > 0 {
			st.since = s.now
			return st.take(e), e
		}
	}
	if !st.waitsForHome() || s.now.Before(st.since.Add(s.cfg.LocalityWait)) {
		return 0, nil
	}
	longest := slices.MaxFunc(s.executors, func(a, b *executor) int { return cmp.Compare(len(st.at[a.id]), len(st.at[b.id])) })
	return st.take(longest), s.idle[0]
}

func (st *stage) waitsForHome() bool { return st.count[pending] > len(st.retries) }

func (q *queue) take(from *executor) int {
	tasks := q.at[from.id]
	q.at[from.id] = tasks[1:]
	return tasks[0]
}

func (s *Scheduler) enqueue(st *stage) {
	st.queue = queue{queued: true, since: s.now}
	var homes []ExecutorID
	if st.Affinity != "" {
		homes, st.at = s.homes(st.Affinity, st.Tasks), map[ExecutorID][]int{}
	}
	for i, t := range st.tasks {
		switch {
		case t.state != pending:
		case st.failedOn[i] != nil:
			st.retries = append(st.retries, i)
		case homes == nil:
			st.anywhere = append(st.anywhere, i)
		default:
			st.at[homes[i]] = append(st.at[homes[i]], i)
		}
	}
}

func (s *Scheduler) launch(j *job, at, index int, e *executor) {
	s.last++
	a := &attempt{Attempt: Attempt{s.last, j.id, at, index, e.id}, job: j, executor: e, start: s.now}
	s.attempts[a.ID] = a
	st := j.stages[at]
	t := &st.tasks[index]
	speculative := t.state == running
	if speculative {
		t.twin = a.ID
	} else {
		st.setState(index, running)
		t.attempt = a.ID
	}
	if !speculative && s.cfg.Speculation.Multiplier > 0 {
		st.started = append(st.started, a)
	}
	j.running++
	j.pool.running++
	j.pool.served = a.ID
	s.idle = remove(s.idle, e)
	if e.busy++; e.busy < e.cores {
		s.idle = append(s.idle, e)
	}
	s.out = append(s.out, Launch{a.Attempt, j.epoch, speculative})
}

// NextTick returns when a Tick could launch a task: one that waits for its preferred executor, the
// twin of a slow one, or any, on an executor whose exclusion ends.
func (s *Scheduler) NextTick() (at time.Time, ok bool) {
	consider := func(due time.Time) {
		if !ok || due.Before(at) {
			at, ok = due, true
		}
	}
	if len(s.excluded) > 0 {
		consider(s.excluded[0].until)
	}
	if len(s.idle) == 0 {
		return at, ok
	}
	for _, j := range s.jobs {
		for _, st := range j.stages {
			if j.ready(st) && st.waitsForHome() {
				consider(st.since.Add(s.cfg.LocalityWait))
			}
			if slow, _ := s.nextSlow(j, st); slow != nil {
				consider(slow.start.Add(st.limit))
			}
		}
	}
	return at, ok
}
