// Package worker offers a machine's cores to a cluster, and runs the drivers and executors that
// the masters place on it.
//
// Invariant: no process outlives its worker's lease, which the masters wait out before they give
// its work away. The worker kills them when the lease ends, and each ends by itself if the worker
// is dead or frozen.
package worker

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/internal/ui"
	"github.com/gnista-io/gnista/rpc"
)

const (
	// complaintSpacing is how often it is logged that no master answers.
	complaintSpacing = 10 * time.Second
	// retryPause follows a heartbeat that failed, and refusalPause one that failed for the secret, which both ends log each time.
	retryPause   = 100 * time.Millisecond
	refusalPause = 10 * time.Second
)

// Options describes a worker.
type Options struct {
	Masters    string
	Host, Bind string
	Port       int
	Offer      ledger.Resources
	Dir        string // absolute
	Program    string // the driver command, which runs scripts
	UIPort     int
	Conf       conf.Conf
	Logger     *slog.Logger
}

// Worker is a running worker.
type Worker struct {
	Options
	client   *standalone.Client
	identity *identity
	ui       *ui.Server
	ctx      context.Context
	cancel   context.CancelFunc
	closers  []io.Closer
	loops    sync.WaitGroup
	running  sync.WaitGroup // the goroutines of processes
	wake     chan struct{}

	mu           sync.Mutex
	lease        time.Duration // 0 without a session
	leaseEnd     time.Time
	draining     bool
	processes    map[ledger.ProcessID]*process // until the masters know of their end
	applications map[string]*application
	answered     int
	unanswered   int
}

// Start returns once the worker listens. It offers nothing before Run.
func Start(o Options) (_ *Worker, err error) {
	w := &Worker{Options: o, wake: make(chan struct{}, 1), processes: map[ledger.ProcessID]*process{}, applications: map[string]*application{}}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			w.Close()
		}
	}()
	if w.identity, err = openIdentity(o.Dir); err != nil {
		return nil, err
	}
	w.closers = append(w.closers, w.identity.lock)
	os.RemoveAll(w.scratchRoot()) // of processes that died with an earlier worker
	w.client, err = standalone.NewClient(o.Masters, rpc.Config{
		Name: "worker", Listen: true, Host: o.Host, BindAddress: o.Bind, Port: o.Port, Settings: o.Conf, Logger: o.Logger,
	})
	if err != nil {
		return nil, err
	}
	w.closers = append(w.closers, w.client)
	if _, err := w.client.Env.Register(endpoint.Worker, endpoint.NewWorker(w.ctx, func() { standalone.Signal(w.wake) }, w.readLog)); err != nil {
		return nil, err
	}
	w.ui, err = ui.Start(ui.Options{
		Role: "worker", Host: conf.UIHost.Get(o.Conf), Port: o.UIPort, Conf: o.Conf, Logger: o.Logger, Ready: w.ready,
		Metrics: []prometheus.Collector{w.client.Env.Metrics(), prometheus.CollectorFunc(w.collect)},
	})
	if err != nil {
		return nil, err
	}
	w.closers = append(w.closers, w.ui)
	w.loops.Go(func() {
		for w.clean(); standalone.Sleep(w.ctx, conf.CleanupInterval.Get(o.Conf)); {
			w.clean()
		}
	})
	w.Logger.Info("the worker listens", "worker", w.identity.ID, "address", w.client.Env.Address().String(), "ui", "http://"+w.uiAddress(w.ui.Port()))
	return w, nil
}

func (w *Worker) uiAddress(port int) string {
	return standalone.Reachable(conf.UIHost.Get(w.Conf), w.client.Env.Address().Host, port)
}

// Close frees what Start took. Run must have returned.
func (w *Worker) Close() error {
	w.cancel()
	w.loops.Wait()
	var errs []error
	for _, closer := range slices.Backward(w.closers) {
		errs = append(errs, closer.Close())
	}
	w.closers = nil
	return errors.Join(errs...)
}

// Run holds one session after another. When ctx ends it drains, and returns once its processes are gone.
func (w *Worker) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { w.loops.Go(w.drain) })()
	for ctx.Err() == nil {
		if err := w.identity.nextSession(); err != nil {
			return err
		}
		if err := w.holdSession(); err != nil {
			w.Logger.Warn("the session is over, so the worker ends its processes", "cause", err)
		}
		w.mu.Lock()
		w.lease, w.leaseEnd = 0, time.Time{}
		for _, p := range w.processes {
			p.kill(errors.New("its worker's session ended"))
		}
		clear(w.processes)
		w.mu.Unlock()
		w.running.Wait()
		standalone.Sleep(ctx, retryPause)
	}
	return nil
}

func (w *Worker) drain() {
	w.Logger.Info("draining, for at most " + conf.DrainTimeout.Key)
	w.mu.Lock()
	w.draining = true
	w.mu.Unlock()
	standalone.Signal(w.wake)
	for pause := conf.DrainTimeout.Get(w.Conf); standalone.Sleep(w.ctx, pause); pause = retryPause {
		w.mu.Lock()
		for _, p := range w.processes {
			p.stop()
		}
		w.mu.Unlock()
	}
}

// holdSession returns nil when the worker has left of its own will.
func (w *Worker) holdSession() error {
	offer := ledger.Offer{ID: w.identity.ID, Session: w.identity.Session, Address: w.client.Env.Address().String(), Resources: w.Offer}
	var last ledger.Report // the latest that was answered
	var complained time.Time
	for {
		r := w.report(last)
		sent := time.Now()
		reply, err := w.beat(endpoint.WorkerHeartbeat{Offer: offer, Report: r})
		pause := retryPause
		if last.Known == 0 && errors.Is(err, standalone.ErrRefused) {
			pause = refusalPause
		}
		switch {
		case r.Leaving || r.Draining && err != nil && isIdle(r): // the masters will find out
			return nil
		case last.Known > 0 && w.remaining() <= 0:
			return errors.Join(errors.New("no master has answered within "+conf.WorkerTimeout.Key), err)
		case err != nil && time.Since(complained) > complaintSpacing:
			w.Logger.Warn("no answer to a heartbeat", "error", err)
			complained = time.Now()
		case err != nil:
		case reply.Lease == 0:
			return errors.New("the masters have fenced this worker")
		default:
			if last.Known == 0 {
				w.Logger.Info("registered with the masters", "cores", offer.Cores, "memoryMiB", offer.MemoryMiB)
			}
			last, last.Known = r, reply.Orders.Index
			w.obey(r, reply, sent)
			pause = standalone.BeatSpacing(reply.Lease) - time.Since(sent)
		}
		select {
		case <-w.wake:
		case <-time.After(pause):
		}
	}
}

// beat never waits past the end of the lease.
func (w *Worker) beat(h endpoint.WorkerHeartbeat) (endpoint.WorkerOrders, error) {
	patience := w.patience()
	limit := 2 * patience
	if h.Report.Known > 0 {
		limit = min(limit, w.remaining())
	}
	ctx, cancel := context.WithTimeout(w.ctx, limit)
	defer cancel()
	reply, err := standalone.Ask[endpoint.WorkerOrders](ctx, w.client, patience, h)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		w.answered++
	} else {
		w.unanswered++
	}
	return reply, err
}

func (w *Worker) patience() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return standalone.BeatPatience(w.lease)
}

func (w *Worker) remaining() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Until(w.leaseEnd)
}

// report says that the worker leaves once the masters know that it drains, and it has nothing left.
func (w *Worker) report(last ledger.Report) ledger.Report {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := ledger.Report{Worker: w.identity.ID, Session: w.identity.Session, Known: last.Known, Draining: w.draining}
	for _, p := range w.processes {
		r.Processes = append(r.Processes, p.seen)
	}
	r.Leaving = last.Draining && isIdle(r)
	return r
}

func isIdle(r ledger.Report) bool {
	return !slices.ContainsFunc(r.Processes, func(o ledger.Observation) bool { return !o.Ended })
}

func (w *Worker) obey(reported ledger.Report, reply endpoint.WorkerOrders, sent time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lease, w.leaseEnd = reply.Lease, sent.Add(reply.Lease)
	for _, o := range reported.Processes {
		if o.Ended {
			delete(w.processes, o.ProcessID)
		}
	}
	for _, order := range reply.Orders.Start {
		if w.processes[order.ProcessID] == nil {
			w.start(order)
		}
	}
	for _, id := range reply.Orders.Stop {
		if p := w.processes[id]; p != nil {
			p.stop()
		} else { // it was called off before this worker had heard of it
			w.processes[id] = &process{seen: ledger.Observation{ProcessID: id, Ended: true, Stopped: true}, stop: func() {}, kill: func(error) {}}
			standalone.Signal(w.wake)
		}
	}
	if w.draining && len(w.processes) == 0 {
		standalone.Signal(w.wake)
	}
}

func (w *Worker) ready() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.draining {
		return errors.New("the worker is draining")
	} else if w.lease == 0 {
		return errors.New("the worker has no session with the masters")
	}
	return nil
}

func (w *Worker) collect(out chan<- prometheus.Metric) {
	w.mu.Lock()
	defer w.mu.Unlock()
	kinds, cores := map[ledger.Kind]int{}, 0
	for id, p := range w.processes {
		if !p.seen.Ended {
			kinds[id.Kind], cores = kinds[id.Kind]+1, cores+p.order.Cores
		}
	}
	standalone.WorkerRegistered.EmitBool(out, w.lease > 0)
	standalone.WorkerHeartbeats.Emit(out, w.answered, w.unanswered)
	standalone.WorkerProcesses.Emit(out, kinds[ledger.Driver], kinds[ledger.Executor])
	standalone.WorkerCores.Emit(out, cores, w.Offer.Cores-cores)
}
