package quorum

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/heartbeat"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/rpc"
)

const (
	// planSpacing is how late a backoff's end, or a silent worker, may be noticed.
	planSpacing = 100 * time.Millisecond
	// leaseMargin is the share of a lease that is added before fencing, for clocks that differ in rate and kills that take a moment.
	leaseMargin = 10
	wakeTimeout = time.Second
)

// A term is what only the leader knows: who has been heard from. The master's lock guards it.
type term struct {
	number   uint64
	detector *heartbeat.Detector[string]
	sessions map[string]*session
	woken    uint64 // the index up to which news has been announced
}

// A session is that of a worker, or of a driver in client mode.
type session struct {
	expiry  ledger.Command
	expired bool
	wake    *rpc.Ref
}

func workerKey(id string, session uint64) string { return fmt.Sprint("worker ", id, " ", session) }
func clientKey(application string) string        { return "client " + application }

func (m *Master) followLeadership() {
	for m.ctx.Err() == nil {
		if m.raft.State() == raft.Leader {
			m.lead()
		}
		select {
		case <-m.raft.LeaderCh():
		case <-time.After(planSpacing):
		case <-m.ctx.Done():
		}
	}
}

// lead returns when the term is over.
func (m *Master) lead() {
	t := &term{number: m.raft.CurrentTerm(), sessions: map[string]*session{}}
	if m.await(m.raft.Barrier(commitPatience)) != nil {
		return
	}
	m.mu.Lock()
	lease := conf.WorkerTimeout.Get(m.conf)
	for _, w := range m.state.Workers {
		if w.Live() {
			lease = max(lease, w.Lease)
		}
	}
	t.detector, m.term = heartbeat.NewDetector[string](lease+lease/leaseMargin), t
	t.watch(m.state)
	m.mu.Unlock()
	ticker := time.NewTicker(planSpacing)
	defer ticker.Stop()
	for m.ctx.Err() == nil && m.raft.State() == raft.Leader && m.raft.CurrentTerm() == t.number {
		m.decide(t)
		select {
		case <-m.news:
		case <-ticker.C:
		case <-m.ctx.Done():
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.term = nil
}

// leading returns the term once a majority has confirmed it. All that was acknowledged before is then in the ledger.
func (m *Master) leading() (*term, error) {
	t := read(m, func(*ledger.State) *term { return m.term })
	if t == nil || m.await(m.raft.VerifyLeader()) != nil || m.raft.CurrentTerm() != t.number {
		return nil, endpoint.ErrNotLeader
	}
	return t, nil
}

// decide fences those who are silent, launches what is missing, and wakes those who have news.
func (m *Master) decide(t *term) {
	m.mu.Lock()
	t.watch(m.state)
	var commands []ledger.Command
	expired, _ := t.detector.Expire(time.Now())
	for _, key := range expired {
		t.sessions[key].expired = true
	}
	for _, s := range t.sessions {
		if s.expired {
			commands = append(commands, s.expiry)
		}
	}
	if len(commands) == 0 {
		if plan := m.state.Plan(ledger.At(time.Now())); len(plan) > 0 {
			commands = append(commands, ledger.Command{Launch: plan})
		}
	}
	m.announce(t)
	m.mu.Unlock()
	for _, c := range commands {
		// Checked for each, since a master that was frozen here may lead again, and must then start from fresh sessions.
		if current, _ := m.leading(); current != t || m.commit(c) != nil {
			return
		}
		m.record(c)
	}
}

func (m *Master) record(c ledger.Command) {
	if c.Fence != nil {
		m.log.Warn("fenced a worker that was silent for "+conf.WorkerTimeout.Key, "worker", c.Fence.Worker)
	} else if c.End != nil {
		m.log.Warn("gave up a silent driver", "application", c.End.Application)
	}
	for _, l := range c.Launch {
		m.log.Info("placed a process", "application", l.Application, "process", l.Name(), "worker", l.Worker, "cores", l.Cores)
	}
}

// watch makes the sessions those of the ledger. A new one has its whole timeout before it.
func (t *term) watch(state *ledger.State) {
	live := make(map[string]*session, len(t.sessions))
	keep := func(key string, expiry func() ledger.Command) {
		if live[key] = t.sessions[key]; live[key] == nil {
			live[key] = &session{expiry: expiry()}
			t.detector.Add(key, time.Now())
		}
	}
	for _, w := range state.Workers {
		if w.Live() {
			keep(workerKey(w.ID, w.Session), func() ledger.Command { return ledger.Command{Fence: &ledger.Fence{Worker: w.ID, Session: w.Session}} })
		}
	}
	for _, a := range state.Applications {
		if a.Client && !a.State.Final() {
			keep(clientKey(a.ID), func() ledger.Command {
				return ledger.Command{End: &ledger.End{Application: a.ID, State: ledger.Failed, Error: "its driver was silent for " + conf.WorkerTimeout.Key}}
			})
		}
	}
	for key := range t.sessions {
		if live[key] == nil {
			t.detector.Remove(key)
		}
	}
	t.sessions = live
}

// announce only shortens waits: whoever misses it hears with the next heartbeat. The caller holds m.mu.
func (m *Master) announce(t *term) {
	wake := map[rpc.Ref]bool{}
	for _, p := range m.state.Live() {
		if p.Changed > t.woken {
			if address, err := standalone.ParseAddress(m.state.Worker(p.Worker).Address); err == nil {
				wake[m.env.Ref(address, endpoint.Worker)] = true
			}
		}
	}
	for _, a := range m.state.Applications {
		if a.Client && a.Changed > t.woken {
			if s := t.sessions[clientKey(a.ID)]; s != nil && s.wake != nil {
				wake[*s.wake] = true
			}
		}
	}
	t.woken = m.state.Index
	for ref := range wake {
		m.loops.Go(func() {
			ctx, cancel := context.WithTimeout(m.ctx, wakeTimeout)
			defer cancel()
			_ = ref.Send(ctx, endpoint.Wake{})
		})
	}
}
