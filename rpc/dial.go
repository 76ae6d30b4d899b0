package rpc

import (
	"context"
	"errors"
	"syscall"
	"time"
)

// A listener whose queue overflowed may reset a connection that it never saw. Nothing has been
// sent by then, so it is safe to try again, with pauses that grow by redialPause.
const (
	maxRedials  = 5
	redialPause = 20 * time.Millisecond
)

// A route is one of the two connections that an Env keeps to a peer.
type route struct {
	to   Address
	bulk bool
}

// A dial is the making of a connection, which all who need it meanwhile share.
type dial struct {
	cancel context.CancelFunc
	done   chan struct{}
	conn   *conn
	err    error
}

// over reports whether the dial has failed or its connection has ended.
func (d *dial) over() bool {
	return isClosed(d.done) && (d.err != nil || isClosed(d.conn.done))
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// connect returns the connection for r, opening one if there is none.
func (r *request) connect(bulk bool) (*conn, error) {
	if r.to.back != nil {
		return r.to.back, nil
	}
	d, err := r.to.env.dialFor(route{r.to.address, bulk})
	if err == nil && !isClosed(d.done) {
		err = r.wait(d.done, "no connection to")
	}
	if err != nil {
		return nil, err
	}
	return d.conn, d.err
}

func (e *Env) dialFor(r route) (*dial, error) {
	e.mu.RLock()
	d := e.dials[r]
	e.mu.RUnlock()
	if d != nil && !d.over() {
		return d, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if d := e.dials[r]; d != nil && !d.over() {
		return d, nil
	}
	if e.closing {
		return nil, ErrClosed
	}
	ctx, cancel := context.WithTimeout(e.ctx, e.connect.after)
	d = &dial{cancel: cancel, done: make(chan struct{})}
	e.dials[r] = d
	e.goroutines.Go(func() {
		d.conn, d.err = e.open(ctx, r)
		cancel()
		close(d.done)
		if d.err == nil {
			d.conn.run()
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.dials[r] == d {
			delete(e.dials, r)
		}
	})
	return d, nil
}

func (e *Env) open(ctx context.Context, r route) (*conn, error) {
	c, err := e.openOnce(ctx, r)
	for try := 1; try <= maxRedials && (errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)); try++ {
		time.Sleep(time.Duration(try) * redialPause)
		c, err = e.openOnce(ctx, r)
	}
	if err == nil {
		return c, nil
	}
	if why, ok := errors.AsType[*refusal](err); ok {
		e.refuseHandshake(r.to, why)
		return nil, errorf(ErrRefused, "connect to %s: %v", r.to, why)
	}
	if deadline, _ := ctx.Deadline(); !time.Now().Before(deadline) {
		return nil, e.expired(e.connect, "no connection to "+r.to.String())
	}
	if e.ctx.Err() != nil {
		return nil, ErrClosed
	}
	return nil, errorf(ErrDisconnected, "connect to %s: %v", r.to, err)
}

func (e *Env) openOnce(ctx context.Context, r route) (*conn, error) {
	socket, err := e.dialer(ctx, "tcp", r.to.String())
	if err != nil {
		return nil, err
	}
	unwatch := context.AfterFunc(ctx, func() { socket.Close() })
	l := &link{env: e, socket: socket, peer: r.to, io: e.clientIO}
	err = l.greet(r.bulk)
	if !unwatch() {
		return nil, ctx.Err()
	}
	var c *conn
	if err == nil {
		c, err = e.addConn(l, r.bulk, true)
	}
	if err != nil {
		socket.Close()
	}
	return c, err
}
