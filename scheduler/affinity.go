package scheduler

import "slices"

// An affinity remembers, across jobs, where the tasks of stateful stages keep their state.
type affinity struct {
	homes []ExecutorID // by task index
	joins int          // Scheduler.joins when they were last balanced
}

// Home returns the executor that task index of an affinity prefers, or 0.
func (s *Scheduler) Home(name string, index int) ExecutorID {
	if aff := s.affinities[name]; aff != nil && index >= 0 && index < len(aff.homes) && s.byID[aff.homes[index]] != nil {
		return aff.homes[index]
	}
	return 0
}

// ForgetAffinity drops what is remembered of an affinity that no further job will use.
func (s *Scheduler) ForgetAffinity(name string) { delete(s.affinities, name) }

// homes returns a live executor for each of n tasks. Those without one go to the least loaded.
// After an executor has joined, so do the tasks that others hold above their share: a replacement
// would otherwise never get back the work that moved while it was starting.
func (s *Scheduler) homes(name string, n int) []ExecutorID {
	aff := s.affinities[name]
	if aff == nil {
		aff = new(affinity)
		s.affinities[name] = aff
	}
	if n > len(aff.homes) {
		aff.homes = append(aff.homes, make([]ExecutorID, n-len(aff.homes))...)
	}
	homes, rebalance := aff.homes[:n], aff.joins != s.joins
	aff.joins = s.joins
	cores := 0
	for _, e := range s.executors {
		cores += e.cores
	}
	load := map[ExecutorID]int{}
	for i, id := range homes {
		if e := s.byID[id]; e == nil || e.excluded || rebalance && load[id]*cores >= n*e.cores {
			homes[i] = 0
		} else {
			load[id]++
		}
	}
	for i, id := range homes {
		if id == 0 {
			homes[i] = slices.MinFunc(s.executors, func(a, b *executor) int { return load[a.id]*b.cores - load[b.id]*a.cores }).id
			load[homes[i]]++
		}
	}
	return homes
}
