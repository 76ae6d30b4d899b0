package stream

import (
	"log/slog"
	"time"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/exec"
)

const (
	warningInterval = 10 * time.Second
	// suspectSkew is more than clocks drift, and less than a wrong time zone or date.
	suspectSkew = 30 * time.Minute
)

// warnings tells of rows that were dropped or changed in silence: at once the first time, then summed up.
type warnings struct {
	logger    *slog.Logger
	keepsLate bool
	last      time.Time
	untold    engine.Report
	watermark int64
	future    int64 // an event time far ahead of the clock, or zero
}

func (w *warnings) add(batch checkpoint.Plan, report engine.Report) {
	w.untold.Add(report)
	w.watermark = batch.LateWatermark
	if latest := allTimes(report.EventTimes).Max; latest > batch.Time+suspectSkew.Microseconds() {
		w.future = latest
	}
	w.flushIfDue()
}

func (w *warnings) flushIfDue() {
	if time.Since(w.last) >= warningInterval {
		w.flush()
	}
}

func (w *warnings) flush() {
	untold := w.untold
	untold.WarnOfBadRecords(w.logger)
	if untold.LateRows > 0 {
		fate := "were dropped; the option lateRowsPath keeps them"
		if w.keepsLate {
			fate = "went to lateRowsPath"
		}
		w.logger.Warn("rows came after the watermark and "+fate, "rows", untold.LateRows, "watermark", isoTime(w.watermark), "first", untold.LateSample)
	}
	if w.future != 0 {
		w.logger.Warn("an event time far ahead of the clock has moved the watermark, so honest rows may now be late; the option maxFutureSkew prevents this",
			"eventTime", isoTime(w.future))
	}
	if untold.FutureRows > 0 {
		w.logger.Warn("event times beyond maxFutureSkew did not move the watermark", "rows", untold.FutureRows)
	}
	if untold.Bad.Count+untold.LateRows+untold.FutureRows > 0 || w.future != 0 {
		w.last = time.Now()
	}
	w.untold, w.future = engine.Report{}, 0
}

func allTimes(byInput map[int]exec.TimeRange) (all exec.TimeRange) {
	for _, times := range byInput {
		all = all.Union(times)
	}
	return all
}
