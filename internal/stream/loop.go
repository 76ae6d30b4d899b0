package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/exec"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/state"
)

const (
	maxPollingDelay = 250 * time.Millisecond
	// idleShare makes an idle query wait so many times as long as its last look for data took.
	idleShare = 200
	// maxIdleWait bounds that wait where a look is slow, as in a folder of very many files.
	maxIdleWait = 5 * time.Second
)

func (r *run) loop(ctx context.Context) error {
	if r.options.trigger == availableNow {
		for _, s := range r.sources {
			if err := s.Bound(ctx); err != nil {
				return err
			}
		}
	}
	var waiters []chan struct{}
	for lastBatch := time.Now(); ctx.Err() == nil; {
		if w := r.query.takeWaiters(); w != nil {
			waiters = append(waiters, w)
		}
		start := time.Now()
		ran, err := r.trigger(ctx)
		if err != nil || r.options.trigger == once || r.options.trigger == availableNow && !ran {
			return err
		}
		if ran {
			lastBatch = time.Now()
		} else {
			for _, w := range waiters {
				close(w)
			}
			waiters = nil
			r.warnings.flushIfDue()
		}
		r.pause(ctx, ran, start, time.Since(lastBatch))
	}
	return nil
}

// pause waits until the next trigger is due.
func (r *run) pause(ctx context.Context, ran bool, start time.Time, idle time.Duration) {
	var wait time.Duration
	wake, status := r.query.wake, "Waiting for data to arrive"
	switch interval := r.options.interval; {
	case interval > 0:
		// As in Spark, triggers fall on multiples of the interval.
		wait, wake, status = time.Until(start.Add(interval-time.Duration(start.UnixNano())%interval)), nil, "Waiting for next trigger"
	case ran:
		return
	default:
		wait = max(conf.PollingDelay.Get(r.Conf), min(idle/10, maxPollingDelay), min(idle/2, idleShare*time.Since(start), maxIdleWait))
	}
	r.query.setStatus(Status{Message: status})
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
}

// trigger runs one batch, if there is one to run.
func (r *run) trigger(ctx context.Context) (ran bool, err error) {
	timing := newStopwatch()
	r.batch = r.log.NextBatch()
	if r.log.Unfinished == nil {
		next, err := r.nextPlan(ctx)
		if next == nil || err != nil {
			return false, cmp.Or(ctx.Err(), err)
		}
		timing.lap("latestOffset")
		if err := r.log.Plan(ctx, *next); err != nil {
			return false, err
		}
		if err := r.advanceSources(*next); err != nil {
			return false, err
		}
		timing.lap("walCommit")
	}
	batch := *r.log.Unfinished
	r.monitor.Starting()
	r.query.setStatus(Status{Message: "Processing new data", IsDataAvailable: true, IsTriggerActive: true})
	result, err := r.execute(ctx, batch)
	if err != nil {
		return false, cmp.Or(ctx.Err(), r.explainBadInput(err)) // code that a stop interrupts may word that as it likes
	}
	timing.lap("addBatch")
	// A stop from here on would only leave work for the next start.
	if err := r.commit(context.WithoutCancel(ctx), batch, result); err != nil {
		return false, err
	}
	timing.lap("commitOffsets")
	r.report(batch, result, timing)
	return true, nil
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

// nextPlan returns nil if there is nothing to do.
func (r *run) nextPlan(ctx context.Context) (*checkpoint.Plan, error) {
	if len(r.log.Replay) > 0 {
		replay := r.log.Replay[0]
		return &replay, nil
	}
	ranges, anyNew, err := r.nextRanges(ctx)
	if err != nil {
		return nil, err
	}
	last, now := r.log.Last(), r.Now()
	next := &checkpoint.Plan{
		Batch: r.log.NextBatch(), Ranges: ranges,
		Time:          max(now.Truncate(time.Millisecond).UnixMicro(), last.Plan.Time), // timers need a clock that never goes back
		LateWatermark: last.Plan.EvictWatermark, EvictWatermark: last.Commit.Watermark,
	}
	if anyNew || r.timerIsDue(next.Time) {
		return next, nil
	}
	if r.holdsState() {
		next.EvictWatermark = r.watermarks.whileIdle(next.EvictWatermark, now)
	}
	evicts := slices.ContainsFunc(r.states, func(s *physical.State) bool { return s.Time != nil || s.Timers == plan.EventTime })
	if evicts && next.EvictWatermark > next.LateWatermark && conf.NoDataBatches.Get(r.Conf) {
		return next, nil
	}
	return nil, nil
}

func (r *run) timerIsDue(now int64) bool {
	return slices.ContainsFunc(r.states, func(s *physical.State) bool {
		due := r.log.Last().Commit.Stores[s.ID].NextExpiry
		return due != nil && *due <= now
	})
}

func (r *run) holdsState() bool {
	for _, store := range r.log.Last().Commit.Stores {
		if len(store.Runs) > 0 {
			return true
		}
	}
	return false
}

func (r *run) execute(ctx context.Context, batch checkpoint.Plan) (*engine.Result, error) {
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
	var err error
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
