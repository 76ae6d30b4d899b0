package cluster

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/ui"
	"github.com/gnista-io/gnista/scheduler"
)

// maxLostExecutors is how many executors that are gone the pages still show.
const maxLostExecutors = 100

// executorStatus is an executor as the API shows it.
type executorStatus struct {
	ID        scheduler.ExecutorID `json:"id"`
	State     string               `json:"state"` // starting, running, excluded or lost
	Address   string               `json:"address"`
	PID       int                  `json:"pid"`
	UIPort    int                  `json:"uiPort"`
	Cores     int                  `json:"cores"`
	Joined    time.Time            `json:"joined,omitzero"`
	Running   int                  `json:"running"`
	Succeeded int64                `json:"succeeded"`
	Failed    int64                `json:"failed"`
	Error     string               `json:"error"` // why it was lost
}

func (m *member) status(state string) executorStatus {
	s := executorStatus{ID: m.id, State: state, PID: m.pid, UIPort: m.uiPort, Cores: m.cores, Joined: m.joined, Succeeded: m.succeeded, Failed: m.failed}
	if m.server.Host != "" {
		s.Address = m.server.String()
	}
	return s
}

// noteLost is called with d.mu held.
func (d *driver) noteLost(m *member, cause error) {
	s := m.status("lost")
	if cause != nil {
		s.Error = cause.Error()
	}
	d.lost = append(d.lost[max(len(d.lost)+1-maxLostExecutors, 0):], s)
	d.metrics.lost.Inc()
}

func (d *driver) executorStatuses() any {
	d.mu.Lock()
	defer d.mu.Unlock()
	running := map[scheduler.ExecutorID]int{}
	for _, a := range d.attempts {
		running[a.Executor]++
	}
	all := append([]executorStatus{}, d.lost...)
	for _, m := range d.members {
		s := m.status("running")
		if s.Running = running[m.id]; !m.ready {
			s.State = "starting"
		} else if d.scheduler.Excluded(m.id) {
			s.State = "excluded"
		}
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b executorStatus) int { return cmp.Compare(b.ID, a.ID) })
	return all
}

func (d *driver) startUI() (err error) {
	if !conf.UIEnabled.Get(d.conf) {
		return nil
	}
	d.ui, err = ui.Start(ui.Options{
		Role: "driver", Host: conf.UIHost.Get(d.conf), Port: conf.UIPort.Get(d.conf), Retries: conf.PortMaxRetries.Get(d.conf),
		Conf: d.conf, Logger: d.log, Metrics: d.metrics.collectors, API: map[string]func() any{"executors": d.executorStatuses},
		Ready: func() error {
			if d.countReady() == 0 && !d.wantsNone.Load() {
				return errors.New("no executor has registered")
			}
			return nil
		},
	})
	return err
}

// UI returns the driver's server of pages and metrics, or nil if that is turned off.
func (c *Cluster) UI() *ui.Server { return c.driver.ui }

// UIPort returns its port, or 0.
func (c *Cluster) UIPort() int {
	if c.driver.ui == nil {
		return 0
	}
	return c.driver.ui.Port()
}

// startUI serves the metrics of an executor that has its own process. It runs tasks even if that fails.
func (x *executor) startUI(c conf.Conf, log *slog.Logger) (stop func()) {
	if !conf.UIEnabled.Get(c) {
		return func() {}
	}
	server, err := ui.Start(ui.Options{
		Role: "executor", Host: conf.UIHost.Get(c), Conf: c, Logger: log,
		Metrics: append(slices.Clip(x.metrics.collectors), x.control.Metrics(), x.transfer.Metrics()),
		Ready:   x.ctx.Err,
	})
	if err != nil {
		log.Warn("the executor serves no metrics", "error", err)
		return func() {}
	}
	x.uiPort = server.Port()
	return func() { _ = server.Close() }
}
