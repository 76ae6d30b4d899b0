package scheduler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// A world plays the executors for a scheduler. Each attempt's output is a number made from the
// numbers that it read, and in an indeterminate stage from its identity too. So the accepted
// results fit together exactly if each can be computed again from its parents' accepted results.
type world struct {
	t      *testing.T
	random *rand.Rand
	s      *Scheduler
	now    time.Time
	trace  []Action

	cores    map[ExecutorID]int // as the scheduler knows them
	dead     []ExecutorID       // dead, and the scheduler does not know yet
	lastExec ExecutorID
	running  []*simAttempt
	output   map[AttemptID]uint64
	jobs     []*simJob
	late     []Event // from executors that have been given up
}

type simAttempt struct {
	Attempt
	killed, hasRead, mayCommit bool
	input                      uint64
}

type simJob struct {
	stages          []Stage
	accepted        map[[2]int]AttemptID
	outcome         Outcome
	cancel, release bool
}

func TestSimulatedHistories(t *testing.T) {
	for seed := range uint64(3000) {
		first := simulate(t, seed)
		if seed%11 == 0 && !slices.Equal(first, simulate(t, seed)) {
			t.Errorf("equal events gave other actions")
		}
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func simulate(t *testing.T, seed uint64) []Action {
	const plenty = 1 << 20
	cfg := Config{MaxTaskFailures: plenty, MaxTaskLosses: plenty, MaxFetchFailures: plenty, LocalityWait: time.Second}
	if seed&1 != 0 {
		cfg.Speculation = Speculation{Quantile: 0.3, Multiplier: 1.5}
	}
	if seed&2 != 0 {
		cfg.Exclusion = Exclusion{MaxFailedTasks: 1, Timeout: 5 * time.Second}
	}
	w := &world{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), s: New(cfg),
		cores: map[ExecutorID]int{}, output: map[AttemptID]uint64{},
	}
	w.addExecutor()
	w.submit()
	for range 150 {
		w.misbehave()
		w.progress()
	}
	for steps := 0; len(w.s.jobs) > 0; steps++ {
		if w.progress(); steps > 10_000 || t.Failed() {
			t.Error("the jobs do not end")
			break
		}
	}
	for i, j := range w.jobs {
		if !j.release || j.outcome != Succeeded && !j.cancel {
			t.Errorf("job %d: %s, released %v", i+1, j.outcome, j.release)
		}
	}
	if len(w.s.attempts)+len(w.s.pools) > 0 || len(w.s.idle)+len(w.s.excluded) != len(w.cores) {
		t.Error("the scheduler holds on to something")
	}
	return w.trace
}

func (w *world) misbehave() {
	switch n := w.random.IntN(60); {
	case n < 2:
		w.submit()
	case n < 5 && len(w.cores) < 4:
		w.addExecutor()
	case n < 9:
		if id := 1 + ExecutorID(w.random.IntN(int(w.lastExec))); w.cores[id] > 0 && !slices.Contains(w.dead, id) {
			w.dead = append(w.dead, id)
		}
	case n < 12 && len(w.running) > 0:
		w.report(w.running[w.random.IntN(len(w.running))], func(id AttemptID) Event { return TaskFailed{Attempt: id} })
	case n < 14 && len(w.late) > 0:
		w.step(w.late[w.random.IntN(len(w.late))])
	case n == 14 && w.random.IntN(5) == 0:
		job := w.random.IntN(len(w.jobs))
		w.jobs[job].cancel = true
		w.step(JobCancelled{JobID(job + 1)})
	}
}

func (w *world) progress() {
	switch at, waits := w.s.NextTick(); {
	case len(w.dead) > 0 && w.random.IntN(4) == 0:
		w.noticeDeath()
	case len(w.cores) == 0:
		w.addExecutor()
	case waits && (len(w.running) == 0 || w.random.IntN(8) == 0):
		if at.After(w.now) {
			w.now = at
		}
		w.step(Tick{})
		if next, ok := w.s.NextTick(); ok && !next.After(w.now) {
			w.t.Error("the scheduler asks for ticks that change nothing")
		}
	case len(w.running) > 0:
		w.advance(w.running[w.random.IntN(len(w.running))])
	}
}

func (w *world) addExecutor() {
	w.lastExec++
	w.cores[w.lastExec] = 1 + w.random.IntN(3)
	w.step(ExecutorAdded{w.lastExec, w.cores[w.lastExec]})
}

func (w *world) noticeDeath() {
	id := w.dead[0]
	w.dead = w.dead[1:]
	delete(w.cores, id)
	w.running = slices.DeleteFunc(w.running, func(a *simAttempt) bool {
		if a.Executor == id {
			w.late = append(w.late, TaskSucceeded{a.ID, true}, TaskFailed{a.ID, true})
		}
		return a.Executor == id
	})
	w.step(ExecutorLost{id})
}

func (w *world) submit() {
	j := &simJob{accepted: map[[2]int]AttemptID{}}
	for at := range 1 + w.random.IntN(5) {
		st := Stage{Tasks: w.random.IntN(5), Indeterminate: w.random.IntN(3) == 0, Affinity: []string{"", "", "a", "b"}[w.random.IntN(4)]}
		for parent := range at {
			if w.random.IntN(2) == 0 {
				st.Parents = append(st.Parents, parent)
			}
		}
		j.stages = append(j.stages, st)
	}
	w.jobs = append(w.jobs, j)
	w.step(JobSubmitted{JobID(len(w.jobs)), fmt.Sprint(w.random.IntN(2)), j.stages})
}

// advance lets an attempt read its input, ask whether it may commit, or finish.
func (w *world) advance(a *simAttempt) {
	st := w.jobs[a.Job-1].stages[a.Stage]
	if a.hasRead && !a.mayCommit && w.random.IntN(2) == 0 {
		if a.mayCommit = w.s.CanCommit(a.ID); !a.mayCommit {
			a.killed = true
			w.report(a, func(id AttemptID) Event { return TaskFailed{Attempt: id} })
		}
		for _, other := range w.twins(a.Attempt) {
			if other.mayCommit && a.mayCommit {
				w.t.Errorf("%v and its twin may both commit", a.Attempt)
			}
		}
		return
	}
	if a.hasRead {
		w.output[a.ID] = compute(st, a.ID, a.input)
		w.report(a, func(id AttemptID) Event { return TaskSucceeded{id, true} })
		return
	}
	a.hasRead = true
	for _, parent := range st.Parents {
		outputs, _ := w.s.MapOutputs(a.Job, parent)
		for i, source := range outputs.Attempts {
			if source == 0 || slices.Contains(w.dead, outputs.Executors[i]) {
				w.report(a, func(id AttemptID) Event { return FetchFailed{id, parent, i, source} })
				return
			}
			if w.cores[outputs.Executors[i]] == 0 {
				w.t.Error("output is said to be on a lost executor")
			}
			a.input = mix(a.input, w.output[source])
		}
	}
}

func compute(st Stage, id AttemptID, input uint64) uint64 {
	if st.Indeterminate {
		return mix(input, uint64(id))
	}
	return mix(input, 0)
}

func mix(a, b uint64) uint64 { return (a^a>>29+b)*0x9e3779b97f4a7c15 + 1 }

func (w *world) report(a *simAttempt, event func(AttemptID) Event) {
	if !slices.Contains(w.dead, a.Executor) {
		w.running = remove(w.running, a)
		w.step(event(a.ID))
	}
}

func (w *world) step(ev Event) {
	for _, action := range w.s.Step(w.now, ev, nil) {
		w.trace = append(w.trace, action)
		switch a := action.(type) {
		case Launch:
			w.launch(a)
		case Kill:
			w.running[slices.IndexFunc(w.running, func(r *simAttempt) bool { return r.ID == a.ID })].killed = true
		case Accept:
			w.jobs[a.Job-1].accepted[[2]int{a.Stage, a.Index}] = a.ID
		case EndJob:
			if w.jobs[a.Job-1].outcome = a.Outcome; a.Outcome == Succeeded {
				w.checkResults(w.jobs[a.Job-1])
			}
		case ReleaseJob:
			w.jobs[a.Job-1].release = !slices.ContainsFunc(w.running, func(r *simAttempt) bool { return r.Job == a.Job })
		}
	}
	for _, a := range w.running {
		if w.s.Wanted(a.ID) == a.killed {
			w.t.Errorf("attempt %d: killed is %v, and so is Wanted", a.ID, a.killed)
		}
	}
}

// twins returns the other live attempts of a's task.
func (w *world) twins(a Attempt) (others []*simAttempt) {
	for _, r := range w.running {
		if !r.killed && r.ID != a.ID && r.Job == a.Job && r.Stage == a.Stage && r.Index == a.Index {
			others = append(others, r)
		}
	}
	return others
}

func (w *world) launch(l Launch) {
	a := l.Attempt
	if twins := w.twins(a); l.Speculative != (len(twins) > 0) || len(twins) > 1 || l.Speculative && twins[0].Executor == a.Executor {
		w.t.Errorf("%+v has the twins %v", l, twins)
	}
	busy := 0
	for _, r := range w.running {
		if r.Executor == a.Executor {
			busy++
		}
	}
	if busy >= w.cores[a.Executor] {
		w.t.Errorf("%v has no free core", a)
	}
	w.running = append(w.running, &simAttempt{Attempt: a})
}

func (w *world) checkResults(j *simJob) {
	for at, st := range j.stages {
		var input uint64
		for _, parent := range st.Parents {
			for i := range j.stages[parent].Tasks {
				input = mix(input, w.output[j.accepted[[2]int{parent, i}]])
			}
		}
		for i := range st.Tasks {
			if id := j.accepted[[2]int{at, i}]; id == 0 || w.output[id] != compute(st, id, input) {
				w.t.Errorf("the result of task %d.%d does not come from its parents' results", at, i)
			}
		}
	}
}
