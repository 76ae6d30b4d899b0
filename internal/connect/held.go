package connect

import (
	"github.com/google/uuid"

	"github.com/gnista-io/gnista/internal/sql/plan"
)

// The rows that a session keeps in the block manager for its client.

// remote is rows that the client knows by an id: a checkpoint, a batch of foreachBatch, or a large upload.
type remote struct {
	plan    plan.Node
	release func()
}

// addRemote returns the id of a new cached_remote_relation. release runs when that is removed, or the session ends.
func (c *client) addRemote(rows plan.Node, release func()) string {
	id := uuid.NewString()
	c.putRemote(id, remote{rows, release})
	return id
}

// putRemote returns what the id stands for, which is not r if another request was quicker.
func (c *client) putRemote(id string, r remote) plan.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, known := c.remotes[id]; known || c.closed {
		r.release()
		if known {
			return old.plan
		}
	} else {
		c.remotes[id] = r
	}
	return r.plan
}

func (c *client) remote(id string) plan.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.remotes[id].plan
}

func (c *client) removeRemote(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r, ok := c.remotes[id]; ok {
		r.release()
		delete(c.remotes, id)
	}
}

func (c *client) releaseRows() {
	c.unpersistAll()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.remotes {
		r.release()
	}
	clear(c.remotes)
}
