package ledger

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// reservationLapse is how long after a driver's launch cores stay reserved for its executors.
	reservationLapse = 30 * time.Second
	// maxExecutorCores is the most that a driver accepts.
	maxExecutorCores = 1000
	// maxLaunches bounds one entry of the log; the next plan goes on from there.
	maxLaunches = 256
)

type planner struct {
	*State
	now      Time
	rooms    []*room
	budget   int                  // free cores that nobody has a claim on
	kept     map[*Application]int // cores outside the budget, until the application's turn
	launches []Launch
}

type room struct {
	worker string
	free   Resources
}

// Plan returns the processes that should be launched now, and changes nothing. First come the
// applications whose driver is restarting or has just started, up to the cores kept for them; then
// new drivers; then executors. Within each, earlier submissions go first.
func (s *State) Plan(now Time) []Launch {
	p := &planner{State: s, now: now, kept: map[*Application]int{}}
	used := s.used()
	for _, w := range s.Workers {
		if free := w.minus(used[w.ID]); w.State == Alive {
			p.rooms, p.budget = append(p.rooms, &room{w.ID, free}), p.budget+free.Cores
		}
	}
	var others []*Application
	for _, a := range s.Applications {
		if !a.State.Final() && !p.serveClaim(a) {
			others = append(others, a)
		}
	}
	for _, a := range others {
		if !a.Client && a.driver() == nil && p.placeDriver(a) {
			p.budget -= a.leastCores()
		}
	}
	for _, a := range others {
		p.budget = max(p.budget, 0) + p.kept[a]
		p.placeExecutors(a, s.shortfall(a))
	}
	return p.launches[:min(len(p.launches), maxLaunches)]
}

// serveClaim places what is reserved for an application, and keeps from others what it cannot place yet.
func (p *planner) serveClaim(a *Application) bool {
	driver := a.driver()
	if a.Reserved == 0 || driver != nil && p.now > driver.Launched.add(reservationLapse) {
		return false
	}
	claim := a.Reserved
	switch {
	case driver == nil && !p.placeDriver(a):
		claim += a.Driver.Cores
	case a.Demand.URL != "":
		if claim = min(claim, p.shortfall(a)); a.Share == 0 {
			p.budget, p.kept[a] = p.budget-claim, claim
			return false // a first start gets all in one piece, in its turn
		}
		claim -= p.placeExecutors(a, claim)
	}
	p.budget -= claim
	return true
}

// placeDriver leaves room for an executor, or drivers could fill the cluster and all wait.
func (p *planner) placeDriver(a *Application) bool {
	if p.now < a.NotBefore || p.budget < a.Driver.Cores+a.leastCores() {
		return false
	}
	var crashedOn string
	if last := a.Process(ProcessID{a.ID, Driver, a.Attempt}); last != nil && a.Crashes > 1 {
		crashedOn = last.Worker
	}
	best := p.best(func(r *room) (int, bool) { return count(r.worker == crashedOn), r.free.holds(a.Driver) })
	if best != nil {
		p.take(best, a.Driver)
		p.launches = append(p.launches, Launch{ProcessID{a.ID, Driver, a.Attempt + 1}, a.Driver, best.worker, ""})
	}
	return best != nil
}

// placeExecutors spreads up to want cores over the workers, and returns how many it has placed.
func (p *planner) placeExecutors(a *Application, want int) (placed int) {
	if p.now < a.NotBefore || want == 0 {
		return 0
	}
	held := map[string]int{}
	for _, process := range a.Processes {
		if process.Kind == Executor && process.wanted() {
			held[process.Worker] += process.Cores
		}
	}
	growing := map[*room]int{} // for executors of no fixed size, their place in p.launches
	cost := func(r *room) Resources {
		if at, ok := growing[r]; ok && p.launches[at].Cores < maxExecutorCores {
			return Resources{Cores: 1}
		}
		return Resources{a.leastCores(), a.Executor.MemoryMiB}
	}
	for number := a.LastExecutor; min(want-placed, p.budget) >= a.leastCores() && len(p.launches) <= maxLaunches; {
		r := p.best(func(r *room) (int, bool) {
			strike := a.Strikes[r.worker]
			return held[r.worker] + count(strike.Count > 1)*math.MaxInt16, p.now >= strike.Until && r.free.holds(cost(r))
		})
		if r == nil {
			break
		}
		step := cost(r)
		p.take(r, step)
		placed, held[r.worker] = placed+step.Cores, held[r.worker]+step.Cores
		if step.MemoryMiB == 0 {
			p.launches[growing[r]].Cores++
			continue
		}
		if number++; a.Executor.Cores == 0 && a.Demand.Executors == AllExecutors {
			growing[r] = len(p.launches)
		}
		p.launches = append(p.launches, Launch{ProcessID{a.ID, Executor, number}, step, r.worker, a.Demand.URL})
	}
	return placed
}

// best returns the room that fits with the least penalty and, among those, the most free cores.
func (p *planner) best(judge func(*room) (penalty int, fits bool)) (best *room) {
	least := 0
	for _, r := range p.rooms {
		if penalty, fits := judge(r); fits && (best == nil || cmp.Or(penalty-least, best.free.Cores-r.free.Cores) < 0) {
			best, least = r, penalty
		}
	}
	return best
}

func (p *planner) take(r *room, amount Resources) {
	r.free, p.budget = r.free.minus(amount), p.budget-amount.Cores
}

func (a *Application) leastCores() int { return max(1, a.Executor.Cores) }

// holding returns the cores of an application's executors, but for those that are on their way out.
func (s *State) holding(a *Application) (cores int) {
	for _, p := range a.Processes {
		if p.Kind == Executor && p.wanted() && s.Worker(p.Worker).State == Alive {
			cores += p.Cores
		}
	}
	return cores
}

// shortfall returns how many more cores an application wants.
func (s *State) shortfall(a *Application) int {
	if a.Demand.URL == "" || slices.ContainsFunc(a.Processes, func(p *Process) bool { return p.Kind == Driver && p.State == Stopping }) {
		return 0
	}
	want := cmp.Or(a.MaxCores, math.MaxInt32)
	if a.Demand.Executors != AllExecutors {
		want = min(want, min(a.Demand.Executors, math.MaxInt16)*a.leastCores())
	}
	return max(0, want-s.holding(a))
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
