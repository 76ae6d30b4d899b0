package engine

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/gnista-io/gnista/internal/conf"
)

const (
	// garbagePercent of the live heap may pile up before a collection. Little of the heap holds pointers, so a collection is cheap.
	garbagePercent = 25
	// garbageBytes may pile up beyond that, so that a query that only passes rows on is not collected all the time.
	garbageBytes = 48 << 20
)

// ballast is never touched, so it takes no real memory. As part of the live heap, it makes room for garbageBytes.
var ballast []byte

// TuneCollector fits Go's collector to the memory budget, in a process that does nothing but run Gnista.
// GOGC and GOMEMLIMIT, if set, take precedence.
func TuneCollector(c conf.Conf) {
	budget := conf.ExecutorMemory.Get(c)
	if os.Getenv("GOGC") == "" && ballast == nil {
		ballast = make([]byte, min(garbageBytes, budget/16)*100/garbagePercent)
		debug.SetGCPercent(garbagePercent)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		limitMemory(budget, int64(len(ballast)))
	}
}

// limitMemory has Go give free pages back past what the default shares of the budget add up to. After each collection
// it raises that limit, towards the whole budget, if more is live; a fixed one would have the collector run all the time.
func limitMemory(budget, ballast int64) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := int64(sample[0].Value.Uint64()) - ballast
	debug.SetMemoryLimit(ballast + min(max(budget*2/5, live+live*garbagePercent/100+garbageBytes), budget-budget/8))
	runtime.AddCleanup(new(*int), func(struct{}) { limitMemory(budget, ballast) }, struct{}{})
}
