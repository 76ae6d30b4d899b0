package endpoint

import (
	"context"

	"github.com/gnista-io/gnista/blockmanager"
	"github.com/gnista-io/gnista/rpc"
	"github.com/gnista-io/gnista/scheduler"
)

// RegisterBlockManager tells BlockManagerMaster how to reach an executor's blocks.
type RegisterBlockManager struct {
	Executor scheduler.ExecutorID
	Slave    rpc.Ref     // takes messages
	Server   rpc.Address // streams blocks
	UIPort   int         // of its metrics, on the same host; 0 if it serves none
}

// NewBlockManagerMaster returns BlockManagerMaster, which also streams the driver's own blocks.
func NewBlockManagerMaster(blocks *blockmanager.Manager, register func(RegisterBlockManager) error) rpc.Endpoint {
	e := answer(func(m RegisterBlockManager, _ rpc.Address) (bool, error) { return true, register(m) })
	server := NewBlockServer(blocks)
	e.Messages, e.Stream = append(e.Messages, server.Messages...), server.Stream
	return e
}

// Messages to BlockManagerSlave.
type (
	// RemoveShuffles frees what a job has left.
	RemoveShuffles struct{ Job scheduler.JobID }
	// RemoveBroadcast frees a broadcast.
	RemoveBroadcast struct{ ID int64 }
	// RemoveBlockManager says that another executor is lost, so that fetches from it fail at once.
	RemoveBlockManager struct{ Server rpc.Address }
)

// Slave is what stands behind BlockManagerSlave.
type Slave interface {
	RemoveShuffles(job scheduler.JobID)
	RemoveBroadcast(id int64)
	RemoveBlockManager(server rpc.Address)
}

// NewBlockManagerSlave returns the BlockManagerSlave that takes the driver's messages.
func NewBlockManagerSlave(s Slave) rpc.Endpoint {
	return rpc.Endpoint{
		Messages: []any{RemoveShuffles{}, RemoveBroadcast{}, RemoveBlockManager{}},
		Receive: func(_ context.Context, call *rpc.Call) error {
			switch m := call.Message.(type) {
			case RemoveShuffles:
				s.RemoveShuffles(m.Job)
			case RemoveBroadcast:
				s.RemoveBroadcast(m.ID)
			case RemoveBlockManager:
				s.RemoveBlockManager(m.Server)
			}
			return nil
		},
	}
}
