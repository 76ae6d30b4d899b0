package rpc

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/hashicorp/yamux"
)

// yamux copies every body into a buffer of its own before it writes it, on the one goroutine that
// limits a transfer. To spare large writes that copy, the real bytes are lent to the link, and
// yamux gets a stand-in of the same length, with which it frames and counts its window as ever. The
// link puts the real bytes behind each header, so the wire is the same. The stand-in is yamux's own
// buffer as last seen, and copying that onto itself is free. Were yamux to buffer in another way,
// the copy would be back, but nothing would break.
type loans struct {
	mu       sync.Mutex
	byStream map[uint32]*loan
	standIn  []byte // its content is never used
}

type loan struct {
	mu   sync.Mutex // held while the link reads rest
	rest []byte
}

var errLoanEnded = errors.New("a write was given up before it was sent")

// writeLent is Write without yamux's copy. Nothing else may write to the stream meanwhile.
func (s muxStream) writeLent(p []byte) error {
	all, lent := &s.conn.link.loans, &loan{rest: p}
	all.mu.Lock()
	if len(all.standIn) < len(p) {
		all.standIn = make([]byte, len(p))
	}
	if all.byStream == nil {
		all.byStream = map[uint32]*loan{}
	}
	all.byStream[s.StreamID()] = lent
	standIn := all.standIn[:len(p)]
	all.mu.Unlock()

	_, err := s.Write(standIn)

	lent.mu.Lock()
	lent.rest = nil
	lent.mu.Unlock()
	if errors.Is(err, yamux.ErrConnectionWriteTimeout) || errors.Is(err, yamux.ErrSessionShutdown) {
		return err // a frame may still be queued; the empty loan stays, so its stand-in is never sent
	}
	all.mu.Lock()
	delete(all.byStream, s.StreamID())
	all.mu.Unlock()
	return err
}

// find returns the loan for which body, behind this yamux header, stands in, or nil.
func (all *loans) find(header, body []byte) *loan {
	all.mu.Lock()
	defer all.mu.Unlock()
	lent := all.byStream[binary.BigEndian.Uint32(header[4:])]
	if lent != nil && reuseMuxBuffer {
		all.standIn = body[:cap(body)]
	}
	return lent
}

// pay hands the next n real bytes to send.
func (l *loan) pay(n int, send func([]byte) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n > len(l.rest) {
		return errLoanEnded
	}
	body := l.rest[:n]
	l.rest = l.rest[n:]
	return send(body)
}
