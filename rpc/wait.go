package rpc

import (
	"context"
	"sync"
	"time"
)

// A gate bounds how many goroutines do one kind of work at once.
type gate chan struct{}

func (g gate) enter() { g <- struct{}{} }
func (g gate) leave() { <-g }

// A signal wakes all who wait for a change. Its owner's lock guards it.
type signal struct{ ch chan struct{} }

func (s *signal) next() <-chan struct{} {
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

func (s *signal) fire() {
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}

// A turn is a handler's place in the dispatcher. The handler lends it out while it waits for
// another endpoint, which could otherwise never get one.
type turn struct {
	gate gate

	mu      sync.Mutex
	running bool // a handler is running; its context may outlive it
	held    bool
}

type turnKey struct{}

func (t *turn) begin() {
	t.gate.enter()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running, t.held = true, true
}

func (t *turn) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held {
		t.gate.leave()
	}
	t.running, t.held = false, false
}

func (t *turn) lend() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	held := t.held
	if held {
		t.held = false
		t.gate.leave()
	}
	return held
}

func (t *turn) reclaim() {
	t.gate.enter()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running && !t.held {
		t.held = true
	} else {
		t.gate.leave()
	}
}

// A request is one Send, Ask or Open on its way. All its waits share one deadline.
type request struct {
	ctx   context.Context
	to    Ref
	limit *timeout
	start time.Time
}

// timers saves an allocation on every ask. Those in the pool are stopped.
var timers = sync.Pool{New: func() any { return time.NewTimer(time.Hour) }}

// wait blocks until ready is. missing completes "... spark://name@host:port within 120s".
func (r *request) wait(ready <-chan struct{}, missing string) error {
	if t, ok := r.ctx.Value(turnKey{}).(*turn); ok && t.lend() {
		defer t.reclaim()
	}
	timer := timers.Get().(*time.Timer)
	defer timers.Put(timer)
	defer timer.Stop()
	timer.Reset(r.limit.after - time.Since(r.start))
	select {
	case <-ready:
		return nil
	case <-r.ctx.Done():
		return r.ctx.Err()
	case <-timer.C:
		return r.to.env.expired(*r.limit, missing+" "+r.to.String())
	}
}

func (r *request) waitForRoom(room <-chan struct{}) error {
	return r.wait(room, "no room in the queue to")
}
