package rpc

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A lane is the asking end of a yamux stream that carries messages to one endpoint and its replies
// back. A full inbox stops only its own lane, through yamux's window, and never a reply.
type lane struct {
	conn   *conn
	out    *outbox
	lastID atomic.Uint64
	oneWay atomic.Bool // a message has been sent whose arrival no reply confirms

	mu      sync.Mutex
	pending map[uint64]*ask // nil once the connection has ended
}

func (r *request) lane() (*lane, error) {
	c, err := r.connect(false)
	if err != nil {
		return nil, err
	}
	return c.laneTo(r.to.name)
}

func (l *lane) run() {
	stream, err := l.conn.openStream()
	if err != nil {
		return
	}
	l.conn.spawn(func() { l.out.writeTo(stream) })
	l.conn.close(l.readReplies(newDecoder(l.conn, stream)))
}

func (l *lane) readReplies(d *decoder) error {
	for {
		f, err := d.next()
		if err != nil {
			return l.conn.lost(err)
		}
		if f.kind != frameReply && f.kind != frameError {
			return l.conn.unexpected(f)
		}
		switch a := l.take(f.id); {
		case a == nil: // the asker has given up
		case f.kind == frameError:
			a.settle(d.failure())
		default:
			a.settle(d.decode(a.into))
		}
	}
}

func (l *lane) send(r *request, message any) error {
	e, err := l.conn.encodeRequest(frameSend, 0, r.to.name, message)
	if err != nil {
		return err
	}
	l.oneWay.Store(true)
	return l.out.putWhenRoom(e, r.waitForRoom)
}

func (l *lane) ask(a *ask, kind frameKind, message any) error {
	a.id = l.lastID.Add(1)
	e, err := l.conn.encodeRequest(kind, a.id, a.to.name, message)
	if err != nil {
		return err
	}
	l.mu.Lock()
	if l.pending != nil { // otherwise the outbox is closed too
		l.pending[a.id] = a
	}
	l.mu.Unlock()
	if err = l.out.putWhenRoom(e, a.waitForRoom); err != nil {
		l.take(a.id)
	}
	return err
}

// take removes a pending ask. Whoever gets it has the sole right to settle it.
func (l *lane) take(id uint64) *ask {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.pending[id]
	delete(l.pending, id)
	return a
}

// flush waits until the peer has all one-way messages in its inboxes, or ctx ends.
func (l *lane) flush(ctx context.Context) {
	if !l.oneWay.Load() {
		return
	}
	env := l.conn.env
	a := &ask{request: request{ctx, Ref{env: env}, &env.ask, time.Now()}, into: new(any), answered: make(chan struct{})}
	if l.ask(a, frameFlush, true) == nil {
		_ = a.wait(a.answered, "no reply from") // the connection closes next in any case
	}
}

func (l *lane) fail(err error) {
	l.mu.Lock()
	pending := l.pending
	l.pending = nil
	l.mu.Unlock()
	for _, a := range pending {
		a.settle(err)
	}
}
