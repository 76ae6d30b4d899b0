package cluster

import (
	"github.com/prometheus/client_golang/prometheus"
)

// collectors remembers the metrics that it makes, so that they are registered together.
type collectors []prometheus.Collector

func (c *collectors) counter(name, help string) prometheus.Counter {
	counter := prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	*c = append(*c, counter)
	return counter
}

// counters makes one for each value of a label. All start at zero, so that the first event shows as an increase.
func (c *collectors) counters(name, help, label string, values ...string) map[string]prometheus.Counter {
	vec := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	*c = append(*c, vec)
	byValue := map[string]prometheus.Counter{}
	for _, value := range values {
		byValue[value] = vec.WithLabelValues(value)
	}
	return byValue
}

func (c *collectors) gauge(name, help string, read func() int64) {
	*c = append(*c, prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) }))
}

type driverMetrics struct {
	collectors
	tasks                                   map[string]prometheus.Counter
	speculative, lost, excluded, heartbeats prometheus.Counter
}

func newDriverMetrics(d *driver) *driverMetrics {
	m := &driverMetrics{collectors: collectors{d.env.Metrics()}}
	m.tasks = m.counters("gnista_driver_tasks_total", "Attempts of tasks that have ended.", "result", "succeeded", "failed", "killed", "lost")
	m.speculative = m.counter("gnista_driver_speculative_tasks_total", "Second attempts started for slow tasks.")
	m.lost = m.counter("gnista_driver_executors_lost_total", "Executors that died, fell silent or were given up.")
	m.excluded = m.counter("gnista_driver_executors_excluded_total", "Executors excluded because tasks failed on them.")
	m.heartbeats = m.counter("gnista_driver_heartbeats_total", "Heartbeats received from executors.")
	m.gauge("gnista_driver_executors", "Executors that are ready.", func() int64 { return int64(d.countReady()) })
	m.gauge("gnista_driver_cores", "Cores of the executors that are ready.", func() int64 { return int64(d.cores()) })
	m.gauge("gnista_driver_tasks_running", "Attempts of tasks that hold a core.", func() int64 {
		d.mu.Lock()
		defer d.mu.Unlock()
		return int64(len(d.attempts))
	})
	return m
}

type executorMetrics struct {
	collectors
	taskSeconds         prometheus.Histogram
	shuffle, heartbeats map[string]prometheus.Counter
}

func newExecutorMetrics(x *executor) *executorMetrics {
	m := &executorMetrics{taskSeconds: prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "gnista_executor_task_duration_seconds", Help: "Time that attempts of tasks ran.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
	})}
	m.collectors = collectors{m.taskSeconds}
	m.shuffle = m.counters("gnista_executor_shuffle_bytes_total", "Bytes of shuffle blocks.", "direction", "written", "read")
	m.heartbeats = m.counters("gnista_executor_heartbeats_total", "Heartbeats sent to the driver.", "result", "ok", "failed")
	m.gauge("gnista_executor_block_memory_bytes", "Shuffle, broadcast and cached blocks in memory.", func() int64 {
		memory, _ := x.blocks.Usage()
		return memory
	})
	m.gauge("gnista_executor_block_disk_bytes", "Blocks and spilled rows on disk.", func() int64 {
		_, disk := x.blocks.Usage()
		return disk
	})
	return m
}
