package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/sessiontest"
)

const (
	rowsPerFile = 60
	keys        = 7
)

// killedJob counts and sums ids by window and key, after dropping the ids that come twice. Any row that is
// lost, repeated, or counted by a state that should not have survived, changes its output.
type killedJob struct {
	*killer
	files int
}

const killedScript = `
	SET spark.sql.streaming.minBatchesToRetain = 2;
	CREATE TABLE events (id BIGINT, k INT) USING json OPTIONS (path '${dir}/in', maxFilesPerTrigger '1');
	CREATE STREAMING TABLE totals USING json
	OPTIONS (path '${dir}/out', checkpointLocation '${dir}/checkpoint', trigger '${trigger}')
	AS SELECT unix_seconds(window.start) AS start, k, count(*) AS n, sum(id) AS total
	FROM drop_duplicates(TABLE(
		SELECT * FROM (SELECT id, k, timestamp_seconds(id + 1000) AS ts FROM STREAM events) WATERMARK ts DELAY OF INTERVAL 200 SECONDS), id, ts)
	GROUP BY window(ts, '100 seconds'), k`

func (j *killedJob) addFiles(count int) {
	for range count {
		var text strings.Builder
		for id := max(j.files*rowsPerFile-20, 0); id < (j.files+1)*rowsPerFile; id++ {
			fmt.Fprintf(&text, "{\"id\":%d,\"k\":%d}\n", id, id%keys)
		}
		j.files++
		sessiontest.AddFile(j, filepath.Join(j.dir, "in"), j.files, text.String())
	}
}

func (j *killedJob) wantedRows() (rows []string) {
	ids := j.files * rowsPerFile
	for start := 0; start < ids; start += 100 {
		for k := range keys {
			n, total := 0, 0
			for id := start; id < min(start+100, ids); id++ {
				if id%keys == k {
					n, total = n+1, total+id
				}
			}
			if n > 0 {
				rows = append(rows, fmt.Sprintf(`{"start":%d,"k":%d,"n":%d,"total":%d}`, start+1000, k, n, total))
			}
		}
	}
	return rows
}

func TestKilledDriversAndExecutorsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	j := &killedJob{killer: newKiller(t, 25, killedScript)}
	j.feed = j.addFiles
	j.killAll()

	sessiontest.AddFile(t, filepath.Join(j.dir, "in"), j.files+1, `{"id":999999999,"k":0}`) // closes every window
	j.finish()
	sessiontest.WantRows(t, sessiontest.Output(t, filepath.Join(j.dir, "out")), j.wantedRows())
	t.Logf("%d files, %d kills of each kind", j.files, j.kills)
	j.wantNoDebris()
}

func (j *killedJob) wantNoDebris() {
	err := filepath.WalkDir(j.dir, func(path string, entry fs.DirEntry, err error) error {
		inside, _ := filepath.Rel(j.dir, path)
		if err == nil && !entry.IsDir() && !expectedFile.MatchString(inside) {
			j.Errorf("left behind: %s", inside)
		}
		return err
	})
	if err != nil {
		j.Fatal(err)
	}
}

var expectedFile = regexp.MustCompile(`^(in/\d+|out/part[^/]*json|out/_gnista/\d+/\d+|checkpoint/(identity|(log|floor|positions)/\d+|state/.*run))$`)
