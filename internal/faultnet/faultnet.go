// Package faultnet gives tests TCP connections that can be recorded, stalled, slowed and edited,
// and ways to observe what the other end makes of that.
//
// Invariant: until it is told otherwise, a Network passes every byte on unchanged.
package faultnet

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"
)

// slowChunkBytes is how much of a slow link one connection takes before the next has a turn.
const slowChunkBytes = 16 << 10

// Network affects both directions of the connections that it has dialled. The zero value is ready.
type Network struct {
	// Record keeps all traffic, for Carried.
	Record bool
	// BytesPerSecond, if set, is shared by all connections.
	BytesPerSecond int

	link sync.Mutex // held while the slow link carries a chunk

	mu      sync.Mutex
	traffic []*bytes.Buffer
	resumed chan struct{} // nil unless stalled
	reads   bool          // are stalled too
	edit    func(written []byte, to net.Conn)
}

// Dial is for rpc.Config.Dial.
func (n *Network) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: socket, net: n, closed: make(chan struct{})}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.traffic = append(n.traffic, &c.read, &c.written)
	return c, nil
}

// Carried reports whether text has passed on any connection.
func (n *Network) Carried(text string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, b := range n.traffic {
		if bytes.Contains(b.Bytes(), []byte(text)) {
			return true
		}
	}
	return false
}

// Stall holds back all traffic, and the closing of sockets too, until resume is called.
func (n *Network) Stall() (resume func()) { return n.stall(true) }

// StallWrites is Stall that lets what the other ends write through.
func (n *Network) StallWrites() (resume func()) { return n.stall(false) }

func (n *Network) stall(reads bool) (resume func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	resumed := make(chan struct{})
	n.resumed, n.reads = resumed, reads
	return sync.OnceFunc(func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.resumed = nil
		close(resumed)
	})
}

// Edit hands a copy of each later write to edit, which writes to the socket what it pleases.
func (n *Network) Edit(edit func(written []byte, to net.Conn)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.edit = edit
}

type conn struct {
	net.Conn
	net           *Network
	read, written bytes.Buffer
	closed        chan struct{}
	closeOnce     sync.Once
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if !c.carry(p[:n], &c.read) {
		return 0, net.ErrClosed
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	if !c.carry(p, &c.written) {
		return 0, net.ErrClosed
	}
	c.net.mu.Lock()
	edit := c.net.edit
	c.net.mu.Unlock()
	if edit == nil {
		return c.Conn.Write(p)
	}
	edit(bytes.Clone(p), c.Conn)
	return len(p), nil
}

// carry takes as long as the network needs for p, and reports whether the connection is still open.
func (c *conn) carry(p []byte, record *bytes.Buffer) bool {
	n := c.net
	n.mu.Lock()
	if n.Record {
		record.Write(p)
	}
	resumed, spared := n.resumed, record == &c.read && !n.reads
	n.mu.Unlock()
	if resumed != nil && !spared {
		select {
		case <-resumed:
		case <-c.closed:
			return false
		}
	}
	for left := len(p); left > 0 && n.BytesPerSecond > 0; left -= slowChunkBytes {
		n.link.Lock()
		time.Sleep(time.Duration(min(left, slowChunkBytes)) * time.Second / time.Duration(n.BytesPerSecond))
		n.link.Unlock()
	}
	return true
}

func (c *conn) Close() error {
	c.closeOnce.Do(func() {
		close(c.closed)
		c.net.mu.Lock()
		resumed := c.net.resumed
		c.net.mu.Unlock()
		if resumed == nil {
			c.Conn.Close()
			return
		}
		_ = c.SetDeadline(time.Now())
		go func() {
			<-resumed
			c.Conn.Close()
		}()
	})
	return nil
}
