package conf

import "time"

const (
	submissionArea Area = "Applications on a standalone cluster"
	daemonArea     Area = "Masters and workers"
)

// Settings of an application that masters place.
var (
	DeployMode = submissionArea.Enum("spark.submit.deployMode", "cluster",
		"Where `driver submit` runs the driver, if `--deploy-mode` does not say.", "cluster", "client")
	Supervise = submissionArea.Bool("spark.driver.supervise", "false",
		"Whether a driver in cluster mode is started again when it dies.")
	DriverCores = submissionArea.Int("spark.driver.cores", "1",
		"The cores that a driver in cluster mode takes from its worker's offer.").Where(Between(1, 1000))
	DriverMemory = submissionArea.Bytes("spark.driver.memory", "1g",
		"The memory that a driver in cluster mode takes from its worker's offer. A bare number is MiB.", MiB).Where(Positive)
	CoresMax = submissionArea.Int("spark.cores.max", "0",
		"The most cores of all executors together; 0 takes all that are free.").Where(Between(0, 1<<24))
	ExecutorCores = submissionArea.Int("spark.executor.cores", "0",
		"The cores of each executor; 0 gives one executor to a worker, or with dynamic allocation 1 core to each.").Where(Between(0, 1000))
	LeaderWait = submissionArea.Duration("gnista.deploy.leaderWait", "15s",
		"How long a command, or a driver that starts in client mode, waits for a master to lead.", time.Second).Where(Positive)
	MaxBackoff = submissionArea.Duration("gnista.deploy.maxBackoff", "60s",
		"The longest wait before a driver, or an executor on one worker, is started again after early deaths.", time.Second).Where(NotNegative)
	DynamicAllocation = submissionArea.Bool("spark.dynamicAllocation.enabled", "false",
		"Whether the number of executors follows the tasks that wait.")
	MinExecutors = submissionArea.Int("spark.dynamicAllocation.minExecutors", "0",
		"The fewest executors.").Where(Between(0, 32767))
	InitialExecutors = submissionArea.Int("spark.dynamicAllocation.initialExecutors", "",
		"The executors at the start.").Where(Between(0, 32767)).FallsBackTo(MinExecutors)
	MaxExecutors = submissionArea.Int("spark.dynamicAllocation.maxExecutors", "32767",
		"The most executors, within `spark.cores.max`.").Where(Between(1, 32767))
	BacklogTimeout = submissionArea.Duration("spark.dynamicAllocation.schedulerBacklogTimeout", "1s",
		"The span for most of which tasks must have waited before executors are added.", time.Second).Where(Positive)
	ExecutorIdleTimeout = submissionArea.Duration("spark.dynamicAllocation.executorIdleTimeout", "60s",
		"The span over which use is averaged before executors are given back.", time.Second).Where(Positive)
)

// Settings of the master and worker commands.
var (
	WorkerTimeout = daemonArea.Duration("spark.worker.timeout", "30s",
		"On masters: the session. A worker or client that is silent for so long is fenced, and a worker that gets no answer ends its processes.",
		time.Second).Where(Between(500*time.Millisecond, 24*time.Hour))
	ElectionTimeout = daemonArea.Duration("gnista.master.electionTimeout", "400ms",
		"The silence of the leader after which the other masters elect one. Raise it for slow links or disks.",
		time.Millisecond).Where(Between(20*time.Millisecond, time.Minute))
	SnapshotEntries = daemonArea.Int("gnista.master.snapshotEntries", "8192",
		"The entries of the masters' log between snapshots. As many are kept behind a snapshot, for a member that returns.").Where(Positive)
	BlobStoreSize = daemonArea.Bytes("gnista.master.maxStoredSize", "16g",
		"The most that a master stores of submitted files; past it, submissions are refused.", Byte).Where(Positive)
	DrainTimeout = daemonArea.Duration("gnista.worker.drainTimeout", "30s",
		"How long after SIGTERM a worker waits for its work to move before it stops what is left.", time.Second).Where(NotNegative)
	StopTimeout = daemonArea.Duration("gnista.worker.stopTimeout", "15s",
		"How long a process has between a worker's SIGTERM and its SIGKILL.", time.Second).Where(NotNegative)
	LogFileSize = daemonArea.Bytes("spark.executor.logs.rolling.maxSize", "16m",
		"On workers: the size at which the stdout or stderr of a driver or executor goes on in a new file.", Byte).Where(Positive)
	LogFiles = daemonArea.Int("spark.executor.logs.rolling.maxRetainedFiles", "4",
		"On workers: how many full files are kept of a process's stdout, and of its stderr.").Where(NotNegative)
	AppDataTTL = daemonArea.Duration("spark.worker.cleanup.appDataTtl", "7d",
		"How long a worker keeps an application's folder, or the logs of a process, after its end.", time.Second).Where(NotNegative)
	CleanupInterval = daemonArea.Duration("spark.worker.cleanup.interval", "30m",
		"The time between a worker's looks for such folders.", time.Second).Where(Positive)
)
