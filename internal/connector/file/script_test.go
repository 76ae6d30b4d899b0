package file_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sessiontest"
	"github.com/gnista-io/gnista/internal/storage/s3/s3test"
)

func TestMetadataColumn(t *testing.T) {
	dir, app := t.TempDir(), sessiontest.Start(t, "local[2]", nil)
	sessiontest.AddFile(t, dir+"/k=a b%25", 0, `{"n":2}`+"\n")
	name := dir + "/k=a b%25/é 2+.json"
	if err := os.Rename(dir+"/k=a b%25/00000", name); err != nil || os.Chtimes(name, time.Time{}, time.Unix(1e9+2, 123456e3)) != nil {
		t.Fatal(err)
	}
	table := fmt.Sprintf("CREATE TABLE t USING json OPTIONS (path '%s');", dir)
	const named = `{"file_name":"é%202+.json"}`
	for query, want := range map[string]string{
		"SELECT _metadata.* FROM t": `{"file_path":"file:` + dir + `/k=a%20b%2525/é%202+.json","file_name":"é%202+.json","file_size":8,` +
			`"file_block_start":0,"file_block_length":8,"file_modification_time":"2001-09-09T01:46:42.123Z"}`, // as Spark 4.1.2 gives it
		"SELECT * FROM t WHERE _metadata.file_size = 8":                                                                                `{"n":2,"k":"a b%"}`,
		"SELECT x.* FROM t x ORDER BY _METADATA.file_size":                                                                             `{"n":2,"k":"a b%"}`,
		"SELECT DISTINCT * FROM t x":                                                                                                   `{"n":2,"k":"a b%"}`,
		"SELECT x._metadata.file_name FROM t x JOIN t y USING (n)":                                                                     named,
		"SELECT _metadata.file_name FROM t JOIN range(3) ON id = n GROUP BY _metadata.file_name":                                       named,
		"SELECT _metadata.file_name FROM (SELECT *, _metadata FROM t)":                                                                 named,
		"CREATE STREAMING TABLE s USING console OPTIONS (format 'json', trigger 'once') AS SELECT _metadata.file_name FROM STREAM t s": named,
	} {
		sessiontest.WantRows(t, app.MustRun(t, nil, table+query), []string{want})
	}
	sessiontest.AddFile(t, dir+"/_own", 0, `{"_metadata":1}`)
	sessiontest.WantRows(t, app.MustRun(t, nil, "SELECT _metadata FROM json.`"+dir+"/_own`"), []string{`{"_metadata":1}`})
}

func TestCleanSourceArchives(t *testing.T) {
	dir, server := t.TempDir(), s3test.Fake(t)
	app := sessiontest.Start(t, "local[2]", server.Conf())
	run := func(in, archive string) []string {
		return app.MustRun(t, nil, fmt.Sprintf(`
			CREATE TABLE t (n INT) USING json OPTIONS (path '%s', cleanSource 'archive', sourceArchiveDir '%s');
			CREATE STREAMING TABLE s USING console OPTIONS (format 'json', trigger 'availableNow') AS SELECT * FROM STREAM t`, in, archive))
	}
	row := []string{`{"n":1}`}
	sessiontest.AddFile(t, dir+"/in", 0, row[0])
	sessiontest.WantRows(t, run(dir+"/in", dir+"/old"), row)
	sessiontest.WantRows(t, sessiontest.Output(t, filepath.Join(dir, "old", dir, "in")), row)
	sessiontest.WantRows(t, run(dir+"/in", dir+"/old"), nil)

	server.Put(t, "in/a", row[0])
	sessiontest.WantRows(t, run(server.Path("in"), server.Path("old")), row)
	sessiontest.WantRows(t, run(server.Path("in"), server.Path("old")), nil)
	if got := server.Objects(t, ""); !maps.Equal(got, map[string]string{"in/_keep": "", "old/in/a": row[0]}) {
		t.Errorf("the bucket holds %v", got)
	}
}

func TestAnOutageIsNotACorruptFile(t *testing.T) {
	server := s3test.Fake(t)
	app := sessiontest.Start(t, "local[1]", server.Conf())
	table := fmt.Sprintf("CREATE TABLE t (s STRING) USING parquet OPTIONS (path '%s', ignoreCorruptFiles 'true');", server.Path("t"))
	app.MustRun(t, nil, table+"INSERT INTO t SELECT md5(string(id)) FROM range(20000)")
	server.Intercept(func(r *http.Request) s3test.Fault {
		if wanted := r.Header.Get("Range"); wanted != "" && !strings.HasPrefix(wanted, "bytes=0-") {
			return s3test.Refused
		}
		return s3test.None
	})
	if rows, err := app.Run(t.Context(), nil, table+"SELECT max(s) FROM t"); err == nil || !strings.Contains(err.Error(), "SlowDown") {
		t.Fatalf("got %v, %v", rows, err)
	}
}

func TestStreamOnS3SurvivesAnOutageAtEachRequest(t *testing.T) {
	testStreamOutages(t, s3test.Fake(t), 1)
}
func TestRealStreamOnS3SurvivesOutages(t *testing.T) { testStreamOutages(t, s3test.Real(t), 5) }

// testStreamOutages runs a query with state whose input, output and checkpoint are all on S3.
func testStreamOutages(t *testing.T, server *s3test.Server, step int) {
	t.Parallel()
	const token = "a-session-token"
	settings := server.Conf().With(conf.Conf{conf.S3Retries.Key: "0", conf.LocalStateDir.Key: t.TempDir(), "spark.sql.shuffle.partitions": "1"})
	if step == 1 { // MinIO would check it
		settings[conf.S3SessionToken.Key] = token
	}
	app := sessiontest.Start(t, "local[1]", settings)
	var said strings.Builder
	for n, fired := 0, true; fired; n += step {
		server.Lighten(t)
		server.Put(t, "in/0", `{"n":1,"m":2}`+"\n"+`{"n":3,"m":3}`)
		server.Put(t, "in/1", `{"n":2,"m":1}`)
		root := fmt.Sprintf("%s/%d/", server.Bucket, n)
		script := fmt.Sprintf(`CREATE TABLE t (n INT, m INT) USING json OPTIONS (path '%s', maxFilesPerTrigger '1');
			CREATE STREAMING TABLE s USING json OPTIONS (path '%sout', checkpointLocation '%[2]scheckpoint', trigger 'availableNow')
			AS SELECT a.n FROM STREAM t a JOIN STREAM t b ON a.n = b.m`, server.Path("in"), server.Path(root))
		heal := server.FailAt(n, []s3test.Fault{s3test.AnswerLost, s3test.Refused}[n%2], true)
		_, err := app.Run(t.Context(), nil, script)
		if fired = heal(); fired && err != nil && !strings.Contains(err.Error(), server.Endpoint) || !fired && err != nil {
			t.Fatalf("request %d: %v", n, err)
		}
		fmt.Fprintln(&said, err)
		app.MustRun(t, nil, script)
		want := []string{`{"n":1}`, `{"n":2}`, `{"n":3}`}
		var rows []string
		for key, content := range server.Objects(t, root) {
			if said.WriteString(content); strings.HasPrefix(key, "out/") && !strings.HasPrefix(key, "out/_gnista/") {
				rows = append(rows, sessiontest.Lines(content)...)
			}
		}
		if slices.Sort(rows); !slices.Equal(rows, want) || server.Uploads(t, root) != nil {
			t.Fatalf("request %d: the folder holds %v, and the uploads %v", n, rows, server.Uploads(t, root))
		}
		sessiontest.WantRows(t, app.MustRun(t, nil, "SELECT n FROM json.`"+server.Path(root)+"out`"), want)
	}
	if all := said.String() + app.Log.Take(); strings.Contains(all, s3test.SecretKey) || strings.Contains(all, token) {
		t.Error("a secret is in an error, the log or the bucket")
	}
}
