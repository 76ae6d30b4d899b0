package scheduler

import (
	"runtime"
	"testing"
	"time"
)

// BenchmarkLargeStage plays 1,000 executors of 4 cores through a map stage of 100,000 tasks. It reports
// tasks a second, the memory that the job then holds, which is all that the MapOutputTracker keeps, and
// the size of the table that an executor is sent.
func BenchmarkLargeStage(b *testing.B) {
	const executors, tasks = 1000, 100_000
	speculating := testConfig
	speculating.Speculation = Speculation{Quantile: 0.9, Multiplier: 3, MinRuntime: 100 * time.Millisecond}
	for name, cfg := range map[string]Config{"plain": testConfig, "speculation": speculating} {
		b.Run(name, func(b *testing.B) {
			var s *Scheduler
			for b.Loop() {
				s = New(cfg)
				for id := range ExecutorID(executors) {
					s.Step(time.Time{}, ExecutorAdded{id + 1, 4}, nil)
				}
				todo := s.Step(time.Time{}, JobSubmitted{Job: 1, Stages: []Stage{{Tasks: tasks}, {Tasks: 1, Parents: []int{0}}}}, nil)
				for i := 0; i < len(todo); i++ {
					if l, ok := todo[i].(Launch); ok && l.Stage == 0 {
						todo = s.Step(time.Time{}, TaskSucceeded{l.ID, true}, todo)
						s.NextTick()
					}
				}
			}
			b.ReportMetric(float64(tasks*b.N)/b.Elapsed().Seconds(), "tasks/s")
			before := liveHeap()
			outputs, _ := s.MapOutputs(1, 0)
			if outputs.Attempts[tasks-1] == 0 {
				b.Fatal("the stage has not finished")
			}
			b.ReportMetric(liveHeap()-before, "table-MiB")
			runtime.KeepAlive(outputs)
			before = liveHeap()
			runtime.KeepAlive(s)
			s = nil
			b.ReportMetric(before-liveHeap(), "held-MiB")
		})
	}
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}
