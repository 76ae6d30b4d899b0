package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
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

// leastWatchPause keeps a process whose lease is running out from asking without pause.
const leastWatchPause = 10 * time.Millisecond

// ownWorker is set before main goes on, if a worker has launched this process.
var (
	ownWorker   *workerLink
	launchTaken sync.Once
)

// A workerLink ties a process to its worker's lease, for as long as the process lives.
type workerLink struct {
	*standalone.Launch
	log      *slog.Logger
	env      *rpc.Env
	worker   rpc.Ref
	sequence atomic.Uint64 // of a driver's requests, through all of its sessions
	inUse    atomic.Bool   // by a session
	watch    atomic.Pointer[endpoint.Watch]
	news     chan struct{}
}

// takeLaunch does not return in an executor.
func takeLaunch(newRunner NewRunner) {
	launch, err := standalone.TakeLaunch()
	if launch != nil {
		if conf.SetSubmitted(launch.Conf); launch.Worker.Port != 0 {
			ownWorker, err = linkToWorker(launch)
		}
	}
	if err != nil {
		abandon(slog.Default(), err)
	}
	if ownWorker != nil && launch.Process.Kind == ledger.Executor {
		os.Exit(ownWorker.runExecutor(newRunner))
	}
}

// abandon exits without tidying, which a checkpoint is made to bear: the work may be another's by now.
func abandon(log *slog.Logger, cause error) {
	time.AfterFunc(leastWatchPause, func() { os.Exit(1) }) // a frozen worker takes no log
	log.Error("the process stops", "error", cause)
	os.Exit(1)
}

func linkToWorker(launch *standalone.Launch) (l *workerLink, err error) {
	l = &workerLink{Launch: launch, log: conf.NewLogger(launch.Conf, os.Stderr), news: make(chan struct{}, 1)}
	if l.env, err = rpc.NewEnv(rpc.Config{Name: "watcher", Settings: launch.Conf, Logger: l.log}); err != nil {
		return nil, err
	}
	l.worker = l.env.Ref(launch.Worker, endpoint.Worker)
	l.watch.Store(&endpoint.Watch{Process: launch.Process})
	_, err = l.env.Register(endpoint.WorkerWatcher, endpoint.NewWorkerWatcher(func(cause error) {
		abandon(l.log, fmt.Errorf("its worker is gone: %w", cause))
	}))
	if err != nil {
		return nil, err
	}
	end, err := l.renew(time.Now().Add(conf.RegistrationTimeout.Get(launch.Conf)))
	if err != nil {
		return nil, err
	}
	go l.holdLease(end)
	return l, nil
}

func (l *workerLink) holdLease(end time.Time) {
	var err error
	for err == nil {
		select {
		case <-l.news:
		case <-time.After(min(max(time.Until(end)/4, leastWatchPause), time.Second)):
		}
		end, err = l.renew(end)
	}
	abandon(l.log, err)
}

// renew returns the new end of the lease, which it must have heard before the old one.
func (l *workerLink) renew(end time.Time) (time.Time, error) {
	ctx, cancel := context.WithDeadline(context.Background(), end)
	defer cancel()
	sent := time.Now()
	left, err := rpc.Ask[time.Duration](ctx, l.worker, *l.watch.Load())
	if err != nil || left <= 0 {
		return end, errors.Join(errors.New("its worker has not renewed its lease"), err)
	}
	return sent.Add(left), nil
}

func (l *workerLink) runExecutor(newRunner NewRunner) int {
	if l.Driver.Release != version.String() {
		abandon(l.log, fmt.Errorf("the driver is Gnista %s and this executor %s: submit in cluster mode, or with the workers' release", l.Driver.Release, version.String()))
	}
	return runExecutor(joinOptions{
		DriverURL: l.Driver.URL, ID: scheduler.ExecutorID(l.Process.Number), Cores: l.Cores, Host: l.Host, Conf: l.Conf,
		joined: func(uiPort int) {
			l.watch.Store(&endpoint.Watch{Process: l.Process, Joined: true, UIPort: uiPort})
			standalone.Signal(l.news)
		},
	}, l.log.Handler(), newRunner)
}
