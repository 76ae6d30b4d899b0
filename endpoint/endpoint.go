// Package endpoint defines what a driver and its executors say to each other: the endpoints, under
// Spark's names, and their messages.
//
// Invariant: handlers only translate. They hold no state and never wait on another process, so a
// slow peer cannot take the dispatcher from heartbeats.
//
// The package serves Gnista's own processes. Programs that run jobs have no need of it.
package endpoint

// The endpoints of a driver.
const (
	DriverEndpoint          = "DriverEndpoint"
	HeartbeatReceiver       = "HeartbeatReceiver"
	MapOutputTrackerMaster  = "MapOutputTrackerMaster"
	BlockManagerMaster      = "BlockManagerMaster"
	OutputCommitCoordinator = "OutputCommitCoordinator"
	StateStoreCoordinator   = "StateStoreCoordinator"
)

// The endpoints of an executor. One that runs inside its driver takes tasks at LocalEndpoint.
const (
	CoarseGrainedExecutorBackend = "CoarseGrainedExecutorBackend"
	LocalEndpoint                = "LocalEndpoint"
	BlockManagerSlave            = "BlockManagerSlave"
)
