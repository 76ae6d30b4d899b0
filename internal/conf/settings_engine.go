package conf

const engineArea Area = "Plans and memory"

// Settings of how queries are planned and how much memory they take.
var (
	ShufflePartitions = engineArea.Int("spark.sql.shuffle.partitions", "0",
		"The tasks after a shuffle; 0 is the application's cores, and at most 1024 are used. A stream may restart with any number.").Where(NotNegative)
	BroadcastThreshold = engineArea.Bytes("spark.sql.autoBroadcastJoinThreshold", "10m",
		"A join's side that reads at most this much is sent to every executor; -1 for never.", Byte)
	MaxResultSize = engineArea.Bytes("spark.driver.maxResultSize", "1g",
		"The most that a query may bring to the driver, to print, cache or broadcast; 0 for no limit.", Byte).Where(NotNegative)
	OperatorMemoryFraction = engineArea.Float("gnista.operators.memoryFraction", "0.15",
		"The share of `spark.executor.memory`, split among its cores, that a sort, join or aggregate gathers before it spills.").Where(Between(0.0, 1.0))
	StateMemoryFraction = engineArea.Float("gnista.state.memoryFraction", "0.1",
		"The share of `spark.executor.memory` for streams' state; the rest of it is read from disk.").Where(Between(0.0, 1.0))
)
