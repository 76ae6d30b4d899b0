package standalone

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// The metrics of masters and workers. Every master reports the ledger as it has it, once it has caught up.
var (
	MasterLeader        = declare("master_leader", "1 on the master that leads.")
	MasterLeaderChanges = declare("master_leader_changes_total", "Leaders that this master has come to know.")
	MasterMembers       = declare("master_members", "Masters with a vote.")
	MasterAppliedIndex  = declare("master_applied_index", "The last entry of the log that this master has applied.")
	MasterWorkers       = declare("master_workers", "Workers by state.", "state", "alive", "draining", "fenced")
	MasterFenced        = declare("master_workers_fenced_total", "Sessions of workers that ended without a drain.")
	MasterApplications  = declare("master_applications", "Applications by state.", "state", "waiting", "running", "restarting", "finished", "failed", "killed")
	MasterFailures      = declare("master_applications_failed_total", "Applications that have failed, by where their driver ran.", "mode", "cluster", "client")
	MasterCores         = declare("master_cores", "Cores that the workers offer.", "state", "used", "free")
	MasterRestarts      = declare("master_driver_restarts_total", "Supervised drivers that were started again.")

	WorkerRegistered = declare("worker_registered", "1 while the worker has a session.")
	WorkerHeartbeats = declare("worker_heartbeats_total", "Heartbeats to the leader.", "result", "ok", "failed")
	WorkerProcesses  = declare("worker_processes", "Processes that the worker runs.", "kind", "driver", "executor")
	WorkerCores      = declare("worker_cores", "Cores that the worker offers.", "state", "used", "free")
)

// Metrics lists them all.
var Metrics []*Metric

// Metric is read from its owner's state at each scrape. It has at most one label, with fixed values.
type Metric struct {
	Name, Help string
	Label      string
	Values     []string
	desc       *prometheus.Desc
}

func declare(name, help string, labelAndValues ...string) *Metric {
	m := &Metric{Name: "gnista_" + name, Help: help}
	var labels []string
	if len(labelAndValues) > 0 {
		labels, m.Label, m.Values = labelAndValues[:1], labelAndValues[0], labelAndValues[1:]
	}
	m.desc, Metrics = prometheus.NewDesc(m.Name, help, labels, nil), append(Metrics, m)
	return m
}

// Emit takes one number for each of the label's values.
func (m *Metric) Emit(out chan<- prometheus.Metric, numbers ...int) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(m.Name, "_total") {
		kind = prometheus.CounterValue
	}
	for i, n := range numbers {
		out <- prometheus.MustNewConstMetric(m.desc, kind, float64(n), m.Values[min(i, len(m.Values)):min(i+1, len(m.Values))]...)
	}
}

// EmitBool emits 1 or 0.
func (m *Metric) EmitBool(out chan<- prometheus.Metric, on bool) {
	if on {
		m.Emit(out, 1)
	} else {
		m.Emit(out, 0)
	}
}
