package gnista

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/stream"
	"github.com/gnista-io/gnista/internal/usercode"
	"github.com/gnista-io/gnista/internal/vector"
)

// Writer describes where a batch query's rows go. It never changes: each method returns a new one.
type Writer struct {
	rows  DataFrame
	table plan.Table
	mode  connector.Mode
}

// Write starts to describe output of a format. By default it is an error if there is data already.
func (df DataFrame) Write(format string) Writer {
	return Writer{df, plan.Table{Format: strings.ToLower(format)}, connector.ErrorIfExists}
}

// Option sets one of the format's options, under Spark's name.
func (w Writer) Option(name string, value any) Writer {
	w.table = withOption(w.table, name, value)
	return w
}

// PartitionBy puts the rows in a folder for each value of the named columns.
func (w Writer) PartitionBy(names ...string) Writer { w.table.PartitionBy = names; return w }

// Append adds to the data that is there.
func (w Writer) Append() Writer { w.mode = connector.Append; return w }

// Overwrite replaces the data that is there.
func (w Writer) Overwrite() Writer { w.mode = connector.Overwrite; return w }

// Save runs the query, into a path that is "" for a format without one. Nothing shows unless every task succeeds.
func (w Writer) Save(ctx context.Context, path string) error {
	analyzed, err := w.rows.analyze(ctx)
	if err != nil {
		return err
	}
	return w.rows.session.inner.Write(ctx, analyzed, withPath(w.table, path), w.mode)
}

// OutputMode says which rows of a stream's result each batch writes.
type OutputMode string

// The output modes.
const (
	Append   OutputMode = "append"   // those that will not change again
	Update   OutputMode = "update"   // those that the batch touched
	Complete OutputMode = "complete" // all
)

// Trigger says when batches run. The zero Trigger runs them as data arrives.
type Trigger struct{ option string }

// AvailableNow reads the data that is there, in batches of the source's size, and then ends the query.
func AvailableNow() Trigger { return Trigger{"availableNow"} }

// Once reads the data that is there in a single batch, and then ends the query.
func Once() Trigger { return Trigger{"once"} }

// Every runs a batch at each multiple of an interval.
func Every(interval time.Duration) Trigger { return Trigger{intervalText(interval)} }

// StreamWriter describes a streaming query. It never changes: each method returns a new one.
type StreamWriter struct {
	rows     DataFrame
	table    plan.Table
	perBatch func(context.Context, int64, DataFrame) error
	now      func() time.Time
}

// WriteStream starts to describe a query that writes to a format: a file format, console, memory, or one of the program's own.
func (df DataFrame) WriteStream(format string) StreamWriter {
	return StreamWriter{rows: df, table: plan.Table{Format: strings.ToLower(format)}}
}

// ForeachBatch starts to describe a query that calls handle on the driver with each batch's rows, which are
// valid during the call. The batch commits after handle returns, so after a failure handle gets the same id
// and rows again. The rows pass through the driver, within spark.driver.maxResultSize.
func (df DataFrame) ForeachBatch(handle func(ctx context.Context, id int64, rows DataFrame) error) StreamWriter {
	w := df.WriteStream("foreachBatch")
	w.perBatch = handle
	return w
}

// Option sets an option of the sink or of the query, such as lateRowsPath.
func (w StreamWriter) Option(name string, value any) StreamWriter {
	w.table = withOption(w.table, name, value)
	return w
}

// PartitionBy puts the rows in a folder for each value of the named columns.
func (w StreamWriter) PartitionBy(names ...string) StreamWriter {
	w.table.PartitionBy = names
	return w
}

// Checkpoint names the folder that lets the query resume.
func (w StreamWriter) Checkpoint(folder string) StreamWriter {
	return w.Option("checkpointLocation", folder)
}

// OutputMode is by default Append.
func (w StreamWriter) OutputMode(mode OutputMode) StreamWriter { return w.Option("outputMode", mode) }

// Trigger says when batches run.
func (w StreamWriter) Trigger(t Trigger) StreamWriter {
	return w.Option("trigger", cmp.Or(t.option, intervalText(0)))
}

// Name names the query in logs and progress, and for the memory sink its table.
func (w StreamWriter) Name(name string) StreamWriter { return w.Option("queryName", name) }

// Clock replaces the clock that gives batches their time: current_timestamp(), TTLs and timers in processing time. It is for tests.
func (w StreamWriter) Clock(now func() time.Time) StreamWriter { w.now = now; return w }

// Start runs the query in the background, into a path that is "" for a sink without one.
// It goes on when ctx ends; Stop, or closing the session, stops it.
func (w StreamWriter) Start(ctx context.Context, path string) (*Query, error) {
	analyzed, err := w.rows.analyze(ctx)
	if err != nil {
		return nil, err
	}
	d := stream.Definition{Plan: analyzed, Sink: withPath(w.table, path), Now: w.now}
	if w.perBatch != nil {
		d.Rows = func(connector.Mode) (connector.DriverSink, error) { return batchHandler{w, analyzed}, nil }
	}
	q, err := w.rows.session.inner.StartStream(ctx, d)
	if err != nil {
		return nil, err
	}
	return &Query{q}, nil
}

type batchHandler struct {
	StreamWriter
	query plan.Node
}

func (h batchHandler) AddBatch(ctx context.Context, id int64, rows []*vector.Batch) error {
	held, release := h.rows.session.inner.Hold(h.query.Output(), rows)
	defer release()
	return usercode.Guard("ForeachBatch", func() error { return h.perBatch(ctx, id, h.rows.session.fromPlan(held)) })
}
