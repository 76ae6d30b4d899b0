package endpoint

import (
	"context"

	"github.com/gnista-io/gnista/rpc"
	"github.com/gnista-io/gnista/scheduler"
)

// Messages to DriverEndpoint.
type (
	// RegisterExecutor asks to join. ID is 0 unless the driver launched the executor.
	RegisterExecutor struct {
		ID         scheduler.ExecutorID
		Cores, PID int
		Backend    rpc.Ref
	}
	// RegisteredExecutor answers RegisterExecutor.
	RegisteredExecutor struct {
		ID       scheduler.ExecutorID
		Settings map[string]string
		Host     string // the executor's address as the driver sees it
	}
	// LaunchedExecutor says that a registered executor is ready for tasks.
	LaunchedExecutor struct{ ID scheduler.ExecutorID }
	// StatusUpdate reports the end of an attempt.
	StatusUpdate struct {
		Attempt  scheduler.AttemptID
		Result   []byte   `msgpack:",omitempty"`
		Indirect bool     `msgpack:",omitempty"` // the result must be fetched, with FetchResult
		Wrote    bool     `msgpack:",omitempty"` // the attempt left shuffle output
		Failure  *Failure `msgpack:",omitempty"`
	}
)

// Failure says why an attempt failed.
type Failure struct {
	Message   string
	Detail    []byte
	Permanent bool
	Fetch     *scheduler.FetchFailed
}

// Driver is what stands behind DriverEndpoint.
type Driver interface {
	RegisterExecutor(m RegisterExecutor, from rpc.Address) (RegisteredExecutor, error)
	LaunchedExecutor(id scheduler.ExecutorID)
	StatusUpdate(m StatusUpdate)
	Disconnected(peer rpc.Address, cause error)
}

// NewDriver returns DriverEndpoint.
func NewDriver(d Driver) rpc.Endpoint {
	e := answer(d.RegisterExecutor)
	e.Messages = append(e.Messages, LaunchedExecutor{}, StatusUpdate{})
	e.OnDisconnected = d.Disconnected
	e.Receive = func(_ context.Context, call *rpc.Call) error {
		switch m := call.Message.(type) {
		case LaunchedExecutor:
			d.LaunchedExecutor(m.ID)
		case StatusUpdate:
			d.StatusUpdate(m)
		default:
			return rpc.ErrBadMessage
		}
		return nil
	}
	return e
}

// answer returns an endpoint that replies to asks of type M.
func answer[M, R any](handle func(m M, from rpc.Address) (R, error)) rpc.Endpoint {
	var zero M
	return rpc.Endpoint{
		Messages: []any{zero},
		ReceiveAndReply: func(_ context.Context, call *rpc.Call) (any, error) {
			m, ok := call.Message.(M)
			if !ok {
				return nil, rpc.ErrBadMessage
			}
			return handle(m, call.From)
		},
	}
}
