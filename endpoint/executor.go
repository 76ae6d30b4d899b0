package endpoint

import (
	"context"

	"github.com/gnista-io/gnista/rpc"
	"github.com/gnista-io/gnista/scheduler"
)

// Messages to CoarseGrainedExecutorBackend and LocalEndpoint.
type (
	// LaunchTask starts an attempt.
	LaunchTask struct {
		Attempt               scheduler.Attempt
		Epoch                 int64
		Parents               []int `msgpack:",omitempty"`
		Partitions            int   `msgpack:",omitempty"`
		StagePayload, Payload Payload
	}
	// KillTask stops an attempt, which still reports its end.
	KillTask struct{ Attempt scheduler.AttemptID }
	// StopExecutor ends the executor.
	StopExecutor struct{}
)

// Payload is a task's opaque bytes or, if they are too many for a message, the broadcast that holds them.
type Payload struct {
	Bytes     []byte `msgpack:",omitempty"`
	Broadcast int64  `msgpack:",omitempty"`
}

// Backend is what stands behind CoarseGrainedExecutorBackend and LocalEndpoint.
type Backend interface {
	LaunchTask(m LaunchTask)
	KillTask(id scheduler.AttemptID)
	// Stop is called with nil if the driver asked for it, and else with how the driver was lost.
	Stop(cause error)
}

// NewBackend returns CoarseGrainedExecutorBackend or LocalEndpoint.
func NewBackend(b Backend) rpc.Endpoint {
	return rpc.Endpoint{
		Messages:       []any{LaunchTask{}, KillTask{}, StopExecutor{}},
		OnDisconnected: func(_ rpc.Address, cause error) { b.Stop(cause) },
		Receive: func(_ context.Context, call *rpc.Call) error {
			switch m := call.Message.(type) {
			case LaunchTask:
				b.LaunchTask(m)
			case KillTask:
				b.KillTask(m.Attempt)
			case StopExecutor:
				b.Stop(nil)
			}
			return nil
		},
	}
}
