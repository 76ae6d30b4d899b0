package conf

import "time"

const cluster Area = "Cluster"

// Settings of the driver, its executors and their tasks.
var (
	Master = cluster.String("spark.master", "local[*]",
		"Where tasks run, if `--master` does not say.")
	DriverHost = cluster.String("spark.driver.host", "127.0.0.1",
		"The address at which executors reach the driver.")
	DriverBindAddress = cluster.String("spark.driver.bindAddress", "",
		"The address on which the driver listens.").FallsBackTo(DriverHost)
	DriverPort = cluster.Int("spark.driver.port", "0",
		"The port on which the driver listens; 0 takes a free one.").Where(Between(0, 65535))
	ExecutorMemory = cluster.Bytes("spark.executor.memory", "1g",
		"The memory from which an executor's budgets are taken. A bare number is MiB.", MiB).Where(Positive)
	BlockMemoryFraction = cluster.Float("gnista.blocks.memoryFraction", "0.1",
		"The share of `spark.executor.memory` for shuffle, broadcast and cached blocks; the rest of them go to disk.").Where(Between(0.0, 1.0))
	LocalDir = cluster.String("spark.local.dir", "",
		"Where scratch folders are made; by default the system's folder for temporary files. Of a list, the first is used.")
	HeartbeatInterval = cluster.Duration("spark.executor.heartbeatInterval", "10s",
		"The time between an executor's heartbeats; at most a third of `spark.network.timeout` is used.", time.Millisecond).Where(Positive)
	RegistrationTimeout = cluster.Duration("spark.scheduler.maxRegisteredResourcesWaitingTime", "30s",
		"How long an executor that the driver launched may take to register.", time.Millisecond).Where(Positive)
	MaxExecutorRetries = cluster.Int("spark.deploy.maxExecutorRetries", "10",
		"How many launches in a row may fail to register before an executor is given up.").Where(Positive)
	TaskMaxFailures = cluster.Int("spark.task.maxFailures", "4",
		"How often one task may fail before its job does; lost executors do not count. Unless this is set, `local[N]` tries again only after the death of a Python worker.").Where(Positive)
	TaskMaxExecutorLosses = cluster.Int("gnista.task.maxExecutorLosses", "100",
		"How many executors may die under one task before its job fails, in case the task is what kills them.").Where(Positive)
	StageMaxAttempts = cluster.Int("spark.stage.maxConsecutiveAttempts", "4",
		"How often in a row a stage may fail to fetch from executors that stay alive before its job fails.").Where(Positive)
	LocalityWait = cluster.Duration("spark.locality.wait", "3s",
		"How long a task waits for the executor that holds its state before it takes another.", time.Millisecond).Where(NotNegative)
	MaxDirectResultSize = cluster.Bytes("spark.task.maxDirectResultSize", "1m",
		"A task's result or payload above this size travels as a block, apart from control messages.", Byte).Where(NotNegative)
)

// Settings for slow and failing executors.
var (
	Speculation = cluster.Bool("spark.speculation", "false",
		"Whether a slow task gets a second attempt on another executor. The first to finish counts.")
	SpeculationQuantile = cluster.Float("spark.speculation.quantile", "0.9",
		"The share of a stage's tasks that must have finished before any counts as slow.").Where(Between(0.0, 1.0))
	SpeculationMultiplier = cluster.Float("spark.speculation.multiplier", "3",
		"A task is slow once it has run this many times the median of its stage's finished tasks.").Where(Positive)
	SpeculationMinRuntime = cluster.Duration("spark.speculation.minTaskRuntime", "100ms",
		"No task is slow before it has run so long.", time.Millisecond).Where(NotNegative)
	ExcludeOnFailure = cluster.Bool("spark.excludeOnFailure.enabled", "true",
		"Whether a failed task is tried on another executor, and executors on which tasks fail are excluded. Spark's default is false.")
	ExcludeAfterTasks = cluster.Int("spark.excludeOnFailure.application.maxFailedTasksPerExecutor", "2",
		"How many tasks must have failed on an executor, and then succeeded elsewhere, to exclude it.").Where(Positive)
	ExcludeTimeout = cluster.Duration("spark.excludeOnFailure.timeout", "1h",
		"How long a task's failure counts against its executor, and how long an exclusion lasts.", time.Millisecond).Where(Positive)
	KillExcluded = cluster.Bool("spark.excludeOnFailure.killExcludedExecutors", "true",
		"Whether an excluded executor is replaced, unless it was started by hand. Spark's default is false.")
)
