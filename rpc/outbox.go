package rpc

import (
	"io"
	"sync"
)

// maxOutboxBytes is where senders start to wait. It is several yamux windows, so the link stays busy.
const maxOutboxBytes = 1 << 20

// An outbox queues encoded frames for one direction of a yamux stream. Its writer takes all that
// has gathered at once, so many callers share a system call.
type outbox struct {
	conn *conn
	wake chan struct{}

	mu      sync.Mutex
	queued  []byte
	writing int // bytes that the writer has taken
	moved   signal
	closed  bool
}

func newOutbox(c *conn) *outbox { return &outbox{conn: c, wake: make(chan struct{}, 1)} }

// put queues a frame, whatever the bound, and releases its encoder.
func (o *outbox) put(e *encoder) error {
	o.mu.Lock()
	return o.putAndUnlock(e)
}

// putWhenRoom is put that first waits until the outbox is below its bound.
func (o *outbox) putWhenRoom(e *encoder, wait func(<-chan struct{}) error) error {
	if err := o.lockBelow(maxOutboxBytes, wait); err != nil {
		e.release()
		return err
	}
	return o.putAndUnlock(e)
}

func (o *outbox) putAndUnlock(e *encoder) error {
	defer e.release()
	if o.closed {
		o.mu.Unlock()
		return o.conn.cause()
	}
	first := len(o.queued) == 0
	o.queued = append(o.queued, e.Bytes()...)
	o.mu.Unlock()
	if first {
		o.nudge()
	}
	return nil
}

// awaitBelow waits until fewer than limit bytes are unwritten, or the outbox is closed.
func (o *outbox) awaitBelow(limit int, wait func(<-chan struct{}) error) error {
	err := o.lockBelow(limit, wait)
	if err == nil {
		o.mu.Unlock()
	}
	return err
}

func (o *outbox) lockBelow(limit int, wait func(<-chan struct{}) error) error {
	o.mu.Lock()
	for !o.closed && len(o.queued)+o.writing >= limit {
		moved := o.moved.next()
		o.mu.Unlock()
		if err := wait(moved); err != nil {
			return err
		}
		o.mu.Lock()
	}
	return nil
}

func (o *outbox) depth() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.queued) + o.writing
}

func (o *outbox) nudge() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// close is for when the connection has ended.
func (o *outbox) close() {
	o.mu.Lock()
	o.closed, o.queued = true, nil
	o.moved.fire()
	o.mu.Unlock()
	o.nudge()
}

// writeTo writes frames to stream until the connection ends.
func (o *outbox) writeTo(stream io.Writer) {
	var batch []byte
	for {
		o.mu.Lock()
		batch, o.queued = o.queued, batch[:0]
		o.writing = len(batch)
		o.moved.fire()
		closed := o.closed
		o.mu.Unlock()
		if closed {
			return
		}
		if len(batch) == 0 {
			<-o.wake
		} else if _, err := stream.Write(batch); err != nil {
			o.conn.close(o.conn.lost(err))
			return
		}
		if cap(batch) > keptBufferBytes {
			batch = nil
		}
	}
}
