package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/rpc"
	"github.com/gnista-io/gnista/scheduler"
)

// A member is an executor as the driver knows it. It is expected (if the driver launched it), then
// registered, then ready, and at last gone, for good. The driver's lock guards it.
type member struct {
	id                scheduler.ExecutorID
	cores, pid        int         // 0 until it has registered
	peer              rpc.Address // of its connection
	server            rpc.Address // of its blocks
	backend, slave    rpc.Ref
	ready             bool
	byHand            bool // nobody replaces it
	uiPort            int
	joined            time.Time
	succeeded, failed int64 // attempts
	up, gone          chan struct{}

	// mail waits here so that the driver never waits for a slow executor. The executor's cores
	// bound its launches and kills, and its expiry bounds the rest.
	mail    []letter
	sending bool
}

type letter struct {
	to      rpc.Ref
	message any
}

// newMember is called with d.mu held.
func (d *driver) newMember() *member {
	d.lastExecutor++
	return d.addMember(d.lastExecutor)
}

func (d *driver) addMember(id scheduler.ExecutorID) *member {
	m := &member{id: id, up: make(chan struct{}), gone: make(chan struct{})}
	d.members[m.id] = m
	return m
}

// RegisterExecutor admits an executor and tells it the application's settings.
func (d *driver) RegisterExecutor(r endpoint.RegisterExecutor, from rpc.Address) (reply endpoint.RegisteredExecutor, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	m := d.members[r.ID]
	switch {
	case d.unusable != nil:
		return reply, d.unusable
	case r.Cores < 1 || r.Cores > maxCores:
		return reply, fmt.Errorf("an executor needs 1 to %d cores, not %d", maxCores, r.Cores)
	case d.arrivals != nil && r.ID == 0:
		return reply, errors.New("this driver takes its executors from the masters, and none that is started by hand")
	case d.arrivals != nil && d.arrivals[r.ID] == nil:
		m = d.addMember(r.ID)
		d.arrivals[r.ID] = &arrival{member: m}
	case r.ID == 0:
		m = d.newMember()
	case m == nil || m.cores > 0:
		return reply, fmt.Errorf("the driver does not expect executor %d", r.ID)
	}
	m.cores, m.pid, m.peer, m.backend = r.Cores, r.PID, from, r.Backend
	m.byHand, m.joined = r.ID == 0, time.Now()
	d.detector.Add(m.id, time.Now())
	settings := d.conf.With(nil)
	delete(settings, conf.AuthSecret.Key)
	delete(settings, conf.AuthSecretFile.Key)
	return endpoint.RegisteredExecutor{ID: m.id, Settings: settings, Host: from.Host}, nil
}

func (d *driver) registerBlockManager(r endpoint.RegisterBlockManager) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	m := d.members[r.Executor]
	if m == nil {
		return fmt.Errorf("the driver has given up executor %d", r.Executor)
	}
	m.slave, m.server, m.uiPort = r.Slave, r.Server, r.UIPort
	return nil
}

// LaunchedExecutor offers an executor's cores to the scheduler.
func (d *driver) LaunchedExecutor(id scheduler.ExecutorID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	m := d.members[id]
	if m == nil || m.ready || m.cores == 0 {
		return
	}
	m.ready = true
	close(m.up)
	if d.unusable != nil {
		d.post(m, m.backend, endpoint.StopExecutor{})
		return
	}
	if d.remote {
		d.log.Info("executor registered", "executor", m.id, "pid", m.pid, "cores", m.cores, "address", m.server.String())
	}
	d.step(scheduler.ExecutorAdded{Executor: id, Cores: m.cores})
	d.announce()
}

// Disconnected gives up the executor whose connection has ended.
func (d *driver) Disconnected(peer rpc.Address, cause error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range d.members {
		if m.peer == peer {
			d.remove(m, cause)
		}
	}
}

func (d *driver) beat(id scheduler.ExecutorID) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.metrics.heartbeats.Inc()
	return d.detector.Beat(id, time.Now())
}

// expire gives up silent executors, and arranges to be called when the next could be.
func (d *driver) expire() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if errors.Is(d.unusable, ErrClosed) {
		return
	}
	expired, next := d.detector.Expire(time.Now())
	for _, id := range expired {
		d.remove(d.members[id], fmt.Errorf("no heartbeat within %v; this timeout is controlled by %s",
			conf.NetworkTimeout.Get(d.conf), conf.NetworkTimeout.Key))
	}
	d.expiry = time.AfterFunc(time.Until(next), d.expire)
}

// remove fences an executor and moves its work. The caller holds d.mu.
func (d *driver) remove(m *member, cause error) {
	if isClosed(m.gone) {
		return
	}
	close(m.gone)
	delete(d.members, m.id)
	d.detector.Remove(m.id)
	for id, a := range d.attempts {
		if a.Executor == m.id {
			delete(d.attempts, id)
			d.metrics.tasks["lost"].Inc()
		}
	}
	if m.ready && d.unusable == nil {
		d.log.Warn("executor lost", "executor", m.id, "cause", cause)
		d.noteLost(m, cause)
		for _, other := range d.members {
			if other.ready {
				d.post(other, other.slave, endpoint.RemoveBlockManager{Server: m.server})
			}
		}
	}
	d.stepWith(scheduler.ExecutorLost{Executor: m.id}, nil, cause)
	d.announce()
	if d.remote {
		d.goroutines.Go(func() {
			d.env.Disconnect(m.peer)
			d.env.Disconnect(m.server)
		})
	}
}

// exclude is called with d.mu held, in the midst of the scheduler's actions.
func (d *driver) exclude(m *member) {
	d.metrics.excluded.Inc()
	d.log.Warn("executor excluded: tasks failed there and succeeded elsewhere", "executor", m.id)
	if m.byHand || !conf.KillExcluded.Get(d.conf) {
		return
	}
	d.goroutines.Go(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.remove(m, fmt.Errorf("it was excluded, and is replaced as %s says", conf.KillExcluded.Key))
	})
}

// post sends a message to one of an executor's endpoints, in order. The caller holds d.mu.
func (d *driver) post(m *member, to rpc.Ref, message any) {
	if isClosed(m.gone) {
		return
	}
	m.mail = append(m.mail, letter{to, message})
	if !m.sending {
		m.sending = true
		d.goroutines.Go(func() { d.deliver(m) })
	}
}

func (d *driver) deliver(m *member) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(m.mail) > 0 {
		mail := m.mail
		m.mail = nil
		d.mu.Unlock()
		var err error
		for i := 0; i < len(mail) && err == nil; i++ {
			err = mail[i].to.Send(context.Background(), mail[i].message)
		}
		d.mu.Lock()
		if err != nil {
			d.remove(m, err)
		}
	}
	m.sending = false
}

// announce wakes those who wait in await. The caller holds d.mu.
func (d *driver) announce() {
	close(d.changed)
	d.changed = make(chan struct{})
}

// await waits until check, which runs under d.mu, is done or fails.
func (d *driver) await(ctx context.Context, check func() (done bool, err error)) error {
	for {
		d.mu.Lock()
		done, err := check()
		changed := d.changed
		d.mu.Unlock()
		if done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (d *driver) awaitExecutors(ctx context.Context, n int) error {
	return d.await(ctx, func() (bool, error) {
		ready, _ := d.capacity()
		return ready >= n, d.unusable
	})
}

// capacity counts the executors that are ready, and their cores. The caller holds d.mu.
func (d *driver) capacity() (executors, cores int) {
	for _, m := range d.members {
		if m.ready {
			executors, cores = executors+1, cores+m.cores
		}
	}
	return executors, cores
}

func (d *driver) countReady() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	executors, _ := d.capacity()
	return executors
}

func (d *driver) cores() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, cores := d.capacity()
	return cores
}
