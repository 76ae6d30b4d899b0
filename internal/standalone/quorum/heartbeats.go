package quorum

import (
	"context"
	"fmt"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/rpc"
)

// These bound what an application, which lacks the cluster's secret, can put in the log at a time.
const (
	maxDemandBytes = 2048
	maxDismissed   = 1 << 15
)

// beat renews a session. It may be one that the leader's loop has not seen yet. The caller holds m.mu.
func (m *Master) beat(t *term, key string) bool {
	if t.sessions[key] == nil {
		t.watch(m.state)
	}
	return t.detector.Beat(key, time.Now())
}

// WorkerHeartbeat implements endpoint.Quorum. Only a heartbeat with news reaches the log.
func (m *Master) WorkerHeartbeat(_ context.Context, h endpoint.WorkerHeartbeat) (reply endpoint.WorkerOrders, err error) {
	t, err := m.leading()
	if err != nil {
		return reply, err
	}
	r := h.Report
	if r.Known == 0 && read(m, func(s *ledger.State) bool { w := s.Worker(r.Worker); return w == nil || w.Session < r.Session }) {
		if err := m.commit(ledger.Command{Register: &ledger.Worker{Offer: h.Offer, Lease: conf.WorkerTimeout.Get(m.conf)}}); err != nil {
			return reply, err
		}
		m.log.Info("registered a worker", "worker", r.Worker, "address", h.Offer.Address, "cores", h.Offer.Cores, "memoryMiB", h.Offer.MemoryMiB)
	}
	if !read(m, func(*ledger.State) bool { return m.beat(t, workerKey(r.Worker, r.Session)) }) {
		return reply, nil
	}
	if read(m, func(s *ledger.State) bool { return s.Differs(r) }) {
		if err := m.commit(ledger.Command{Report: &r}); err != nil {
			return reply, err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if w := m.state.Session(r.Worker, r.Session); w != nil {
		reply = endpoint.WorkerOrders{Lease: w.Lease, Orders: m.state.Orders(r)}
	}
	return reply, nil
}

// DriverHeartbeat implements endpoint.Quorum.
func (m *Master) DriverHeartbeat(_ context.Context, h endpoint.DriverHeartbeat) (grant ledger.Grant, err error) {
	t, err := m.leading()
	if err != nil {
		return grant, err
	}
	r := h.Request
	if len(r.URL)+len(r.UI)+len(r.Release) > maxDemandBytes || len(r.Dismissed) > maxDismissed || r.Executors < ledger.AllExecutors {
		return grant, fmt.Errorf("a driver's request is out of bounds: %w", rpc.ErrBadMessage)
	}
	if read(m, func(s *ledger.State) bool {
		if key := clientKey(r.Application); h.Client != nil && m.beat(t, key) {
			t.sessions[key].wake = h.Client
		}
		return s.IsNews(r)
	}) {
		err = m.commit(ledger.Command{Request: &r})
	}
	return read(m, func(s *ledger.State) ledger.Grant {
		grant := s.Grant(r)
		grant.Lease = conf.WorkerTimeout.Get(m.conf)
		return grant
	}), err
}
