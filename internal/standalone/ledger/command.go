package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
)

// MaxBlobs is the most that one submission may name.
const MaxBlobs = 1024

var (
	validID   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)
	validBlob = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// Command is an entry of the log. One of its pointers, or Launch, is set. All may be repeated.
type Command struct {
	Time     Time
	Register *Worker  `json:",omitempty"`
	Report   *Report  `json:",omitempty"`
	Fence    *Fence   `json:",omitempty"`
	Submit   *Spec    `json:",omitempty"`
	Request  *Request `json:",omitempty"`
	End      *End     `json:",omitempty"`
	Launch   []Launch `json:",omitempty"`
}

// Report is what a worker runs.
type Report struct {
	Worker    string
	Session   uint64
	Known     uint64 // it has carried out the orders up to this index
	Draining  bool
	Leaving   bool // it has ended all of its processes
	Processes []Observation
}

// Observation is a process as its worker sees it.
type Observation struct {
	ProcessID
	PID     int
	Ready   bool // a driver has started; an executor has joined its driver
	UI      string
	Ended   bool
	Stopped bool   // its worker asked it to end
	Failure string // empty after status 0
}

// Fence ends a worker's session.
type Fence struct {
	Worker  string
	Session uint64
}

// Request is a driver's demand, with the executors that it has done with.
type Request struct {
	Application string
	Attempt     int
	Sequence    uint64
	Demand
	Dismissed []int
}

// End puts an application in a final state.
type End struct {
	Application string
	State       Status
	Error       string
}

// Launch places a process.
type Launch struct {
	ProcessID
	Resources
	Worker string
	URL    string // of the driver that an executor is meant for
}

// Apply carries out the command at a log index. One that is refused changes nothing else.
func (s *State) Apply(index uint64, c Command) (err error) {
	s.Index = index
	switch {
	case c.Register != nil:
		err = s.register(c.Time, *c.Register)
	case c.Report != nil:
		s.report(c.Time, *c.Report)
	case c.Fence != nil:
		if w := s.Session(c.Fence.Worker, c.Fence.Session); w != nil {
			s.close(c.Time, w, Fenced, "was silent for its whole session")
		}
	case c.Submit != nil:
		err = s.submit(c.Time, *c.Submit)
	case c.Request != nil:
		s.request(*c.Request)
	case c.End != nil:
		err = s.endByCommand(c.Time, *c.End)
	}
	for _, l := range c.Launch {
		s.launch(c.Time, l)
	}
	s.Workers = keepLast(s.Workers, maxFenced, func(w *Worker) bool { return !w.Live() })
	s.Applications = keepLast(s.Applications, maxEnded, func(a *Application) bool {
		return a.State.Final() && a.Ended.add(time.Minute) < c.Time && // its submitter may still be asking
			!slices.ContainsFunc(a.Processes, func(p *Process) bool { return p.State != Ended })
	})
	return err
}

// Session returns a worker if its session goes on, and else nil.
func (s *State) Session(worker string, session uint64) *Worker {
	if w := s.Worker(worker); w != nil && w.Session == session && w.Live() {
		return w
	}
	return nil
}

func (s *State) register(now Time, w Worker) error {
	old := s.Worker(w.ID)
	switch {
	case !validID.MatchString(w.ID) || w.Session == 0 || !w.holds(Resources{1, 1}):
		return errors.New("a worker needs an id, a session, cores and memory")
	case old == nil && len(s.Workers) >= maxWorkers:
		return fmt.Errorf("the cluster has %d workers, which is the limit", maxWorkers)
	case old != nil && old.Session >= w.Session: // a repeat, or one that was delayed
		return nil
	case old != nil && old.Live():
		s.close(now, old, Fenced, "has started anew")
	}
	w.State = Alive
	s.Workers = append(slices.DeleteFunc(s.Workers, func(other *Worker) bool { return other == old }), &w)
	return nil
}

func (s *State) close(now Time, w *Worker, state Status, why string) {
	if w.State = state; state == Fenced {
		s.Fencings++
	}
	for _, at := range s.on(w.ID) {
		s.exit(now, at.application, at.process, Observation{Stopped: true, Failure: "its worker " + w.ID + " " + why})
	}
}

type placed struct {
	application *Application
	process     *Process
}

// on returns what has not ended on a worker.
func (s *State) on(worker string) (all []placed) {
	for a, p := range s.Live() {
		if p.Worker == worker {
			all = append(all, placed{a, p})
		}
	}
	return all
}

// CheckBlobs refuses what is not a list of SHA-256 sums.
func CheckBlobs(blobs ...string) error {
	if slices.ContainsFunc(blobs, func(blob string) bool { return !validBlob.MatchString(blob) }) {
		return errors.New("a blob is named by its SHA-256 sum, in lower case")
	}
	return nil
}

// CheckID refuses an application's id that could not name a folder.
func CheckID(id string) error {
	if !validID.MatchString(id) {
		return fmt.Errorf("%q cannot be an application's id: use up to 128 letters, digits, '.', '_' and '-', beginning with a letter or digit", clip(id))
	}
	return nil
}

// Check refuses a submission that no cluster could run.
func (spec Spec) Check() error {
	switch {
	case len(spec.Name) > maxTextBytes:
		return fmt.Errorf("an application's name has at most %d bytes", maxTextBytes)
	case len(spec.Blobs) == 0 || len(spec.Blobs) > MaxBlobs:
		return fmt.Errorf("a submission has 1 to %d blobs: send fewer files", MaxBlobs)
	case !spec.Executor.holds(Resources{0, 1}) || !spec.Client && !spec.Driver.holds(Resources{1, 1}) || spec.MaxCores < 0:
		return errors.New("a driver needs cores and memory, and an executor memory")
	case spec.MaxCores > 0 && spec.MaxCores < spec.Executor.Cores:
		return fmt.Errorf("spark.cores.max is %d, too few for one executor of spark.executor.cores=%d", spec.MaxCores, spec.Executor.Cores)
	case spec.Client && spec.Supervise:
		return errors.New("only a driver in cluster mode can be supervised")
	}
	return cmp.Or(CheckID(spec.ID), CheckBlobs(spec.Blobs...))
}

func (s *State) submit(now Time, spec Spec) error {
	if err := spec.Check(); err != nil {
		return err
	}
	if a := s.Application(spec.ID); a != nil {
		if a.State.Final() || slices.Equal(a.Blobs, spec.Blobs) {
			return nil
		}
		return fmt.Errorf("the application %s exists, with other files or settings: choose another id", spec.ID)
	}
	live := 0
	for _, a := range s.Applications {
		if !a.State.Final() {
			live++
		}
	}
	if live >= maxLive {
		return fmt.Errorf("the cluster has %d applications that have not ended, which is the limit: kill some", maxLive)
	}
	s.Applications = append(s.Applications, &Application{Spec: spec, State: Waiting, Submitted: now})
	return nil
}

// Unknown is the error for an id that names no application.
func Unknown(id string) error {
	return fmt.Errorf("the cluster knows no application %q: `driver list` shows those that it does", clip(id))
}

func (s *State) endByCommand(now Time, e End) error {
	a := s.Application(e.Application)
	switch {
	case a == nil:
		return Unknown(e.Application)
	case !e.State.Final():
		return fmt.Errorf("an application cannot end as %q", clip(string(e.State)))
	case !a.State.Final():
		s.end(now, a, e.State, e.Error)
	}
	return nil
}

// Current returns the application if the request comes from its present driver, and else nil.
func (s *State) Current(r Request) *Application {
	if a := s.Application(r.Application); a != nil && a.Attempt == r.Attempt && (a.Client || a.driver() != nil) {
		return a
	}
	return nil
}

// IsNews reports whether applying a request would change anything.
func (s *State) IsNews(r Request) bool {
	a := s.Current(r)
	if a == nil || a.State.Final() || r.Sequence < a.Sequence {
		return false
	}
	return a.Demand != r.Demand || slices.ContainsFunc(a.Processes, func(p *Process) bool { return p.wanted() && r.dismisses(p) })
}

func (r Request) dismisses(p *Process) bool {
	return p.Kind == Executor && slices.Contains(r.Dismissed, p.Number)
}

func (s *State) request(r Request) {
	if !s.IsNews(r) {
		return
	}
	a := s.Application(r.Application)
	if a.Demand.URL != r.URL {
		s.stopExecutors(a)
	}
	for _, p := range a.Processes {
		if r.dismisses(p) {
			s.stop(a, p)
		}
	}
	if a.Demand, a.Sequence = r.Demand, r.Sequence; a.Client {
		a.State = Running
	}
}

// launch skips a placement that events have overtaken since it was planned.
func (s *State) launch(now Time, l Launch) {
	a, w := s.Application(l.Application), s.Worker(l.Worker)
	if a == nil || a.State.Final() || w == nil || w.State != Alive || l.Cores < 1 || !w.minus(s.used()[w.ID]).holds(l.Resources) {
		return
	}
	switch {
	case l.Kind == Driver && !a.Client && a.driver() == nil && l.Number == a.Attempt+1:
		if a.Attempt++; a.Attempt > 1 {
			a.Restarts++
			s.Restarts++
		}
		a.Reserved = max(a.Reserved, a.leastCores())
	case l.Kind == Executor && l.URL == a.Demand.URL && l.Number > a.LastExecutor && l.Cores <= s.shortfall(a):
		a.LastExecutor, a.Share, a.Reserved = l.Number, s.holding(a)+l.Cores, max(0, a.Reserved-l.Cores)
	default:
		return
	}
	a.Changed = s.Index
	a.Processes = append(a.Processes, &Process{
		ProcessID: l.ProcessID, Resources: l.Resources, Worker: w.ID, State: Launching, Launched: now, Created: s.Index, Changed: s.Index,
	})
}
