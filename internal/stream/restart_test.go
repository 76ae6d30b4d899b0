package stream_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sessiontest"
	"github.com/gnista-io/gnista/internal/storage"
	"github.com/gnista-io/gnista/internal/storage/storagetest"
)

// runThreeBatches leaves the ids below 30 in the output.
func (j *job) runThreeBatches() {
	for from := 0; from < 30; from += 10 {
		j.addIDs(from, from+10)
	}
	j.run()
}

func TestADeletedCheckpointIsRefusedByItsOutput(t *testing.T) {
	j := newJob(t, firstOfEachID)
	j.runThreeBatches()
	j.must(os.RemoveAll(j.path("checkpoint")))
	j.addIDs(30, 40)
	j.wantFailure("SINK_OWNED_BY_ANOTHER_CHECKPOINT", "another folder")
	j.wantIDs(30)
}

func TestALostIdentityIsRefusedByName(t *testing.T) {
	j := newJob(t, firstOfEachID)
	j.runThreeBatches()
	j.must(os.Remove(j.path("checkpoint", "identity")))
	j.wantFailure(j.path("checkpoint", "identity"), "is missing")
	j.wantIDs(30)
}

func TestDamageIsNamedAndARewindMendsIt(t *testing.T) {
	damages := map[string]func(path string) error{
		"deleted": os.Remove,
		"emptied": func(path string) error { return os.Truncate(path, 0) },
		"flipped": func(path string) error {
			data, err := os.ReadFile(path)
			data[len(data)/2] ^= 4
			return errors.Join(err, os.WriteFile(path, data, 0o644))
		},
	}
	for how, damage := range damages {
		for what, pattern := range map[string]string{"entry": "checkpoint/log/*", "state": "checkpoint/state/*/*"} {
			t.Run(how+" "+what, func(t *testing.T) {
				j := newJob(t, firstOfEachID)
				j.runThreeBatches()
				newest := slices.Max(j.glob(pattern))
				j.must(damage(newest))
				j.addIDs(30, 40)
				if how+what == "deletedentry" { // only the sink can tell
					j.wantFailure("already holds batch 2", "driver checkpoint rewind")
				} else {
					j.wantFailure(newest, "driver checkpoint rewind")
				}
				j.wantIDs(30)

				history := j.history()
				verdict, err := history.Verify(t.Context())
				j.must(err)
				if !verdict.CanRewind || verdict.Intact != 1 || history.PlansAfter(1)[0].Batch != 2 {
					t.Fatalf("got %+v, want batch 1 to be intact and batch 2 to run again", verdict)
				}
				j.must(history.Rewind(t.Context(), verdict.Intact, false))
				j.run()
				j.wantIDs(40)
			})
		}
	}
}

func TestARewindThatRepublishesWritesTheLaterRowsAgain(t *testing.T) {
	j := newJob(t, "SELECT id FROM STREAM a")
	j.add("a", event(1, "", 0))
	j.add("a", event(2, "", 0))
	j.run()
	j.must(j.history().Rewind(t.Context(), 0, true))
	j.run()
	j.run()
	j.wantOutput(`{"id":1}`, `{"id":2}`, `{"id":2}`)
}

func TestAFullDiskAtEachWriteLosesNothing(t *testing.T) {
	t.Parallel()
	app := sessiontest.Start(t, "local[1]", conf.Conf{conf.RetainBatches.Key: "1"})
	for n, fired := 0, true; fired; n++ {
		j := newJobOn(t, app, firstOfEachID)
		j.addIDs(0, 10)
		j.addIDs(10, 30)
		ctx, disk := storagetest.FailFrom(t.Context(), n)
		err := j.tryUnder(ctx)
		if err != nil {
			wantError(t, err, j.dir, "no space left")
		} else {
			j.wantIDs(30) // at most some tidying has failed
		}
		if fired = disk.Fired(); !fired && n < 30 {
			t.Fatalf("only %d writes were seen", n)
		}
		j.run()
		j.wantIDs(30)
		j.wantNoDebris()
	}
}

func (j *job) wantNoDebris() {
	j.Helper()
	named := map[string]bool{}
	for _, b := range j.history().Batches {
		for _, store := range b.Commit.Stores {
			for _, run := range store.Runs {
				named[run.File] = true
			}
		}
	}
	debris := slices.DeleteFunc(j.glob("checkpoint/state/*/*"), func(path string) bool { return named[filepath.Base(path)] })
	if debris = append(debris, j.glob("checkpoint/*/.*")...); len(debris) > 0 {
		j.Fatalf("left behind: %v", debris)
	}
}

// hookedFS lets a test step in where a file is finished.
type hookedFS struct {
	storage.FS
	storage.Renamer
	afterClose func(path string) error
	beforePut  func(path string, data []byte)
}

func (h hookedFS) around(ctx context.Context) context.Context {
	return storage.WithWrapper(ctx, func(inner storage.FS) storage.FS {
		return hookedFS{inner, inner.(storage.Renamer), h.afterClose, h.beforePut}
	})
}

func (h hookedFS) PutIfAbsent(ctx context.Context, path string, data []byte) error {
	if h.beforePut != nil {
		h.beforePut(path, data)
	}
	return h.FS.PutIfAbsent(ctx, path, data)
}

func (h hookedFS) Create(ctx context.Context, path string) (storage.Writer, error) {
	w, err := h.FS.Create(ctx, path)
	if err != nil || h.afterClose == nil {
		return w, err
	}
	return hookedWriter{w, func() error { return h.afterClose(path) }}, nil
}

type hookedWriter struct {
	storage.Writer
	after func() error
}

func (w hookedWriter) Close() error { return errors.Join(w.Writer.Close(), w.after()) }

func TestOnlyTheWinningAttemptsStateLoads(t *testing.T) {
	// Each attempt draws other numbers, so the output and the state agree only if they are the same attempt's.
	j := newJob(t, `SELECT unix_seconds(ts) AS second, sum(r) AS total FROM (SELECT ts, rand() AS r FROM STREAM a)
		WATERMARK ts DELAY OF INTERVAL 1 HOUR GROUP BY ts`)
	j.conf[conf.ShufflePartitions.Key] = "1"
	j.add("a", event(1, "", 10))
	var loser atomic.Pointer[string]
	j.must(j.tryUnder(hookedFS{afterClose: func(path string) error {
		if strings.HasSuffix(path, ".run") && loser.CompareAndSwap(nil, &path) {
			return errors.Join(os.WriteFile(path, []byte("other content"), 0o644), errors.New("the executor fails after its upload"))
		}
		return nil
	}}.around(t.Context())))
	if loser.Load() == nil || slices.Contains(j.glob("checkpoint/state/*/*"), *loser.Load()) {
		t.Fatal("no attempt failed, or its file is still there")
	}
	stored := j.app.MustRun(t, j.conf, "SELECT second, total.sum AS total FROM (SELECT unix_seconds(key.ts), value.* FROM statestore.`${dir}/checkpoint`) AS state(second, total)")
	j.add("a", event(2, "", 9000))
	j.run()
	j.wantOutput(stored...)
}

func TestAFrozenDriverIsFencedBeforeItCommits(t *testing.T) {
	// With little retention, the second driver also cleans away the entry that the first wants to write.
	for _, retention := range []string{"100", "1"} {
		t.Run("retention "+retention, func(t *testing.T) {
			j := newJob(t, firstOfEachID)
			j.conf[conf.RetainBatches.Key] = retention
			frozen, wake := make(chan struct{}), make(chan struct{})
			freeze := sync.OnceFunc(func() { close(frozen); <-wake })
			first := j.start(hookedFS{beforePut: func(_ string, data []byte) {
				if strings.Contains(string(data), `"commit"`) {
					freeze()
				}
			}}.around(t.Context()))
			j.addIDs(0, 10)
			<-frozen
			j.runThreeBatches()
			close(wake)
			if err := first.Await(t.Context()); !errors.Is(err, checkpoint.ErrFenced) {
				t.Fatalf("the first driver ended with %v", err)
			}
			j.addIDs(30, 40)
			j.run()
			j.wantIDs(40)
		})
	}
}

func TestRetentionBoundsTheCheckpointAndSparesWhatIsNeeded(t *testing.T) {
	for key, value := range map[string]string{conf.RetainBatches.Key: "2", conf.RetainBytes.Key: "1", conf.RetainAge.Key: "1ms"} {
		t.Run(key, func(t *testing.T) {
			j := newJob(t, firstOfEachID)
			j.conf[key] = value
			for run := range 8 {
				for batch := range 4 {
					j.addIDs(40*run+10*batch, 40*run+10*batch+10)
				}
				j.run()
			}
			j.addIDs(0, 330) // every id but ten must be remembered
			j.run()
			j.wantIDs(330)
			j.wantNoDebris()
			if entries := len(j.glob("checkpoint/log/*")); entries > 12 {
				t.Errorf("%d entries are kept", entries)
			}
		})
	}
}

func TestARestartedExecutorReadsStateFromItsOwnDisk(t *testing.T) {
	j := newJob(t, firstOfEachID)
	j.conf[conf.LocalStateDir.Key] = j.path("local")
	j.runThreeBatches()
	for _, file := range j.glob("checkpoint/state/*/*") {
		j.must(os.Remove(file))
	}
	for from := 30; from < 200; from += 10 {
		j.addIDs(from, from+10)
	}
	j.run()
	j.wantIDs(200)
	if copies := len(j.glob("local/*/*/*")); copies > 20 {
		t.Errorf("%d local copies are kept", copies)
	}
}

func TestAChangedQueryKeepsTheStateThatStillApplies(t *testing.T) {
	const from = " FROM (%s) WATERMARK ts DELAY OF INTERVAL 0 SECONDS %s GROUP BY window(ts, '1 minute'), k"
	j := newJob(t, fmt.Sprintf("SELECT k, count(*) AS n, min(id) AS least"+from, "SELECT * FROM STREAM a", ""))
	j.add("a", event(1, "x", 1), event(2, "x", 2))
	j.run()

	j.query = fmt.Sprintf("SELECT upper(k) AS name, sum(id) AS total, count(*) AS renamed"+from,
		"SELECT * FROM STREAM a UNION ALL SELECT * FROM STREAM b", "WHERE id <> 4")
	j.add("a", event(3, "x", 3), event(4, "x", 4))
	j.add("b", event(5, "x", 5), event(6, "y", 100))
	j.run()
	j.wantOutput(`{"name":"X","total":8,"renamed":4}`)
	j.wantLog("sum(id) in aggregate", "min(id) in aggregate")

	before := j.glob("checkpoint/log/*")
	j.query = strings.Replace(j.query, "1 minute", "2 minutes", 1)
	j.wantFailure("STREAMING_QUERY_CHANGED", "window(ts, 1m0s", "window(ts, 2m0s")
	j.query = firstOfEachID
	j.wantFailure("STREAMING_QUERY_CHANGED", j.path("b"))
	if !slices.Equal(before, j.glob("checkpoint/log/*")) {
		t.Error("a refused query has changed the checkpoint")
	}
	j.conf[conf.AllowLoss.Key] = "true"
	j.run()
}

func TestAJoinThatNeedsAColumnThatItsStateLacksIsRefused(t *testing.T) {
	j := newJob(t, "SELECT a.id FROM STREAM a JOIN STREAM b ON a.id = b.id")
	j.add("a", event(1, "x", 1))
	j.run()
	j.query = "SELECT a.k FROM STREAM a JOIN STREAM b ON a.id = b.id"
	j.wantFailure("STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE", "k STRING")
}

func TestStateThatWouldNeverExpireIsRefused(t *testing.T) {
	const (
		marked = " WATERMARK ts DELAY OF INTERVAL 0 SECONDS "
		join   = "SELECT a.id FROM STREAM a" + marked + "%s JOIN STREAM b" + marked + "ON a.k = b.k AND b.ts < a.ts + INTERVAL %d SECONDS"
		firsts = "SELECT id FROM drop_duplicates(TABLE(SELECT * FROM STREAM a %s), id, ts)"
	)
	type query struct{ mode, text string }
	for name, c := range map[string]struct {
		before, after   query
		refusal, logged string
	}{
		"update to append":   {query{"update", countByMinute}, query{"append", countByMinute}, "rows would be lost", ""},
		"complete to append": {query{"complete", countByMinute}, query{"append", countByMinute}, "rows would be lost", ""},
		"complete to update": {query{"complete", countByMinute}, query{"update", countByMinute}, "stay for ever", ""},
		"append to update":   {query{"append", countByMinute}, query{"update", countByMinute}, "", ""},
		"inner to outer":     {query{"append", fmt.Sprintf(join, "", 9)}, query{"append", fmt.Sprintf(join, "LEFT", 9)}, "rows would be lost", ""},
		"outer to inner":     {query{"append", fmt.Sprintf(join, "LEFT", 9)}, query{"append", fmt.Sprintf(join, "", 9)}, "", ""},
		"a wider bound":      {query{"append", fmt.Sprintf(join, "", 9)}, query{"append", fmt.Sprintf(join, "", 20)}, "", "go 9s after their time"},
		"a first watermark":  {query{"append", fmt.Sprintf(firsts, "")}, query{"append", fmt.Sprintf(firsts, marked)}, "stay for ever", ""},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, "")
			run := func(q query) error {
				_, err := j.app.Run(t.Context(), j.conf, tables+"CREATE STREAMING TABLE t USING console OPTIONS "+
					"(checkpointLocation '${dir}/checkpoint', trigger 'availableNow', outputMode '"+q.mode+"') AS "+q.text)
				return err
			}
			j.add("a", event(1, "x", 1))
			j.must(run(c.before))
			if err := run(c.after); c.refusal != "" {
				wantError(t, err, "STREAMING_QUERY_CHANGED", c.refusal)
			} else {
				j.must(err)
				j.wantLog(c.logged)
			}
		})
	}
}

func TestARewindThatRepublishesKeepsACommitThatWasStillPending(t *testing.T) {
	t.Parallel()
	app := sessiontest.Start(t, "local[2]", nil)
	for n, fired := 0, true; fired; n++ {
		j := newJobOn(t, app, "SELECT id FROM STREAM a")
		j.add("a", event(0, "", 0))
		j.add("a", event(1, "", 0))
		ctx, disk := storagetest.FailFrom(t.Context(), n)
		if err := j.tryUnder(ctx); !disk.Fired() {
			j.must(err)
		}
		if history := j.history(); history.Identity.ID != "" {
			j.must(history.Rewind(t.Context(), history.NextBatch()-1, true))
		}
		j.run()
		j.wantIDs(2)
		fired = disk.Fired()
	}
}

func TestAMendedFileIsReadWholeAfterTheRewindThatTheErrorNames(t *testing.T) {
	j := newJob(t, "SELECT id FROM STREAM mended")
	run := func() error {
		_, err := j.app.Run(t.Context(), j.conf, "CREATE TABLE mended (id INT) USING json OPTIONS (path '${dir}/a', mode 'FAILFAST');"+
			j.statement(", trigger 'availableNow'"))
		return err
	}
	j.add("a", event(0, "", 0))
	j.must(run())
	j.add("a", "{bad")
	wantError(t, run(), "MALFORMED_RECORD", "rewind --republish --to 0 "+j.path("checkpoint"))
	j.files--
	j.add("a", event(1, "", 0), event(2, "", 0))
	j.must(j.history().Rewind(t.Context(), 0, true))
	j.must(run())
	j.wantIDs(3)
}

func TestAFolderWithTwoUsesAndAMisspeltOptionAreRefused(t *testing.T) {
	j := newJob(t, "SELECT id FROM STREAM a")
	for options, want := range map[string]string{
		"lateRowsPath '${dir}/out/'":                            "lateRowsPath and its output",
		"lateRowsPath '${dir}/x', deadLettersPath '${dir}/./x'": "lateRowsPath and its deadLettersPath",
		"deadLettersPath '${dir}/checkpoint'":                   "checkpointLocation and its deadLettersPath",
		"deadLettersPath '${dir}/a'":                            "deadLettersPath and its input",
		"triger 'once'":                                         "Did you mean trigger?",
		"checkpoint 'x'":                                        "Did you mean checkpointLocation?",
	} {
		j.options = ", " + options
		j.wantFailure(want)
	}
	if made := j.glob("*"); len(made) != 2 {
		t.Errorf("refused queries have left %v", made)
	}
}
