package stream

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/plan"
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
	next := r.log.Unfinished
	if next == nil {
		if next, err = r.nextPlan(ctx); next == nil || err != nil {
			return false, cmp.Or(ctx.Err(), err)
		}
		if err := r.advanceSources(*next); err != nil {
			return false, err
		}
		timing.lap("latestOffset")
	}
	batch := *next
	r.monitor.Starting()
	r.query.setStatus(Status{Message: "Processing new data", IsDataAvailable: true, IsTriggerActive: true})
	result, err := r.logAndExecute(ctx, batch, timing)
	if err != nil {
		return false, cmp.Or(ctx.Err(), err) // code that a stop interrupts may word that as it likes
	}
	// A stop from here on would only leave work for the next start.
	if err := r.commit(context.WithoutCancel(ctx), batch, result); err != nil {
		return false, err
	}
	timing.lap("commitOffsets")
	r.report(batch, result, timing)
	return true, nil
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
