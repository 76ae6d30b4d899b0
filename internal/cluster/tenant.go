package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/internal/version"
	"github.com/gnista-io/gnista/rpc"
	"github.com/gnista-io/gnista/scheduler"
)

const (
	// leaveTimeout outlasts an election. Past it the masters find out by the driver's silence, or its end.
	leaveTimeout = 3 * time.Second
	// othersWait is how long the start waits for more executors once it has one, so that the first tasks spread.
	othersWait = time.Second
	// complaintSpacing is how often it is logged that the masters do not answer, or have no room.
	complaintSpacing = 15 * time.Second
)

// endCommand is set in the driver command, which every worker has too.
var endCommand context.CancelCauseFunc

// AsDriverCommand says that this program is the driver command, so that it need not be sent to
// workers. The returned context ends if the masters end the application that it runs.
func AsDriverCommand(ctx context.Context) context.Context {
	ctx, endCommand = context.WithCancelCause(ctx)
	return ctx
}

// A tenant is a driver's dealings with the masters: directly in client mode, and else through its worker.
type tenant struct {
	driver   *driver
	client   *standalone.Client // nil in cluster mode
	woken    *rpc.Ref
	sequence *atomic.Uint64
	news     chan struct{}
	loops    sync.WaitGroup

	// The driver's lock guards these.
	request   ledger.Request
	grant     ledger.Grant
	allocator *allocator // nil without dynamic allocation
	failure   error      // of the application
}

func startTenant(ctx context.Context, o Options) (*Cluster, error) {
	t := &tenant{news: make(chan struct{}, 1), sequence: new(atomic.Uint64)}
	err := standalone.CheckAllocation(o.Conf)
	switch {
	case err != nil:
	case !canBeExecutor.Load():
		err = errors.New("workers start this program again for each executor, so its main must begin with RunExecutorIfAsked")
	case ownWorker != nil:
		o.Conf, err = t.adopt(o.Conf)
	default:
		o.Conf, err = t.register(ctx, o)
	}
	if err != nil {
		return nil, err
	}
	if t.driver, err = newDriver(o, true); err != nil {
		t.leave(o.Conf, err)
		return nil, err
	}
	c := &Cluster{master: Master{Mode: Standalone}, driver: t.driver, tenant: t}
	t.begin(c)
	if err = t.awaitExecutors(ctx); err != nil {
		c.SetFailure(err)
		c.Close()
		return nil, err
	}
	return c, nil
}

// adopt returns the settings of a driver in cluster mode, whose security is its worker's to decide.
func (t *tenant) adopt(c conf.Conf) (conf.Conf, error) {
	if ownWorker.inUse.Swap(true) {
		return nil, errors.New("a driver in cluster mode has one session at a time: close the other first")
	}
	t.sequence, t.request.Application, t.request.Attempt = &ownWorker.sequence, ownWorker.Process.Application, ownWorker.Process.Number
	c, given := c.With(nil), ownWorker.Conf.With(nil)
	maps.DeleteFunc(c, func(key, _ string) bool { return standalone.IsSecurity(key) })
	maps.DeleteFunc(given, func(key, _ string) bool { return !standalone.IsSecurity(key) })
	return c.With(given), nil
}

// register returns the settings of a driver in client mode, with its application's secret.
func (t *tenant) register(ctx context.Context, o Options) (_ conf.Conf, err error) {
	s := standalone.Submission{Client: true, Name: filepath.Base(os.Args[0]), Conf: o.Conf}
	if endCommand == nil {
		if s.Program, err = os.Executable(); err != nil {
			return nil, fmt.Errorf("find this program, to send it to the workers: %w", err)
		}
	}
	if t.client, err = standalone.Dial(o.Master, o.Conf, o.Logger); err != nil {
		return nil, err
	}
	woken, err := t.client.Env.Register(endpoint.ClientEndpoint, endpoint.NewClientEndpoint(func() { standalone.Signal(t.news) }))
	var view ledger.ApplicationView
	if err == nil {
		view, err = t.client.Submit(ctx, s)
	}
	if err != nil {
		t.client.Close()
		return nil, err
	}
	t.woken, t.request.Application = &woken, view.ID
	o.Logger.Info("registered with the masters", "application", view.ID)
	if seen := net.ParseIP(t.client.SeenAs()); seen != nil && !seen.IsLoopback() && !conf.DriverHost.IsSet(o.Conf) {
		o.Logger.Warn("the driver listens on loopback, where executors on other machines cannot reach it", "try", conf.DriverHost.Key+"="+seen.String())
	}
	return t.client.Keys.ForApplication(view.ID, o.Conf), nil
}

func (t *tenant) begin(c *Cluster) {
	d := t.driver
	d.mu.Lock()
	defer d.mu.Unlock()
	d.arrivals = map[scheduler.ExecutorID]*arrival{}
	t.request.Demand = ledger.Demand{
		URL: c.URL(), Release: version.String(), Executors: ledger.AllExecutors,
		UI: standalone.Reachable(conf.UIHost.Get(d.conf), d.env.Address().Host, c.UIPort()),
	}
	if conf.DynamicAllocation.Get(d.conf) {
		t.allocator = newAllocator(d.conf, time.Now())
		t.request.Executors = t.allocator.target
	}
	ctx, cancel := context.WithCancel(context.Background())
	t.loops.Go(func() { t.sendHeartbeats(ctx) })
	t.loops.Go(func() {
		for standalone.Sleep(ctx, reviewSpacing) {
			t.review(time.Now())
		}
	})
	c.stop = func() {
		cancel()
		t.loops.Wait()
		d.mu.Lock()
		failure := t.failure
		d.mu.Unlock()
		t.leave(d.conf, failure)
	}
}

// SetFailure says how the application has gone, for Close to tell the masters. Of a driver in client mode they see no exit status.
func (c *Cluster) SetFailure(failure error) {
	if c.tenant != nil {
		c.driver.mu.Lock()
		defer c.driver.mu.Unlock()
		c.tenant.failure = failure
	}
}

func (t *tenant) leave(c conf.Conf, failure error) {
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	if t.client == nil {
		_, _ = t.ask(ctx, ledger.Request{Application: t.request.Application, Attempt: t.request.Attempt}, 0)
		ownWorker.inUse.Store(false)
		return
	}
	end := ledger.End{Application: t.request.Application, State: ledger.Finished}
	if failure != nil {
		end.State = ledger.Failed
		end.Error, _, _ = strings.Cut(conf.Scrubber(c).Replace(failure.Error()), "\n") // later lines quote the script
	}
	_, _ = standalone.Ask[ledger.ApplicationView](ctx, t.client, leaveTimeout/2, endpoint.EndApplication{End: end})
	t.client.Close()
}

func (t *tenant) ask(ctx context.Context, r ledger.Request, lease time.Duration) (ledger.Grant, error) {
	r.Sequence = t.sequence.Add(1)
	if t.client == nil {
		return rpc.Ask[ledger.Grant](ctx, ownWorker.worker, endpoint.DriverHeartbeat{Request: r})
	}
	patience := standalone.BeatPatience(lease)
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	return standalone.Ask[ledger.Grant](ctx, t.client, patience, endpoint.DriverHeartbeat{Request: r, Client: t.woken})
}

// sendHeartbeats never gives up on the masters: jobs go on without them, with the executors that they have.
func (t *tenant) sendHeartbeats(ctx context.Context) {
	d := t.driver
	for well, complained := time.Now(), time.Now(); ctx.Err() == nil; {
		d.mu.Lock()
		r, lease := t.request, t.grant.Lease
		d.mu.Unlock()
		sent := time.Now()
		grant, err := t.ask(ctx, r, lease)
		pause := min(time.Since(well)/8, standalone.BeatSpacing(lease)) // soon again while something has only just gone missing
		switch {
		case err == nil && grant.Over != "":
			t.end(errors.New(grant.Over))
			return
		case err == nil && t.accept(grant, sent):
			pause, well, complained = standalone.BeatSpacing(grant.Lease), sent, sent
		case time.Since(complained) < complaintSpacing:
		case err == nil:
			d.log.Warn("the application has no executor yet; `driver status` shows what the workers have free")
			complained = time.Now()
		case ctx.Err() == nil:
			d.log.Warn("the masters do not answer, so no executor can be added or replaced", "error", err)
			complained = time.Now()
		}
		select {
		case <-t.news:
		case <-time.After(max(pause, 2*reviewSpacing)):
		case <-ctx.Done():
		}
	}
}

func (t *tenant) end(cause error) {
	if endCommand != nil {
		endCommand(cause)
	}
	t.driver.mu.Lock()
	defer t.driver.mu.Unlock()
	if t.driver.unusable == nil {
		t.driver.failAll(cause)
	}
}

// accept drops the executors that the masters no longer listed when they were asked. It reports whether the driver has what it needs to work.
func (t *tenant) accept(grant ledger.Grant, asked time.Time) bool {
	d := t.driver
	d.mu.Lock()
	defer d.mu.Unlock()
	t.grant = grant
	for id, a := range d.arrivals {
		if a.joined.Before(asked) && !slices.ContainsFunc(grant.Executors, func(g ledger.Granted) bool { return g.Number == int(id) }) {
			d.remove(a.member, errors.New("the masters say that it has ended"))
			delete(d.arrivals, id)
		}
	}
	d.announce()
	return len(d.members) > 0 || t.request.Executors == 0
}

// awaitExecutors waits for the first, and for a while for the others that are on their way.
func (t *tenant) awaitExecutors(ctx context.Context) error {
	d := t.driver
	joined := func(g ledger.Granted) bool {
		a := d.arrivals[scheduler.ExecutorID(g.Number)]
		return a != nil && isClosed(a.up)
	}
	err := d.await(ctx, func() (bool, error) {
		return t.grant.Lease > 0 && t.request.Executors == 0 || slices.ContainsFunc(t.grant.Executors, joined), d.unusable
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, othersWait)
	defer cancel()
	_ = d.await(ctx, func() (bool, error) { // they are used when they come
		return !slices.ContainsFunc(t.grant.Executors, func(g ledger.Granted) bool { return g.State == ledger.Launching && !joined(g) }), d.unusable
	})
	return nil
}

func (t *tenant) cores() (total int) {
	t.driver.mu.Lock()
	defer t.driver.mu.Unlock()
	if a := t.allocator; a != nil {
		return max(1, min(t.grant.Reach, a.most*a.cores))
	}
	for _, g := range t.grant.Executors {
		if g.State == ledger.Launching || g.State == ledger.Running {
			total += g.Cores
		}
	}
	return max(1, total)
}
