package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// steadyAfter is the life after which a process's death is not held against its successor.
	steadyAfter = 10 * time.Second
	// firstBackoff follows the second early death in a row, and doubles from there. The first costs no wait.
	firstBackoff = 500 * time.Millisecond
	// farewell is the wait after an executor has left by its driver's wish, which is then most likely ending.
	farewell = 250 * time.Millisecond
)

// Differs reports whether applying a worker's report would change anything.
func (s *State) Differs(r Report) bool {
	w := s.Session(r.Worker, r.Session)
	return w != nil && (r.Leaving || r.Draining && w.State == Alive || slices.ContainsFunc(s.on(w.ID), func(at placed) bool {
		o, p := r.observe(at.process), at.process
		return o.Ended || o.Ready && (p.State == Launching || p.UI != o.UI)
	}))
}

// observe returns what a report says of a process. One that the worker knows of and does not list is gone.
func (r Report) observe(p *Process) Observation {
	if i := slices.IndexFunc(r.Processes, func(o Observation) bool { return o.ProcessID == p.ProcessID }); i >= 0 {
		return r.Processes[i]
	}
	return Observation{Ended: p.Created <= r.Known, Failure: "its worker does not have it"}
}

func (s *State) report(now Time, r Report) {
	w := s.Session(r.Worker, r.Session)
	if w == nil {
		return
	}
	for _, at := range s.on(w.ID) {
		switch o := r.observe(at.process); {
		case o.Ended:
			s.exit(now, at.application, at.process, o)
		case o.Ready:
			s.ready(at.application, at.process, o)
		}
	}
	if r.Leaving {
		s.close(now, w, Left, "has left")
	} else if r.Draining && w.State == Alive {
		s.drain(w)
	}
}

// drain moves supervised drivers at once. Executors are dismissed by their drivers, between tasks.
func (s *State) drain(w *Worker) {
	w.State = Draining
	for _, at := range s.on(w.ID) {
		if at.application.Changed = s.Index; at.process.Kind == Driver && at.application.Supervise {
			s.stop(at.application, at.process)
		}
	}
}

func (s *State) ready(a *Application, p *Process, o Observation) {
	p.PID, p.UI = o.PID, o.UI
	if p.State != Launching {
		return
	}
	if p.State = Running; p.Kind == Executor {
		a.Stillborn = 0
	} else {
		a.State = Running
	}
}

func (s *State) stop(a *Application, p *Process) {
	if p.wanted() {
		p.State, p.Changed, a.Changed = Stopping, s.Index, s.Index
	}
}

func (s *State) stopExecutors(a *Application) {
	for _, p := range a.Processes {
		if p.Kind == Executor {
			s.stop(a, p)
		}
	}
}

// end leaves a driver its executors while it stops.
func (s *State) end(now Time, a *Application, state Status, why string) {
	a.State, a.Ended, a.Error, a.Changed = state, now, clip(why), s.Index
	a.Demand, a.Blobs, a.Strikes, a.Reserved = Demand{}, nil, nil, 0
	if state == Failed && a.Client {
		s.ClientFailures++
	} else if state == Failed {
		s.ClusterFailures++
	}
	if driver := a.driver(); driver != nil {
		s.stop(a, driver)
	} else {
		s.stopExecutors(a)
	}
}

func (s *State) exit(now Time, a *Application, p *Process, o Observation) {
	was := p.State
	p.State, p.Exit, p.UI, a.Changed = Ended, clip(o.Failure), "", s.Index
	if p.Kind == Driver {
		s.driverEnded(now, a, p, o)
	} else if was != Stopping && !o.Stopped && !a.State.Final() {
		s.executorFailed(now, a, p, was == Running || o.Ready)
	}
	a.Processes = keepLast(a.Processes, maxEndedProcesses, func(other *Process) bool { return other.State == Ended && other.Kind == p.Kind })
}

func (s *State) driverEnded(now Time, a *Application, p *Process, o Observation) {
	why := fmt.Sprintf("driver %d ended: %s", p.Number, cmp.Or(p.Exit, "its worker "+p.Worker+" stopped it"))
	switch {
	case a.State.Final():
		s.stopExecutors(a)
	case o.Failure == "" && !o.Stopped:
		s.end(now, a, Finished, "")
	case !a.Supervise:
		s.end(now, a, Failed, why)
	default:
		if a.NotBefore = now; !o.Stopped {
			a.Crashes = streak(a.Crashes, p, now)
			a.NotBefore = now.add(a.backoff(a.Crashes))
		}
		if o.Failure != "" {
			a.Error = clip(why)
		}
		a.State, a.Reserved = Restarting, max(a.Share, a.leastCores())
		a.Demand, a.Sequence, a.Strikes, a.Stillborn = Demand{}, 0, nil, 0
		s.stopExecutors(a)
	}
}

func (s *State) executorFailed(now Time, a *Application, p *Process, joined bool) {
	if p.Exit == "" && joined {
		a.NotBefore = now.add(farewell)
		return
	}
	if a.Strikes == nil {
		a.Strikes = map[string]Strike{}
	}
	count := streak(a.Strikes[p.Worker].Count, p, now)
	a.Strikes[p.Worker] = Strike{count, now.add(a.backoff(count))}
	if joined {
		return
	}
	a.Stillborn++
	a.Error = clip(fmt.Sprintf("executor %d did not start on %s: %s", p.Number, p.Worker, cmp.Or(p.Exit, "it exited with status 0")))
	running := slices.ContainsFunc(a.Processes, func(other *Process) bool { return other.Kind == Executor && other.State == Running })
	if a.Stillborn >= a.MaxRetries && !running && !a.Supervise {
		s.end(now, a, Failed, fmt.Sprintf("%d executors in a row failed to start (spark.deploy.maxExecutorRetries); %s", a.Stillborn, a.Error))
	}
}

// streak counts the death of p among those in a row.
func streak(before int, p *Process, now Time) int {
	if now >= p.Launched.add(steadyAfter) {
		return 1
	}
	return before + 1
}

func (a *Application) backoff(deaths int) time.Duration {
	if deaths < 2 {
		return 0
	}
	return min(firstBackoff<<min(deaths-2, 20), a.MaxBackoff)
}

func clip(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxTextBytes)], "")
}
