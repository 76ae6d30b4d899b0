// Package connector defines what the engine asks of sources and sinks.
//
// Invariant: the driver decides what is read and when output shows; executors only read splits and
// write output that nobody can see yet. All that passes between the two is bytes that the
// connector itself encodes, with a version wherever the checkpoint stores them.
package connector

import (
	"context"
	"io"
	"log/slog"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// Spec is one format, the word after USING. It leaves nil what it cannot do.
type Spec struct {
	Name    string
	Doc     string
	Options option.Set
	// InFiles says that a table is the folder that its option path names.
	InFiles bool

	// Resolve checks the options of a table that will be read, and returns it with its schema completed.
	Resolve func(ctx context.Context, env Env, table plan.Table) (*plan.Table, error)
	// Splits cuts a batch scan into tasks for so many cores. Equal data gives equal splits.
	Splits func(ctx context.Context, env Env, scan *plan.Scan, cores int) ([]Split, error)
	// Live says that a split gives the rows as they are when it is read, so a stream that joins them reads them in every batch.
	Live bool
	// OpenStream starts to follow a table. It reads nothing yet.
	OpenStream func(ctx context.Context, env Env, table *plan.Table) (Stream, error)
	// Read runs on an executor, for a split of either kind.
	Read func(ctx context.Context, env Env, scan *plan.Scan, split []byte, to Receiver) error

	// OpenSink and NewWriter are the driver's and the executors' halves of an exactly-once sink.
	// OpenSink checks the options and changes nothing.
	OpenSink  func(ctx context.Context, env Env, target Target) (Sink, error)
	NewWriter func(ctx context.Context, env Env, target Target, attempt Attempt) (Writer, error)
	// AtLeastOnce says that the writers' output shows at once, so that the sink needs no checkpoint.
	AtLeastOnce bool
	// OpenDriverSink is for sinks that take their rows on the driver, at least once.
	OpenDriverSink func(ctx context.Context, env Env, target Target) (DriverSink, error)
}

// Env is what a connector may use of its process.
type Env struct {
	Conf   conf.Conf // the session's, as it was when the query started
	Logger *slog.Logger
	Stdout io.Writer // on the driver only
}
