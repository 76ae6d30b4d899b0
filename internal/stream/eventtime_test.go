package stream_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/sessiontest"
	"github.com/gnista-io/gnista/internal/storage/storagetest"
)

func TestOneRowADayAhead(t *testing.T) {
	feed := func(j *job) {
		j.clock.Store(200)
		q := j.start(j.Context())
		for _, rows := range [][]string{{event(1, "", 10), event(2, "", 86400)}, {event(3, "", 20)}, {event(4, "", 200)}} {
			j.add("a", rows...)
			j.must(q.ProcessAllAvailable(j.Context()))
		}
		q.Stop()
	}
	t.Run("makes honest rows late, with a warning", func(t *testing.T) {
		j := newJob(t, countByMinute)
		feed(j)
		j.wantOutput(`{"start":0,"n":1}`)
		j.wantLog("maxFutureSkew", "1970-01-02T00:00:00", "were dropped", "rows=2")
	})
	t.Run("is harmless under a bound", func(t *testing.T) {
		j := newJob(t, countByMinute)
		j.options = ", maxFutureSkew '1 minute'"
		feed(j)
		j.wantOutput(`{"start":0,"n":2}`)
	})
}

func TestASilentInputIsShownAndCanTimeOut(t *testing.T) {
	j := newJob(t, `SELECT unix_seconds(window.start) AS start, count(*) AS n FROM (
		SELECT ts FROM STREAM a WATERMARK ts DELAY OF INTERVAL 0 SECONDS UNION ALL
		SELECT ts FROM STREAM b WATERMARK ts DELAY OF INTERVAL 0 SECONDS) GROUP BY window(ts, '1 minute')`)
	j.options = ", watermarkIdleTimeout '30 seconds'"
	q := j.start(t.Context())
	at := func(seconds int64, rows ...string) {
		j.clock.Store(seconds)
		if len(rows) > 0 {
			j.add("a", rows...)
		}
		j.must(q.ProcessAllAvailable(t.Context()))
	}
	at(20, event(1, "", 10), event(2, "", 70))
	if held := q.LastProgress().WatermarkHeldBy; held != "b.ts" {
		t.Errorf("the watermark is held by %q", held)
	}
	j.wantOutput()
	at(40) // b is idle
	j.wantOutput(`{"start":0,"n":1}`)
	at(90) // and so is a
	j.wantOutput(`{"start":0,"n":1}`, `{"start":60,"n":1}`)
	batches := q.LastProgress().BatchID
	at(900)
	if j.wantOutput(`{"start":0,"n":1}`, `{"start":60,"n":1}`); q.LastProgress().BatchID != batches {
		t.Error("batches go on although no state is left")
	}
}

func TestAMatchIsRememberedAfterThePartnerHasExpired(t *testing.T) {
	j := newJob(t, `SELECT a.id, b.id AS partner FROM STREAM a WATERMARK ts DELAY OF INTERVAL 0 SECONDS
		LEFT JOIN STREAM b WATERMARK ts DELAY OF INTERVAL 0 SECONDS ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 60 SECONDS`)
	j.add("a", event(1, "x", 10))
	j.run()
	j.add("b", event(2, "x", 11))
	j.run()
	for _, now := range []int{30, 500} { // the right row goes, and then the left
		j.add("a", event(now, "clock a", now))
		j.add("b", event(now, "clock b", now))
		j.run()
	}
	j.wantOutput(`{"id":1,"partner":2}`, `{"id":30}`)
}

// failAtEachWrite tries the job with the disk full from its first write on, then from its second, until it ends.
func (j *job) failAtEachWrite() {
	for n := 0; ; n++ {
		ctx, disk := storagetest.FailFrom(j.Context(), n)
		if err := j.tryUnder(ctx); !disk.Fired() {
			j.must(err)
			return
		}
	}
}

func TestABadRecordIsKeptOnceThroughFailures(t *testing.T) {
	j := newJob(t, "SELECT id FROM STREAM a WHERE id IS NOT NULL")
	j.options = ", deadLettersPath '${dir}/dead'"
	var lines []string
	for id := range 9999 {
		lines = append(lines, event(id, "", 0))
	}
	const bad = "{\"id\":\xff oops"
	j.add("a", slices.Insert(lines, 5000, bad)...)
	j.failAtEachWrite()
	j.wantIDs(9999)
	var letter struct {
		Place, Cause string
		Bytes        []byte
	}
	letters := sessiontest.Output(t, j.path("dead"))
	j.must(json.Unmarshal([]byte(strings.Join(letters, "")), &letter))
	if string(letter.Bytes) != bad || !strings.Contains(letter.Place, "00001") || !strings.Contains(letter.Place, "5001") || letter.Cause == "" {
		t.Errorf("got %s", letters)
	}
}

func TestABadRecordIsKeptOnceHoweverOftenItsStreamIsScanned(t *testing.T) {
	j := newJob(t, "SELECT id FROM STREAM a WHERE id >= 0 UNION ALL SELECT 1 FROM STREAM a WHERE unix_seconds(ts) = 0")
	j.options = ", deadLettersPath '${dir}/dead'"
	j.add("a", event(0, "", 0), "{broken", `{"id":"no number"}`, `{"ts":"no time"}`)
	j.run()
	j.wantIDs(2)
	if letters := sessiontest.Output(t, j.path("dead")); len(letters) != 3 {
		t.Errorf("got %s", letters)
	}
}

func TestALateRowIsKeptOnceAndWholeThroughFailures(t *testing.T) {
	j := newJob(t, countByMinute)
	j.options = ", lateRowsPath '${dir}/late'"
	j.add("a", event(1, "", 10), event(2, "", 100))
	j.run()
	j.add("a", event(3, "too late", 20), event(4, "", 101))
	j.failAtEachWrite()
	j.wantOutput(`{"start":0,"n":1}`)
	late := sessiontest.Output(t, j.path("late"))
	if len(late) != 1 || !strings.Contains(late[0], `"watermark":"1970-01-01T00:01:30.000Z"`) || !strings.Contains(late[0], `\"k\":\"too late\"`) {
		t.Errorf("got %s", late)
	}
}

func TestWhatSparkRefusesIsRefusedBeforeItStarts(t *testing.T) {
	const marked = " WATERMARK ts DELAY OF INTERVAL 1 SECOND "
	j := newJob(t, "")
	for _, c := range []struct{ mode, query, want string }{
		{"complete", "SELECT count(DISTINCT k) FROM STREAM a", "DISTINCT aggregate"},
		{"append", "SELECT * FROM STREAM a ORDER BY id", "sorting"},
		{"update", "SELECT k, count(*) FROM STREAM a GROUP BY k ORDER BY k", "sorting"},
		{"update", "SELECT k, count(*) FROM STREAM a GROUP BY k LIMIT 1", "LIMIT"},
		{"update", "SELECT a.id FROM STREAM a JOIN STREAM b USING (k)", "update mode"},
		{"append", "SELECT a.id FROM STREAM a LEFT JOIN STREAM b USING (k)", "WATERMARK"},
		{"append", "SELECT a.id FROM STREAM a" + marked + "LEFT JOIN STREAM b" + marked + "USING (k)", "bound one"},
		{"append", "SELECT a.id FROM STREAM a JOIN STREAM b ON a.id < b.id", "equality"},
		{"append", "SELECT a.id FROM STREAM a LEFT ANTI JOIN STREAM b USING (k)", "anti join"},
		{"append", "SELECT a.id FROM a LEFT JOIN STREAM b USING (k)", "static rows"},
		{"append", "SELECT a.id FROM STREAM a FULL JOIN b USING (k)", "static rows"},
		{"append", "SELECT id FROM STREAM a UNION ALL SELECT id FROM b", "union"},
		{"append", "SELECT count(*) FROM STREAM a" + marked + "JOIN STREAM b" + marked + "USING (k) GROUP BY a.ts, b.ts", "MULTIPLE_EVENT_TIME_COLUMNS"},
		{"update", "SELECT n, count(*) FROM (SELECT count(*) AS n FROM STREAM a GROUP BY k) GROUP BY n", "above a streaming aggregation"},
		{"append", "SELECT * FROM (SELECT * FROM STREAM a" + marked + ")" + marked, "second watermark"},
		{"append", "SELECT * FROM drop_duplicates_within_watermark(TABLE(SELECT * FROM STREAM a), id)", "add a WATERMARK"},
		{"append", "SELECT * FROM a", "reads no stream"},
	} {
		_, err := j.app.Run(t.Context(), j.conf, tables+
			"CREATE STREAMING TABLE t USING console OPTIONS (checkpointLocation '${dir}/checkpoint', outputMode '"+c.mode+"') AS "+c.query)
		wantError(t, err, c.want)
	}
	if made := j.glob("checkpoint"); len(made) > 0 {
		t.Error("a refused query made a checkpoint")
	}
}

func TestTriggersAndTheMemorySink(t *testing.T) {
	j := newJob(t, "")
	s := j.app.NewSession(j.conf)
	defer s.Close()
	execute := func(script string) []string {
		lines, err := j.app.Execute(t.Context(), s, script)
		j.must(err)
		return lines
	}
	j.addIDs(0, 2)
	j.addIDs(2, 3)
	execute(tables + `
		CREATE STREAMING TABLE single USING memory OPTIONS (trigger 'once') AS SELECT id FROM STREAM a;
		CREATE STREAMING TABLE paced USING memory OPTIONS (trigger '20 milliseconds', outputMode 'complete') AS SELECT count(*) AS n FROM STREAM a`)
	single, paced := s.Streams()[0], s.Streams()[1]
	if single.Active() || len(single.RecentProgress()) != 1 || single.LastProgress().NumInputRows != 5 {
		t.Errorf("once did not read both files in one batch: %+v", single.RecentProgress())
	}
	j.addIDs(10, 11)
	j.must(paced.ProcessAllAvailable(t.Context()))
	sessiontest.WantRows(t, execute("SELECT * FROM paced; SELECT count(*) AS n FROM single"), []string{`{"n":9}`, `{"n":5}`})

	short, cancel := context.WithCancel(t.Context())
	cancel()
	if err := paced.Await(short); !errors.Is(err, context.Canceled) {
		t.Errorf("a running query's Await gave %v", err)
	}
	execute("STOP STREAM paced")
	if paced.Active() || paced.Err() != nil || len(paced.RecentProgress()) != 3 {
		t.Errorf("after a stop: %v, %d batches", paced.Err(), len(paced.RecentProgress()))
	}
}

func TestTheStaticSideOfAJoinFollowsTheBatchsTime(t *testing.T) {
	j := newJob(t, "SELECT a.id FROM STREAM a JOIN (SELECT * FROM b WHERE ts > current_timestamp()) valid USING (k)")
	j.add("b", event(0, "ends soon", 10), event(0, "lasts", 1000))
	j.add("a", event(0, "ends soon", 0))
	q := j.start(t.Context())
	j.must(q.ProcessAllAvailable(t.Context()))
	j.clock.Store(20)
	j.add("a", event(1, "lasts", 0), event(2, "ends soon", 0))
	j.must(q.ProcessAllAvailable(t.Context()))
	j.wantIDs(2)
}
