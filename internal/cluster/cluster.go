// Package cluster runs jobs, which are stages of opaque tasks joined by shuffles, on the executors
// of one application: inside the driver, in child processes, on workers, or in processes that join by hand.
//
// Invariant: the results of a job come from attempts that fit together, one for each task, however
// many attempts ran. An attempt that lost may still have had side effects, so tasks write under
// names that hold Task.Attempt, and only the caller of RunJob makes them visible.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"strconv"

	"github.com/gnista-io/gnista/blockmanager"
	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
)

// Options describes an application.
type Options struct {
	Master    string // see ParseMaster; spark.master if empty
	Conf      conf.Conf
	Logger    *slog.Logger // slog.Default() if nil
	NewRunner NewRunner    // for an executor inside the driver; others get theirs in their own main

	dial dialFunc // lets tests stand between processes
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// NewRunner is called once for each executor, in its process.
type NewRunner func(Executor) Runner

// Executor is what a Runner may use.
type Executor struct {
	ID     string
	Cores  int
	Conf   conf.Conf
	Logger *slog.Logger
	// LocalDir is the executor's scratch folder, removed at its end. Blocks.Dir makes it.
	LocalDir string
	// Blocks offers spill files and cached blocks.
	Blocks *blockmanager.Manager
	// IsHome reports whether task index of an affinity still prefers this executor. If not, the
	// state that the executor keeps for that task can be dropped.
	IsHome func(ctx context.Context, affinity string, index int) (bool, error)
}

// Runner gives tasks their meaning.
type Runner interface {
	// Run is called for up to Cores tasks at once. It returns soon after ctx ends. A panic fails
	// the task with its stack. The result must not be changed afterwards.
	Run(ctx context.Context, t *Task) ([]byte, error)
	Close()
}

// ErrClosed is the error of a job on a cluster that has been closed.
var ErrClosed = errors.New("the cluster is closed")

// Cluster is a driver with its executors. It is safe for concurrent use.
type Cluster struct {
	master Master
	driver *driver
	tenant *tenant // nil unless Standalone
	stop   func()  // stops the executors that the driver started, and waits for them
}

// Start returns once the executors have registered. ctx bounds only that wait.
func Start(ctx context.Context, o Options) (*Cluster, error) {
	o.Master = cmp.Or(o.Master, conf.Master.Get(o.Conf))
	master, err := ParseMaster(o.Master)
	if err != nil {
		return nil, err
	}
	if err := o.Conf.Check(); err != nil {
		return nil, err
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if master.Mode == Standalone {
		return startTenant(ctx, o)
	}
	if o.Conf, err = master.settings(o.Conf); err != nil {
		return nil, err
	}
	d, err := newDriver(o, master.Mode != Local)
	if err != nil {
		return nil, err
	}
	c := &Cluster{master: master, driver: d, stop: func() {}}
	switch master.Mode {
	case Local:
		err = c.startLocal(ctx, o)
	case LocalCluster:
		err = c.startChildren(ctx)
	case External:
		d.log.Info("waiting for executors", "count", master.Executors, "driver-url", c.URL())
	}
	if err == nil {
		err = d.awaitExecutors(ctx, master.Executors)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// settings returns c with what the master's URL implies, and with a secret if one is needed and
// the driver can hand it to its executors itself.
func (m Master) settings(c conf.Conf) (conf.Conf, error) {
	c = c.With(nil)
	if m.MaxFailures > 0 {
		c[conf.TaskMaxFailures.Key] = strconv.Itoa(m.MaxFailures)
	}
	if m.MemoryMiB > 0 {
		c[conf.ExecutorMemory.Key] = strconv.Itoa(m.MemoryMiB) + "m"
	}
	if !conf.Authenticate.Get(c) || m.Mode == External {
		return c, nil
	}
	secret, err := conf.SharedSecret(c)
	c[conf.AuthSecret.Key] = cmp.Or(secret, rand.Text()+rand.Text())
	return c, err
}

// Cores returns the cores that the master's URL asked for or, for executors that join by hand,
// those that are there now. On a standalone cluster it returns those that the application has or,
// with dynamic allocation, could have. It is at least 1.
func (c *Cluster) Cores() int {
	if c.tenant != nil {
		return c.tenant.cores()
	}
	if c.master.Mode == External {
		return max(1, c.driver.cores())
	}
	return c.master.Executors * c.master.Cores
}

// URL returns the --driver-url with which an executor joins. A local cluster has none.
func (c *Cluster) URL() string {
	if c.master.Mode == Local {
		return ""
	}
	return c.driver.env.Ref(c.driver.env.Address(), endpoint.DriverEndpoint).String()
}

// ForgetAffinity drops the placement of a Stage.Affinity that no further job will use.
func (c *Cluster) ForgetAffinity(name string) {
	c.driver.mu.Lock()
	defer c.driver.mu.Unlock()
	c.driver.scheduler.ForgetAffinity(name)
}

// Close fails the running jobs, stops the executors and removes the scratch folders.
func (c *Cluster) Close() error {
	c.driver.closeOnce.Do(func() {
		c.driver.dismiss()
		c.stop()
		c.driver.closeErr = c.driver.close()
	})
	return c.driver.closeErr
}
