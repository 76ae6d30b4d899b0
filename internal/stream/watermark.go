package stream

import (
	"slices"
	"time"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/exec"
	"github.com/gnista-io/gnista/internal/physical"
)

// watermarks derives the query's watermark from those of its inputs. As in Spark, only the
// query's own survives a restart, and an input that has had no row since counts as zero.
type watermarks struct {
	inputs      []*watermarkInput
	fastest     bool
	idleTimeout time.Duration
	lastIdleRun time.Time
}

type watermarkInput struct {
	*physical.EventTime
	name    string
	mark    int64
	lastRow time.Time
}

func newWatermarks(r *run) *watermarks {
	w := &watermarks{fastest: conf.WatermarkPolicy.Get(r.Conf) == "max", idleTimeout: r.options.idleTimeout, lastIdleRun: r.Now()}
	for _, node := range physical.All[*physical.EventTime](r.planned.Physical) {
		name := node.Time.Name
		if sources := physical.All[*physical.Source](node); len(sources) > 0 && sources[0].Scan.Table.Name != "" {
			name = sources[0].Scan.Table.Name + "." + name
		}
		w.inputs = append(w.inputs, &watermarkInput{EventTime: node, name: name, lastRow: r.Now()})
	}
	return w
}

// after returns the watermark for the batch that follows one with the given event times.
func (w *watermarks) after(batch checkpoint.Plan, times map[int]exec.TimeRange) int64 {
	const milli = 1000
	now := time.UnixMicro(batch.Time)
	for _, in := range w.inputs {
		if seen := times[in.ID]; seen.Count > 0 {
			in.mark, in.lastRow = max(in.mark, (seen.Max/milli-in.Delay/milli)*milli), now
		}
	}
	if deciding := w.deciding(now); deciding != nil {
		return max(batch.EvictWatermark, deciding.mark)
	}
	return batch.EvictWatermark
}

// deciding returns the input that sets the watermark, or nil if all are idle.
func (w *watermarks) deciding(now time.Time) (best *watermarkInput) {
	for _, in := range w.inputs {
		idle := w.idleTimeout > 0 && now.Sub(in.lastRow) >= w.idleTimeout
		if !idle && (best == nil || in.mark != best.mark && in.mark > best.mark == w.fastest) {
			best = in
		}
	}
	return best
}

// whileIdle returns where the watermark stands when no data has come. Once all inputs are idle it moves as the
// clock does, a step for each timeout.
func (w *watermarks) whileIdle(current int64, now time.Time) int64 {
	if w.idleTimeout == 0 || len(w.inputs) == 0 {
		return current
	}
	if deciding := w.deciding(now); deciding != nil {
		return max(current, deciding.mark)
	}
	latest := slices.MaxFunc(w.inputs, func(a, b *watermarkInput) int { return a.lastRow.Compare(b.lastRow) })
	silent := min(now.Sub(latest.lastRow), now.Sub(w.lastIdleRun))
	if silent < w.idleTimeout {
		return current
	}
	w.lastIdleRun = now
	return max(current, latest.mark) + silent.Truncate(time.Millisecond).Microseconds()
}
