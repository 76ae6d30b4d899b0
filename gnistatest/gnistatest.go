// Package gnistatest tests a streaming query with rows that the test feeds, on a clock that the test moves.
// The query runs on the real engine, with a real checkpoint. Every call returns once the query has
// caught up, so a test never sleeps.
package gnistatest

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/gnista-io/gnista"
)

// Harness is a session for one test, with a clock that starts at the Unix epoch.
type Harness struct {
	Session *gnista.Session

	t       testing.TB
	dir     string
	mu      sync.Mutex
	now     time.Time
	queries []*running
}

type running struct {
	writer gnista.StreamWriter
	query  *gnista.Query
}

// New returns a harness in the time zone UTC, which ends with the test.
func New(t testing.TB) *Harness {
	t.Helper()
	h := &Harness{t: t, dir: t.TempDir(), now: time.Unix(0, 0)}
	var err error
	h.Session, err = gnista.NewSession(t.Context(), gnista.Config{
		Master: "local[2]", Settings: map[string]string{"spark.sql.session.timeZone": "UTC", "spark.ui.enabled": "false"},
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	h.must(err)
	t.Cleanup(func() { h.must(h.Session.Close()) })
	return h
}

func (h *Harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *Harness) folder() string {
	dir, err := os.MkdirTemp(h.dir, "")
	h.must(err)
	return dir
}

func (h *Harness) clock() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.now
}

// Advance moves the clock, and fires the timers that become due.
func (h *Harness) Advance(d time.Duration) {
	h.t.Helper()
	h.mu.Lock()
	h.now = h.now.Add(d)
	h.mu.Unlock()
	h.catchUp()
}

// Restart stops the queries and resumes them from their checkpoints.
func (h *Harness) Restart() {
	h.t.Helper()
	for _, r := range h.queries {
		h.must(r.query.Stop())
		h.start(r)
	}
	h.catchUp()
}

func (h *Harness) start(r *running) {
	h.t.Helper()
	var err error
	r.query, err = r.writer.Start(h.t.Context(), "")
	h.must(err)
}

func (h *Harness) catchUp() {
	h.t.Helper()
	for _, r := range h.queries {
		h.must(r.query.ProcessAllAvailable(h.t.Context()))
	}
}

// Input is a stream that the test feeds.
type Input[T any] struct {
	// Stream has the columns of T.
	Stream gnista.DataFrame

	h   *Harness
	dir string
}

// NewInput returns an empty stream.
func NewInput[T any](h *Harness) *Input[T] {
	dir := h.folder()
	return &Input[T]{h.Session.ReadStream("parquet").Schema(gnista.SchemaOf[T]()).Load(h.t.Context(), dir), h, dir}
}

// Feed runs one batch with the rows, and then the batch that a moved watermark causes.
func (in *Input[T]) Feed(rows ...T) {
	in.h.t.Helper()
	in.h.must(gnista.FromRows(in.h.Session, rows).Write("parquet").Append().Save(in.h.t.Context(), in.dir))
	in.h.catchUp()
}

// Output gathers what a query writes.
type Output[T any] struct {
	mu   sync.Mutex
	rows []T
}

// Start runs a query until the test ends. Its failure fails the test.
func Start[T any](h *Harness, query gnista.DataFrame, mode gnista.OutputMode) *Output[T] {
	h.t.Helper()
	out := &Output[T]{}
	r := &running{writer: query.ForeachBatch(out.add).OutputMode(mode).Checkpoint(h.folder()).Clock(h.clock)}
	h.start(r)
	h.queries = append(h.queries, r)
	h.catchUp()
	return out
}

func (o *Output[T]) add(ctx context.Context, _ int64, batch gnista.DataFrame) error {
	rows, err := gnista.Collect[T](ctx, batch)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.rows = append(o.rows, rows...)
	return err
}

// Take returns the rows that have been written since the last call: batch by batch, and within one in no order.
func (o *Output[T]) Take() []T {
	o.mu.Lock()
	defer o.mu.Unlock()
	rows := o.rows
	o.rows = nil
	return rows
}
