package cluster

import (
	"slices"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
)

// follow returns the targets of an allocator under a stream whose batches, one a second, have so many tasks of 100 ms.
func follow(a *allocator, now *time.Time, tasks, seconds int) (targets []int) {
	const ticksPerTask = int(100 * time.Millisecond / reviewSpacing)
	waiting, busy := 0, 0
	for tick := range seconds * 10 * ticksPerTask {
		if tick%(10*ticksPerTask) == 0 && waiting == 0 {
			waiting = tasks
		}
		if tick%ticksPerTask == 0 {
			busy = min(waiting, a.target*a.cores)
			waiting -= busy
		}
		*now = now.Add(reviewSpacing)
		targets = append(targets, a.observe(*now, waiting, busy, 100))
	}
	return slices.Compact(targets)
}

func TestExecutorsFollowTheLoad(t *testing.T) {
	now := time.Now()
	a := newAllocator(conf.Conf{conf.MaxExecutors.Key: "20", conf.ExecutorCores.Key: "2"}, now)
	// An executor does 20 tasks a second, so each load needs the least, and twice that is spare enough.
	for _, phase := range []struct{ tasks, least, most int }{{0, 0, 0}, {4, 1, 1}, {100, 5, 10}, {1000, 20, 20}, {25, 2, 3}, {0, 0, 0}} {
		got := follow(a, &now, phase.tasks, 300)
		falling := slices.IsSortedFunc(got, func(a, b int) int { return b - a })
		if last := got[len(got)-1]; last < phase.least || last > phase.most || !slices.IsSorted(got) && !falling {
			t.Errorf("with %d tasks a batch the executors go %v, want straight to between %d and %d", phase.tasks, got, phase.least, phase.most)
		}
	}
}
