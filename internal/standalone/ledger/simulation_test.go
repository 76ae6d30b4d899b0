package ledger

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

// A world is workers, drivers and clients around a ledger. Its messages may be lost, late or repeated.
type world struct {
	random   *rand.Rand
	now      Time
	state    *State
	log      [][]byte
	late     []Command
	machines []*machine
	accepted []string
	started  map[ProcessID]bool
	final    map[string]Status
	sequence uint64
	calm     bool // nothing goes wrong any more
}

// A machine behaves as a worker does.
type machine struct {
	Offer
	known     uint64
	draining  bool
	processes map[ProcessID]Observation
}

func newWorld(seed uint64) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), now: 1e12, state: &State{}, started: map[ProcessID]bool{}, final: map[string]Status{}}
	for i := range 1 + w.random.IntN(4) {
		offer := Offer{fmt.Sprint("w", i), 1, fmt.Sprintf("w%d:1", i), Resources{1 + w.random.IntN(8), 1000 * (2 + w.random.IntN(8))}}
		w.machines = append(w.machines, &machine{Offer: offer, processes: map[ProcessID]Observation{}})
	}
	return w
}

func (w *world) chance(oneIn int) bool { return !w.calm && w.random.IntN(oneIn) == 0 }

func pick[T any](w *world, list []T) (item T, ok bool) {
	if len(list) == 0 {
		return item, false
	}
	return list[w.random.IntN(len(list))], true
}

func (w *world) apply(c Command) error {
	c.Time = w.now
	w.log = append(w.log, Encode(&c))
	if w.chance(8) {
		w.late = append(w.late, c)
	}
	return w.state.Apply(uint64(len(w.log)), c)
}

func (m *machine) ids() []ProcessID {
	return slices.SortedFunc(maps.Keys(m.processes), func(a, b ProcessID) int { return strings.Compare(a.Application+a.Name(), b.Application+b.Name()) })
}

func (m *machine) restart() {
	m.Session, m.known, m.draining = m.Session+1, 0, false
	clear(m.processes)
}

func (w *world) heartbeat(m *machine) {
	r := Report{Worker: m.ID, Session: m.Session, Known: m.known, Draining: m.draining}
	for _, id := range m.ids() {
		r.Processes = append(r.Processes, m.processes[id])
	}
	if r.Leaving = m.draining && len(r.Processes) == 0 && w.chance(2); m.known == 0 {
		_ = w.apply(Command{Register: &Worker{Offer: m.Offer, Lease: time.Minute}})
	}
	if w.state.Differs(r) {
		_ = w.apply(Command{Report: &r})
	} else if w.chance(20) {
		w.wantNoEffect(Command{Report: &r})
	}
	if w.state.Session(m.ID, m.Session) == nil {
		m.restart()
	} else if !w.chance(5) { // else the answer is lost
		w.obey(m, r, w.state.Orders(r))
	}
}

// wantNoEffect checks a command that the leader would keep out of the log.
func (w *world) wantNoEffect(c Command) {
	before := Encode(w.state)
	if _ = w.state.Apply(w.state.Index, c); !bytes.Equal(before, Encode(w.state)) {
		panic(fmt.Sprintf("a command that was no news had an effect: %s", Encode(&c)))
	}
}

func (w *world) obey(m *machine, r Report, orders Orders) {
	m.known = orders.Index
	for _, o := range r.Processes {
		if o.Ended {
			delete(m.processes, o.ProcessID)
		}
	}
	for _, order := range orders.Start {
		if w.started[order.ProcessID] {
			panic(fmt.Sprint("started twice: ", order.ProcessID))
		}
		w.started[order.ProcessID], m.processes[order.ProcessID] = true, Observation{ProcessID: order.ProcessID, PID: 1, Ready: !w.chance(10), UI: "h:1"}
	}
	for _, id := range orders.Stop {
		m.processes[id] = Observation{ProcessID: id, Ended: true, Stopped: true}
	}
}

func (w *world) submit() {
	spec := Spec{
		ID: fmt.Sprint("a", len(w.accepted)), Client: w.chance(4), Driver: Resources{1, 500}, Executor: Resources{w.random.IntN(3), 1000},
		MaxRetries: 3, MaxBackoff: 4 * time.Second, Blobs: []string{fmt.Sprintf("%064x", len(w.accepted))},
	}
	if spec.Supervise = !spec.Client && !w.chance(3); !w.chance(5) {
		spec.MaxCores = 2 + w.random.IntN(4)
	}
	if err := w.apply(Command{Submit: &spec}); err != nil {
		panic(err)
	}
	w.accepted = append(w.accepted, spec.ID)
}

func (w *world) request(a *Application) {
	w.sequence++
	r := Request{Application: a.ID, Attempt: a.Attempt, Sequence: w.sequence, Demand: Demand{URL: fmt.Sprint("driver", a.Attempt), Executors: AllExecutors}}
	if a.Submitted%2 == 0 && !w.calm {
		r.Executors = w.random.IntN(4)
	}
	if w.chance(6) {
		r.Dismissed = []int{a.LastExecutor}
	}
	if w.state.IsNews(r) {
		_ = w.apply(Command{Request: &r})
	}
}

func (w *world) place() {
	if plan := w.state.Plan(w.now); len(plan) > 0 && w.chance(6) {
		w.late = append(w.late, Command{Launch: plan})
	} else if len(plan) > 0 {
		_ = w.apply(Command{Launch: plan})
		for _, l := range plan {
			if p := w.state.Application(l.Application).Process(l.ProcessID); p == nil || p.Worker != l.Worker {
				panic(fmt.Sprintf("the ledger has refused its own plan %+v", l))
			}
		}
	}
}

func (w *world) step() {
	w.now += Time(w.random.IntN(700))
	m, _ := pick(w, w.machines)
	a, hasApplication := pick(w, w.state.Applications)
	switch n := w.random.IntN(100); {
	case n < 35:
		w.heartbeat(m)
	case n < 55:
		w.place()
	case n < 75 && hasApplication:
		w.request(a)
	case n < 79:
		w.submit()
	case n < 87:
		if id, ok := pick(w, m.ids()); ok && !m.processes[id].Ended {
			m.processes[id] = Observation{ProcessID: id, Ended: true, Failure: []string{"", "killed", "killed", "killed"}[n%4]}
		}
	case n < 95:
		if c, ok := pick(w, w.late); ok {
			_ = w.apply(c)
		}
	case n == 95:
		clear(m.processes) // by its lease
		_ = w.apply(Command{Fence: &Fence{m.ID, m.Session}})
	case n == 96:
		m.restart()
	case n == 97:
		m.draining = true
	case hasApplication:
		_ = w.apply(Command{End: &End{a.ID, Killed, ""}})
	}
}

// check is about what really runs on the machines, as well as about the ledger.
func (w *world) check() error {
	drivers := map[string]int{}
	for _, m := range w.machines {
		for id, o := range m.processes {
			if drivers[id.Application] += count(id.Kind == Driver && !o.Ended); drivers[id.Application] > 1 {
				return fmt.Errorf("%s has two drivers", id.Application)
			}
		}
	}
	for id, used := range w.state.used() {
		if worker := w.state.Worker(id); !worker.Live() || !worker.holds(used) {
			return fmt.Errorf("%+v has %+v in use", worker, used)
		}
	}
	for _, id := range w.accepted {
		switch a := w.state.Application(id); {
		case a == nil:
			return fmt.Errorf("%s has vanished", id)
		case w.final[id] != "" && w.final[id] != a.State:
			return fmt.Errorf("%s was %s and is %s", id, w.final[id], a.State)
		case a.MaxCores > 0 && w.state.holding(a) > a.MaxCores:
			return fmt.Errorf("%s has %d cores of at most %d", id, w.state.holding(a), a.MaxCores)
		case a.Supervise && a.State == Failed:
			return fmt.Errorf("%s has failed though it is supervised: %s", id, a.Error)
		case a.State.Final():
			w.final[id] = a.State
		}
	}
	return nil
}

// settle adds room for all, and requires every application to get what it asks for once faults stop.
func (w *world) settle() error {
	w.calm = true
	for _, m := range w.machines {
		if m.draining {
			m.restart()
		}
	}
	for _, a := range w.state.Applications {
		if a.MaxCores == 0 {
			_ = w.apply(Command{End: &End{a.ID, Killed, ""}}) // it would take whatever is added
		}
	}
	w.machines = append(w.machines, &machine{Offer: Offer{"large", 1, "large:1", Resources{1000, 1e7}}, processes: map[ProcessID]Observation{}})
	for range 8 {
		w.now += 5000
		for _, m := range w.machines {
			for id, o := range m.processes {
				o.Ready = true
				m.processes[id] = o
			}
			w.heartbeat(m)
		}
		for _, a := range w.state.Applications {
			w.request(a)
		}
		w.place()
	}
	running := 0
	for _, m := range w.machines {
		running += len(m.processes)
	}
	for a, p := range w.state.Live() {
		if running--; a.State.Final() || p.State != Running {
			return fmt.Errorf("%+v lingers in an application that is %s", p, a.State)
		}
	}
	for _, a := range w.state.Applications {
		if !a.State.Final() && (a.State != Running || w.state.holding(a) <= a.MaxCores-a.leastCores()) {
			return fmt.Errorf("%s is %s with %d of %d cores", a.ID, a.State, w.state.holding(a), a.MaxCores)
		}
	}
	if running != 0 {
		return fmt.Errorf("the workers run %d processes more than the ledger has", running)
	}
	return w.check()
}

// replay gives the state of a member that has loaded a snapshot at an index, and the log after it.
func replay(log [][]byte, snapshotAt int) (s *State, err error) {
	s = &State{}
	for i, entry := range log {
		c, err := Decode[Command](entry)
		if i == snapshotAt && err == nil {
			s, err = Decode[State](Encode(s))
		}
		if err != nil {
			return nil, err
		}
		_ = s.Apply(uint64(i+1), *c)
	}
	return s, nil
}

func (w *world) run(steps int) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%v\n%s", p, debug.Stack())
		}
	}()
	for i := 0; i < steps && err == nil; i++ {
		w.step()
		err = w.check()
	}
	if err != nil {
		return err
	}
	if err := w.settle(); err != nil {
		return err
	}
	standby, err := replay(w.log, w.random.IntN(len(w.log)))
	if err == nil && !bytes.Equal(Encode(standby), Encode(w.state)) {
		err = fmt.Errorf("a standby has\n%s\nand the leader\n%s", Encode(standby), Encode(w.state))
	}
	return err
}

func TestSimulatedHistories(t *testing.T) {
	histories := uint64(2000)
	if testing.Short() {
		histories = 100
	}
	var restarts, fencings uint64
	for seed := range histories {
		w := newWorld(seed)
		if err := w.run(150); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		restarts, fencings = restarts+w.state.Restarts, fencings+w.state.Fencings
	}
	if restarts < histories/2 || fencings < histories/2 {
		t.Errorf("the histories are too tame: %d restarts and %d fencings", restarts, fencings)
	}
}
