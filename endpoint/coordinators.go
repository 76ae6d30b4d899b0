package endpoint

import (
	"github.com/gnista-io/gnista/rpc"
	"github.com/gnista-io/gnista/scheduler"
)

// Heartbeat asks HeartbeatReceiver whether the executor still counts as live.
type Heartbeat struct{ Executor scheduler.ExecutorID }

// NewHeartbeatReceiver returns HeartbeatReceiver.
func NewHeartbeatReceiver(beat func(scheduler.ExecutorID) (live bool)) rpc.Endpoint {
	return answer(func(m Heartbeat, _ rpc.Address) (bool, error) { return beat(m.Executor), nil })
}

// GetMapOutputStatuses asks MapOutputTrackerMaster where a stage's shuffle output is.
type GetMapOutputStatuses struct {
	Job   scheduler.JobID
	Stage int
}

// MapOutputStatuses answers GetMapOutputStatuses.
type MapOutputStatuses struct {
	Outputs scheduler.MapOutputs
	Servers map[scheduler.ExecutorID]rpc.Address // where each executor's BlockManagerSlave streams blocks
}

// NewMapOutputTrackerMaster returns MapOutputTrackerMaster.
func NewMapOutputTrackerMaster(locate func(GetMapOutputStatuses) (MapOutputStatuses, error)) rpc.Endpoint {
	return answer(func(m GetMapOutputStatuses, _ rpc.Address) (MapOutputStatuses, error) { return locate(m) })
}

// AskPermissionToCommitOutput asks OutputCommitCoordinator whether an attempt may commit.
type AskPermissionToCommitOutput struct{ Attempt scheduler.AttemptID }

// NewOutputCommitCoordinator returns OutputCommitCoordinator.
func NewOutputCommitCoordinator(canCommit func(scheduler.AttemptID) bool) rpc.Endpoint {
	return answer(func(m AskPermissionToCommitOutput, _ rpc.Address) (bool, error) { return canCommit(m.Attempt), nil })
}

// GetLocation asks StateStoreCoordinator which executor a stateful task prefers; 0 is none.
type GetLocation struct {
	Affinity string
	Index    int
}

// NewStateStoreCoordinator returns StateStoreCoordinator.
func NewStateStoreCoordinator(home func(affinity string, index int) scheduler.ExecutorID) rpc.Endpoint {
	return answer(func(m GetLocation, _ rpc.Address) (scheduler.ExecutorID, error) {
		return home(m.Affinity, m.Index), nil
	})
}
