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
	return !j.ended && st.count[pending] > 0 &&
		!slices.ContainsFunc(st.Parents, func(p int) bool { return j.stages[p].count[done] < j.stages[p].Tasks })
}

// place takes a task from the stage's queue and picks an idle executor for it, if it may run now.
func (s *Scheduler) place(st *stage) (index int, on *executor) {
	if !st.queued {
		s.enqueue(st)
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
	if s.now.Before(st.since.Add(s.cfg.LocalityWait)) {
		return 0, nil
	}
	longest := slices.MaxFunc(s.executors, func(a, b *executor) int { return cmp.Compare(len(st.at[a.id]), len(st.at[b.id])) })
	return st.take(longest), s.idle[0]
}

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
		case homes == nil:
			st.anywhere = append(st.anywhere, i)
		default:
			st.at[homes[i]] = append(st.at[homes[i]], i)
		}
	}
}

func (s *Scheduler) launch(j *job, at, index int, e *executor) {
	s.last++
	a := &attempt{Attempt: Attempt{s.last, j.id, at, index, e.id}, job: j, executor: e}
	s.attempts[a.ID] = a
	j.stages[at].setState(index, running)
	j.stages[at].tasks[index].attempt = a.ID
	j.running++
	j.pool.running++
	j.pool.served = a.ID
	s.idle = remove(s.idle, e)
	if e.busy++; e.busy < e.cores {
		s.idle = append(s.idle, e)
	}
	s.out = append(s.out, Launch{a.Attempt, j.epoch})
}

// NextTick returns when a Tick could launch a task that waits for its preferred executor.
func (s *Scheduler) NextTick() (at time.Time, ok bool) {
	if len(s.idle) == 0 {
		return at, false
	}
	for _, j := range s.jobs {
		for _, st := range j.stages {
			if due := st.since.Add(s.cfg.LocalityWait); j.ready(st) && (!ok || due.Before(at)) {
				at, ok = due, true
			}
		}
	}
	return at, ok
}
