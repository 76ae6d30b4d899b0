package cluster

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/heartbeat"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/rpc"
	"github.com/gnista-io/gnista/scheduler"
)

// driverRetryPause is the wait between tries to reach a driver that has not started yet.
const driverRetryPause = 200 * time.Millisecond

// joinOptions is all that an executor in its own process needs to find its driver.
type joinOptions struct {
	DriverURL string
	ID        scheduler.ExecutorID // 0 if it is started by hand
	Cores     int
	Host      string
	Port      int
	Dir       string    // its scratch folder; one of its own choice if empty
	Conf      conf.Conf // overrides the driver's
	Level     slog.Level

	dial   dialFunc
	joined func(uiPort int) // may be nil
}

// ExecutorMain is the whole of the executor command: it joins a driver, runs its tasks until that
// ends, and returns the exit status. args does not hold the program's name.
func ExecutorMain(args []string, newRunner NewRunner) int {
	o, err := parseExecutorFlags(args)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "executor: %v\nRun with --help to see the flags.\n", err)
		return 2
	}
	return runExecutor(o, slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: o.Level}), newRunner)
}

func parseExecutorFlags(args []string) (o joinOptions, err error) {
	var settings []string
	flags := flag.NewFlagSet("executor", flag.ContinueOnError)
	flags.StringVar(&o.DriverURL, "driver-url", "", "the driver to join, as it logs it: spark://DriverEndpoint@HOST:PORT")
	flags.IntVar(&o.Cores, "cores", min(runtime.GOMAXPROCS(0), maxCores), "how many tasks run at once")
	flags.StringVar(&o.Host, "hostname", "", "the address at which others fetch this executor's blocks (default: as the driver sees it)")
	flags.IntVar(&o.Port, "port", 0, "the port for that (default: a free one)")
	flags.TextVar(&o.Level, "log-level", slog.LevelInfo, "debug, info, warn or error")
	file := flags.String("properties-file", "", "settings to read in place of spark-defaults.conf")
	flags.Func("conf", "a setting as `KEY=VALUE`, which overrides the driver's; may be repeated", func(s string) error {
		settings = append(settings, s)
		return nil
	})
	flags.SetOutput(io.Discard)
	err = flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Println("Usage: executor --driver-url URL [flags]\n\nJoins a driver that was started with --master 'external[N]' and runs its tasks.\n\nFlags:")
		flags.SetOutput(os.Stdout)
		flags.PrintDefaults()
	case err != nil:
	case flags.NArg() > 0:
		err = errors.New("it takes only flags")
	case o.DriverURL == "":
		err = errors.New("--driver-url is missing")
	case o.Cores < 1 || o.Cores > maxCores:
		err = fmt.Errorf("--cores must be from 1 to %d", maxCores)
	default:
		if _, _, err = rpc.ParseURI(o.DriverURL); err == nil {
			o.Conf, err = conf.Load(*file, settings, nil)
		}
	}
	return o, err
}

func runExecutor(o joinOptions, handler slog.Handler, newRunner NewRunner) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	log := slog.New(handler)
	if err := join(ctx, o, log, newRunner); !errors.Is(err, errDismissed) && ctx.Err() == nil {
		log.Error("the executor stops", "error", err)
		return 1
	}
	return 0
}

// join runs an executor until it must stop, and returns why. Like Spark's it has two Envs: one that
// only calls the driver, so that the loss of that one connection is the loss of the executor, and
// one that listens for fetches.
func join(ctx context.Context, o joinOptions, log *slog.Logger, newRunner NewRunner) error {
	control, err := rpc.NewEnv(rpc.Config{Name: "executor", Settings: o.Conf, Logger: log, Dial: o.dial})
	if err != nil {
		return err
	}
	defer control.Close()
	driver, err := findDriver(ctx, control, o, log)
	if err != nil {
		return err
	}
	x := newExecutor(ctx, control, driver.Address())
	defer x.cancel(nil)
	registered, err := x.register(endpoint.CoarseGrainedExecutorBackend, o.ID, o.Cores)
	if err != nil {
		return fmt.Errorf("register with the driver: %w", err)
	}
	c := conf.Conf(registered.Settings).With(o.Conf)
	go x.sendHeartbeats(registered.Settings)
	if x.blocks, err = newBlockManager(c, cmp.Or(o.Dir, newScratchName(c))); err != nil {
		return err
	}
	defer x.blocks.Close()
	x.transfer, err = rpc.NewEnv(rpc.Config{
		Name: "blocks", Listen: true, Host: cmp.Or(o.Host, registered.Host), Port: o.Port, Settings: c, Logger: log, Dial: o.dial,
	})
	if err != nil {
		return err
	}
	defer x.transfer.Close()
	if _, err := x.transfer.Register(endpoint.BlockManagerSlave, endpoint.NewBlockServer(x.blocks)); err != nil {
		return err
	}
	defer x.startUI(c, log)()
	defer x.close()
	if err := x.start(newRunner, Executor{Cores: o.Cores, Conf: c, Logger: log}); err != nil {
		return err
	}
	if o.ID == 0 || o.joined != nil {
		x.log.Info("joined the driver", "driver-url", o.DriverURL, "cores", o.Cores)
	}
	if o.joined != nil {
		o.joined(x.uiPort)
	}
	<-x.ctx.Done()
	return context.Cause(x.ctx)
}

// findDriver lets an executor that is started by hand come before its driver, by spark.rpc.lookupTimeout.
func findDriver(ctx context.Context, env *rpc.Env, o joinOptions, log *slog.Logger) (rpc.Ref, error) {
	deadline := time.Now().Add(conf.RPCLookupTimeout.Get(o.Conf))
	for first := true; ; first = false {
		driver, err := env.Lookup(ctx, o.DriverURL)
		if err == nil {
			return driver, nil
		}
		absent := errors.Is(err, rpc.ErrDisconnected) || errors.Is(err, rpc.ErrNoEndpoint) && strings.Contains(o.DriverURL, endpoint.DriverEndpoint)
		if !absent || o.ID != 0 || time.Now().After(deadline) {
			return driver, fmt.Errorf("find the driver: %w", err)
		}
		if first {
			log.Info("waiting for the driver, as long as "+conf.RPCLookupTimeout.Key+" allows", "error", err)
		}
		time.Sleep(driverRetryPause)
	}
}

// sendHeartbeats goes by the driver's settings, since it is the driver that judges them.
func (x *executor) sendHeartbeats(c conf.Conf) {
	x.Stop(heartbeat.Send(x.ctx, conf.HeartbeatInterval.Get(c), conf.NetworkTimeout.Get(c), func(ctx context.Context) (bool, error) {
		live, err := rpc.Ask[bool](ctx, x.at(endpoint.HeartbeatReceiver), endpoint.Heartbeat{Executor: x.id})
		if live {
			x.metrics.heartbeats["ok"].Inc()
		} else {
			x.metrics.heartbeats["failed"].Inc()
		}
		return live, err
	}))
}
