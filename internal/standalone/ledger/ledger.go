// Package ledger is what the masters of a cluster agree on: its workers, its applications, and
// which process runs where. It is a state machine without goroutines, locks, I/O or a clock.
//
// Invariant: equal commands give equal states; an application has at most one driver that has not
// ended; and no worker is given more cores or memory than it offers. Placements are logged as
// decisions, so masters of releases that would place differently still agree.
package ledger

import (
	"iter"
	"slices"
	"strconv"
	"time"
)

const (
	// maxWorkers and maxLive keep a snapshot within one message.
	maxWorkers = 5000
	maxLive    = 1000
	// maxEnded is how many ended applications are remembered, and so how long an id stays taken.
	maxEnded = 1000
	// maxEndedProcesses is how many ended drivers, and executors, of an application can still be asked for their logs.
	maxEndedProcesses = 16
	// maxFenced is how many workers that are gone stay listed.
	maxFenced = 100
	// maxTextBytes is what is kept of an error.
	maxTextBytes = 1024
)

// Time is milliseconds since 1970, by the clock of the master that led.
type Time int64

// At converts a clock's time.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

func (t Time) add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// Status is the state of a worker, an application or a process.
type Status string

// The states of a worker. One that has drained and gone is Left.
const (
	Alive    Status = "alive"
	Draining Status = "draining"
	Fenced   Status = "fenced"
	Left     Status = "left"
)

// The states of an application.
const (
	Waiting    Status = "waiting"
	Running    Status = "running"
	Restarting Status = "restarting"
	Finished   Status = "finished"
	Failed     Status = "failed"
	Killed     Status = "killed"
)

// The states of a process, beside Running.
const (
	Launching Status = "launching"
	Stopping  Status = "stopping"
	Ended     Status = "ended"
)

// Final reports whether an application in this state will never run again.
func (s Status) Final() bool { return s == Finished || s == Failed || s == Killed }

// Kind is what a process does.
type Kind string

// The kinds of process.
const (
	Driver   Kind = "driver"
	Executor Kind = "executor"
)

// State is the whole ledger. The zero value is that of a new cluster.
type State struct {
	Index        uint64 // of the last command
	Workers      []*Worker
	Applications []*Application // in the order of their submission
	Fencings     uint64
	Restarts     uint64

	ClusterFailures, ClientFailures uint64 // applications that have failed, by their mode
}

// Resources is an amount of cores and memory.
type Resources struct{ Cores, MemoryMiB int }

// Offer is what a worker says of itself.
type Offer struct {
	ID      string // stays with its folder
	Session uint64 // rises each time that it has ended all of its processes
	Address string
	Resources
}

// Worker is the latest session of a worker.
type Worker struct {
	Offer
	Lease time.Duration // how long its processes outlive its last answered heartbeat
	State Status
}

// Live reports whether the worker's session goes on.
func (w *Worker) Live() bool { return w.State == Alive || w.State == Draining }

// Spec is the part of a submission that masters read. It holds no secret.
type Spec struct {
	ID, Name   string
	Client     bool // the driver runs outside the cluster
	Supervise  bool
	Driver     Resources
	Executor   Resources // with 0 cores, an executor takes what its worker has
	MaxCores   int       // of all executors; 0 for no limit
	MaxRetries int       // executors that may fail in a row before one has joined
	MaxBackoff time.Duration
	Blobs      []string // by SHA-256; the first describes the rest
}

// Demand is what a driver asks for.
type Demand struct {
	URL       string // empty while it takes no executors
	UI        string
	Release   string // of Gnista
	Executors int    // AllExecutors, or how many
}

// AllExecutors asks for as many executors as the cluster and Spec.MaxCores allow.
const AllExecutors = -1

// Application is a submission and what has come of it.
type Application struct {
	Spec
	State            Status
	Submitted, Ended Time
	Error            string
	Processes        []*Process // the oldest first
	Changed          uint64     // the index at which its driver last had news

	Attempt      int // the number of its latest driver; 0 in client mode
	LastExecutor int
	Demand       Demand
	Sequence     uint64 // of the demand, within the attempt
	Share        int    // its executors' cores when it last got one
	Reserved     int    // cores kept for the executors of a driver that is on its way

	Restarts  int
	Crashes   int  // of drivers, in a row
	Stillborn int  // executors in a row that ended before they had joined
	NotBefore Time // nothing is launched until then
	Strikes   map[string]Strike
}

// Strike counts the early deaths, in a row, of an application's executors on one worker.
type Strike struct {
	Count int
	Until Time
}

// ProcessID names a process. Numbers are not used twice.
type ProcessID struct {
	Application string
	Kind        Kind
	Number      int
}

// Name is unique within the application.
func (id ProcessID) Name() string { return string(id.Kind) + "-" + strconv.Itoa(id.Number) }

// Process is a driver or an executor on a worker. It holds its resources until it has ended.
type Process struct {
	ProcessID
	Resources
	Worker           string
	State            Status
	Launched         Time
	Created, Changed uint64 // log indexes
	PID              int
	UI, Exit         string
}

// Worker returns the worker with an id, or nil.
func (s *State) Worker(id string) *Worker {
	return find(s.Workers, func(w *Worker) bool { return w.ID == id })
}

// Application returns the application with an id, or nil.
func (s *State) Application(id string) *Application {
	return find(s.Applications, func(a *Application) bool { return a.ID == id })
}

// Process returns a process of the application, or nil.
func (a *Application) Process(id ProcessID) *Process {
	return find(a.Processes, func(p *Process) bool { return p.ProcessID == id })
}

func (a *Application) driver() *Process {
	return find(a.Processes, func(p *Process) bool { return p.Kind == Driver && p.State != Ended })
}

func (p *Process) wanted() bool { return p.State == Launching || p.State == Running }

// Live yields the processes that have not ended.
func (s *State) Live() iter.Seq2[*Application, *Process] {
	return func(yield func(*Application, *Process) bool) {
		for _, a := range s.Applications {
			for _, p := range a.Processes {
				if p.State != Ended && !yield(a, p) {
					return
				}
			}
		}
	}
}

// Blobs returns the blobs that a worker may yet ask for.
func (s *State) Blobs() (blobs []string) {
	for _, a := range s.Applications {
		blobs = append(blobs, a.Blobs...)
	}
	slices.Sort(blobs)
	return slices.Compact(blobs)
}

func (s *State) used() map[string]Resources {
	used := map[string]Resources{}
	for _, p := range s.Live() {
		used[p.Worker] = Resources{used[p.Worker].Cores + p.Cores, used[p.Worker].MemoryMiB + p.MemoryMiB}
	}
	return used
}

func (r Resources) minus(other Resources) Resources {
	return Resources{r.Cores - other.Cores, r.MemoryMiB - other.MemoryMiB}
}

func (r Resources) holds(other Resources) bool {
	return r.Cores >= other.Cores && r.MemoryMiB >= other.MemoryMiB
}

func find[T any](list []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	return nil
}

// keepLast drops all but the last n of the items that match.
func keepLast[T any](list []T, n int, match func(T) bool) []T {
	excess := -n
	for _, item := range list {
		if match(item) {
			excess++
		}
	}
	return slices.DeleteFunc(list, func(item T) bool {
		if excess <= 0 || !match(item) {
			return false
		}
		excess--
		return true
	})
}
