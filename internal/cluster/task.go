package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/gnista-io/gnista/blockmanager"
	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/rpc"
)

type (
	// Block is an immutable piece of a shuffle. In the writer's process the reader gets the very
	// same value, unless it was spilled; from disk or the network it gets Bytes, which it may keep.
	Block = blockmanager.Block
	// Bytes is a block that is its own encoding.
	Bytes = blockmanager.Bytes
)

// ErrCommitDenied is the answer of CanCommit to an attempt that has been given up.
var ErrCommitDenied = errors.New("this attempt has been given up, so it may not commit")

// Task is one attempt of a task. Its methods are safe for concurrent use until Run returns.
type Task struct {
	Stage, Index          int
	Attempt               int64  // unique in the application
	StagePayload, Payload []byte // not to be changed

	x           *executor
	launch      endpoint.LaunchTask
	out         *blockmanager.ShuffleWriter
	fetchFailed atomic.Pointer[FetchError]
}

// WriteShuffle adds a block to a reduce partition. A partition's blocks keep their order.
func (t *Task) WriteShuffle(partition int, b Block) error {
	if partition < 0 || partition >= t.launch.Partitions {
		return &TaskError{Permanent: true, Message: fmt.Sprintf("stage %d has %d partitions and cannot write to partition %d", t.Stage, t.launch.Partitions, partition)}
	}
	t.x.metrics.shuffle["written"].Add(float64(b.Size()))
	return t.out.Write(partition, b)
}

// Broadcast returns a broadcast's data, which is fetched once for each executor and must not be changed.
func (t *Task) Broadcast(ctx context.Context, id BroadcastID) ([]byte, error) {
	return t.x.broadcast(ctx, id)
}

// CanCommit returns nil if this attempt may commit the task's output. One attempt is allowed at a
// time; another is only once that one has failed or been given up.
func (t *Task) CanCommit(ctx context.Context) error {
	allowed, err := rpc.Ask[bool](ctx, t.x.at(endpoint.OutputCommitCoordinator), endpoint.AskPermissionToCommitOutput{Attempt: t.launch.Attempt.ID})
	if err == nil && !allowed {
		return ErrCommitDenied
	}
	return err
}
