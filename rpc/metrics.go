package rpc

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// maxEndpointLabels bounds the series of a metric; further endpoints are counted as "other".
	maxEndpointLabels = 100
	// maxWarningsPerMinute keeps strangers from filling the log. The counters miss nothing.
	maxWarningsPerMinute = 100
)

type metrics struct {
	env *Env

	sent, received                prometheus.Counter
	timeouts, handshakes, frames  *prometheus.CounterVec
	asks                          *prometheus.HistogramVec
	inboxes, outboxes, connection *prometheus.Desc

	mu         sync.RWMutex
	byEndpoint map[string]prometheus.Observer
	minute     time.Time
	warnings   int // logged since minute began
}

// Metrics returns the Env's metrics, to register with Prometheus. They carry its name as the label env.
func (e *Env) Metrics() prometheus.Collector { return e.metrics }

func newMetrics(e *Env, envName string) *metrics {
	const prefix = "gnista_rpc_"
	labels := prometheus.Labels{"env": envName}
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: prefix + name, Help: help, ConstLabels: labels}
	}
	return &metrics{
		env:        e,
		byEndpoint: map[string]prometheus.Observer{},
		sent:       prometheus.NewCounter(counter("sent_bytes_total", "Bytes written to sockets.")),
		received:   prometheus.NewCounter(counter("received_bytes_total", "Bytes read from sockets.")),
		timeouts:   prometheus.NewCounterVec(counter("timeouts_total", "Timeouts, by the setting that controls them."), []string{"setting"}),
		handshakes: prometheus.NewCounterVec(counter("refused_handshakes_total", "Handshakes that failed."), []string{"reason"}),
		frames:     prometheus.NewCounterVec(counter("refused_frames_total", "Messages, records and peers refused after the handshake."), []string{"reason"}),
		asks: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "ask_duration_seconds", Help: "Time from an ask to its answer.", ConstLabels: labels,
			Buckets: prometheus.ExponentialBuckets(25e-6, 4, 11),
		}, []string{"endpoint"}),
		inboxes:    prometheus.NewDesc(prefix+"inbox_messages", "Messages that wait for their handler.", []string{"endpoint"}, labels),
		outboxes:   prometheus.NewDesc(prefix+"outbox_bytes", "Bytes of messages that wait to be written.", nil, labels),
		connection: prometheus.NewDesc(prefix+"connections", "Open connections.", nil, labels),
	}
}

func (m *metrics) parts() []prometheus.Collector {
	return []prometheus.Collector{m.sent, m.received, m.timeouts, m.handshakes, m.frames, m.asks}
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, part := range m.parts() {
		part.Describe(out)
	}
	out <- m.inboxes
	out <- m.outboxes
	out <- m.connection
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, part := range m.parts() {
		part.Collect(out)
	}
	depths := map[string]int{}
	for _, in := range m.env.allInboxes() {
		label, _ := m.label(in.name)
		depths[label] += in.depth()
	}
	for label, depth := range depths {
		out <- prometheus.MustNewConstMetric(m.inboxes, prometheus.GaugeValue, float64(depth), label)
	}
	conns, queued := m.env.connections(), 0
	for _, c := range conns {
		_, outboxes := c.queues()
		for _, o := range outboxes {
			queued += o.depth()
		}
	}
	out <- prometheus.MustNewConstMetric(m.outboxes, prometheus.GaugeValue, float64(queued))
	out <- prometheus.MustNewConstMetric(m.connection, prometheus.GaugeValue, float64(len(conns)))
}

func (m *metrics) observeAsk(endpoint string, took time.Duration) {
	_, asks := m.label(endpoint)
	asks.Observe(took.Seconds())
}

// label returns the label of an endpoint, and the histogram of the asks to it.
func (m *metrics) label(endpoint string) (string, prometheus.Observer) {
	m.mu.RLock()
	asks := m.byEndpoint[endpoint]
	m.mu.RUnlock()
	if asks != nil {
		return endpoint, asks
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byEndpoint[endpoint] == nil && (len(m.byEndpoint) >= maxEndpointLabels || checkName(endpoint) != nil) {
		endpoint = "other"
	}
	m.byEndpoint[endpoint] = m.asks.WithLabelValues(endpoint)
	return endpoint, m.byEndpoint[endpoint]
}

func (e *Env) refuseHandshake(peer Address, why *refusal) {
	e.warn("refused a handshake", "peer", peer, "reason", why.reason, "error", why)
	e.metrics.handshakes.WithLabelValues(why.reason).Inc()
}

// refuseFrame counts and logs err, and returns it.
func (e *Env) refuseFrame(reason string, peer Address, err error) error {
	e.warn("refused a peer's traffic", "peer", peer, "reason", reason, "error", err)
	e.metrics.frames.WithLabelValues(reason).Inc()
	return err
}

// warn logs what a peer can cause at will.
func (e *Env) warn(message string, args ...any) {
	m := e.metrics
	m.mu.Lock()
	if time.Since(m.minute) >= time.Minute {
		m.minute, m.warnings = time.Now(), 0
	}
	m.warnings++
	n := m.warnings
	m.mu.Unlock()
	if n <= maxWarningsPerMinute {
		e.log.Warn(message, args...)
	} else if n == maxWarningsPerMinute+1 {
		e.log.Warn("further refusals in this minute are counted but not logged")
	}
}
