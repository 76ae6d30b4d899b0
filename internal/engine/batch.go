package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/registry"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/storage"
	"github.com/gnista-io/gnista/internal/vector"
)

// Collect runs a batch query and returns its rows.
func (e *Engine) Collect(ctx context.Context, query plan.Node, c conf.Conf) ([]*vector.Batch, error) {
	planned, err := e.planBatch(ctx, query, c)
	if err != nil {
		return nil, err
	}
	result, err := planned.runOnce(ctx, Placement{})
	if err != nil {
		return nil, err
	}
	return result.Rows, nil
}

// Write runs a batch query into a table, as a stream of one batch. Nothing shows unless every task succeeds.
func (e *Engine) Write(ctx context.Context, query plan.Node, c conf.Conf, table plan.Table, mode connector.Mode) (err error) {
	planned, err := e.planBatch(ctx, query, c)
	if err != nil {
		return err
	}
	table = Output(table, query)
	target := connector.Target{Table: &table, Mode: mode, Owner: rand.Text()}
	spec, err := registry.Lookup(table.Format)
	switch {
	case err != nil:
		return err
	case spec.OpenDriverSink != nil:
		return planned.writeOnDriver(ctx, spec, target)
	case spec.OpenSink == nil:
		return sqlerr.Unsupported("The format %s cannot be written.", spec.Name)
	}
	sink, err := spec.OpenSink(ctx, e.Env(c), target)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sink.Close()) }()
	if _, err := sink.Claim(ctx); err != nil {
		return err
	}
	result, err := planned.runOnce(ctx, Placement{Outputs: map[string]connector.Target{MainOutput: target}})
	ctx = context.WithoutCancel(ctx) // publishing is not left half done
	if err == nil {
		err = sink.Publish(ctx, 0, result.Pending[MainOutput])
	}
	return errors.Join(err, sink.Sweep(ctx))
}

func (e *Engine) planBatch(ctx context.Context, query plan.Node, c conf.Conf) (*Planned, error) {
	if plan.IsStreaming(query) {
		return nil, sqlerr.New("UNSUPPORTED_STREAMING_OPERATION",
			"This query reads a stream, so it needs a sink: put CREATE STREAMING TABLE name USING console AS before it.")
	}
	return e.Plan(ctx, Query{Plan: query, Conf: c})
}

func (p *Planned) writeOnDriver(ctx context.Context, spec *connector.Spec, target connector.Target) error {
	sink, err := spec.OpenDriverSink(ctx, p.engine.Env(p.program.Conf), target)
	if err != nil {
		return err
	}
	result, err := p.runOnce(ctx, Placement{})
	if err != nil {
		return err
	}
	return sink.AddBatch(ctx, 0, result.Rows)
}

func (p *Planned) runOnce(ctx context.Context, placement Placement) (*Result, error) {
	prepared, err := p.Prepare(placement)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	in := batchInput()
	result, err := prepared.Run(ctx, in)
	if err != nil {
		return nil, err
	}
	return result, p.finishBatchQuery(ctx, &result.Report, in.Now)
}

func batchInput() Input {
	return Input{Clock: Clock{Now: time.Now().UnixMicro(), MaxEventTime: math.MaxInt64}}
}

// Output returns a table as a query writes it: with the query's columns, and a path that means the same on every executor.
func Output(table plan.Table, query plan.Node) plan.Table {
	table.Schema = expr.Fields(query.Output())
	if path := table.Options["path"]; path != "" {
		table.Options = maps.Clone(table.Options)
		table.Options["path"] = storage.Absolute(path)
	}
	return table
}

// WarnOfBadRecords tells of what Spark would have passed over in silence.
func (r *Report) WarnOfBadRecords(logger *slog.Logger) {
	if first := r.Bad.First; r.Bad.Count > 0 {
		message := "some records do not fit their schema; the option mode 'FAILFAST' makes this an error"
		if strings.HasPrefix(first.Cause, "[FAILED_READ_FILE") {
			message = "input was skipped, as ignoreCorruptFiles or ignoreMissingFiles asks"
		}
		logger.Warn(message, "nulled", r.Bad.Count-r.BadDropped, "dropped", r.BadDropped, "first", first.Place, "cause", first.Cause, "text", first.Text)
	}
}
