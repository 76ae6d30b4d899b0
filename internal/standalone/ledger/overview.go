package ledger

import (
	"fmt"
	"strconv"
	"time"
)

// Overview is the cluster as its pages and commands show it.
type Overview struct {
	Leader       string            `json:"leader"`
	Self         string            `json:"self"`
	Members      []MemberView      `json:"members"`
	Workers      []WorkerView      `json:"workers"`
	Applications []ApplicationView `json:"applications"`
}

// MemberView is a master.
type MemberView struct {
	Address     string `json:"address"`
	Leader      bool   `json:"leader"`
	Voter       bool   `json:"voter"`
	Unreachable bool   `json:"unreachable"` // only the leader knows
}

// WorkerView is a worker.
type WorkerView struct {
	ID            string `json:"id"`
	Address       string `json:"address"`
	State         Status `json:"state"`
	Cores         int    `json:"cores"`
	CoresUsed     int    `json:"coresUsed"`
	MemoryMiB     int    `json:"memoryMiB"`
	MemoryUsedMiB int    `json:"memoryUsedMiB"`
}

// ApplicationView is an application. Its Cores are those of its executors.
type ApplicationView struct {
	ID        string        `json:"id"`
	Name      string        `json:"name"`
	State     Status        `json:"state"`
	Mode      string        `json:"mode"`
	Supervise bool          `json:"supervise"`
	Cores     int           `json:"cores"`
	Restarts  int           `json:"restarts"`
	Submitted string        `json:"submitted"`
	UI        string        `json:"ui"`
	Error     string        `json:"error"`
	Needs     string        `json:"needs,omitempty"`
	Drivers   []ProcessView `json:"drivers"`
	Executors []ProcessView `json:"executors"`
}

// ProcessView is a driver or an executor.
type ProcessView struct {
	ID     int    `json:"id"`
	Worker string `json:"worker"`
	Cores  int    `json:"cores"`
	State  Status `json:"state"`
	PID    int    `json:"pid,omitempty"`
	Exit   string `json:"exit,omitempty"`
}

// Overview leaves the masters for its caller to fill in.
func (s *State) Overview() Overview {
	o := Overview{Members: []MemberView{}, Workers: []WorkerView{}, Applications: []ApplicationView{}}
	used := s.used()
	for _, w := range s.Workers {
		o.Workers = append(o.Workers, WorkerView{w.ID, w.Address, w.State, w.Cores, used[w.ID].Cores, w.MemoryMiB, used[w.ID].MemoryMiB})
	}
	for _, a := range s.Applications {
		o.Applications = append(o.Applications, s.View(a))
	}
	return o
}

// View shows an application that wants executors and has none as Waiting.
func (s *State) View(a *Application) ApplicationView {
	v := ApplicationView{
		ID: a.ID, Name: a.Name, State: a.State, Mode: "cluster", Supervise: a.Supervise, Restarts: a.Restarts, Error: a.Error,
		Submitted: time.UnixMilli(int64(a.Submitted)).UTC().Format(time.RFC3339), Drivers: []ProcessView{}, Executors: []ProcessView{},
	}
	if a.Client {
		v.Mode = "client"
	}
	if a.Demand.UI != "" {
		v.UI = "http://" + a.Demand.UI
	}
	for _, p := range a.Processes {
		view := ProcessView{p.Number, p.Worker, p.Cores, s.stateOf(p), p.PID, p.Exit}
		if p.Kind == Driver {
			v.Drivers = append(v.Drivers, view)
		} else {
			v.Executors, v.Cores = append(v.Executors, view), v.Cores+p.Cores*count(p.State != Ended)
		}
	}
	executor := fmt.Sprintf("an executor (cores: %d, memory: %d MiB)", a.leastCores(), a.Executor.MemoryMiB)
	switch {
	case a.State == Running && v.Cores == 0 && s.shortfall(a) > 0:
		v.State, v.Needs = Waiting, "room for "+executor
	case a.State == Waiting && !a.Client && a.driver() == nil:
		v.Needs = fmt.Sprintf("room for its driver (cores: %d, memory: %d MiB) and %s", a.Driver.Cores, a.Driver.MemoryMiB, executor)
	}
	return v
}

// Target is a group in the format of Prometheus's HTTP service discovery.
type Target struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

// Targets lists the drivers and executors that serve metrics.
func (s *State) Targets() []Target {
	targets := []Target{}
	add := func(a *Application, address string, kind Kind) map[string]string {
		labels := map[string]string{"role": string(kind), "application": a.ID}
		if address != "" {
			targets = append(targets, Target{[]string{address}, labels})
		}
		return labels
	}
	for _, a := range s.Applications {
		add(a, a.Demand.UI, Driver)
	}
	for a, p := range s.Live() {
		if p.Kind == Executor && p.State == Running {
			add(a, p.UI, Executor)["executor"] = strconv.Itoa(p.Number)
		}
	}
	return targets
}
