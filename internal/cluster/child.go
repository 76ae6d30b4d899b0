package cluster

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gnista-io/gnista/blockmanager"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
)

const (
	// childFlag marks a process that a driver has started as its executor. All else, the secret
	// above all, comes on its standard input, where no other user can see it.
	childFlag = standalone.ExecutorFlag
	// relaunchPause is the wait after a launch that failed, times the number of such in a row.
	relaunchPause = 25 * time.Millisecond
)

// canBeExecutor says that main calls RunExecutorIfAsked. A child of a program that does not would
// start children of its own, without end.
var canBeExecutor atomic.Bool

// RunExecutorIfAsked must be the first call of a main (or TestMain) that may use local-cluster
// or a standalone cluster, which start the same program again for each executor. In such a process
// it runs the executor and exits; otherwise it returns at once.
func RunExecutorIfAsked(newRunner NewRunner) {
	canBeExecutor.Store(true)
	launchTaken.Do(func() { takeLaunch(newRunner) })
	if len(os.Args) < 2 || os.Args[1] != childFlag {
		return
	}
	var o joinOptions
	if err := gob.NewDecoder(os.Stdin).Decode(&o); err != nil {
		fmt.Fprintf(os.Stderr, "%s is for a driver's own use: %v\n", childFlag, err)
		os.Exit(2)
	}
	signal.Ignore(syscall.SIGPIPE) // a log line to a dead driver must not prevent the tidying below
	go func() {
		// Only the driver holds the pipe's other end, so it closes however the driver dies.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.RemoveAll(o.Dir)
		os.Exit(1)
	}()
	os.Exit(runExecutor(o, slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: o.Level}), newRunner))
}

// A launcher keeps the executors of a local-cluster running.
type launcher struct {
	driver  *driver
	program string
	options joinOptions
	closing chan struct{}
	slots   sync.WaitGroup
	alive   atomic.Int32 // slots that have not been given up
	started atomic.Bool  // all executors have been up
}

func (c *Cluster) startChildren(ctx context.Context) error {
	if !canBeExecutor.Load() {
		return errors.New("local-cluster starts this program again for each executor, so its main must begin with RunExecutorIfAsked")
	}
	program, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program, to start executors: %w", err)
	}
	d := c.driver
	l := &launcher{driver: d, program: program, closing: make(chan struct{})}
	l.options = joinOptions{DriverURL: c.URL(), Cores: c.master.Cores, Conf: d.conf, Level: slog.LevelDebug}
	for l.options.Level < slog.LevelError && !d.log.Enabled(ctx, l.options.Level) {
		l.options.Level++
	}
	c.stop = func() {
		close(l.closing)
		l.slots.Wait()
	}
	l.alive.Store(int32(c.master.Executors))
	for range c.master.Executors {
		l.slots.Go(l.keepOneRunning)
	}
	blockmanager.Sweep(filepath.Dir(d.blocks.Path()))
	defer l.started.Store(true)
	return d.awaitExecutors(ctx, c.master.Executors)
}

func (l *launcher) keepOneRunning() {
	d := l.driver
	var err error
	limit := conf.MaxExecutorRetries.Get(d.conf)
	for failures := 0; failures < limit; failures++ {
		if awaitAtMost(l.closing, time.Duration(failures)*relaunchPause) {
			return
		}
		d.mu.Lock()
		m := d.newMember()
		d.mu.Unlock()
		err = l.run(m)
		d.mu.Lock()
		d.remove(m, err)
		d.mu.Unlock()
		if isClosed(m.up) {
			failures = -1
		}
	}
	err = fmt.Errorf("an executor failed to start %d times in a row (%s); see its log above; the last time: %w", limit, conf.MaxExecutorRetries.Key, err)
	d.mu.Lock()
	defer d.mu.Unlock()
	if l.alive.Add(-1) > 0 && l.started.Load() {
		d.log.Error("going on with fewer executors", "error", err)
	} else if d.unusable == nil {
		d.failAll(err)
	}
}

// run starts one executor and returns why it ended, once its process and scratch folder are gone.
func (l *launcher) run(m *member) error {
	o := l.options
	o.ID, o.Dir = m.id, newScratchName(o.Conf)
	defer os.RemoveAll(o.Dir)
	logs, output := io.Pipe()
	defer output.Close()
	l.slots.Go(func() { relay(logs, l.driver.log) })
	cmd := exec.Command(l.program, childFlag, fmt.Sprint(m.id))
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = output, output, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of the reach of Ctrl-C
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	l.slots.Go(func() { _ = gob.NewEncoder(lifeline).Encode(o) }) // if this fails, the child is dead
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // ProcessState says it better
	}()
	err = l.watch(m, exited)
	_ = cmd.Process.Kill()
	<-exited
	if err == nil {
		err = fmt.Errorf("its process ended (%v)", cmd.ProcessState)
	}
	return err
}

// watch returns when the child has exited or should be killed.
func (l *launcher) watch(m *member, exited <-chan struct{}) error {
	limit := conf.RegistrationTimeout.Get(l.driver.conf)
	late := time.NewTimer(limit)
	defer late.Stop()
	for up := m.up; ; up = nil {
		select {
		case <-up:
			late.Stop()
			continue
		case <-late.C:
			return fmt.Errorf("it did not register within %v; this timeout is controlled by %s", limit, conf.RegistrationTimeout.Key)
		case <-exited:
		case <-m.gone:
			if up != nil || isClosed(l.closing) {
				awaitAtMost(exited, time.Second) // it is on its way out, and may have something to log
			}
		case <-l.closing:
			if isClosed(m.up) {
				awaitAtMost(exited, killGrace+time.Second)
			}
		}
		return nil
	}
}
