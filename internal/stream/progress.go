package stream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/pycode"
)

// Progress reports on a batch, in the shape of Spark's StreamingQueryProgress.
type Progress struct {
	ID                     string                     `json:"id"`
	RunID                  string                     `json:"runId"`
	Name                   *string                    `json:"name"`
	Timestamp              string                     `json:"timestamp"`
	BatchID                int64                      `json:"batchId"`
	BatchDuration          int64                      `json:"batchDuration"`
	NumInputRows           int64                      `json:"numInputRows"`
	InputRowsPerSecond     float64                    `json:"inputRowsPerSecond"`
	ProcessedRowsPerSecond float64                    `json:"processedRowsPerSecond"`
	DurationMs             map[string]int64           `json:"durationMs"`
	EventTime              map[string]string          `json:"eventTime,omitempty"`
	StateOperators         []StateProgress            `json:"stateOperators"`
	Sources                []SourceProgress           `json:"sources"`
	Sink                   SinkProgress               `json:"sink"`
	ObservedMetrics        map[string]json.RawMessage `json:"observedMetrics,omitempty"`

	// Beyond Spark's:
	NumBadRecords   int64  `json:"numBadRecords"`
	WatermarkHeldBy string `json:"watermarkHeldBy,omitempty"` // the input that sets it, if there are several
}

// Backlog says how much input is known and not yet read, such as "12 files".
func (p *Progress) Backlog() string {
	var parts []string
	for _, s := range p.Sources {
		parts = append(parts, fmt.Sprintf("%d %s", s.Backlog, s.BacklogUnit))
	}
	return strings.Join(parts, " + ")
}

// StateProgress reports on a stateful operator. In a large store NumRowsTotal also counts the entries that have been replaced
// or have expired until they are merged away, and NumRowsRemoved only those that were read in order to emit them.
type StateProgress struct {
	OperatorName              string           `json:"operatorName"`
	NumRowsTotal              int64            `json:"numRowsTotal"`
	NumRowsUpdated            int64            `json:"numRowsUpdated"`
	AllUpdatesTimeMs          int64            `json:"allUpdatesTimeMs"`
	NumRowsRemoved            int64            `json:"numRowsRemoved"`
	AllRemovalsTimeMs         int64            `json:"allRemovalsTimeMs"`
	CommitTimeMs              int64            `json:"commitTimeMs"`
	MemoryUsedBytes           int64            `json:"memoryUsedBytes"`
	NumRowsDroppedByWatermark int64            `json:"numRowsDroppedByWatermark"`
	NumShufflePartitions      int              `json:"numShufflePartitions"`
	NumStateStoreInstances    int              `json:"numStateStoreInstances"`
	CustomMetrics             map[string]int64 `json:"customMetrics"`
}

// SourceProgress reports on a source. Its offsets are the ranges that the last batch and this one read.
type SourceProgress struct {
	Description            string           `json:"description"`
	StartOffset            *json.RawMessage `json:"startOffset"`
	EndOffset              *json.RawMessage `json:"endOffset"`
	LatestOffset           *json.RawMessage `json:"latestOffset"`
	NumInputRows           int64            `json:"numInputRows"`
	InputRowsPerSecond     float64          `json:"inputRowsPerSecond"`
	ProcessedRowsPerSecond float64          `json:"processedRowsPerSecond"`

	// Beyond Spark's:
	Backlog     int64  `json:"backlog"`
	BacklogUnit string `json:"backlogUnit"`
}

// SinkProgress reports on the sink.
type SinkProgress struct {
	Description   string `json:"description"`
	NumOutputRows int64  `json:"numOutputRows"`
}

var sparkOperatorNames = map[string]string{
	"aggregate": "stateStoreSave", "session": "sessionWindowStateStoreSaveExec", "deduplicate": "dedupe",
	"join-left": "symmetricHashJoin", "limit": "globalLimit", "process": "transformWithStateExec",
}

var pythonOperatorNames = map[pycode.Eval]string{
	pycode.PandasWithState: "applyInPandasWithState",
	pycode.PandasProcessor: "transformWithStateInPandasExec", pycode.PandasProcessorWithStart: "transformWithStateInPandasExec",
}

func (r *run) report(batch checkpoint.Plan, result *engine.Result, timing *stopwatch) {
	took, sinceLast := time.Since(timing.start), timing.start.Sub(r.lastStart)
	if r.lastStart.IsZero() {
		sinceLast = 0
	}
	durations := map[string]int64{"triggerExecution": took.Milliseconds(), "getBatch": 0, "queryPlanning": 0} // a query is planned once, at its start
	for phase, lap := range timing.laps {
		durations[phase] = lap.Milliseconds()
	}
	p := &Progress{
		ID: r.query.ID, RunID: r.runID, Timestamp: isoTime(batch.Time), BatchID: batch.Batch,
		BatchDuration: took.Milliseconds(), DurationMs: durations, StateOperators: r.stateProgress(result),
		Sink:          SinkProgress{Description: r.options.sink.Format, NumOutputRows: result.OutputRows},
		NumBadRecords: result.Bad.Count,
	}
	if r.query.Name != "" {
		p.Name = &r.query.Name
	}
	for _, s := range r.sources {
		source := s.progress(batch, result)
		source.InputRowsPerSecond, source.ProcessedRowsPerSecond = rate(source.NumInputRows, sinceLast), rate(source.NumInputRows, took)
		p.Sources, p.NumInputRows = append(p.Sources, source), p.NumInputRows+source.NumInputRows
	}
	p.InputRowsPerSecond, p.ProcessedRowsPerSecond = rate(p.NumInputRows, sinceLast), rate(p.NumInputRows, took)
	r.addEventTime(p, batch, result)
	if err := r.addObservations(p, batch, result); err != nil {
		r.logger.Warn("the observed metrics could not be computed", "batch", p.BatchID, "error", err)
	}

	r.lastStart, r.batchesRun = timing.start, r.batchesRun+1
	r.rowsRead, r.rowsWritten = r.rowsRead+p.NumInputRows, r.rowsWritten+result.OutputRows
	r.monitorBatch(batch, result, p, timing)
	r.warnings.add(batch, result.Report)
	r.query.addProgress(p, conf.RecentProgress.Get(r.Conf))
	r.logger.Debug("batch committed", "batch", p.BatchID, "inputRows", p.NumInputRows, "outputRows", result.OutputRows, "ms", p.DurationMs)
	if r.Listener != nil {
		r.Listener.Progressed(r.query, p)
	}
}

func (s *source) progress(batch checkpoint.Plan, result *engine.Result) SourceProgress {
	p := SourceProgress{Description: s.name, StartOffset: s.last}
	if read := batch.Ranges[s.name]; read != nil {
		s.last = read
	}
	p.EndOffset = s.last
	p.Backlog, p.BacklogUnit = s.Backlog()
	for _, scan := range s.scans {
		p.NumInputRows += result.SourceRows[scan.ID]
	}
	return p
}

func (r *run) addEventTime(p *Progress, batch checkpoint.Plan, result *engine.Result) {
	if len(r.watermarks.inputs) == 0 {
		return
	}
	p.EventTime = map[string]string{"watermark": isoTime(batch.EvictWatermark)}
	if all := allTimes(result.EventTimes); all.Count > 0 {
		p.EventTime["min"], p.EventTime["max"] = isoTime(all.Min), isoTime(all.Max)
		p.EventTime["avg"] = isoTime(int64(all.Sum / float64(all.Count)))
	}
	if deciding := r.watermarks.deciding(time.UnixMicro(batch.Time)); deciding != nil && len(r.watermarks.inputs) > 1 {
		p.WatermarkHeldBy = deciding.name
	}
}

func (r *run) addObservations(p *Progress, batch checkpoint.Plan, result *engine.Result) error {
	all, err := r.planned.Observations(&result.Report, batch.Time)
	for _, o := range all {
		metrics, err := o.JSON(r.Conf)
		if err != nil {
			return err
		}
		if p.ObservedMetrics == nil {
			p.ObservedMetrics = map[string]json.RawMessage{}
		}
		p.ObservedMetrics[o.Name] = metrics
	}
	return err
}

func (r *run) stateProgress(result *engine.Result) []StateProgress {
	operators := []StateProgress{}
	for _, n := range r.operators {
		states := physical.States(n)
		partitions := n.Inputs()[0].(*physical.Shuffle).Partitions
		p := StateProgress{
			OperatorName: cmp.Or(sparkOperatorNames[states[0].Kind], states[0].Kind), CustomMetrics: map[string]int64{},
			NumShufflePartitions: partitions, NumStateStoreInstances: partitions * len(states),
		}
		if d, ok := n.(*physical.Deduplicate); ok && d.WithinWatermark {
			p.OperatorName = "dedupeWithinWatermark"
		}
		process, _ := n.(*physical.Process)
		inPython := process != nil && process.Python != nil
		if inPython {
			p.OperatorName = cmp.Or(pythonOperatorNames[process.Python.Eval], "transformWithStateInPySparkExec")
		}
		for _, s := range states {
			entries, bytes := result.Versions[s.ID].Size()
			stats := result.Stores[s.ID]
			entries -= stats.Stale
			if inPython && s.Timers != plan.NoTime { // PySpark programs know rows of state without the timers
				entries, stats.Updated, stats.Removed = 0, 0, 0
			}
			p.NumRowsTotal, p.MemoryUsedBytes = p.NumRowsTotal+entries, p.MemoryUsedBytes+bytes
			p.NumRowsUpdated, p.NumRowsRemoved = p.NumRowsUpdated+stats.Updated, p.NumRowsRemoved+stats.Removed
			p.NumRowsDroppedByWatermark, p.AllUpdatesTimeMs = p.NumRowsDroppedByWatermark+stats.Late, p.AllUpdatesTimeMs+stats.Time.Milliseconds()
			p.CommitTimeMs += stats.CommitTime.Milliseconds()
		}
		operators = append(operators, p)
	}
	return operators
}

func rate(rows int64, took time.Duration) float64 {
	if took <= 0 {
		return 0
	}
	return float64(rows) / took.Seconds()
}

func isoTime(micros int64) string {
	return time.UnixMicro(micros).UTC().Format("2006-01-02T15:04:05.000Z")
}

// stopwatch times the phases of a batch under Spark's names.
type stopwatch struct {
	start, last time.Time
	laps        map[string]time.Duration
}

func newStopwatch() *stopwatch {
	now := time.Now()
	return &stopwatch{start: now, last: now, laps: map[string]time.Duration{}}
}

func (s *stopwatch) lap(phase string) {
	now := time.Now()
	s.laps[phase], s.last = s.laps[phase]+now.Sub(s.last), now
}
