package monitor

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// maxLabels bounds the values of the label query; further queries are counted as otherLabel.
	maxLabels     = 200
	maxLabelBytes = 100
	otherLabel    = "other"
	prefix        = "gnista_query_"
)

type metrics struct {
	runs map[string]int // those that are remembered, by label

	input, output, late, bad, failures, phases *prometheus.CounterVec
	batches                                    *prometheus.HistogramVec
	vectors                                    []*prometheus.MetricVec
}

func newMetrics() *metrics {
	m := &metrics{runs: map[string]int{}, batches: prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: prefix + "batch_duration_seconds", Help: "Time from the start of a batch until its output shows.",
		Buckets: prometheus.ExponentialBuckets(0.002, 2, 18),
	}, []string{"query"})}
	m.vectors = append(m.vectors, m.batches.MetricVec)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		vec := prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, append([]string{"query"}, labels...))
		m.vectors = append(m.vectors, vec.MetricVec)
		return vec
	}
	m.input = counter("input_rows_total", "Rows read by committed batches.")
	m.output = counter("output_rows_total", "Rows written by committed batches.")
	m.late = counter("late_rows_total", "Rows that came after the watermark.")
	m.bad = counter("bad_rows_total", "Records that were dropped, or read with nulls, because they could not be decoded.")
	m.failures = counter("failures_total", "Runs that ended with an error.")
	m.phases = counter("phase_seconds_total", "Time of batches, by Spark's name for the phase.", "phase")
	return m
}

// begin returns the label of a query that starts.
func (m *metrics) begin(name string) string {
	label := strings.ToValidUTF8(name[:min(len(name), maxLabelBytes)], "")
	if m.runs[label] == 0 && len(m.runs) >= maxLabels {
		label = otherLabel
	}
	m.runs[label]++
	for _, counter := range []*prometheus.CounterVec{m.input, m.output, m.late, m.bad, m.failures} {
		counter.WithLabelValues(label) // at zero, so that the first event shows as an increase
	}
	return label
}

func (m *metrics) forget(label string) {
	if m.runs[label]--; m.runs[label] == 0 {
		delete(m.runs, label)
		for _, vec := range m.vectors {
			vec.DeletePartialMatch(prometheus.Labels{"query": label})
		}
	}
}

func (m *metrics) add(label string, b Batch) {
	m.input.WithLabelValues(label).Add(float64(b.InputRows))
	m.output.WithLabelValues(label).Add(float64(b.OutputRows))
	m.late.WithLabelValues(label).Add(float64(b.LateRows))
	m.bad.WithLabelValues(label).Add(float64(b.BadRows))
	m.batches.WithLabelValues(label).Observe(b.Duration.Seconds())
	for phase, took := range b.Phases {
		m.phases.WithLabelValues(label, phase).Add(took.Seconds())
	}
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, append([]string{"query"}, labels...), nil)
}

var (
	active       = gauge("active", "Runs of the query that have not ended.")
	backlog      = gauge("backlog", "Input that was known and not yet read after the last batch.", "unit")
	watermarkLag = gauge("watermark_lag_seconds", "How far the watermark is behind the clock.")
	stateRows    = gauge("state_rows", "Entries of state, with those that are replaced or expired and not yet merged away.")
	stateBytes   = gauge("state_bytes", "Size of the state's files.")
	batchAge     = gauge("running_batch_seconds", "How long the current batch has run; 0 between batches.")
	lastCommit   = gauge("last_commit_timestamp_seconds", "When the last batch was committed.")
)

// Describe implements prometheus.Collector.
func (m *Monitor) Describe(out chan<- *prometheus.Desc) {
	for _, vec := range m.metrics.vectors {
		vec.Describe(out)
	}
	for _, desc := range []*prometheus.Desc{active, backlog, watermarkLag, stateRows, stateBytes, batchAge, lastCommit} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (m *Monitor) Collect(out chan<- prometheus.Metric) {
	for _, vec := range m.metrics.vectors {
		vec.Collect(out)
	}
	for s, value := range m.gauges(time.Now()) {
		labels := []string{s.query}
		if s.desc == backlog {
			labels = append(labels, s.unit)
		}
		out <- prometheus.MustNewConstMetric(s.desc, prometheus.GaugeValue, value, labels...)
	}
}

type series struct {
	desc        *prometheus.Desc
	query, unit string
}

// gauges joins the runs that share a label, as two sessions' queries of one name do.
func (m *Monitor) gauges(now time.Time) map[series]float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	values := map[series]float64{}
	for _, q := range m.queries {
		add := func(desc *prometheus.Desc, unit string, n int64) { values[series{desc, q.label, unit}] += float64(n) }
		raise := func(desc *prometheus.Desc, value float64) {
			s := series{desc, q.label, ""}
			values[s] = max(values[s], value)
		}
		if !q.Ended.IsZero() {
			add(active, "", 0)
			continue
		}
		add(active, "", 1)
		add(stateRows, "", q.StateRows)
		add(stateBytes, "", q.StateBytes)
		for unit, n := range q.Backlog {
			add(backlog, unit, n)
		}
		if raise(batchAge, 0); !q.batchStart.IsZero() {
			raise(batchAge, now.Sub(q.batchStart).Seconds())
		}
		if !q.Watermark.IsZero() {
			raise(watermarkLag, now.Sub(q.Watermark).Seconds())
		}
		if !q.Committed.IsZero() {
			raise(lastCommit, float64(q.Committed.UnixMilli())/1000)
		}
	}
	return values
}
