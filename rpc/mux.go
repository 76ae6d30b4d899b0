package rpc

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

// A muxStream is a yamux stream that closes its connection when a write times out. yamux may or
// may not still send such a write, window updates included, so no stream can be trusted after it.
type muxStream struct {
	*yamux.Stream
	conn *conn
}

func (c *conn) wrap(stream *yamux.Stream) muxStream {
	c.link.open.add(stream)
	return muxStream{stream, c}
}

func (s muxStream) Close() error {
	s.conn.link.open.remove(s.Stream)
	return s.Stream.Close()
}

func (s muxStream) Read(p []byte) (int, error) {
	n, err := s.Stream.Read(p)
	if err != nil && errors.Is(err, yamux.ErrTimeout) && s.conn.link.open.expired.Load() {
		// The deadline of expire may have overtaken the peer's last bytes.
		if n, err = s.Stream.Read(p); errors.Is(err, yamux.ErrTimeout) {
			err = io.EOF
		}
	}
	return s.check(n, err)
}

func (s muxStream) Write(p []byte) (int, error) { return s.check(s.Stream.Write(p)) }

func (s muxStream) check(n int, err error) (int, error) {
	if err != nil && errors.Is(err, yamux.ErrConnectionWriteTimeout) {
		s.conn.close(s.conn.lost(err))
	}
	return n, err
}

// abandon wakes this end's reader, which a half-close alone does not, and tells the other end.
func (s muxStream) abandon() {
	_ = s.SetDeadline(time.Now())
	s.Close()
}

// openStreams are the yamux streams of a link. When a session shuts down, those who wait on its
// streams spin until it has closed each in turn, and a few hundred of them starve it for a minute.
// So whatever will end the session first sends them away, with a deadline in the past.
type openStreams struct {
	mu      sync.Mutex
	all     map[*yamux.Stream]struct{}
	expired atomic.Bool
}

func (o *openStreams) add(s *yamux.Stream) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.all == nil {
		o.all = map[*yamux.Stream]struct{}{}
	}
	o.all[s] = struct{}{}
	if o.expired.Load() {
		_ = s.SetDeadline(time.Now())
	}
}

func (o *openStreams) remove(s *yamux.Stream) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.all, s)
}

func (o *openStreams) expire() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.expired.Swap(true) {
		return
	}
	for s := range o.all {
		_ = s.SetDeadline(time.Now())
	}
}
