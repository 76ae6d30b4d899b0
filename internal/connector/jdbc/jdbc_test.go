package jdbc_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector/jdbc/jdbctest"
	"github.com/gnista-io/gnista/internal/sessiontest"
)

type job struct {
	*testing.T
	db    *jdbctest.Database
	app   *sessiontest.App
	dir   string
	files int
}

func newJob(t *testing.T) *job {
	t.Parallel()
	return &job{T: t, db: jdbctest.Start(t), app: sessiontest.Start(t, "local[2]", conf.Conf{"spark.sql.session.timeZone": "Europe/Stockholm"}), dir: t.TempDir()}
}

// run executes a script in which PG( stands for the start of a table's options.
func (j *job) run(script string) ([]string, error) {
	return j.app.Run(j.Context(), nil, strings.ReplaceAll(script, "PG(", "USING jdbc OPTIONS ("+j.db.Options()+", "))
}

func (j *job) want(script string, rows ...string) {
	j.Helper()
	got, err := j.run(script)
	if err != nil {
		j.Fatalf("%v\nin %s", err, script)
	}
	sessiontest.WantRows(j, got, rows)
}

func (j *job) wantError(script, part string) {
	j.Helper()
	if _, err := j.run(script); !strings.Contains(fmt.Sprint(err), part) {
		j.Fatalf("got %v, want %q\nin %s", err, part, script)
	}
}

func (j *job) wantOnServer(sql string, rows ...string) {
	j.Helper()
	sessiontest.WantRows(j, j.db.Run(sql), rows)
}

// stream adds a file of CSV, and returns the script that writes all files.
func (j *job) stream(csv, options, query string) string {
	j.files++
	sessiontest.AddFile(j, filepath.Join(j.dir, "in"), j.files, csv)
	return fmt.Sprintf(`CREATE TABLE src (k STRING, n INT) USING csv OPTIONS (path '%s/in');
		CREATE STREAMING TABLE t PG(dbtable 't', trigger 'availableNow', checkpointLocation '%[1]s/checkpoint'%s) AS %s`, j.dir, options, query)
}

const copyAll = "SELECT * FROM STREAM src"

func TestRealTypesAreRead(t *testing.T) {
	j := newJob(t)
	j.db.Run(`CREATE TABLE "Odd ""t" (b bool, s int2, i int4, l int8, f float4, d float8, n numeric(5,2), u numeric, c char(3), "x; y" text, bin bytea,
		day date, tz timestamptz, wall timestamp, id uuid, doc jsonb, ns numeric(3,1)[], ts text[], walls timestamp[]);
		INSERT INTO "Odd ""t" VALUES (true, -2, -3, -4, 1.5, 'NaN', -1.25, 0.5, 'a', 'å', '\x00ff', '1969-12-31', '2024-07-01 10:00:00.123Z', '2024-07-01 10:00',
		'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a":1}', '{1.5,NULL}', '{"",b}', '{2024-01-01 10:00}');
		INSERT INTO "Odd ""t" (day, ts) VALUES ('infinity', '{}')`)
	const table = `CREATE TABLE t %s PG(dbtable '"Odd ""t"' %s); SELECT %s FROM t`
	j.want(fmt.Sprintf(table, "", "", "*"), `{"day":"9999-12-31","ts":[]}`,
		`{"b":true,"s":-2,"i":-3,"l":-4,"f":1.5,"d":"NaN","n":-1.25,"u":0.500000000000000000,"c":"a  ","x; y":"å","bin":"AP8=","day":"1969-12-31",`+
			`"tz":"2024-07-01T12:00:00.123+02:00","wall":"2024-07-01T10:00:00.000+02:00","id":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11","doc":"{\"a\": 1}",`+
			`"ns":[1.5,null],"ts":["","b"],"walls":["2024-01-01T10:00:00.000+01:00"]}`)
	j.want(fmt.Sprintf(table, "", ", preferTimestampNTZ 'true'", "max(wall) AS w, count(*) AS n"), `{"w":"2024-07-01T10:00:00.000","n":2}`)
	j.want(fmt.Sprintf(table, "(S BIGINT, n STRING)", "", "*"), `{"S":-2,"n":"-1.25"}`, `{}`)
	j.wantError(fmt.Sprintf(table, "(nope INT)", "", "*"), "no column nope")
	j.wantError(`CREATE TABLE t PG(query 'SELECT 1e30::numeric AS n;'); SELECT * FROM t`, "does not fit DECIMAL(38,18)")
	j.wantError(`CREATE TABLE t PG(dbtable 't; DROP TABLE t'); SELECT * FROM t`, "must be a table's name")
	j.wantError(`CREATE TABLE t PG(dbtable 'missing'); SELECT * FROM t`, "Check the option dbtable")
	j.wantError(`CREATE TABLE t PG(query 'SELECT pg_sleep(3) AS s', queryTimeout '1'); SELECT * FROM t`, "queryTimeout")
}

func TestRealValuesSurviveTheRoundTrip(t *testing.T) {
	j := newJob(t)
	const values = `SELECT true AS b, 1Y AS y, -9223372036854775807L AS l, float('-inf') AS f, 1e-300 AS d, -0.001 AS n, '\\N\t\n\r\\.\'"' AS ` + "`a\"b`" + `, '' AS e,
		x'005c' AS bin, date'-0043-03-15' AS day, timestamp'1800-01-01 00:00:00.000001' AS tz, timestamp_ntz'2024-03-31 02:30:00' AS wall,
		array('NULL', null, '"\\,{') AS ts, array(x'00') AS bins, array(1.5) AS ns, int(null) AS nothing`
	j.want(`CREATE TABLE t PG(dbtable 'T') AS ` + values)
	j.want(`CREATE TABLE t PG(dbtable 't', preferTimestampNTZ 'true'); SELECT count(*) AS n FROM (SELECT * FROM t INTERSECT `+values+")", `{"n":1}`)
	j.wantOnServer(`SELECT day, wall, ts[2] IS NULL FROM t`, "0044-03-15 BC|2024-03-31 02:30:00|t")
	j.wantError(`CREATE TABLE t PG(dbtable 't') AS SELECT 1 AS n`, "ALREADY_EXISTS")
	j.want(`CREATE OR REPLACE TABLE t PG(dbtable 't') AS SELECT 1 AS n; INSERT INTO t VALUES (2)`)
	j.wantError(`CREATE TABLE t PG(dbtable 't'); INSERT OVERWRITE t SELECT 1 div (id - 5) FROM range(9)`, "DIVIDE_BY_ZERO")
	j.wantOnServer("SELECT * FROM t", "1", "2")
	j.want(`CREATE TABLE t PG(dbtable 't', truncate 'true'); INSERT OVERWRITE t SELECT n + 10 FROM t`)
	j.wantOnServer("SELECT * FROM t", "11", "12")
	j.wantError(`CREATE TABLE u PG(dbtable 'u') AS SELECT map(1, 2) AS m`, "to_json")
	j.wantError(`CREATE TABLE u PG(dbtable 'u') AS SELECT array(string(x'00')) AS s`, "zero byte")
	j.wantOnServer("SELECT tablename FROM pg_tables WHERE schemaname = current_schema", "t")
}

func TestRealPartitionsAndPushdown(t *testing.T) {
	j := newJob(t)
	j.db.Run(`CREATE TABLE t AS SELECT nullif(i, 50)::int2 AS i, date '2024-01-01' + i AS day, timestamp '2024-01-01' + i * interval '1 h' AS at, 'n''' || i AS s FROM generate_series(0, 99) i;
		CREATE VIEW mined AS SELECT i, s, 1 / (i - 7) AS mine FROM t`)
	for _, by := range [][3]string{{"I", "10", "90"}, {"i", "-9223372036854775808", "9223372036854775807"}, {"i", "3", "4"}, {"day", "2024-01-05", "2024-02-01"}, {"at", "2024-01-02 03:00", "2024-01-04"}} {
		j.want(fmt.Sprintf(`CREATE TABLE t PG(dbtable '(SELECT * FROM t) AS x', partitionColumn '%s', lowerBound '%s', upperBound '%s', numPartitions '7');
			SELECT count(*) AS n, count(DISTINCT s) AS d FROM t; SELECT i FROM t WHERE day BETWEEN '2024-01-02' AND '2024-01-04' AND s IN ('n\'1', 'n\'3', 'x\0') AND at > '2024-01-01 02:00'`,
			by[0], by[1], by[2]), `{"n":100,"d":100}`, `{"i":3}`)
	}
	// The server fails on the column mine of row 7, unless it is spared the column or the row.
	const mined = "CREATE TABLE t PG(dbtable 'mined' %s); SELECT %s"
	j.want(fmt.Sprintf(mined, "", "count(s) AS n FROM t"), `{"n":100}`)
	j.want(fmt.Sprintf(mined, "", `mine FROM t WHERE s = 'n\'8' UNION ALL SELECT max(mine) FROM t WHERE i > 7S`), `{"mine":1}`, `{"mine":1}`)
	j.wantError(fmt.Sprintf(mined, ", pushDownPredicate 'false'", "mine FROM t WHERE i > 7S"), "division by zero")
	j.wantError(fmt.Sprintf(mined, ", partitionColumn 'i'", "* FROM t"), "all of the options")
}

func TestRealAppendKeepsRowsThatTheServerRefuses(t *testing.T) {
	j := newJob(t)
	j.db.Run(`CREATE TABLE t (serial serial, "K" text, n bigint CONSTRAINT small CHECK (n < 10), at timestamp)`)
	const query = "SELECT *, timestamp'2024-07-01 10:00:00' AS at FROM STREAM src"
	j.wantError(j.stream("a,1", "", "SELECT n AS m FROM STREAM src"), "no column m")
	j.want(j.stream("b,2", "", query))
	j.wantError(j.stream("c,3\nd,40", "", query), "Batch 1 has committed")
	j.wantOnServer(`SELECT "K", n, at FROM t`, "a|1|2024-07-01 10:00:00", "b|2|2024-07-01 10:00:00")
	j.db.Run("ALTER TABLE t DROP CONSTRAINT small")
	j.want(j.stream("e,5", "", copyAll))
	j.wantOnServer(`SELECT "K", at IS NULL FROM t`, "a|f", "b|f", "c|f", "d|f", "e|t")
}

func TestRealUpsert(t *testing.T) {
	j := newJob(t)
	const options, totals = ", upsertKeys 'K', outputMode 'update'", "SELECT k, sum(n) AS n FROM STREAM src GROUP BY k"
	j.wantError(j.stream("a,1\nb,2", ", outputMode 'update'", totals), "upsertKeys")
	j.want(j.stream("a,3", options, totals))
	j.want(j.stream("b,5\nc,1", options, totals))
	j.wantOnServer("SELECT * FROM t", "a|4", "b|7", "c|1")
	j.wantError(j.stream(",1", options, totals), "null in k")
	j.want("CREATE TABLE t PG(dbtable 't', upsertKeys 'k'); INSERT INTO t VALUES ('a', 9), ('d', 2), ('a', 8)")
	j.wantOnServer("SELECT * FROM t", "a|8", "b|7", "c|1", "d|2")
	j.wantError("CREATE TABLE t PG(dbtable 't', upsertKeys 'n'); INSERT INTO t VALUES ('x', 1)", "need a unique index")
}

// The server has room for some thousands of locks, and a batch may have as many files.
func TestRealUpsertTakesNoLocksForEachFile(t *testing.T) {
	j := newJob(t)
	j.db.Run(`CREATE TABLE t (k bigint PRIMARY KEY, locks bigint);
		CREATE FUNCTION count_locks() RETURNS trigger LANGUAGE plpgsql AS
		'BEGIN NEW.locks := (SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid()); RETURN NEW; END';
		CREATE TRIGGER counting BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION count_locks()`)
	j.want(fmt.Sprintf("CREATE TABLE src USING `rate-micro-batch` OPTIONS (rowsPerBatch '100', numPartitions '100');"+
		"CREATE STREAMING TABLE t PG(dbtable 't', upsertKeys 'k', trigger 'once', checkpointLocation '%s') AS SELECT value AS k FROM STREAM src", j.dir))
	j.wantOnServer("SELECT count(*), count(*) FILTER (WHERE locks >= 100) FROM t", "100|0")
}

func TestRealJoinSeesTheTableAsItIsAtEachBatch(t *testing.T) {
	j := newJob(t)
	j.db.Run("CREATE TABLE t (k text, n bigint); INSERT INTO t VALUES ('a', 1)")
	for range 3 {
		j.stream("a,0", "", "")
	}
	j.want(fmt.Sprintf(`CREATE TABLE src (k STRING, n INT) USING csv OPTIONS (path '%s/in', maxFilesPerTrigger '1'); CREATE TABLE known PG(query 'SELECT k, max(n) AS n FROM t GROUP BY k');
		CREATE STREAMING TABLE t PG(dbtable 't', trigger 'availableNow', checkpointLocation '%[1]s/checkpoint') AS SELECT k, known.n + 1 AS n FROM STREAM src JOIN known USING (k)`, j.dir))
	j.wantOnServer("SELECT n FROM t", "1", "2", "3", "4")
}

// cutter passes bytes on, and drops the connection once: just before or after a commit reaches the server.
type cutter struct {
	commits atomic.Int32 // to let through first
	after   bool
}

func (c *cutter) listen(t *testing.T, server string) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go c.pass(client, server)
		}
	}()
	return listener
}

func (c *cutter) pass(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server) }()
	buffer := make([]byte, 1<<16)
	for n, err := client.Read(buffer); err == nil; n, err = client.Read(buffer) {
		if strings.HasSuffix(string(buffer[:n]), "COMMIT\x00") && c.commits.Add(-1) == -1 {
			if client.Close(); !c.after {
				return
			}
		}
		_, _ = server.Write(buffer[:n])
	}
}

func TestRealEachCommitIsCutInTurn(t *testing.T) {
	j := newJob(t)
	server, want := j.db.Address, []string(nil)
	for i := range 4 {
		c := &cutter{after: i%2 == 0}
		c.commits.Store(int32(i / 2))
		listener := c.listen(t, server)
		j.db.Address, want = listener.Addr().String(), append(want, fmt.Sprint(i))
		j.want(j.stream(fmt.Sprint("a,", i), "", copyAll))
		if j.wantOnServer("SELECT n FROM t", want...); c.commits.Load() >= 0 {
			t.Fatal("nothing was cut")
		}
		listener.Close()
	}
	j.wantError(j.stream("a,4", ", retryTimeout '0'", copyAll), "PostgreSQL at "+j.db.Address)
	j.db.Address = server
	j.want(j.stream("a,5", "", copyAll))
	j.wantOnServer("SELECT n FROM t", append(want, "4", "5")...)
}

func TestRealPasswordsNeverShow(t *testing.T) {
	j := newJob(t)
	password := j.db.Password
	script := strings.Replace(j.stream("a,1", "", copyAll), "PG(", fmt.Sprintf(
		"USING jdbc OPTIONS (url 'jdbc:postgresql://%s/%s?currentSchema=%s&user=%s&password=%s', ", j.db.Address, j.db.Name, j.db.Schema, j.db.User, password), 1)
	shown, err := j.run(script + "; CREATE TABLE u PG(dbtable 't'); EXPLAIN EXTENDED SELECT * FROM u; DESCRIBE TABLE EXTENDED u")
	if err != nil {
		t.Fatal(err)
	}
	j.db.Password += "x"
	_, err = j.run(j.stream("a,2", "", copyAll))
	if !strings.Contains(fmt.Sprint(err), j.db.Address) || !strings.Contains(fmt.Sprint(err), "Check the options user and password") {
		t.Errorf("got %v", err)
	}
	stored, _ := filepath.Glob(j.dir + "/checkpoint/*/*")
	for _, path := range append(stored, j.dir+"/checkpoint/identity") {
		text, _ := os.ReadFile(path)
		shown = append(shown, string(text))
	}
	for _, text := range append(shown, fmt.Sprint(err), j.app.Log.Take(), fmt.Sprint(j.db.Run("TABLE gnista_markers"))) {
		if strings.Contains(text, password) || len(stored) == 0 {
			t.Errorf("the password shows in: %s", text)
		}
	}
}

func TestBadURLsAreRefusedUnseen(t *testing.T) {
	app := sessiontest.Start(t, "local[1]", nil)
	listener := (&cutter{}).listen(t, "")
	listener.Close()
	for _, url := range []string{
		"jdbc:mysql://HOST/db?password=hunter2", "jdbc:postgresql://ada:hunter2@HOST/db", "jdbc:postgresql://HOST/db;password=hunter2",
		"jdbc:postgresql://HOST/db?password=a&hunter2", "jdbc:postgresql://HOST/db?password=hunter2%", "jdbc:postgresql://HOST/db?password=hunter2&sslmode=x",
		"jdbc:postgresql://HOST/db?password=hunter2",
	} {
		url = strings.Replace(url, "HOST", listener.Addr().String(), 1)
		_, err := app.Run(t.Context(), nil, "CREATE TABLE t USING jdbc OPTIONS (url '"+url+"', dbtable 't', retryTimeout '0'); SELECT * FROM t")
		if text := fmt.Sprint(err) + app.Log.Take(); !strings.Contains(text, "option url") || strings.Contains(text, "hunter2") {
			t.Errorf("%s gave %s", url, text)
		}
	}
}
