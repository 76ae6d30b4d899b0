package stream_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sessiontest"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/stream"
)

// job is a query over two folders of events, a and b, that a test runs again and again.
type job struct {
	*testing.T
	app     *sessiontest.App
	dir     string
	conf    conf.Conf
	query   string
	options string // beyond the paths
	files   int
	clock   atomic.Int64 // seconds since the epoch
}

const (
	// firstOfEachID keeps state for ever, so any lost or doubled state shows in its output.
	firstOfEachID = "SELECT id FROM drop_duplicates(TABLE(SELECT id FROM STREAM a), id)"
	countByMinute = `SELECT unix_seconds(window.start) AS start, count(*) AS n
		FROM STREAM a WATERMARK ts DELAY OF INTERVAL 10 SECONDS GROUP BY window(ts, '1 minute')`
)

func newJob(t *testing.T, query string) *job {
	t.Parallel()
	return newJobOn(t, sessiontest.Start(t, "local[2]", nil), query)
}

func newJobOn(t *testing.T, app *sessiontest.App, query string) *job {
	j := &job{T: t, app: app, dir: t.TempDir(), query: query}
	j.conf = conf.Conf{"dir": j.dir}
	j.must(os.Mkdir(j.path("a"), 0o755))
	j.must(os.Mkdir(j.path("b"), 0o755))
	return j
}

func (j *job) must(err error) {
	j.Helper()
	if err != nil {
		j.Fatal(err)
	}
}

func (j *job) path(names ...string) string {
	return filepath.Join(append([]string{j.dir}, names...)...)
}

// event spells a row whose time is in seconds since the epoch.
func event(id int, key string, seconds int) string {
	return fmt.Sprintf(`{"id":%d,"k":%q,"ts":%q}`, id, key, time.Unix(int64(seconds), 0).UTC().Format(time.RFC3339))
}

func (j *job) add(table string, lines ...string) {
	j.files++
	sessiontest.AddFile(j, j.path(table), j.files, strings.Join(lines, "\n"))
}

// addIDs adds a file of the ids from one up to another, and some that came before.
func (j *job) addIDs(from, to int) {
	var lines []string
	for id := max(from-3, 0); id < to; id++ {
		lines = append(lines, event(id, "", id))
	}
	j.add("a", lines...)
}

func (j *job) wantIDs(count int) {
	j.Helper()
	var want []string
	for id := range count {
		want = append(want, fmt.Sprintf(`{"id":%d}`, id))
	}
	j.wantOutput(want...)
}

func (j *job) wantOutput(rows ...string) {
	j.Helper()
	sessiontest.WantRows(j, sessiontest.Output(j, j.path("out")), rows)
}

const tables = `
	CREATE TABLE a (id INT, k STRING, ts TIMESTAMP) USING json OPTIONS (path '${dir}/a', maxFilesPerTrigger '1');
	CREATE TABLE b (id INT, k STRING, ts TIMESTAMP) USING json OPTIONS (path '${dir}/b', maxFilesPerTrigger '1');`

func (j *job) statement(trigger string) string {
	return "CREATE STREAMING TABLE result USING json OPTIONS (path '${dir}/out', checkpointLocation '${dir}/checkpoint'" +
		trigger + j.options + ") AS " + j.query
}

// try reads all that is there, as a new run.
func (j *job) try(ctx context.Context) error {
	_, err := j.app.Run(ctx, j.conf, tables+j.statement(", trigger 'availableNow'"))
	return err
}

// tryUnder is try in an application of its own, whose tasks too get the storage that ctx gives.
func (j *job) tryUnder(ctx context.Context) error {
	own := &job{T: j.T, conf: j.conf, query: j.query, options: j.options}
	own.app = sessiontest.StartIn(ctx, j, "local[2,3]", nil)
	return own.try(ctx)
}

func (j *job) run() {
	j.Helper()
	j.must(j.try(j.Context()))
}

func (j *job) wantFailure(words ...string) {
	j.Helper()
	wantError(j.T, j.try(j.Context()), words...)
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want an error that says %q", err, word)
		}
	}
}

func (j *job) wantLog(words ...string) {
	j.Helper()
	wantError(j.T, errors.New(j.app.Log.Take()), words...)
}

// start runs the query until the test ends, on the job's clock.
func (j *job) start(ctx context.Context) *stream.Query {
	s := j.app.NewSession(j.conf)
	j.Cleanup(func() { j.must(s.Close()) })
	_, err := j.app.Execute(ctx, s, tables)
	j.must(err)
	parsed, err := s.Parse(parser.Source{Text: j.statement("")})
	j.must(err)
	create := parsed.(*ast.CreateStreamingTable)
	query, err := s.Analyze(ctx, create.Query)
	j.must(err)
	q, err := s.StartStream(ctx, stream.Definition{Plan: query, Sink: create.Table, Now: func() time.Time { return time.Unix(j.clock.Load(), 0) }})
	j.must(err)
	return q
}

func (j *job) history() *checkpoint.History {
	history, err := checkpoint.Read(j.Context(), j.path("checkpoint"), nil)
	j.must(err)
	return history
}

func (j *job) glob(pattern string) []string {
	files, err := filepath.Glob(j.path(pattern))
	j.must(err)
	return files
}
