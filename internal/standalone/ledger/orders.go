package ledger

import (
	"cmp"
	"slices"
	"time"
)

// Orders is what a worker has missed.
type Orders struct {
	Index uint64
	Start []Order
	Stop  []ProcessID
}

// Order starts a process.
type Order struct {
	ProcessID
	Resources
	Manifest string // the blob that describes the application
	Driver   Demand // for an executor
}

// Orders returns what has changed for a worker since the index that its report knows.
func (s *State) Orders(r Report) Orders {
	orders := Orders{Index: s.Index}
	here := s.on(r.Worker)
	for _, at := range here {
		switch a, p := at.application, at.process; {
		case p.State == Stopping && p.Changed > r.Known, p.Created > r.Known && a.State.Final():
			orders.Stop = append(orders.Stop, p.ProcessID)
		case p.Created > r.Known:
			orders.Start = append(orders.Start, Order{p.ProcessID, p.Resources, a.Blobs[0], a.Demand})
		}
	}
	for _, o := range r.Processes {
		if !o.Ended && !slices.ContainsFunc(here, func(at placed) bool { return at.process.ProcessID == o.ProcessID }) {
			orders.Stop = append(orders.Stop, o.ProcessID)
		}
	}
	return orders
}

// Grant tells a driver what it has.
type Grant struct {
	Over      string // why the driver must end, if it must
	Executors []Granted
	Reach     int           // the most cores that its executors could have
	Lease     time.Duration // the session, within which a driver in client mode must ask again
}

// Granted is an executor that has not ended.
type Granted struct {
	Number, Cores int
	State         Status // Launching, Running, Draining or Stopping
}

// Grant answers a request.
func (s *State) Grant(r Request) (g Grant) {
	a := s.Current(r)
	switch {
	case a == nil:
		return Grant{Over: "the cluster has given this driver up"}
	case a.State.Final() && a.Client:
		return Grant{Over: "the cluster has ended the application: " + cmp.Or(a.Error, string(a.State))}
	}
	for _, p := range a.Processes {
		if p.Kind == Executor && p.State != Ended {
			g.Executors = append(g.Executors, Granted{p.Number, p.Cores, s.stateOf(p)})
		}
	}
	for _, w := range s.Workers {
		g.Reach += w.Cores * count(w.State == Alive)
	}
	g.Reach = min(g.Reach, cmp.Or(a.MaxCores, g.Reach))
	return g
}

func (s *State) stateOf(p *Process) Status {
	if p.wanted() && s.Worker(p.Worker).State == Draining {
		return Draining
	}
	return p.State
}
