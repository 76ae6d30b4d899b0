package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gnista-io/gnista/blockmanager"
	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/heartbeat"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/ui"
	"github.com/gnista-io/gnista/rpc"
	"github.com/gnista-io/gnista/scheduler"
)

// The driver owns the clock and the RPC around the scheduler. Nothing waits while it holds its lock.
type driver struct {
	conf    conf.Conf
	log     *slog.Logger
	env     *rpc.Env
	blocks  *blockmanager.Manager
	remote  bool // its executors are other processes
	metrics *driverMetrics
	ui      *ui.Server // nil if turned off

	lastBroadcast atomic.Int64
	wantsNone     atomic.Bool // dynamic allocation asks for no executor
	goroutines    sync.WaitGroup
	closeOnce     sync.Once
	closeErr      error

	mu           sync.Mutex
	scheduler    *scheduler.Scheduler
	actions      []scheduler.Action // reused by step
	tick         *time.Timer
	detector     *heartbeat.Detector[scheduler.ExecutorID]
	expiry       *time.Timer
	members      map[scheduler.ExecutorID]*member
	lost         []executorStatus
	changed      chan struct{} // closed and replaced when members or unusable changes
	runs         map[scheduler.JobID]*run
	attempts     map[scheduler.AttemptID]scheduler.Attempt // launched and not yet reported
	arrivals     map[scheduler.ExecutorID]*arrival         // nil unless masters number the executors
	lastJob      scheduler.JobID
	lastExecutor scheduler.ExecutorID
	unusable     error // why no job can run any more
}

func newDriver(o Options, remote bool) (*driver, error) {
	c := o.Conf
	blocks, err := newBlockManager(c, newScratchName(c))
	if err != nil {
		return nil, err
	}
	env, err := rpc.NewEnv(rpc.Config{
		Name: "driver", Listen: remote, Settings: c, Logger: o.Logger, Dial: o.dial,
		Host: conf.DriverHost.Get(c), BindAddress: conf.DriverBindAddress.Get(c), Port: conf.DriverPort.Get(c),
	})
	if err != nil {
		return nil, fmt.Errorf("start the driver: %w", err)
	}
	d := &driver{
		conf: c, log: o.Logger, env: env, blocks: blocks, remote: remote,
		scheduler: scheduler.New(schedulerConfig(c)),
		detector:  heartbeat.NewDetector[scheduler.ExecutorID](conf.NetworkTimeout.Get(c)),
		members:   map[scheduler.ExecutorID]*member{},
		changed:   make(chan struct{}),
		runs:      map[scheduler.JobID]*run{},
		attempts:  map[scheduler.AttemptID]scheduler.Attempt{},
	}
	d.metrics = newDriverMetrics(d)
	if err = d.register(); err == nil {
		err = d.startUI()
	}
	if err != nil {
		env.Close()
		return nil, err
	}
	if remote {
		d.expire()
	}
	return d, nil
}

func schedulerConfig(c conf.Conf) scheduler.Config {
	cfg := scheduler.Config{
		MaxTaskFailures:  conf.TaskMaxFailures.Get(c),
		MaxTaskLosses:    conf.TaskMaxExecutorLosses.Get(c),
		MaxFetchFailures: conf.StageMaxAttempts.Get(c),
		LocalityWait:     conf.LocalityWait.Get(c),
	}
	if conf.Speculation.Get(c) {
		cfg.Speculation = scheduler.Speculation{
			Quantile: conf.SpeculationQuantile.Get(c), Multiplier: conf.SpeculationMultiplier.Get(c), MinRuntime: conf.SpeculationMinRuntime.Get(c),
		}
	}
	if conf.ExcludeOnFailure.Get(c) {
		cfg.Exclusion = scheduler.Exclusion{MaxFailedTasks: conf.ExcludeAfterTasks.Get(c), Timeout: conf.ExcludeTimeout.Get(c)}
	}
	return cfg
}

func (d *driver) register() error {
	var errs []error
	add := func(name string, e rpc.Endpoint) {
		_, err := d.env.Register(name, e)
		errs = append(errs, err)
	}
	add(endpoint.HeartbeatReceiver, endpoint.NewHeartbeatReceiver(d.beat))
	add(endpoint.MapOutputTrackerMaster, endpoint.NewMapOutputTrackerMaster(d.locate))
	add(endpoint.BlockManagerMaster, endpoint.NewBlockManagerMaster(d.blocks, d.registerBlockManager))
	add(endpoint.OutputCommitCoordinator, endpoint.NewOutputCommitCoordinator(d.canCommit))
	add(endpoint.StateStoreCoordinator, endpoint.NewStateStoreCoordinator(d.home))
	add(endpoint.DriverEndpoint, endpoint.NewDriver(d)) // last: whoever finds it needs the others
	return errors.Join(errs...)
}

func newScratchName(c conf.Conf) string {
	return blockmanager.NewDirName(conf.FirstFolder(conf.LocalDir.Get(c)))
}

func newBlockManager(c conf.Conf, dir string) (*blockmanager.Manager, error) {
	o := blockmanager.Options{Dir: dir, MemoryBytes: int64(float64(conf.ExecutorMemory.Get(c)) * conf.BlockMemoryFraction.Get(c))}
	if conf.IOEncryption.Get(c) {
		o.KeyBits, _ = strconv.Atoi(conf.IOEncryptionKeyBits.Get(c))
	}
	return blockmanager.New(o)
}

// step feeds the scheduler an event that cannot fail a job. The caller holds d.mu.
func (d *driver) step(ev scheduler.Event) { d.stepWith(ev, nil, nil) }

// stepWith also carries the result that the event may have accepted, or the cause with which it may end a job.
func (d *driver) stepWith(ev scheduler.Event, result []byte, cause error) {
	d.actions = d.scheduler.Step(time.Now(), ev, d.actions[:0])
	for _, action := range d.actions {
		switch a := action.(type) {
		case scheduler.Launch:
			m, r := d.members[a.Executor], d.runs[a.Job]
			d.attempts[a.ID], r.ranOn[m] = a.Attempt, struct{}{}
			d.post(m, m.backend, r.launchMessage(a))
			if a.Speculative {
				r.speculated = true
				d.metrics.speculative.Inc()
			}
		case scheduler.Exclude:
			d.exclude(d.members[a.Executor])
		case scheduler.Kill:
			m := d.members[a.Executor]
			d.post(m, m.backend, endpoint.KillTask{Attempt: a.ID})
		case scheduler.Accept:
			d.runs[a.Job].results[a.Stage][a.Index] = result
		case scheduler.EndJob:
			r := d.runs[a.Job]
			r.err = d.explain(r, a, cause)
			close(r.ended)
		case scheduler.ReleaseJob:
			d.release(d.runs[a.Job])
		}
	}
	if d.tick != nil {
		d.tick.Stop()
		d.tick = nil
	}
	if at, ok := d.scheduler.NextTick(); ok {
		d.tick = time.AfterFunc(time.Until(at), func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.step(scheduler.Tick{})
		})
	}
}

func (d *driver) cancel(r *run, cause error) {
	d.stepWith(scheduler.JobCancelled{Job: r.id}, nil, cause)
}

func (d *driver) release(r *run) {
	for m := range r.ranOn {
		d.post(m, m.slave, endpoint.RemoveShuffles{Job: r.id})
	}
	for _, id := range r.broadcasts {
		d.unbroadcast(id)
	}
	delete(d.runs, r.id)
	close(r.released)
}

// StatusUpdate takes the end of an attempt. That of an executor that was given up finds no attempt.
func (d *driver) StatusUpdate(u endpoint.StatusUpdate) {
	d.mu.Lock()
	defer d.mu.Unlock()
	a, ok := d.attempts[u.Attempt]
	if !ok {
		return
	}
	delete(d.attempts, a.ID)
	wanted := d.scheduler.Wanted(a.ID)
	switch m := d.members[a.Executor]; {
	case !wanted:
		d.metrics.tasks["killed"].Inc()
	case u.Failure != nil:
		m.failed++
		d.metrics.tasks["failed"].Inc()
	default:
		m.succeeded++
		d.metrics.tasks["succeeded"].Inc()
	}
	switch f := u.Failure; {
	case f != nil:
		r := d.runs[a.Job]
		var ev scheduler.Event = scheduler.TaskFailed{Attempt: a.ID, Permanent: f.Permanent}
		if f.Fetch != nil {
			f.Fetch.Attempt = a.ID
			ev = *f.Fetch
		}
		d.stepWith(ev, nil, &TaskError{Message: f.Message, Detail: f.Detail, Permanent: f.Permanent})
		if wanted && !isClosed(r.ended) {
			d.log.Warn("a task failed and will run again", "task", r.describe(a), "executor", a.Executor, "error", f.Message)
		}
	case u.Indirect && wanted:
		server := d.env.Ref(d.members[a.Executor].server, endpoint.BlockManagerSlave)
		d.goroutines.Go(func() { d.fetchResult(server, a, u.Wrote) })
	default:
		d.stepWith(scheduler.TaskSucceeded{Attempt: a.ID, Wrote: u.Wrote}, u.Result, nil)
	}
}

func (d *driver) fetchResult(server rpc.Ref, a scheduler.Attempt, wrote bool) {
	result, err := endpoint.FetchOne(context.Background(), server, endpoint.FetchResult(a))
	d.mu.Lock()
	defer d.mu.Unlock()
	if err != nil {
		d.stepWith(scheduler.TaskLost{Attempt: a.ID}, nil, fmt.Errorf("fetch its result: %w", err))
		return
	}
	d.stepWith(scheduler.TaskSucceeded{Attempt: a.ID, Wrote: wrote}, result, nil)
}

func (d *driver) locate(m endpoint.GetMapOutputStatuses) (endpoint.MapOutputStatuses, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	outputs, ok := d.scheduler.MapOutputs(m.Job, m.Stage)
	if !ok {
		return endpoint.MapOutputStatuses{}, fmt.Errorf("job %d has ended", m.Job)
	}
	servers := map[scheduler.ExecutorID]rpc.Address{}
	for _, id := range outputs.Executors {
		if m := d.members[id]; m != nil {
			servers[id] = m.server
		}
	}
	return endpoint.MapOutputStatuses{Outputs: outputs, Servers: servers}, nil
}

func (d *driver) canCommit(id scheduler.AttemptID) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.scheduler.CanCommit(id)
}

func (d *driver) home(affinity string, index int) scheduler.ExecutorID {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.scheduler.Home(affinity, index)
}

// failAll ends every job, present and future, with cause. The caller holds d.mu.
func (d *driver) failAll(cause error) {
	d.unusable = cause
	for _, r := range d.runs {
		d.cancel(r, cause)
	}
	d.announce()
}

// dismiss ends all jobs and tells the executors to stop.
func (d *driver) dismiss() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failAll(ErrClosed)
	for _, m := range d.members {
		if m.ready {
			d.post(m, m.backend, endpoint.StopExecutor{})
		}
	}
	if d.expiry != nil {
		d.expiry.Stop()
	}
}

func (d *driver) close() error {
	if d.remote { // executors that joined by hand leave on their own
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		_ = d.await(ctx, func() (bool, error) { return len(d.members) == 0, nil })
		cancel()
	}
	if d.ui != nil {
		_ = d.ui.Close()
	}
	d.env.Close()
	d.mu.Lock()
	for _, m := range d.members {
		d.remove(m, ErrClosed)
	}
	d.mu.Unlock()
	d.goroutines.Wait()
	return d.blocks.Close()
}
