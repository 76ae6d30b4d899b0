package remote

import (
	"slices"
	"sync"
	"time"
)

// maxIdle keeps a connection between the batches of all but slow triggers, for which connecting costs little.
const maxIdle = time.Minute

// Pool keeps connections between tasks. It holds no more of them than were in use at once. The zero Pool is ready.
type Pool[C interface{ Close() }] struct {
	mu   sync.Mutex
	idle []*idle[C]
}

type idle[C any] struct {
	key        string
	connection C
	expiry     *time.Timer
}

// Take returns the connection that was last put under key, which is then the caller's.
func (p *Pool[C]) Take(key string) (connection C, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, entry := range slices.Backward(p.idle) {
		if entry.key == key && entry.expiry.Stop() {
			p.idle = slices.Delete(p.idle, i, i+1)
			return entry.connection, true
		}
	}
	return connection, false
}

// Put hands over a sound connection. The key must cover all that it was opened with, credentials too.
func (p *Pool[C]) Put(key string, connection C) {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry := &idle[C]{key: key, connection: connection}
	entry.expiry = time.AfterFunc(maxIdle, func() {
		p.mu.Lock()
		p.idle = slices.DeleteFunc(p.idle, func(other *idle[C]) bool { return other == entry })
		p.mu.Unlock()
		connection.Close()
	})
	p.idle = append(p.idle, entry)
}
