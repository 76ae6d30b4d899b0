// Package stream runs a streaming query as a series of micro-batches.
//
// Invariant: a batch is planned in the checkpoint before it runs, committed there before its output
// shows, and published before the next is planned. So whatever the moment of a crash, a restart
// either runs the last plan again or finishes publishing the last commit.
package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// Definition is a query that has not started.
type Definition struct {
	Plan plan.Node
	// Sink has the query's name, and the options of both the engine and the sink.
	Sink plan.Table
	// Rows, unless nil, is the sink in place of Sink's format: code or memory of the driver's.
	Rows     func(connector.Mode) (connector.DriverSink, error)
	Conf     conf.Conf
	Listener Listener // may be nil
	// Now is the clock of batches and timeouts, or nil for the real one.
	Now func() time.Time
}

// Listener is told what a query does, in order and from the query's own goroutine, which waits for it.
type Listener interface {
	Started(*Query)
	Progressed(*Query, *Progress)
	Terminated(q *Query, err error)
}

// Status is what a query is doing.
type Status struct {
	Message         string `json:"message"`
	IsDataAvailable bool   `json:"isDataAvailable"`
	IsTriggerActive bool   `json:"isTriggerActive"`
}

// Query is a running or ended query. It is safe for concurrent use.
type Query struct {
	ID, RunID, Name string
	// Finite is set if the query ends by itself once it has read what is there.
	Finite bool
	// Planned is how it runs.
	Planned *engine.Planned

	cancel context.CancelFunc
	wake   chan struct{}
	done   chan struct{}
	err    error // set before done is closed

	mu       sync.Mutex
	status   Status
	recent   []*Progress
	caughtUp chan struct{} // closed once a look for data that starts later finds none
}

// Start checks a query against its checkpoint and sink, takes them over, and runs it in the background
// until it is stopped. A query that is refused has changed neither.
func Start(ctx context.Context, e *engine.Engine, d Definition) (*Query, error) {
	r, err := open(ctx, e, d)
	if err != nil {
		return nil, err
	}
	if err := r.takeOver(ctx); err != nil {
		return nil, errors.Join(err, r.close())
	}
	runCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	q := &Query{
		ID: r.log.Identity.ID, RunID: r.runID, Name: r.options.name, Finite: r.options.trigger != repeated, Planned: r.planned,
		cancel: cancel, wake: make(chan struct{}, 1), done: make(chan struct{}),
		status: Status{Message: "Initializing sources"},
	}
	r.query = q
	r.beginMonitoring()
	if d.Listener != nil {
		d.Listener.Started(q)
	}
	r.logger.Info("query started", "id", q.ID, "batch", r.log.NextBatch(), "checkpoint", r.log.Dir, "ui", e.UIURL())
	go r.runToEnd(runCtx)
	return q, nil
}

func (r *run) runToEnd(ctx context.Context) {
	q := r.query
	defer close(q.done)
	defer q.cancel()
	err := r.loop(ctx)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = nil
	}
	if err == nil {
		err = r.sweep(context.WithoutCancel(ctx))
	}
	r.warnings.flush()
	if err = errors.Join(err, r.close()); err != nil {
		q.err = &Failure{Query: cmp.Or(q.Name, q.ID), Batch: r.batch, Err: err}
	} else {
		r.logger.Info("query ended", "batches", r.batchesRun, "inputRows", r.rowsRead, "outputRows", r.rowsWritten)
	}
	r.monitor.End(q.err)
	q.setStatus(Status{Message: "Stopped"})
	if r.Listener != nil {
		r.Listener.Terminated(q, q.err)
	}
}

// Failure is why a query ended.
type Failure struct {
	Query string
	Batch int64
	Err   error
}

func (f *Failure) Error() string {
	return fmt.Sprintf("%v (query %s, batch %d)", f.Err, f.Query, f.Batch)
}
func (f *Failure) Unwrap() error { return f.Err }

// Stop abandons a batch that has not committed, and waits for the query to end.
func (q *Query) Stop() {
	q.cancel()
	<-q.done
}

// Done is closed when the query has ended.
func (q *Query) Done() <-chan struct{} { return q.done }

// Active reports whether the query still runs.
func (q *Query) Active() bool {
	select {
	case <-q.done:
		return false
	default:
		return true
	}
}

// Err returns a *Failure if the query has failed, and else nil.
func (q *Query) Err() error {
	if q.Active() {
		return nil
	}
	return q.err
}

// Await waits for the query to end, and returns Err.
func (q *Query) Await(ctx context.Context) error { return q.waitFor(ctx, nil) }

// ProcessAllAvailable waits until all data that is there now has been committed, and a moved watermark has acted.
func (q *Query) ProcessAllAvailable(ctx context.Context) error {
	q.mu.Lock()
	if q.caughtUp == nil {
		q.caughtUp = make(chan struct{})
	}
	caughtUp := q.caughtUp
	q.mu.Unlock()
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return q.waitFor(ctx, caughtUp)
}

func (q *Query) waitFor(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-q.done:
		return q.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// takeWaiters returns the channel of those who have called ProcessAllAvailable so far, or nil.
func (q *Query) takeWaiters() chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiters := q.caughtUp
	q.caughtUp = nil
	return waiters
}

// Status says what the query is doing.
func (q *Query) Status() Status {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.status
}

func (q *Query) setStatus(s Status) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.status = s
}

// RecentProgress returns the reports of the last batches, oldest first.
func (q *Query) RecentProgress() []*Progress {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.recent)
}

// LastProgress returns the report of the last batch, or nil.
func (q *Query) LastProgress() *Progress {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.recent) == 0 {
		return nil
	}
	return q.recent[len(q.recent)-1]
}

func (q *Query) addProgress(p *Progress, keep int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.recent = append(q.recent[max(len(q.recent)+1-keep, 0):], p)
}
