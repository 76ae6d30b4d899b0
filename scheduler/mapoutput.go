package scheduler

// MapOutputs says where the shuffle output of a stage is. It takes 12 bytes a map task, whatever
// the number of partitions. Within one Epoch, a complete table never changes.
type MapOutputs struct {
	Epoch     int64
	Attempts  []AttemptID  // by map task; 0 where the output is missing
	Executors []ExecutorID // by map task; 0 where there is nothing to fetch
}

// MapOutputs is the MapOutputTracker's answer for a stage. It is false once the job has ended.
func (s *Scheduler) MapOutputs(id JobID, stage int) (MapOutputs, bool) {
	j := s.jobs[id]
	if j == nil || j.ended || stage < 0 || stage >= len(j.stages) {
		return MapOutputs{}, false
	}
	tasks := j.stages[stage].tasks
	outputs := MapOutputs{j.epoch, make([]AttemptID, len(tasks)), make([]ExecutorID, len(tasks))}
	for i, t := range tasks {
		if t.state == done {
			outputs.Attempts[i], outputs.Executors[i] = t.attempt, t.output
		}
	}
	return outputs, true
}
