package scheduler

import (
	"slices"
	"time"
)

// Speculation says when a slow task gets a second attempt on another executor. The zero value means never.
type Speculation struct {
	Quantile   float64       // the share of a stage's tasks that must have succeeded
	Multiplier float64       // how many times their median a task must have run
	MinRuntime time.Duration // and how long at least
}

// A pace is how long the tasks of a stage take.
type pace struct {
	durations []time.Duration // until there are enough to set limit
	limit     time.Duration   // after which a task is slow; 0 until then
	started   []*attempt      // that may yet get a twin, the oldest first
}

func (s *Scheduler) timeTask(st *stage, a *attempt) {
	cfg := s.cfg.Speculation
	if cfg.Multiplier == 0 || st.limit > 0 {
		return
	}
	st.durations = append(st.durations, s.now.Sub(a.start))
	if len(st.durations) >= int(cfg.Quantile*float64(st.Tasks)) {
		slices.Sort(st.durations)
		median := st.durations[len(st.durations)/2]
		st.limit, st.durations = max(time.Duration(cfg.Multiplier*float64(median)), cfg.MinRuntime, 1), nil
	}
}

// nextSlow returns the attempt of a stage that will be slow first, of those whose twin has somewhere to run.
func (s *Scheduler) nextSlow(j *job, st *stage) (*attempt, *executor) {
	if st.limit == 0 || !j.hasInput(st) {
		return nil, nil
	}
	single := func(a *attempt) bool {
		t := &st.tasks[a.Index]
		return t.state == running && t.attempt == a.ID && t.twin == 0 && t.committer == 0
	}
	for len(st.started) > 0 && !single(st.started[0]) {
		st.started[0], st.started = nil, st.started[1:]
	}
	for _, a := range st.started {
		if !single(a) {
			continue
		}
		for _, e := range s.idle {
			if e != a.executor && !slices.Contains(st.failedOn[a.Index], e.id) {
				return a, e
			}
		}
	}
	return nil, nil
}

// speculateOne starts a twin of a slow attempt. It comes after every task that has no attempt.
func (s *Scheduler) speculateOne() bool {
	for _, p := range s.pools {
		for _, j := range p.jobs {
			for at, st := range j.stages {
				if slow, e := s.nextSlow(j, st); slow != nil && !s.now.Before(slow.start.Add(st.limit)) {
					s.launch(j, at, slow.Index, e)
					return true
				}
			}
		}
	}
	return false
}
