package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/gnista-io/gnista/blockmanager"
	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/panics"
	"github.com/gnista-io/gnista/rpc"
	"github.com/gnista-io/gnista/scheduler"
)

// maxFailureBytes is what is kept of an error that is too large for a message.
const maxFailureBytes = 64 << 10

// errDismissed ends an executor whose driver no longer needs it.
var errDismissed = errors.New("the driver has stopped this executor")

// An executor runs the tasks that its driver sends.
type executor struct {
	ctx     context.Context // ends when the executor must stop
	cancel  context.CancelCauseFunc
	control *rpc.Env // talks to the driver
	driver  rpc.Address
	tasks   sync.WaitGroup
	fetches singleflight.Group
	metrics *executorMetrics

	// These are set before the executor says that it is ready, and not changed after.
	id          scheduler.ExecutorID
	log         *slog.Logger
	blocks      *blockmanager.Manager
	transfer    *rpc.Env // serves and fetches blocks; nil inside the driver, whose blocks are its own
	directBytes int
	failFast    bool // a task's first error fails its job, as by default on local[N]
	runner      Runner
	uiPort      int // 0 if it serves nothing

	mu         sync.Mutex
	running    map[scheduler.AttemptID]context.CancelFunc
	statuses   map[scheduler.JobID]map[int]*endpoint.MapOutputStatuses // by job and stage
	broadcasts map[BroadcastID]struct{}                                // fetched or being fetched
}

func newExecutor(ctx context.Context, control *rpc.Env, driver rpc.Address) *executor {
	x := &executor{
		control: control, driver: driver,
		running:    map[scheduler.AttemptID]context.CancelFunc{},
		statuses:   map[scheduler.JobID]map[int]*endpoint.MapOutputStatuses{},
		broadcasts: map[BroadcastID]struct{}{},
	}
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	x.metrics = newExecutorMetrics(x)
	return x
}

// startLocal runs the one executor inside the driver, on the driver's Env and block manager.
func (c *Cluster) startLocal(ctx context.Context, o Options) error {
	if o.NewRunner == nil {
		return errors.New("a local cluster needs Options.NewRunner")
	}
	x := newExecutor(context.WithoutCancel(ctx), c.driver.env, rpc.Address{})
	c.stop, x.blocks = x.close, c.driver.blocks
	if server := c.UI(); server != nil {
		server.Register(x.metrics.collectors...)
	}
	if _, err := x.register(endpoint.LocalEndpoint, 0, c.master.Cores); err != nil {
		return err
	}
	return x.start(o.NewRunner, Executor{Cores: c.master.Cores, Conf: o.Conf, Logger: o.Logger})
}

func (x *executor) at(name string) rpc.Ref { return x.control.Ref(x.driver, name) }

func (x *executor) register(backendName string, id scheduler.ExecutorID, cores int) (endpoint.RegisteredExecutor, error) {
	backend, err := x.control.Register(backendName, endpoint.NewBackend(x))
	if err != nil {
		return endpoint.RegisteredExecutor{}, err
	}
	reply, err := rpc.Ask[endpoint.RegisteredExecutor](x.ctx, x.at(endpoint.DriverEndpoint),
		endpoint.RegisterExecutor{ID: id, Cores: cores, PID: os.Getpid(), Backend: backend})
	x.id = reply.ID
	return reply, err
}

// start makes the runner and asks for tasks. It fills in the rest of info.
func (x *executor) start(newRunner NewRunner, info Executor) error {
	x.log, x.directBytes = info.Logger.With("executor", x.id), directBytes(info.Conf)
	x.failFast = x.transfer == nil && !conf.TaskMaxFailures.IsSet(info.Conf)
	info.ID, info.Logger, info.IsHome = strconv.Itoa(int(x.id)), x.log, x.isHome
	info.Blocks, info.LocalDir = x.blocks, x.blocks.Path()
	runner := newRunner(info)
	x.mu.Lock() // LaunchTask takes the lock too, and so sees all that was set above
	x.runner = runner
	x.mu.Unlock()
	slave, err := x.control.Register(endpoint.BlockManagerSlave, endpoint.NewBlockManagerSlave(x))
	if err != nil {
		return err
	}
	m := endpoint.RegisterBlockManager{Executor: x.id, Slave: slave, UIPort: x.uiPort}
	if x.transfer != nil {
		m.Server = x.transfer.Address()
	}
	if _, err := rpc.Ask[bool](x.ctx, x.at(endpoint.BlockManagerMaster), m); err != nil {
		return err
	}
	return x.at(endpoint.DriverEndpoint).Send(x.ctx, endpoint.LaunchedExecutor{ID: x.id})
}

func (x *executor) isHome(ctx context.Context, affinity string, index int) (bool, error) {
	home, err := rpc.Ask[scheduler.ExecutorID](ctx, x.at(endpoint.StateStoreCoordinator), endpoint.GetLocation{Affinity: affinity, Index: index})
	return home == x.id, err
}

// LaunchTask starts an attempt on a goroutine of its own.
func (x *executor) LaunchTask(m endpoint.LaunchTask) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithCancel(x.ctx)
	x.running[m.Attempt.ID] = cancel
	x.tasks.Go(func() {
		start := time.Now()
		update := x.run(ctx, m)
		x.metrics.taskSeconds.Observe(time.Since(start).Seconds())
		cancel()
		x.mu.Lock()
		delete(x.running, m.Attempt.ID)
		x.mu.Unlock()
		x.report(update)
	})
}

// KillTask ends an attempt's context.
func (x *executor) KillTask(id scheduler.AttemptID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if cancel := x.running[id]; cancel != nil {
		cancel()
	}
}

// Stop makes the executor end.
func (x *executor) Stop(cause error) {
	if cause == nil {
		x.cancel(errDismissed)
	} else {
		x.cancel(fmt.Errorf("lost the driver: %w", cause))
	}
}

func (x *executor) run(ctx context.Context, m endpoint.LaunchTask) endpoint.StatusUpdate {
	a := m.Attempt
	t := &Task{Stage: a.Stage, Index: a.Index, Attempt: int64(a.ID), x: x, launch: m, out: x.blocks.NewShuffleWriter(int64(a.Job), int64(a.ID))}
	defer t.out.Abort()
	update := endpoint.StatusUpdate{Attempt: a.ID}
	result, err := x.invoke(ctx, t)
	if failed := t.fetchFailed.Load(); failed != nil {
		err = failed // whatever the runner made of it, the task has not seen all of its input
	}
	if err == nil {
		update.Wrote, err = t.out.Commit()
	}
	if update.Indirect = x.transfer != nil && len(result) > x.directBytes; err == nil && update.Indirect {
		err, result = x.storeResult(a, result), nil
	}
	if err != nil {
		return endpoint.StatusUpdate{Attempt: a.ID, Failure: x.describeFailure(err)}
	}
	update.Result = result
	return update
}

func (x *executor) invoke(ctx context.Context, t *Task) (result []byte, err error) {
	defer panics.AsError(&err)
	if t.StagePayload, err = x.payload(ctx, t.launch.StagePayload); err != nil {
		return nil, err
	}
	if t.Payload, err = x.payload(ctx, t.launch.Payload); err != nil {
		return nil, err
	}
	return x.runner.Run(ctx, t)
}

func (x *executor) payload(ctx context.Context, p endpoint.Payload) ([]byte, error) {
	if p.Broadcast == 0 {
		return p.Bytes, nil
	}
	return x.broadcast(ctx, BroadcastID(p.Broadcast))
}

func (x *executor) storeResult(a scheduler.Attempt, result []byte) error {
	w := x.blocks.NewShuffleWriter(int64(a.Job), int64(endpoint.FetchResult(a).Attempts[0]))
	_ = w.Write(0, Bytes(result)) // Commit repeats its error
	_, err := w.Commit()
	return err
}

func (x *executor) describeFailure(err error) *endpoint.Failure {
	if fetch, ok := errors.AsType[*FetchError](err); ok {
		return &endpoint.Failure{Message: err.Error(), Fetch: &fetch.source}
	}
	if task, ok := errors.AsType[*TaskError](err); ok {
		return &endpoint.Failure{Message: task.Message, Detail: task.Detail, Permanent: task.Permanent || x.failFast && !task.Crashed}
	}
	return &endpoint.Failure{Message: err.Error(), Permanent: x.failFast}
}

// report sends an attempt's end. An executor that is stopping says nothing: its tasks did not fail,
// they are lost with it. One that cannot report must stop, or the driver would wait for ever.
func (x *executor) report(u endpoint.StatusUpdate) {
	driver := x.at(endpoint.DriverEndpoint)
	err := driver.Send(x.ctx, u)
	if f := u.Failure; f != nil && errors.Is(err, rpc.ErrTooLarge) {
		f.Message, f.Detail = f.Message[:min(len(f.Message), maxFailureBytes)], nil
		err = driver.Send(x.ctx, u)
	}
	if err != nil {
		x.Stop(err)
	}
}

// RemoveShuffles frees what a job has left.
func (x *executor) RemoveShuffles(job scheduler.JobID) {
	x.mu.Lock()
	delete(x.statuses, job)
	x.mu.Unlock()
	x.blocks.RemoveShuffles(int64(job))
}

// RemoveBlockManager fails the fetches from a lost executor.
func (x *executor) RemoveBlockManager(server rpc.Address) {
	if x.transfer != nil {
		x.transfer.Disconnect(server)
	}
}

// close kills the tasks, waits a while for them, and closes the runner.
func (x *executor) close() {
	x.mu.Lock()
	x.cancel(errDismissed)
	x.mu.Unlock()
	idle := make(chan struct{})
	go func() {
		x.tasks.Wait()
		close(idle)
	}()
	if !awaitAtMost(idle, killGrace) {
		x.log.Warn("a task ignores its context and is left running")
	} else if x.runner != nil {
		x.runner.Close()
	}
}
