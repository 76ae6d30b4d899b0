package blockmanager

import (
	"errors"
	"fmt"
	"iter"
	"sync"
)

var errWriterDone = errors.New("the task's shuffle output is already closed")

// ShuffleWriter collects the shuffle output of one attempt. It is safe for concurrent use.
type ShuffleWriter struct {
	m            *Manager
	job, attempt int64

	mu  sync.Mutex
	g   *group
	err error // after a failed write the output has a hole, so it can never be committed
}

// NewShuffleWriter starts an attempt's output. The caller must Commit or Abort it.
func (m *Manager) NewShuffleWriter(job, attempt int64) *ShuffleWriter {
	return &ShuffleWriter{m: m, job: job, attempt: attempt}
}

// Write adds a block to a partition.
func (w *ShuffleWriter) Write(partition int, b Block) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return w.err
	}
	if w.g == nil {
		w.g = &group{m: w.m}
	}
	w.err = w.g.add(partition, b)
	return w.err
}

// Commit makes the output readable until RemoveShuffles, and reports whether there is any.
func (w *ShuffleWriter) Commit() (wrote bool, err error) {
	g, err := w.close()
	if g == nil {
		return false, err
	}
	if err == nil {
		err = g.seal()
	}
	if err != nil {
		g.free()
		return false, err
	}
	w.m.mu.Lock()
	defer w.m.mu.Unlock()
	if w.m.shuffles[w.job] == nil {
		w.m.shuffles[w.job] = map[int64]*group{}
	}
	w.m.shuffles[w.job][w.attempt] = g
	return true, nil
}

// Abort frees the output, unless it has been committed.
func (w *ShuffleWriter) Abort() {
	if g, _ := w.close(); g != nil {
		g.free()
	}
}

func (w *ShuffleWriter) close() (*group, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	g, err := w.g, w.err
	w.g, w.err = nil, errWriterDone
	return g, err
}

// ReadShuffle yields the blocks that an attempt wrote for a partition, in order. An error is its last.
func (m *Manager) ReadShuffle(job, attempt int64, partition int) iter.Seq2[Block, error] {
	m.mu.RLock()
	g := m.shuffles[job][attempt]
	m.mu.RUnlock()
	if g == nil {
		return func(yield func(Block, error) bool) {
			yield(nil, fmt.Errorf("%w: the shuffle output of attempt %d", ErrNotFound, attempt))
		}
	}
	return g.blocks(partition)
}

// RemoveShuffles frees all shuffle output of a job.
func (m *Manager) RemoveShuffles(job int64) {
	m.mu.Lock()
	groups := m.shuffles[job]
	delete(m.shuffles, job)
	m.mu.Unlock()
	for _, g := range groups {
		g.free()
	}
}
