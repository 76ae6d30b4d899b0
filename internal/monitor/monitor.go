// Package monitor keeps what a driver's pages and metrics show of its streaming queries.
//
// Invariant: what it keeps is bounded, however many queries and batches run, and holds no secret.
package monitor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
)

const (
	// maxEndedQueries is how many runs that have ended are remembered.
	maxEndedQueries = 100
	// maxPoints is the length of a query's history. A point sums up the batches of one second.
	maxPoints = 900
	// maxTextBytes cuts an operator's description, or an error.
	maxTextBytes = 4000
)

// Monitor is safe for concurrent use.
type Monitor struct {
	mu      sync.Mutex
	queries []*Query // the oldest first
	metrics *metrics
}

// New returns a monitor without queries.
func New() *Monitor { return &Monitor{metrics: newMetrics()} }

// Operator is a node of a query's plan, with its totals since the run began.
type Operator struct {
	Description string  `json:"description"`
	Inputs      []int   `json:"inputs"` // earlier operators
	Rows        int64   `json:"rows"`   // that it has given out
	Seconds     float64 `json:"seconds"`
}

// Work is what an operator did in one batch.
type Work struct {
	Rows int64
	Time time.Duration
}

// Batch is what a committed batch did.
type Batch struct {
	ID                                       int64
	Duration                                 time.Duration
	Phases                                   map[string]time.Duration
	InputRows, OutputRows, LateRows, BadRows int64
	StateRows, StateBytes                    int64
	Backlog                                  map[string]int64 // by unit
	Watermark                                time.Time        // zero if there is none yet
	Operators                                map[int]Work
}

// point sums up the batches that ended in one second.
type point struct {
	Time       time.Time `json:"time"`
	Seconds    float64   `json:"seconds"` // since the point before
	Batches    int64     `json:"batches"`
	InputRows  int64     `json:"inputRows"`
	OutputRows int64     `json:"outputRows"`
	BatchMs    float64   `json:"batchMs"` // of all of them together
	MaxBatchMs float64   `json:"maxBatchMs"`
	Backlog    int64     `json:"backlog"`
	StateBytes int64     `json:"stateBytes"`
}

// summary is a query as the API lists it.
type summary struct {
	ID         string           `json:"id"`
	RunID      string           `json:"runId"`
	Name       string           `json:"name"`
	State      string           `json:"state"` // running, stopped or failed
	Started    time.Time        `json:"started"`
	Ended      time.Time        `json:"ended,omitzero"`
	Committed  time.Time        `json:"committed,omitzero"`
	Error      string           `json:"error"`
	Batch      int64            `json:"batch"` // the last that was committed, or -1
	InputRows  int64            `json:"inputRows"`
	OutputRows int64            `json:"outputRows"`
	LateRows   int64            `json:"lateRows"`
	BadRows    int64            `json:"badRows"`
	StateRows  int64            `json:"stateRows"`
	StateBytes int64            `json:"stateBytes"`
	Backlog    map[string]int64 `json:"backlog"`
	Watermark  time.Time        `json:"watermark,omitzero"`
}

// Query is one run of a query.
type Query struct {
	monitor *Monitor
	secrets *strings.Replacer
	label   string

	summary
	plan       []Operator
	history    []point
	batchStart time.Time // zero between batches
}

// Begin adds a run. The plan lists inputs before those that read them. The values of c's secrets are never shown.
func (m *Monitor) Begin(id, runID, name string, plan []Operator, c conf.Conf) *Query {
	q := &Query{
		monitor: m, secrets: conf.Scrubber(c), plan: plan,
		summary: summary{ID: id, RunID: runID, Name: name, State: "running", Started: time.Now(), Batch: -1},
	}
	for i := range plan {
		plan[i].Description = q.presentable(plan[i].Description)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	q.label = m.metrics.begin(cmp.Or(name, id))
	m.queries = append(m.queries, q)
	return q
}

// cipherArguments finds the rest of a description from a call that has a key among its arguments.
var cipherArguments = regexp.MustCompile(`(?s)(aes_(?:en|de)crypt\().*`)

func (q *Query) presentable(text string) string {
	text = cipherArguments.ReplaceAllString(q.secrets.Replace(text), "$1…")
	if len(text) > maxTextBytes {
		return strings.ToValidUTF8(text[:maxTextBytes], "") + "…"
	}
	return text
}

// Starting says that a batch has been planned.
func (q *Query) Starting() {
	q.monitor.mu.Lock()
	defer q.monitor.mu.Unlock()
	q.batchStart = time.Now()
}

// Add counts a batch that has been committed at the given time.
func (q *Query) Add(b Batch, now time.Time) {
	q.monitor.mu.Lock()
	defer q.monitor.mu.Unlock()
	q.extendHistory(b, now)
	q.Batch, q.Committed, q.batchStart = b.ID, now, time.Time{}
	q.InputRows, q.OutputRows = q.InputRows+b.InputRows, q.OutputRows+b.OutputRows
	q.LateRows, q.BadRows = q.LateRows+b.LateRows, q.BadRows+b.BadRows
	q.StateRows, q.StateBytes, q.Backlog, q.Watermark = b.StateRows, b.StateBytes, b.Backlog, b.Watermark
	for i, work := range b.Operators {
		q.plan[i].Rows += work.Rows
		q.plan[i].Seconds += work.Time.Seconds()
	}
	q.monitor.metrics.add(q.label, b)
}

func (q *Query) extendHistory(b Batch, now time.Time) {
	if n := len(q.history); n == 0 || q.history[n-1].Time.Unix() != now.Unix() {
		q.history = append(q.history[max(n+1-maxPoints, 0):], point{})
	}
	p := &q.history[len(q.history)-1]
	ms := float64(b.Duration.Microseconds()) / 1000
	p.Time, p.Seconds, p.Batches = now, p.Seconds+now.Sub(cmp.Or(q.Committed, q.Started)).Seconds(), p.Batches+1
	p.InputRows, p.OutputRows = p.InputRows+b.InputRows, p.OutputRows+b.OutputRows
	p.BatchMs, p.MaxBatchMs = p.BatchMs+ms, max(p.MaxBatchMs, ms)
	p.Backlog, p.StateBytes = 0, b.StateBytes
	for _, n := range b.Backlog {
		p.Backlog += n
	}
}

// End says that the run is over, with the error that ended it, if any.
func (q *Query) End(err error) {
	m := q.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	q.State, q.Ended, q.batchStart = "stopped", time.Now(), time.Time{}
	if err != nil {
		q.State, q.Error = "failed", q.presentable(err.Error())
		m.metrics.failures.WithLabelValues(q.label).Inc()
	}
	ended := slices.DeleteFunc(slices.Clone(m.queries), func(q *Query) bool { return q.Ended.IsZero() })
	if len(ended) > maxEndedQueries {
		m.queries = slices.DeleteFunc(m.queries, func(q *Query) bool { return q == ended[0] })
		m.metrics.forget(ended[0].label)
	}
}

// List returns the runs for the API, the newest first.
func (m *Monitor) List() any {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := []summary{}
	for _, q := range slices.Backward(m.queries) {
		all = append(all, q.summary)
	}
	return all
}

// Find returns a run for the API, with its plan and history.
func (m *Monitor) Find(runID string) (any, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, q := range m.queries {
		if q.RunID == runID {
			return struct {
				summary
				Plan    []Operator `json:"plan"`
				History []point    `json:"history"`
			}{q.summary, slices.Clone(q.plan), append([]point{}, q.history...)}, true
		}
	}
	return nil, false
}
