// Package engine runs SQL plans on a cluster: on the driver it cuts them into stages and tasks,
// and on executors it gives the operators their sources, shuffles, state and sinks.
//
// Invariant: a plan is sent once. A run of it, such as a micro-batch, sends only splits, watermarks
// and state versions, and its result is built from winning attempts alone.
package engine

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/monitor"
	"github.com/gnista-io/gnista/internal/python"
)

// Options is what an application starts with.
type Options struct {
	Master string
	Conf   conf.Conf
	Logger *slog.Logger
	Stdout io.Writer // for console sinks
}

// Engine is the driver's side. It is safe for concurrent use.
type Engine struct {
	options Options
	cluster *cluster.Cluster
	monitor *monitor.Monitor

	mu     sync.Mutex
	lastID int64
	live   map[int64]bool // the prepared plans
	held   map[string]*HeldTable
}

// Start returns once the executors are ready.
func Start(ctx context.Context, options Options) (*Engine, error) {
	c, err := cluster.Start(ctx, cluster.Options{Master: options.Master, Conf: options.Conf, Logger: options.Logger, NewRunner: NewRunner})
	if err != nil {
		return nil, err
	}
	e := &Engine{options: options, cluster: c, monitor: monitor.New(), live: map[int64]bool{}, held: map[string]*HeldTable{}}
	if server := c.UI(); server != nil {
		server.Register(e.monitor)
		server.Serve("queries", e.monitor.List, e.monitor.Find)
	}
	return e, nil
}

// Monitor returns what the pages and metrics show of streams.
func (e *Engine) Monitor() *monitor.Monitor { return e.monitor }

// UIURL returns the address of the driver's pages, or "" if there are none.
func (e *Engine) UIURL() string {
	if server := e.cluster.UI(); server != nil {
		return server.URL()
	}
	return ""
}

// SetFailure says how the application has gone, for Close to tell a cluster's masters.
func (e *Engine) SetFailure(failure error) { e.cluster.SetFailure(failure) }

// Close stops the executors.
func (e *Engine) Close() error {
	defer python.EndIdleWorkers()
	return e.cluster.Close()
}

// Cores returns how many tasks can run at once.
func (e *Engine) Cores() int { return max(e.cluster.Cores(), 1) }

// Env returns what connectors get on the driver.
func (e *Engine) Env(c conf.Conf) connector.Env {
	return connector.Env{Conf: c, Logger: e.options.Logger, Stdout: e.options.Stdout}
}

func (e *Engine) addLive() int64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lastID++
	e.live[e.lastID] = true
	return e.lastID
}

func (e *Engine) removeLive(id int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.live, id)
}

func (e *Engine) livePlans() livePlans {
	e.mu.Lock()
	defer e.mu.Unlock()
	return livePlans{Last: e.lastID, IDs: slices.Collect(maps.Keys(e.live))}
}
