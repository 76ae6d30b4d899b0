package gnista_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnista-io/gnista"
)

// counting has the partitions "a" and "b", each with as many rows as the option rows says.
type counting int64

func (c counting) End(context.Context) (map[string]int64, error) {
	return map[string]int64{"a": int64(c), "b": int64(c)}, nil
}

func (counting) Read(_ context.Context, partition string, from, to int64, emit func(string) error) (err error) {
	for i := from; i < to && err == nil; i++ {
		err = emit(fmt.Sprint(partition, i))
	}
	return err
}

// ledger is a sink in memory whose second Publish fails half-way.
type ledger struct {
	mu        sync.Mutex
	staged    map[string][]string
	visible   []string
	published int64
	calls     int
}

type ledgerEntry struct {
	ledger  *ledger
	receipt string
	rows    []string
}

func (l *ledger) Stage(_ context.Context, task gnista.Task) (gnista.Staged[string], error) {
	return &ledgerEntry{ledger: l, receipt: task.Attempt}, nil
}

func (e *ledgerEntry) Write(rows []string) error { e.rows = append(e.rows, rows...); return nil }
func (e *ledgerEntry) Abort()                    {}

func (e *ledgerEntry) Finish() (string, error) {
	e.ledger.mu.Lock()
	defer e.ledger.mu.Unlock()
	e.ledger.staged[e.receipt] = e.rows
	return e.receipt, nil
}

func (l *ledger) Publish(_ context.Context, _ string, batch int64, receipts []string) error {
	l.calls++
	for _, receipt := range receipts {
		l.visible = append(l.visible, l.staged[receipt]...)
		if delete(l.staged, receipt); l.calls == 2 {
			return errors.New("the ledger is down")
		}
	}
	l.published = batch
	return nil
}

func (l *ledger) Published(context.Context, string) (int64, error) { return l.published, nil }
func (l *ledger) Sweep(context.Context, string) error              { clear(l.staged); return nil }

var (
	countingFormat = gnista.DeclareSource("counting", func(options map[string]string) (gnista.Source[string], error) {
		rows, err := strconv.ParseInt(options["rows"], 10, 64)
		return counting(rows), err
	})
	theLedger    *ledger
	ledgerFormat = gnista.DeclareSink("ledger", func(map[string]string) (gnista.Sink[string], error) { return theLedger, nil })

	seen        atomic.Int64
	countFormat = gnista.Foreach("count", func(_ context.Context, _ gnista.Task, rows []string) error {
		seen.Add(int64(len(rows)))
		return nil
	})
)

func countTo(t *testing.T, s *gnista.Session, rows int) gnista.DataFrame {
	return s.ReadStream(countingFormat).Option("rows", rows).Option("maxOffsetsPerTrigger", 2).Load(t.Context(), "")
}

func runToEnd(t *testing.T, w gnista.StreamWriter) error {
	q, err := w.Trigger(gnista.AvailableNow()).Start(t.Context(), "")
	if err != nil {
		return err
	}
	return q.AwaitTermination(t.Context())
}

func TestAProgramsOwnSourceAndSinkAreExactlyOnce(t *testing.T) {
	s, checkpoint := open(t, "local[2]"), t.TempDir()
	theLedger = &ledger{staged: map[string][]string{}, published: -1}
	wantError(t, runToEnd(t, countTo(t, s, 4).WriteStream(ledgerFormat).Checkpoint(checkpoint)), "the ledger is down", "batch 1)")
	must(t, runToEnd(t, countTo(t, s, 5).WriteStream(ledgerFormat).Checkpoint(checkpoint)))
	slices.Sort(theLedger.visible)
	equal(t, len(theLedger.visible), 10)
	wantRows(t, s.Read(countingFormat).Option("rows", 5).Load(t.Context(), "").OrderBy(col("value")), theLedger.visible...)
}

func TestForeachAndForeachBatch(t *testing.T) {
	s, checkpoint := open(t, "local[2]"), t.TempDir()
	seen.Store(0)
	must(t, runToEnd(t, countTo(t, s, 5).WriteStream(countFormat)))
	equal(t, seen.Load(), 10)

	var calls []string
	writer := countTo(t, s, 3).ForeachBatch(func(ctx context.Context, id int64, rows gnista.DataFrame) error {
		count, err := rows.Count(ctx)
		if calls = append(calls, fmt.Sprint(id, " has ", count)); len(calls) == 2 {
			panic("a slip")
		}
		return err
	}).Checkpoint(checkpoint)
	wantError(t, runToEnd(t, writer), "a slip", "stream_test.go")
	must(t, runToEnd(t, writer))
	equal(t, calls, []string{"0 has 4", "1 has 2", "1 has 2"})
}

func TestSeveralQueriesWithListenersAndProgress(t *testing.T) {
	s, checkpoint := open(t, "local[2]"), t.TempDir()
	var mu sync.Mutex
	events := map[string][]string{}
	note := func(q *gnista.Query, event string) {
		mu.Lock()
		defer mu.Unlock()
		events[q.Name()] = append(events[q.Name()], event)
	}
	remove := s.AddListener(gnista.Listener{
		OnStart: func(q *gnista.Query) { note(q, "start") },
		OnProgress: func(q *gnista.Query, p *gnista.Progress) {
			note(q, fmt.Sprint(p.NumInputRows, " rows, ", p.Backlog(), " left"))
		},
		OnTerminate: func(q *gnista.Query, err error) { note(q, fmt.Sprint("end ", err)) },
	})
	counts := countTo(t, s, 3).GroupBy().Agg(gnista.Count(col("*"))).WriteStream("memory").Name("counts").OutputMode(gnista.Complete).Checkpoint(checkpoint)
	first, err := counts.Start(t.Context(), "")
	must(t, err)
	other, err := countTo(t, s, 1).WriteStream("memory").Name("copies").Start(t.Context(), "")
	must(t, err)
	_, err = counts.Start(t.Context(), "")
	equal(t, gnista.Condition(err), "STREAMING_QUERY_ALREADY_ACTIVE")
	must(t, errors.Join(first.ProcessAllAvailable(t.Context()), other.ProcessAllAvailable(t.Context())))
	equal(t, len(s.Queries()), 2)
	wantRows(t, s.SQL("SELECT * FROM counts UNION ALL SELECT count(*) FROM copies ORDER BY 1"), 2, 6)

	must(t, errors.Join(first.Stop(), other.Stop()))
	remove()
	equal(t, events["counts"], []string{"start", "4 rows, 2 rows left", "2 rows, 0 rows left", "end <nil>"})
	equal(t, first.Status().Message, "Stopped")
	text, err := json.Marshal(first.LastProgress())
	var progress map[string]any
	must(t, errors.Join(err, json.Unmarshal(text, &progress)))
	equal(t, slices.Sorted(maps.Keys(progress)), []string{
		"batchDuration", "batchId", "durationMs", "id", "inputRowsPerSecond", "name", "numBadRecords", "numInputRows",
		"processedRowsPerSecond", "runId", "sink", "sources", "stateOperators", "timestamp",
	})

	again, err := counts.Start(t.Context(), "")
	must(t, err)
	if again.ID() != first.ID() || again.RunID() == first.RunID() {
		t.Errorf("a restart has the ids %s and %s, after %s and %s", again.ID(), again.RunID(), first.ID(), first.RunID())
	}
}

func TestAStopIsCleanAndAListenersPanicIsNotTheQuerys(t *testing.T) {
	s := open(t, "local[2]")
	s.AddListener(gnista.Listener{OnStart: func(*gnista.Query) { panic("in a listener") }})
	running := make(chan struct{})
	q, err := countTo(t, s, 1).ForeachBatch(func(ctx context.Context, _ int64, _ gnista.DataFrame) error {
		close(running)
		<-ctx.Done()
		return errors.New("the database was interrupted")
	}).Start(t.Context(), "")
	must(t, err)
	<-running
	must(t, q.Stop())
}

func TestTriggers(t *testing.T) {
	s := open(t, "local[2]")
	once, err := countTo(t, s, 5).WriteStream("noop").Trigger(gnista.Once()).Start(t.Context(), "")
	must(t, err)
	must(t, once.AwaitTermination(t.Context()))
	equal(t, len(once.RecentProgress()), 1)
	equal(t, once.LastProgress().NumInputRows, 10)

	every, err := countTo(t, s, 5).WriteStream("noop").Trigger(gnista.Every(time.Millisecond)).Start(t.Context(), "")
	must(t, err)
	must(t, every.ProcessAllAvailable(t.Context()))
	equal(t, every.LastProgress().BatchID, 2)
	equal(t, every.Active(), true)
}
