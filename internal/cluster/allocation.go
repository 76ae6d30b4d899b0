package cluster

import (
	"math"
	"slices"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/scheduler"
)

const (
	// reviewSpacing is how often the load is sampled. It is short, to find the pause between two batches.
	reviewSpacing = 25 * time.Millisecond
	// ownEndWait lets the worker report how a lost executor ended, which counts against that worker, before the driver has it stopped.
	ownEndWait = 500 * time.Millisecond
	// growShare is the part of a span for which tasks must have waited. It is above 1/headroom, so growing and shrinking do not take turns.
	growShare = 0.75
	// headroom is the cores that are kept for each one that is busy on average.
	headroom = 2
)

// An arrival is an executor that the masters have sent. It is kept while they list it.
type arrival struct {
	*member
	retired bool
	lostAt  time.Time
}

// review lets go of the executors that are draining or spare, and brings the request up to date.
func (t *tenant) review(now time.Time) {
	d := t.driver
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unusable != nil {
		return
	}
	r, keep := t.request, math.MaxInt
	if t.allocator != nil {
		waiting, busy := d.scheduler.Backlog()
		r.Executors = t.allocator.observe(now, waiting, busy, t.grant.Reach)
		keep = r.Executors
		d.wantsNone.Store(keep == 0)
	}
	r.Dismissed = nil
	relieved := slices.ContainsFunc(t.grant.Executors, func(g ledger.Granted) bool { return g.State == ledger.Running })
	for _, g := range t.grant.Executors {
		a := d.arrivals[scheduler.ExecutorID(g.Number)]
		if a == nil || g.State == ledger.Stopping {
			continue
		}
		if isClosed(a.gone) && a.lostAt.IsZero() {
			a.lostAt = now
		}
		if working := a.ready && a.lostAt.IsZero(); working && g.State != ledger.Draining && keep > 0 {
			keep--
		} else if working && (relieved || keep == 0) && d.needless(a.member) { // else a job could still end before its worker does
			d.retire(a)
		}
		if a.retired || !a.lostAt.IsZero() && now.Sub(a.lostAt) > ownEndWait {
			r.Dismissed = append(r.Dismissed, g.Number)
		}
	}
	if r.Demand != t.request.Demand || !slices.Equal(r.Dismissed, t.request.Dismissed) {
		t.request = r
		standalone.Signal(t.news)
	}
}

// needless reports whether no job that runs has used an executor, so that it holds no shuffle output. The caller holds d.mu.
func (d *driver) needless(m *member) bool {
	for _, r := range d.runs {
		if _, used := r.ranOn[m]; used {
			return false
		}
	}
	return true
}

// retire is called with d.mu held. The executor is removed when its connection ends.
func (d *driver) retire(a *arrival) {
	d.log.Info("executor released", "executor", a.id)
	a.retired, a.ready = true, false
	d.step(scheduler.ExecutorLost{Executor: a.id})
	d.post(a.member, a.backend, endpoint.StopExecutor{})
}

// An allocator decides how many executors an application asks for. It goes by shares of time, not
// as Spark by unbroken spans, which a stream of short batches never has.
type allocator struct {
	least, most, cores   int
	growSpan, shrinkSpan time.Duration

	target, step int
	waited, used window
}

// A window averages samples.
type window struct {
	start    time.Time
	sum      float64
	n, worst int
}

// add returns the mean once the window has lasted for span, and then starts anew.
func (w *window) add(now time.Time, value int, span time.Duration) (mean float64, full bool) {
	w.sum, w.n = w.sum+float64(value), w.n+1
	if mean, full = w.sum/float64(w.n), now.Sub(w.start) >= span; full {
		*w = window{start: now}
	}
	return mean, full
}

func newAllocator(c conf.Conf, now time.Time) *allocator {
	return &allocator{
		least: conf.MinExecutors.Get(c), most: conf.MaxExecutors.Get(c), cores: max(1, conf.ExecutorCores.Get(c)),
		growSpan: conf.BacklogTimeout.Get(c), shrinkSpan: conf.ExecutorIdleTimeout.Get(c),
		target: max(conf.MinExecutors.Get(c), conf.InitialExecutors.Get(c)), step: 1, waited: window{start: now}, used: window{start: now},
	}
}

// observe takes a sample of the tasks, and the most cores that could be had, and returns the executors to ask for.
func (a *allocator) observe(now time.Time, waiting, busy, reach int) int {
	executorsFor := func(tasks float64) int { return int(math.Ceil(tasks / float64(a.cores))) }
	a.waited.worst = max(a.waited.worst, waiting+busy)
	useful := min(executorsFor(float64(a.waited.worst)), a.most, max(1, reach/a.cores))
	share, full := a.waited.add(now, min(waiting, 1), a.growSpan)
	switch {
	case a.target == 0 && waiting > 0, full && share >= growShare && a.target < useful:
		a.target, a.step, a.used = min(a.target+a.step, useful), min(2*a.step, a.most), window{start: now}
	case full:
		a.step = 1
	}
	if mean, full := a.used.add(now, busy+min(waiting, a.target*a.cores), a.shrinkSpan); full {
		a.target = min(a.target, max(a.least, executorsFor(headroom*mean)))
	}
	return a.target
}
