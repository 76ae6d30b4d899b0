package cluster

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/gnista-io/gnista/blockmanager"
	"github.com/gnista-io/gnista/endpoint"
)

// BroadcastID names data that every task may read. It is never 0.
type BroadcastID int64

// Broadcast offers data to tasks until Unbroadcast. The caller must not change it.
func (c *Cluster) Broadcast(data []byte) BroadcastID { return c.driver.broadcast(data) }

// Unbroadcast frees a broadcast everywhere.
func (c *Cluster) Unbroadcast(id BroadcastID) {
	c.driver.mu.Lock()
	defer c.driver.mu.Unlock()
	c.driver.unbroadcast(id)
}

func (id BroadcastID) blockName() string { return "broadcast_" + strconv.FormatInt(int64(id), 10) }

func (d *driver) broadcast(data []byte) BroadcastID {
	id := BroadcastID(d.lastBroadcast.Add(1))
	if err := d.blocks.Put(id.blockName(), Bytes(data)); err != nil {
		d.log.Warn("a broadcast stays in memory, over the budget", "error", err)
		d.blocks.Pin(id.blockName(), Bytes(data))
	}
	return id
}

// unbroadcast is called with d.mu held.
func (d *driver) unbroadcast(id BroadcastID) {
	d.blocks.Remove(id.blockName())
	for _, m := range d.members {
		if m.ready && d.remote {
			d.post(m, m.slave, endpoint.RemoveBroadcast{ID: int64(id)})
		}
	}
}

// broadcast returns a broadcast's data, fetching it from the driver the first time.
func (x *executor) broadcast(ctx context.Context, id BroadcastID) ([]byte, error) {
	b, err := x.blocks.Get(id.blockName())
	if errors.Is(err, blockmanager.ErrNotFound) && x.transfer != nil {
		select {
		case r := <-x.fetches.DoChan(id.blockName(), func() (any, error) { return x.fetchBroadcast(id) }):
			b, _ = r.Val.(Block)
			err = r.Err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read broadcast %d: %w", id, err)
	}
	return b.(Bytes), nil
}

func (x *executor) fetchBroadcast(id BroadcastID) (Block, error) {
	name := id.blockName()
	if b, err := x.blocks.Get(name); err == nil { // another fetch has just finished
		return b, nil
	}
	x.mu.Lock()
	x.broadcasts[id] = struct{}{}
	x.mu.Unlock()
	data, err := endpoint.FetchOne(x.ctx, x.at(endpoint.BlockManagerMaster), endpoint.FetchBlock{Name: name})
	if err == nil {
		err = x.blocks.Put(name, Bytes(data))
	}
	x.mu.Lock()
	_, wanted := x.broadcasts[id]
	x.mu.Unlock()
	if err != nil || !wanted {
		x.RemoveBroadcast(int64(id))
	}
	return Bytes(data), err
}

// RemoveBroadcast frees a broadcast.
func (x *executor) RemoveBroadcast(id int64) {
	x.mu.Lock()
	delete(x.broadcasts, BroadcastID(id))
	x.mu.Unlock()
	x.blocks.Remove(BroadcastID(id).blockName())
}
