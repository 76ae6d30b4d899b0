package stream_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sessiontest"
)

// everyOperator has a store of each kind that SQL can make. Its source makes up the same rows anywhere, four for each run.
const everyOperator = `
	CREATE TABLE ticks USING ` + "`rate-micro-batch`" + ` OPTIONS (rowsPerBatch '4', advanceMillisPerBatch '10000', startTimestamp '10000');
	CREATE TEMPORARY VIEW marked AS SELECT value % 2 AS k, value, timestamp AS ts FROM STREAM ticks WATERMARK timestamp DELAY OF INTERVAL 5 SECONDS;
	CREATE STREAMING TABLE result USING console OPTIONS (format 'json', checkpointLocation '${dir}', trigger 'availableNow') AS
	SELECT * FROM (
		SELECT concat_ws(' ', 'window', k, count(*), sum(value), avg(value), max(value)) AS line FROM marked GROUP BY window(ts, '50 seconds'), k
		UNION ALL SELECT concat_ws(' ', 'session', count(*)) FROM marked GROUP BY session_window(ts, '11 seconds'), value DIV 16
		UNION ALL SELECT concat_ws(' ', 'first', n) FROM drop_duplicates(TABLE(SELECT value % 14 AS n FROM marked), n)
		UNION ALL SELECT concat_ws(' ', 'join', a.value, b.value) FROM marked a LEFT JOIN marked b
			ON a.value + 9 = b.value AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 25 SECONDS
	) LIMIT 33`

// The fixture is that query's checkpoint after three runs. It must never be rewritten; a new version of the format adds its own.
func TestACheckpointOfVersion1Resumes(t *testing.T) {
	t.Parallel()
	app := sessiontest.Start(t, "local[2]", conf.Conf{conf.RetainBatches.Key: "2"})
	runs := func(dir string, n int) (rows []string) {
		for range n {
			rows = append(rows, app.MustRun(t, conf.Conf{"dir": dir}, everyOperator)...)
		}
		return rows
	}
	fresh, resumed := t.TempDir(), filepath.Join(t.TempDir(), "checkpoint")
	before := runs(fresh, 3)
	if err := os.CopyFS(resumed, os.DirFS("testdata/v1")); err != nil {
		t.Fatal(err)
	}
	want := runs(fresh, 4)
	sessiontest.WantRows(t, runs(resumed, 4), want)
	if len(before)+len(want) != 33 {
		t.Errorf("%d and %d rows do not reach the limit", len(before), len(want))
	}
}
