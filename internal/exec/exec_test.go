package exec_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sessiontest"
)

// The conformance cases hold Spark's answers for a few rows. These tests carry them over to many batches of rows.

const tables = `
	CREATE TEMPORARY VIEW l AS SELECT id, nullif(id * 7919 % 1500, 7) AS k, if(id % 3 = 0, 0, id % 11) AS skewed, repeat('x', id % 20) AS s,
		timestamp_seconds(id * 37 % 9000) AS ts FROM range(0, 9000, 1, 3);
	CREATE TEMPORARY VIEW r AS SELECT id, nullif(id * 31 % 2500, 9) AS k, array(id, NULL) AS list FROM range(0, 5000, 1, 2);`

func TestAnswersDoNotDependOnMemoryPartitionsOrBroadcast(t *testing.T) {
	queries := []string{
		"SELECT id FROM l ORDER BY s DESC, k NULLS LAST, id",
		"SELECT id FROM l ORDER BY k DESC, id LIMIT 5000 OFFSET 3",
		"SELECT k, count(*), max(s), first(id), sort_array(collect_set(skewed)) FROM l GROUP BY k",
		"SELECT skewed, count(DISTINCT k), sum(DISTINCT id % 100) FILTER (WHERE k > 10) FROM l GROUP BY skewed",
		"SELECT skewed, session_window, count(*) FROM l GROUP BY skewed, session_window(ts, '3 seconds')",
		"SELECT id FROM drop_duplicates(TABLE(SELECT * FROM l), k)",
		"SELECT id, rank() OVER w, lag(s, 2) OVER w, sum(id) OVER (PARTITION BY skewed ORDER BY k, id ROWS 3 PRECEDING) FROM l WINDOW w AS (PARTITION BY skewed ORDER BY k, id)",
		"SELECT l.id, r.list FROM l JOIN r ON l.k <=> r.k",
		"SELECT l.id, r.id AS other FROM l FULL JOIN r ON l.k = r.k AND l.id > r.id",
		"SELECT l.id, r.id AS other FROM l RIGHT JOIN r ON l.skewed = r.k",
		"SELECT id FROM l WHERE EXISTS (SELECT 1 FROM r WHERE r.k = l.k AND r.id > l.id) OR id < 5",
	}
	answers := func(settings conf.Conf) (all [][]string) {
		app := sessiontest.Start(t, "local[2]", settings)
		for i, query := range queries {
			rows := app.MustRun(t, nil, tables+query)
			if i >= 2 { // those have no order
				slices.Sort(rows)
			}
			all = append(all, rows)
		}
		return all
	}
	want := answers(conf.Conf{conf.ShufflePartitions.Key: "1"})
	for _, settings := range []conf.Conf{
		{conf.ShufflePartitions.Key: "7", conf.BroadcastThreshold.Key: "-1"},
		{conf.OperatorMemoryFraction.Key: "0.0001", conf.BlockMemoryFraction.Key: "0", conf.BroadcastThreshold.Key: "-1"},
	} {
		for i, got := range answers(settings) {
			if !slices.Equal(got, want[i]) || len(got) < 10 {
				t.Errorf("under %v, %s gives %d rows, want %d or others", settings, queries[i], len(got), len(want[i]))
			}
		}
	}
}

func TestKeysThatHardlyRepeatAreStillAllGrouped(t *testing.T) {
	app := sessiontest.Start(t, "local[2]", conf.Conf{conf.OperatorMemoryFraction.Key: "0.001"})
	got := app.MustRun(t, nil, `SELECT count(*) AS groups, min(n) AS least, sum(total) AS total FROM
		(SELECT id % 50000, count(*) AS n, sum(id) FILTER (WHERE id >= 0) AS total FROM range(0, 100000, 1, 2) GROUP BY 1)`)
	sessiontest.WantRows(t, got, []string{`{"groups":50000,"least":2,"total":4999950000}`})
}

func TestSlidingWindowsByPaneAgreeWithARowForEachWindow(t *testing.T) {
	app := sessiontest.Start(t, "local[2]", conf.Conf{conf.OperatorMemoryFraction.Key: "0.001"})
	for _, window := range []string{"ts, '10 minutes', '2 minutes'", "ts - INTERVAL 1 HOUR, '9 seconds', '3 seconds', '1 second'", "if(id < 4000, ts, nullif(ts, TIMESTAMP '1970-01-01')), '1 hour', '30 minutes'"} {
		query := "SELECT window, skewed, count(%s) AS n, collect_list(id) FILTER (WHERE k > 9) AS ids FROM l GROUP BY window(" + window + "), skewed"
		byPane := app.MustRun(t, nil, tables+fmt.Sprintf(query, "id"))
		byRow := app.MustRun(t, nil, tables+fmt.Sprintf(query, "window("+window+").start")) // a measure that reads the window rules panes out
		if sessiontest.WantRows(t, byPane, byRow); len(byPane) < 50 {
			t.Errorf("only %d rows", len(byPane))
		}
	}
	got := app.MustRun(t, nil, tables+"SELECT bool_and(ids = sort_array(ids)) AS ordered FROM (SELECT collect_list(id) AS ids FROM l GROUP BY window(ts, '7 minutes', '2 minutes'))")
	sessiontest.WantRows(t, got, []string{`{"ordered":true}`})
}

func TestASortOfMoreRunsThanOneMergeTakes(t *testing.T) {
	app := sessiontest.Start(t, "local[1]", conf.Conf{conf.OperatorMemoryFraction.Key: "0"})
	got := app.MustRun(t, nil, "SELECT id FROM range(0, 300, 1, 150) ORDER BY id % 2") // each batch is a run
	for i, row := range got {
		if want := fmt.Sprintf(`{"id":%d}`, i%150*2+i/150); row != want || len(got) != 300 {
			t.Fatalf("row %d of %d is %s, want %s", i, len(got), row, want)
		}
	}
}

func TestFramesAgreeWithAJoin(t *testing.T) {
	app := sessiontest.Start(t, "local[2]", nil)
	const rows = "CREATE TEMPORARY VIEW t AS SELECT id, id % 3 AS p, id * id % 101 AS v FROM range(400);"
	for _, frame := range [][2]int{{0, 0}, {5, 2}, {64, 63}, {1000, 1}} {
		windowed := fmt.Sprintf("SELECT id, sum(v) OVER (PARTITION BY p ORDER BY id RANGE BETWEEN %d PRECEDING AND %d FOLLOWING) AS s FROM t", frame[0], frame[1])
		joined := fmt.Sprintf("SELECT a.id, sum(b.v) AS s FROM t a JOIN t b ON a.p = b.p AND b.id BETWEEN a.id - %d AND a.id + %d GROUP BY a.id", frame[0], frame[1])
		sessiontest.WantRows(t, app.MustRun(t, nil, rows+windowed), app.MustRun(t, nil, rows+joined))
	}
}
