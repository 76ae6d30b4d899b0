package engine

import (
	"os"
	"runtime/debug"

	"github.com/gnista-io/gnista/internal/conf"
)

// ballast is never touched, so it takes no real memory. It makes the collector wait for this much
// garbage even while the live heap is tiny, as it is for a query that only passes rows on.
var ballast []byte

const ballastBytes = 48 << 20

// TuneCollector fits Go's collector to the memory budget, in a process that does nothing but run Gnista.
// GOGC and GOMEMLIMIT, if set, take precedence.
func TuneCollector(c conf.Conf) {
	budget := conf.ExecutorMemory.Get(c)
	if os.Getenv("GOGC") == "" && ballast == nil {
		ballast = make([]byte, min(ballastBytes, budget/16))
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(budget - budget/8)
	}
}
