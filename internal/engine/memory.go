package engine

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/gnista-io/gnista/internal/conf"
)

const (
	// A collection waits for garbageBytes and a share of the live heap. Little of the heap holds pointers, so one is cheap.
	garbageBytes = 48 << 20
	garbageShare = 0.25
	// leastHeap is what Go itself counts a smaller live heap as.
	leastHeap = 4 << 20
)

var tuneOnce sync.Once

// TuneCollector fits Go's collector to the memory budget, in a process that does nothing but run Gnista.
// GOGC or GOMEMLIMIT, if set, takes its place.
func TuneCollector(c conf.Conf) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		tuneOnce.Do(func() { tune(conf.ExecutorMemory.Get(c)) })
	}
}

// tune runs again after each collection. The limit has Go give free pages back once the process holds more than the
// default shares of the budget add up to. It rises if more is live, or the collector would run all the time.
func tune(budget int64) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), leastHeap)
	garbage := min(garbageBytes, budget/16) + int64(garbageShare*float64(live))
	debug.SetGCPercent(int(100 * garbage / live))
	debug.SetMemoryLimit(min(max(budget*2/5, live+garbage+garbageBytes), budget-budget/8))
	runtime.AddCleanup(new(*int), tune, budget)
}
