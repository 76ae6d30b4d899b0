package stream

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/exec"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/state"
)

// logAndExecute logs a batch's plan, unless an earlier run has, and runs its tasks. It does both at once if nothing
// shows before the commit: a crash that loses the plan then loses the whole batch.
func (r *run) logAndExecute(ctx context.Context, batch checkpoint.Plan, timing *stopwatch) (*engine.Result, error) {
	in := r.inputOf(batch)
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	awaitPlan := r.logPlan(ctx, batch, cancel)
	if r.showsRowsBeforeCommit() {
		if err := awaitPlan(); err != nil {
			return nil, err
		}
		timing.lap("walCommit")
	}
	result, failure := r.execute(running, batch, in)
	timing.lap("addBatch")
	if err := awaitPlan(); err != nil {
		return nil, err
	}
	timing.lap("walCommit")
	return result, r.explainBadInput(failure)
}

// logPlan has the log to itself until what it returns has been called.
func (r *run) logPlan(ctx context.Context, batch checkpoint.Plan, onFailure func()) (await func() error) {
	var writing sync.WaitGroup
	var err error
	if r.log.Unfinished == nil {
		writing.Go(func() {
			if err = r.log.Plan(ctx, batch); err != nil {
				onFailure()
			}
		})
	}
	return func() error {
		writing.Wait()
		return err
	}
}

func (r *run) showsRowsBeforeCommit() bool {
	return r.driverSink != nil || slices.ContainsFunc(r.outputs, func(o *output) bool { return o.spec.AtLeastOnce })
}

// explainBadInput adds the way past a file that has failed a batch. Mending it is not enough, as the plan holds its old size.
func (r *run) explainBadInput(err error) error {
	family, _, _ := strings.Cut(sqlerr.Condition(err), ".")
	cause, _ := errors.AsType[*sqlerr.Error](err)
	if family != "FAILED_READ_FILE" && family != "MALFORMED_RECORD_IN_PARSING" || r.temporary || len(r.log.Replay) > 0 {
		return err
	}
	explained := *cause
	explained.Message += fmt.Sprintf("\nThe batch is logged with its files and their sizes. After mending or removing one, run "+
		"`driver checkpoint rewind --republish --to %d %s`, which has it planned afresh and repeats no committed row.", r.log.NextBatch()-1, r.log.Dir)
	return &explained
}

func (r *run) inputOf(batch checkpoint.Plan) engine.Input {
	in := engine.Input{Stores: map[string]state.Version{}, Clock: engine.Clock{
		Batch: batch.Batch, Now: batch.Time, MaxEventTime: math.MaxInt64,
		Watermarks: exec.Watermarks{Late: batch.LateWatermark, Evict: batch.EvictWatermark},
	}}
	if r.options.maxSkew > 0 {
		in.MaxEventTime = batch.Time + r.options.maxSkew.Microseconds()
	}
	for id, store := range r.log.Last().Commit.Stores {
		in.Stores[id] = store.Version
	}
	return in
}

func (r *run) execute(ctx context.Context, batch checkpoint.Plan, in engine.Input) (_ *engine.Result, err error) {
	if in.Splits, err = r.splits(ctx, batch); err != nil {
		return nil, err
	}
	result, err := r.prepared.Run(ctx, in)
	if err == nil && r.driverSink != nil {
		err = r.driverSink.AddBatch(ctx, batch.Batch, result.Rows)
	}
	return result, err
}

func (r *run) commit(ctx context.Context, batch checkpoint.Plan, result *engine.Result) error {
	commit := checkpoint.Commit{
		Batch: batch.Batch, Watermark: r.watermarks.after(batch, result.EventTimes),
		Settings: r.answerSettings(), Stores: map[string]checkpoint.Store{}, Pending: pendingOf(result),
	}
	for number, operator := range r.operators {
		for _, s := range physical.States(operator) {
			commit.Stores[s.ID] = checkpoint.Store{Operator: number, Schema: s.Schema, Version: result.Versions[s.ID], Expiry: s.Expiry()}
		}
	}
	if err := r.log.Commit(ctx, commit); err != nil {
		return err
	}
	for _, o := range r.outputs {
		if err := o.publish(ctx, commit); err != nil {
			return err
		}
	}
	if err := r.eachRange(batch, func(s *source, read connector.Range) error { return s.Committed(ctx, read) }); err != nil {
		r.logger.Warn("a source could not clean up after a batch", "error", err)
	}
	return r.cleanUp(ctx)
}
