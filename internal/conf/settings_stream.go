package conf

import "time"

const streamArea Area = "Streaming"

// Settings of streaming queries and their checkpoints.
var (
	CheckpointRoot = streamArea.String("spark.sql.streaming.checkpointLocation", "",
		"A folder in which a query without the option `checkpointLocation` keeps its checkpoint, under its name.")
	NoDataBatches = streamArea.Bool("spark.sql.streaming.noDataMicroBatches.enabled", "true",
		"Run a batch without input when the watermark has moved, so that windows close.")
	WatermarkPolicy = streamArea.Enum("spark.sql.streaming.multipleWatermarkPolicy", "min",
		"Whether the slowest or the fastest of several inputs sets the watermark: `min` or `max`.", "min", "max")
	PollingDelay = streamArea.Duration("spark.sql.streaming.pollingDelay", "10ms",
		"How soon a query without a trigger looks for data again. The longer it is idle, the less often it looks, down to four times a second.", time.Millisecond).Where(Positive)
	RecentProgress = streamArea.Int("spark.sql.streaming.numRecentProgressUpdates", "100",
		"How many progress reports a query keeps.").Where(Between(1, 100_000))
	RetainBatches = streamArea.Int("spark.sql.streaming.minBatchesToRetain", "100",
		"How many batches a checkpoint keeps to rewind to, unless its limit on age or bytes is reached first.").Where(Between(1, 100_000))
	RetainAge = streamArea.Duration("gnista.checkpoint.retention.age", "0",
		"A checkpoint drops the batches that are older, but never its last; 0 for no limit.", time.Second).Where(NotNegative)
	RetainBytes = streamArea.Bytes("gnista.checkpoint.retention.bytes", "0",
		"A checkpoint drops its oldest batches while their state files take more, but never its last; 0 for no limit.", Byte).Where(NotNegative)
	LocalStateDir = streamArea.String("gnista.state.local.dir", "",
		"Where executors keep copies of state files, which a restarted executor reuses. By default only a checkpoint on an object store is copied, to the folder for temporary files.")
	LocalRetainBatches = streamArea.Int("gnista.state.local.retention.batches", "2",
		"A local copy that the current state no longer needs is deleted once it is this many batches old.").Where(NotNegative)
	LocalRetainAge = streamArea.Duration("gnista.state.local.retention.age", "0",
		"A local copy that the current state no longer needs is deleted once it is this old; 0 for no limit.", time.Second).Where(NotNegative)
	LocalRetainBytes = streamArea.Bytes("gnista.state.local.retention.bytes", "0",
		"Local copies that the current state no longer needs are deleted, oldest first, while all of an operator's take more; 0 for no limit.", Byte).Where(NotNegative)
	AllowLoss = streamArea.Bool("gnista.streaming.allowLoss", "false",
		"Let a changed query restart although it drops a source's position or an operator's state.")
)
