package scheduler

// Backlog returns how many tasks could run now but for a core, and how many attempts hold one.
func (s *Scheduler) Backlog() (waiting, busy int) {
	for _, j := range s.jobs {
		for _, st := range j.stages {
			if j.ready(st) {
				waiting += st.count[pending]
			}
		}
	}
	return waiting, len(s.attempts)
}
