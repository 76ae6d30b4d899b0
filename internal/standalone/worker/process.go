package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
)

const (
	// watchSpacing is how often a process is checked for silence.
	watchSpacing = 200 * time.Millisecond
	// maxBusyTries bounds the starts of a program that another child, between its fork and its exec, still holds open for writing.
	maxBusyTries = 20
)

// A process is a driver or an executor. The worker's lock guards seen and heard.
type process struct {
	order ledger.Order
	seen  ledger.Observation
	heard time.Time // when it last asked for its lease

	stop func()      // SIGTERM, and SIGKILL after a while
	kill func(error) // SIGKILL
}

// start is called with w.mu held.
func (w *Worker) start(order ledger.Order) {
	p := &process{order: order, seen: ledger.Observation{ProcessID: order.ProcessID}}
	alive, kill := context.WithCancelCause(w.ctx)
	wanted, stop := context.WithCancel(alive)
	p.kill, p.stop, w.processes[order.ProcessID] = kill, stop, p
	a := w.enter(order.Application)
	w.running.Go(func() {
		err := w.run(alive, wanted, a, p)
		stopped := wanted.Err() != nil && alive.Err() == nil
		if kill(nil); err != nil && !stopped {
			w.Logger.Warn("a process failed", "application", a.id, "process", order.Name(), "error", err)
		} else {
			w.Logger.Info("a process ended", "application", a.id, "process", order.Name())
		}
		w.mu.Lock()
		if p.seen.Ended, p.seen.Stopped = true, stopped; err != nil {
			p.seen.Failure = err.Error()
		}
		w.mu.Unlock()
		standalone.Signal(w.wake)
		w.leave(a)
	})
}

// run returns how the process ended, once its whole group and its scratch folder are gone.
func (w *Worker) run(alive, wanted context.Context, a *application, p *process) error {
	if err := w.prepare(wanted, a, p.order.Manifest); err != nil {
		return err
	}
	scratch := w.scratchDir(p.order.ProcessID)
	defer os.RemoveAll(scratch)
	logs := w.logDir(p.order.ProcessID)
	if err := errors.Join(os.RemoveAll(logs), os.MkdirAll(logs, 0o700), os.MkdirAll(scratch, 0o700)); err != nil {
		return err
	}
	defer touch(logs)
	stdout, stderr := w.newLog(logs, "stdout"), w.newLog(logs, "stderr")
	defer stdout.Close()
	defer stderr.Close()
	launch := w.launchOf(a, p.order, scratch)
	var cmd *exec.Cmd
	var err error
	for try := 0; try == 0 || errors.Is(err, syscall.ETXTBSY) && try < maxBusyTries; try++ {
		time.Sleep(time.Duration(try) * time.Millisecond)
		cmd = w.command(a, p.order)
		cmd.Stdout, cmd.Stderr = stdout, stderr
		err = launch.Start(cmd)
	}
	if errors.Is(err, syscall.ENOEXEC) {
		return fmt.Errorf("%w: build the job for this worker, with GOOS=%s GOARCH=%s", err, runtime.GOOS, runtime.GOARCH)
	} else if err != nil {
		return err
	}
	w.Logger.Info("started a process", "application", a.id, "process", p.order.Name(), "pid", cmd.Process.Pid, "logs", logs)
	w.mu.Lock()
	p.seen.PID, p.seen.Ready = cmd.Process.Pid, p.order.Kind == ledger.Driver
	w.mu.Unlock()
	standalone.Signal(w.wake)
	w.attend(alive, wanted, p, cmd, conf.RegistrationTimeout.Get(launch.Conf))
	switch {
	case cmd.ProcessState.Success():
		return nil
	case alive.Err() != nil:
		return context.Cause(alive)
	case stderr.cause() != "" && cmd.ProcessState.Exited():
		return fmt.Errorf("%v: %s", cmd.ProcessState, conf.Scrubber(launch.Conf).Replace(stderr.cause()))
	}
	return errors.New(cmd.ProcessState.String())
}

// attend waits for a process, and ends it when it is no longer wanted or has hung.
func (w *Worker) attend(alive, wanted context.Context, p *process, cmd *exec.Cmd, joinWithin time.Duration) {
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // ProcessState says it better
	}()
	killGroup := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	defer killGroup() // whatever it has started
	ticker := time.NewTicker(watchSpacing)
	defer ticker.Stop()
	var overdue <-chan time.Time
	for started, stop, kill := time.Now(), wanted.Done(), alive.Done(); ; {
		select {
		case <-exited:
			return
		case <-stop:
			_ = cmd.Process.Signal(syscall.SIGTERM)
			stop, overdue = nil, time.After(conf.StopTimeout.Get(w.Conf))
		case <-overdue:
			killGroup()
		case <-kill:
			killGroup()
			kill = nil
		case <-ticker.C:
			w.mu.Lock()
			if !p.heard.IsZero() && w.lease > 0 && time.Since(p.heard) > w.lease {
				p.kill(errors.New("it was silent for " + conf.WorkerTimeout.Key + ", and was killed"))
			} else if !p.seen.Ready && time.Since(started) > joinWithin {
				p.kill(errors.New("it did not join its driver within " + conf.RegistrationTimeout.Key + ", and was killed"))
			}
			w.mu.Unlock()
		}
	}
}

func (w *Worker) command(a *application, order ledger.Order) *exec.Cmd {
	program, args := w.Program, a.manifest.Args
	if a.manifest.Program != "" {
		program = filepath.Join(a.files, a.manifest.Program)
	}
	if order.Kind == ledger.Executor {
		args = []string{standalone.ExecutorFlag, strconv.Itoa(order.Number)}
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.WaitDelay, cmd.SysProcAttr = a.files, watchSpacing, standalone.ChildAttributes()
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool { // each could lead to the cluster's secret
		name, _, _ := strings.Cut(variable, "=")
		return name == conf.SecretVariable || name == "SPARK_CONF_DIR" || name == "SPARK_HOME"
	})
	return cmd
}

// launchOf gives a driver the worker's settings as defaults. An executor takes most of its own from its driver.
func (w *Worker) launchOf(a *application, order ledger.Order, scratch string) standalone.Launch {
	host := w.client.Env.Address().Host
	c := conf.Conf{conf.UIPort.Key: "0"}.With(w.Conf).With(a.manifest.Conf)
	if order.Kind == ledger.Executor {
		c = standalone.ExecutorSettings(c)
	} else {
		c[conf.Master.Key] = standalone.Scheme + strings.TrimPrefix(w.Masters, standalone.Scheme)
		c[conf.DriverHost.Key], c[conf.DriverBindAddress.Key] = host, cmp.Or(w.Bind, host)
	}
	maps.DeleteFunc(c, func(key, _ string) bool { return standalone.IsSecurity(key) })
	for key, value := range w.Conf {
		if standalone.IsSecurity(key) {
			c[key] = value
		}
	}
	for _, setting := range []*conf.Setting[string]{conf.UIHost, conf.UIToken, conf.UITokenFile} {
		c[setting.Key] = setting.Get(w.Conf)
	}
	c[conf.LocalDir.Key] = scratch
	return standalone.Launch{
		Process: order.ProcessID, Worker: a.env.Address(), Host: host, Cores: order.Cores, Driver: order.Driver,
		Conf: w.client.Keys.ForApplication(a.id, c),
	}
}
