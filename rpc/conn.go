package rpc

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	// maxConnections leaves room for thousands of peers with two connections each.
	maxConnections = 1 << 14
	// maxLanes is how many endpoints of a peer get a lane of their own. Further ones share.
	maxLanes = 64
	// maxStreams bounds the yamux streams of a connection, each of which may buffer a window.
	maxStreams = 1024
	// bulkWindowBytes is the yamux window on a connection for streams. Half of it must outlast the
	// trip of a window update, or the sender idles.
	bulkWindowBytes = 8 << 20
	// pingsPerTimeout is how many pings go unanswered before a connection counts as dead.
	pingsPerTimeout = 4
)

// A conn is a yamux session with a peer that has passed the handshake.
type conn struct {
	env     *Env
	peer    Address
	bulk    bool // for streams only
	io      gate
	link    *link
	session *yamux.Session
	done    chan struct{}
	spare   chan pipe
	readers sync.WaitGroup // the goroutines that may still put messages in inboxes

	mu       sync.RWMutex
	err      error // why it ended
	lanes    map[string]*lane
	shared   []*lane // the values of lanes, in the order of their making
	outboxes []*outbox
}

// addConn starts a session on a link. The caller must run the conn.
func (e *Env) addConn(l *link, bulk, dialed bool) (*conn, error) {
	cfg := yamux.DefaultConfig()
	cfg.EnableKeepAlive = false // one late ping would close a slow link; watch counts any byte as life
	cfg.ConnectionWriteTimeout = e.idle.after
	cfg.StreamCloseTimeout = e.idle.after
	cfg.StreamOpenTimeout = 0
	cfg.LogOutput = io.Discard
	if bulk {
		cfg.MaxStreamWindowSize = bulkWindowBytes
	}
	start := yamux.Server
	if dialed {
		start = yamux.Client
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closing {
		return nil, ErrClosed
	}
	if len(e.conns) >= maxConnections {
		return nil, refuse("overload", "there are %d connections already", maxConnections)
	}
	session, err := start(l, cfg)
	if err != nil {
		return nil, err
	}
	c := &conn{
		env: e, peer: l.peer, bulk: bulk, io: l.io, link: l, session: session,
		done: make(chan struct{}), spare: make(chan pipe, maxSpareStreams), lanes: map[string]*lane{},
	}
	e.conns[c] = struct{}{}
	return c, nil
}

// run serves the connection until it ends.
func (c *conn) run() {
	c.spawn(c.watch)
	c.announce(func(in *inbox) func() {
		if in.OnConnected == nil {
			return nil
		}
		return func() { in.OnConnected(c.peer) }
	})
	c.close(c.accept())
	c.readers.Wait()
	c.announce(func(in *inbox) func() {
		if in.OnDisconnected == nil {
			return nil
		}
		return func() { in.OnDisconnected(c.peer, c.cause()) }
	})
	c.env.mu.Lock()
	defer c.env.mu.Unlock()
	delete(c.env.conns, c)
}

func (c *conn) accept() error {
	for {
		stream, err := c.session.AcceptStream()
		if err != nil {
			return c.lost(err)
		}
		if c.session.NumStreams() > maxStreams {
			return c.env.refuseFrame("too_many_streams", c.peer, errorf(ErrDisconnected, "more than %d streams are open with %s", maxStreams, c.peer))
		}
		c.readers.Go(func() { c.serve(c.wrap(stream)) })
	}
}

func (c *conn) announce(event func(*inbox) func()) {
	if c.bulk {
		return
	}
	for _, in := range c.env.allInboxes() {
		if hook := event(in); hook != nil {
			_ = in.post(&Call{event: hook}, waitForEver) // a stopped endpoint needs no news
		}
	}
}

// spawn runs f on a goroutine that Env.Close waits for. The caller is on such a goroutine itself,
// or holds c.mu while the conn is open.
func (c *conn) spawn(f func()) { c.env.goroutines.Go(f) }

// watch closes the connection once nothing has arrived for spark.rpc.io.connectionTimeout. It
// counts ticks rather than time, so that a process that was itself frozen does not blame its peer.
func (c *conn) watch() {
	ticker := time.NewTicker(max(c.env.idle.after/pingsPerTimeout, time.Millisecond))
	defer ticker.Stop()
	for silent := 0; silent < pingsPerTimeout; silent++ {
		c.link.heard.Store(false)
		select {
		case <-c.done:
			return
		case <-ticker.C:
		}
		if c.link.heard.Load() {
			silent = -1
		}
		c.spawn(func() { _, _ = c.session.Ping() })
		c.dropSpares()
	}
	silence := c.env.expired(c.env.idle, "nothing came from "+c.peer.String())
	c.close(c.env.refuseFrame("silent", c.peer, errorf(ErrDisconnected, "%v", silence)))
}

// close ends the connection, if it has not ended, and fails all that waits on it with cause.
func (c *conn) close(cause error) {
	c.mu.Lock()
	if c.err != nil {
		c.mu.Unlock()
		return
	}
	c.err = cause
	c.mu.Unlock()
	close(c.done)
	for _, o := range c.outboxes {
		o.close()
	}
	for _, l := range c.shared {
		l.fail(cause)
	}
	c.link.open.expire()
	c.session.Close()
}

func (c *conn) cause() error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.err
}

// lost turns an error of yamux into one that names the real cause.
func (c *conn) lost(err error) error {
	if cause := c.cause(); cause != nil {
		return cause
	}
	if broken := c.link.broken.Load(); broken != nil {
		return broken
	}
	switch {
	case errors.Is(err, yamux.ErrConnectionWriteTimeout):
		return errorf(ErrDisconnected, "%v", c.env.expired(c.env.idle, "nothing could be written to "+c.peer.String()))
	case errors.Is(err, io.EOF), errors.Is(err, yamux.ErrSessionShutdown):
		return errorf(ErrDisconnected, "%s closed the connection", c.peer)
	}
	return errorf(ErrDisconnected, "lost the connection with %s: %v", c.peer, err)
}

func (c *conn) unexpected(f frame) error {
	return c.env.refuseFrame("unexpected", c.peer, errorf(ErrDisconnected, "%s sent a frame of kind %d out of place", c.peer, f.kind))
}

func (c *conn) laneTo(endpoint string) (*lane, error) {
	c.mu.RLock()
	l := c.lanes[endpoint]
	c.mu.RUnlock()
	if l != nil {
		return l, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.err != nil:
		return nil, c.err
	case c.lanes[endpoint] != nil:
		return c.lanes[endpoint], nil
	case len(c.shared) == maxLanes:
		return c.shared[crc32.ChecksumIEEE([]byte(endpoint))%maxLanes], nil
	}
	l = &lane{conn: c, out: newOutbox(c), pending: map[uint64]*ask{}}
	c.lanes[endpoint], c.shared, c.outboxes = l, append(c.shared, l), append(c.outboxes, l.out)
	c.spawn(l.run)
	return l, nil
}

func (c *conn) addOutbox() *outbox {
	o := newOutbox(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		o.close()
	} else {
		c.outboxes = append(c.outboxes, o)
	}
	return o
}

func (c *conn) queues() ([]*lane, []*outbox) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Clone(c.shared), slices.Clone(c.outboxes)
}

// flush waits until what is queued has left, or ctx ends.
func (c *conn) flush(ctx context.Context) {
	lanes, outboxes := c.queues()
	for _, l := range lanes {
		l.flush(ctx)
	}
	r := request{ctx, Ref{env: c.env}, &c.env.ask, time.Now()}
	for _, o := range outboxes {
		if o.awaitBelow(1, r.waitForRoom) != nil {
			return
		}
	}
}

func (c *conn) openStream() (muxStream, error) {
	stream, err := c.session.OpenStream()
	if err != nil {
		c.close(c.lost(err))
		return muxStream{}, c.cause()
	}
	return c.wrap(stream), nil
}
