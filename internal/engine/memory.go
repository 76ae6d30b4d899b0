package engine

import (
	"os"
	"runtime/debug"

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
		debug.SetMemoryLimit(budget - budget/8 + int64(len(ballast)))
	}
}
