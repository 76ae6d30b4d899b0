package python

import (
	"os"
	"runtime"
	"slices"
	"sync"
	"time"
)

// maxIdleWorkers lets a few sessions keep a worker for each core. Those in use are bounded by the running
// tasks: each has one for its scalar functions, and one for each operator that takes whole rows.
var maxIdleWorkers = 4 * runtime.NumCPU()

// idle is the pool. There is one for the process, so that a driver and its local executor share workers.
var idle pool

type pool struct {
	mu      sync.Mutex
	workers []*worker // the longest idle first
}

// take returns a worker that is warm if there is one.
func (p *pool) take(k kind, files map[string][]byte) (*worker, error) {
	if w := p.remove(func(w *worker) bool { return w.kind == k && !w.hasExited() }); w != nil {
		return w, nil
	}
	return startWorker(k, files, os.Stderr)
}

// remove takes out the latest worker that matches, or returns nil.
func (p *pool) remove(matches func(*worker) bool) *worker {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, w := range slices.Backward(p.workers) {
		if matches(w) {
			w.retire.Stop()
			p.workers = slices.Delete(p.workers, i, i+1)
			return w
		}
	}
	return nil
}

func (p *pool) put(w *worker, timeout time.Duration) {
	p.mu.Lock()
	w.retire = time.AfterFunc(timeout, func() { p.end(w) })
	p.workers = append(p.workers, w)
	oldest, full := p.workers[0], len(p.workers) > maxIdleWorkers
	p.mu.Unlock()
	if full {
		p.end(oldest)
	}
}

// end ends w, unless a task has taken it meanwhile.
func (p *pool) end(w *worker) {
	if p.remove(func(other *worker) bool { return other == w }) != nil {
		w.end()
	}
}

// EndIdleWorkers ends the workers that no task is using, and waits for them.
func EndIdleWorkers() {
	for {
		w := idle.remove(func(*worker) bool { return true })
		if w == nil {
			return
		}
		w.end()
	}
}
