package scheduler

// The identities of executors, jobs and attempts. None is 0, and none is used twice in an application.
type (
	ExecutorID int32
	JobID      int64
	AttemptID  int64
)

// Stage describes tasks that can all run once the stage's parents have.
type Stage struct {
	Parents       []int // earlier stages of the job, whose shuffles the tasks read
	Tasks         int
	Indeterminate bool   // a rerun of a task may write other output
	Affinity      string // if set, task i prefers the executor where (Affinity, i) last won
}

// Attempt is one run of a task.
type Attempt struct {
	ID       AttemptID
	Job      JobID
	Stage    int
	Index    int
	Executor ExecutorID
}

// An Event is something that has happened. One that comes late or twice is harmless.
type Event interface{ event() }

type (
	// ExecutorAdded offers cores.
	ExecutorAdded struct {
		Executor ExecutorID
		Cores    int
	}
	// ExecutorLost ends an executor's attempts and loses its shuffle output.
	ExecutorLost struct{ Executor ExecutorID }
	// JobSubmitted starts a job. Pools share cores evenly; within one, earlier jobs go first.
	JobSubmitted struct {
		Job    JobID
		Pool   string
		Stages []Stage
	}
	// JobCancelled ends a job and kills its attempts.
	JobCancelled struct{ Job JobID }
	// TaskSucceeded ends an attempt well.
	TaskSucceeded struct {
		Attempt AttemptID
		Wrote   bool // it left shuffle output on its executor
	}
	// TaskFailed ends an attempt that returned an error or was killed.
	TaskFailed struct {
		Attempt   AttemptID
		Permanent bool
	}
	// TaskLost ends an attempt whose result did not arrive, through no fault of the task.
	TaskLost struct{ Attempt AttemptID }
	// FetchFailed ends an attempt that could not read the output of Source, an attempt of task Map
	// in stage Parent. Source is 0 if the output was already known to be missing.
	FetchFailed struct {
		Attempt     AttemptID
		Parent, Map int
		Source      AttemptID
	}
	// Tick says that the time named by NextTick has come.
	Tick struct{}
)

func (ExecutorAdded) event() {}
func (ExecutorLost) event()  {}
func (JobSubmitted) event()  {}
func (JobCancelled) event()  {}
func (TaskSucceeded) event() {}
func (TaskFailed) event()    {}
func (TaskLost) event()      {}
func (FetchFailed) event()   {}
func (Tick) event()          {}

// An Action is something that the scheduler's driver must do, in the order given.
type Action interface{ action() }

type (
	// Launch starts an attempt. Map outputs fetched under another Epoch may be stale for it.
	Launch struct {
		Attempt
		Epoch       int64
		Speculative bool // the task has another live attempt
	}
	// Kill stops an attempt. Its core stays taken until an event reports its end.
	Kill struct{ Attempt }
	// Accept makes an attempt's result that of its task, in place of any earlier one.
	Accept struct{ Attempt }
	// Exclude says that an executor gets no tasks for a while.
	Exclude struct{ Executor ExecutorID }
	// EndJob gives a job's outcome. If it failed, Culprit is the attempt that exhausted a limit.
	EndJob struct {
		Job     JobID
		Outcome Outcome
		Culprit Attempt
	}
	// ReleaseJob follows EndJob once no attempt of the job runs: its shuffles can be freed.
	ReleaseJob struct{ Job JobID }
)

func (Launch) action()     {}
func (Kill) action()       {}
func (Accept) action()     {}
func (Exclude) action()    {}
func (EndJob) action()     {}
func (ReleaseJob) action() {}

// Outcome says how a job ended.
type Outcome string

// The outcomes of a job.
const (
	Succeeded        Outcome = "succeeded"
	Cancelled        Outcome = "cancelled"
	FailedInTask     Outcome = "task-failed"
	FailedToFetch    Outcome = "fetch-failed"
	LostTooManyTimes Outcome = "lost-too-often"
)
