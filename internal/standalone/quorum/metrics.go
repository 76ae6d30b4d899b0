package quorum

import (
	"errors"

	"github.com/hashicorp/raft"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/internal/ui"
)

func (m *Master) uiOptions(port int) ui.Options {
	return ui.Options{
		Role: "master", Host: conf.UIHost.Get(m.conf), Port: port, Conf: m.conf, Logger: m.log,
		Metrics: []prometheus.Collector{m.env.Metrics(), prometheus.CollectorFunc(m.collect)},
		Ready: func() error {
			if leader, _ := m.raft.LeaderWithID(); leader == "" {
				return errors.New("this master knows of no leader")
			} else if !m.hasReplayed() {
				return errors.New("this master is catching up with the log")
			}
			return nil
		},
		API: map[string]func() any{
			"cluster": func() any { return m.overview() },
			"targets": func() any { return read(m, (*ledger.State).Targets) },
		},
	}
}

// hasReplayed reports whether the ledger has caught up with the log since the master started.
func (m *Master) hasReplayed() bool {
	if !m.replayed.Load() && m.caughtUp() {
		m.replayed.Store(true)
	}
	return m.replayed.Load()
}

func (m *Master) collect(out chan<- prometheus.Metric) {
	standalone.MasterLeader.EmitBool(out, m.raft.State() == raft.Leader)
	standalone.MasterLeaderChanges.Emit(out, int(m.elections.Load()))
	standalone.MasterMembers.Emit(out, len(m.voters()))
	standalone.MasterAppliedIndex.Emit(out, int(m.raft.AppliedIndex()))
	if m.hasReplayed() { // or the counters would start from 0, and all of the past look new to alerts
		m.collectLedger(out)
	}
}

func (m *Master) collectLedger(out chan<- prometheus.Metric) {
	workers, applications, used, free := map[ledger.Status]int{}, map[ledger.Status]int{}, 0, 0
	o := m.overview()
	for _, w := range o.Workers {
		if workers[w.State], used = workers[w.State]+1, used+w.CoresUsed; w.State == ledger.Alive {
			free += w.Cores - w.CoresUsed
		}
	}
	for _, a := range o.Applications {
		applications[a.State]++
	}
	s := read(m, func(s *ledger.State) ledger.State { return *s })
	standalone.MasterWorkers.Emit(out, workers[ledger.Alive], workers[ledger.Draining], workers[ledger.Fenced])
	standalone.MasterFenced.Emit(out, int(s.Fencings))
	standalone.MasterApplications.Emit(out, applications[ledger.Waiting], applications[ledger.Running], applications[ledger.Restarting],
		applications[ledger.Finished], applications[ledger.Failed], applications[ledger.Killed])
	standalone.MasterFailures.Emit(out, int(s.ClusterFailures), int(s.ClientFailures))
	standalone.MasterCores.Emit(out, used, free)
	standalone.MasterRestarts.Emit(out, int(s.Restarts))
}
