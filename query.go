package gnista

import (
	"context"

	"github.com/gnista-io/gnista/internal/stream"
)

// The reports of a query. As JSON they have the shape of Spark's.
type (
	Progress       = stream.Progress
	StateProgress  = stream.StateProgress
	SourceProgress = stream.SourceProgress
	SinkProgress   = stream.SinkProgress
	Status         = stream.Status
)

// Query is a running or ended stream. It is safe for concurrent use.
type Query struct{ inner *stream.Query }

// ID is kept in the checkpoint, and so is the same after a restart.
func (q *Query) ID() string { return q.inner.ID }

// RunID is new at each start.
func (q *Query) RunID() string { return q.inner.RunID }

// Name is "" unless the query was given one.
func (q *Query) Name() string { return q.inner.Name }

// Active reports whether the query still runs.
func (q *Query) Active() bool { return q.inner.Active() }

// Status says what the query is doing.
func (q *Query) Status() Status { return q.inner.Status() }

// LastProgress reports on the last batch. It is nil before the first.
func (q *Query) LastProgress() *Progress { return q.inner.LastProgress() }

// RecentProgress reports on the last batches, oldest first.
func (q *Query) RecentProgress() []*Progress { return q.inner.RecentProgress() }

// ProcessAllAvailable waits until all data that is there now has been written, and a moved watermark has acted.
func (q *Query) ProcessAllAvailable(ctx context.Context) error {
	return q.inner.ProcessAllAvailable(ctx)
}

// AwaitTermination waits for the query, or ctx, to end. It returns why the query failed, if it did.
func (q *Query) AwaitTermination(ctx context.Context) error { return q.inner.Await(ctx) }

// Stop abandons a batch that has not committed, waits for the query to end, and returns its failure, if it had one.
// From a listener or ForeachBatch, which the query waits for, call it in a new goroutine.
func (q *Query) Stop() error {
	q.inner.Stop()
	return q.inner.Err()
}

// Queries returns the streams that are running. They share the executors fairly.
func (s *Session) Queries() (active []*Query) {
	for _, q := range s.inner.Streams() {
		if q.Active() {
			active = append(active, &Query{q})
		}
	}
	return active
}

// Listener is told what a session's queries do. Each function may be nil. A query waits for them, so keep them quick.
// A panic in one is logged.
type Listener struct {
	OnStart     func(*Query)
	OnProgress  func(*Query, *Progress)
	OnTerminate func(q *Query, failure error)
}

// AddListener tells l of every query's events until remove is called.
func (s *Session) AddListener(l Listener) (remove func()) { return s.inner.AddListener(listener{l}) }

type listener struct{ Listener }

func (l listener) Started(q *stream.Query) {
	if l.OnStart != nil {
		l.OnStart(&Query{q})
	}
}

func (l listener) Progressed(q *stream.Query, p *Progress) {
	if l.OnProgress != nil {
		l.OnProgress(&Query{q}, p)
	}
}

func (l listener) Terminated(q *stream.Query, err error) {
	if l.OnTerminate != nil {
		l.OnTerminate(&Query{q}, err)
	}
}
