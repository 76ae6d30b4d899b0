package scheduler

import (
	"slices"
	"time"
)

// Exclusion says when an executor on which tasks fail gets no more. The zero value means never.
// An executor is blamed only once the task has succeeded elsewhere, so a faulty task excludes none.
type Exclusion struct {
	MaxFailedTasks int
	Timeout        time.Duration // how long a failure counts, and an exclusion lasts
}

// noteFailure makes the task's next attempts avoid the executor.
func (s *Scheduler) noteFailure(st *stage, a *attempt) {
	if s.cfg.Exclusion.MaxFailedTasks == 0 || slices.Contains(st.failedOn[a.Index], a.Executor) {
		return
	}
	if st.failedOn == nil {
		st.failedOn = map[int][]ExecutorID{}
	}
	st.failedOn[a.Index] = append(st.failedOn[a.Index], a.Executor)
}

// placeRetry returns an idle executor on which a task has not failed or, if it has failed on all, any.
func (s *Scheduler) placeRetry(failedOn []ExecutorID) *executor {
	untried := func(e *executor) bool { return !slices.Contains(failedOn, e.id) }
	if at := slices.IndexFunc(s.idle, untried); at >= 0 {
		return s.idle[at]
	} else if slices.ContainsFunc(s.executors, untried) {
		return nil
	}
	return s.idle[0]
}

// blame counts a task's failures against their executors, now that winner has shown that it can succeed.
func (s *Scheduler) blame(st *stage, winner *attempt) {
	cfg := s.cfg.Exclusion
	for _, id := range st.failedOn[winner.Index] {
		e := s.byID[id]
		if e == nil || e == winner.executor || e.excluded {
			continue
		}
		e.failures = slices.DeleteFunc(e.failures, func(at time.Time) bool { return s.now.Sub(at) >= cfg.Timeout })
		if e.failures = append(e.failures, s.now); len(e.failures) >= cfg.MaxFailedTasks {
			e.excluded, e.until, e.failures = true, s.now.Add(cfg.Timeout), nil
			s.executors, s.idle, s.excluded = remove(s.executors, e), remove(s.idle, e), append(s.excluded, e)
			s.requeue()
			s.out = append(s.out, Exclude{id})
		}
	}
	delete(st.failedOn, winner.Index)
}

// readmit ends the exclusions that have run out, and the oldest one if there is no other executor.
func (s *Scheduler) readmit() {
	for len(s.excluded) > 0 && (len(s.executors) == 0 || !s.now.Before(s.excluded[0].until)) {
		e := s.excluded[0]
		s.excluded, e.excluded = s.excluded[1:], false
		s.admit(e)
	}
}

// Excluded reports whether an executor gets no tasks for now.
func (s *Scheduler) Excluded(id ExecutorID) bool { return s.byID[id] != nil && s.byID[id].excluded }
