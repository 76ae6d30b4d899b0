package avro_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/format/avro"
	"github.com/gnista-io/gnista/internal/manualtest"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sessiontest"
	"github.com/gnista-io/gnista/internal/vector"
)

func wantFailure(t *testing.T, app *sessiontest.App, c conf.Conf, script string, words ...string) string {
	t.Helper()
	_, err := app.Run(t.Context(), c, script)
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want an error that says %q", err, word)
		}
	}
	return err.Error()
}

const everyType = `SELECT id, id = 1 AS flag, 1.5F AS f, 'år' AS s, X'00ff' AS raw, -12.345 AS price, DATE'1960-02-29' AS day,
	TIMESTAMP'1969-12-31 23:59:59.999999' AS at, TIMESTAMP_NTZ'2024-01-02 03:04:05' AS wall, array(1, NULL) AS list,
	map('a', named_struct('x', nullif(id, 1))) AS nested, if(id = 1, NULL, named_struct('long', 2L)) AS inner FROM range(5000)`

func TestEveryTypeSurvivesAFileAndAValue(t *testing.T) {
	app := sessiontest.Start(t, "local[2]", nil)
	want := app.MustRun(t, nil, everyType)
	for _, codec := range []string{"uncompressed", "snappy", "deflate", "zstandard", "xz"} {
		c := conf.Conf{"dir": filepath.Join(t.TempDir(), "out"), "codec": codec}
		sessiontest.WantRows(t, app.MustRun(t, c,
			"CREATE TABLE t USING avro OPTIONS (path '${dir}', compression '${codec}') AS "+everyType+"; SELECT * FROM avro.`${dir}`"), want)
	}
}

// The bytes follow from Avro's specification: zigzag numbers, a length before text, a branch's index before its value.
func TestValuesHaveAvrosBytes(t *testing.T) {
	const schema = `'{"type":"record","name":"r","fields":[{"name":"n","type":"long"},{"name":"u","type":["null","string","int"]},
		{"name":"e","type":{"type":"enum","name":"e","symbols":["a","b"]}}]}'`
	app := sessiontest.Start(t, "local[1]", nil)
	sessiontest.WantRows(t, app.MustRun(t, nil, `
		SELECT hex(to_avro(named_struct('n', -65, 'u', 'hi', 'e', 'b'), `+schema+`)) AS v;
		SELECT from_avro(X'02040600', `+schema+`) AS v;
		SELECT hex(to_avro(from_avro(X'02040600', `+schema+`), `+schema+`)) AS v;
		SELECT from_avro(X'02', `+schema+`, map('mode', 'PERMISSIVE')) AS v`),
		[]string{`{"v":"81010204686902"}`, `{"v":{"n":1,"u":{"member1":3},"e":"a"}}`, `{"v":"02040600"}`, `{"v":{}}`})
	wantFailure(t, app, nil, "SELECT from_avro(X'0000000001020000', "+schema+")", "MALFORMED_AVRO_MESSAGE", "schema.registry.url")
	wantFailure(t, app, nil, "SELECT to_avro(named_struct('n', 'x'), "+schema+")", "n is STRING", "Cast it to BIGINT")
	wantFailure(t, app, nil, "SELECT to_avro(named_struct('n', 1, 'u', NULL, 'e', 'c'), "+schema+")", "does not fit")
	wantFailure(t, app, nil, `SELECT from_avro(X'00', '{"type":"record","name":"r","fields":[{"name":"next","type":["null","r"]}]}')`, "contains itself")
}

func TestOutsideFilesAgreeWithTheirParquetTwins(t *testing.T) {
	data := os.Getenv("GNISTA_DATA")
	files, _ := filepath.Glob(filepath.Join(data, "avro", "*.avro"))
	if data == "" || len(files) == 0 {
		t.Skip("GNISTA_DATA does not name the folder of outside data")
	}
	app := sessiontest.Start(t, "local[1]", conf.Conf{"data": data})
	for _, file := range files {
		if rows := app.MustRun(t, nil, "SELECT * FROM avro.`"+file+"`"); len(rows) == 0 {
			t.Errorf("%s has no rows", file)
		}
	}
	for name, twin := range map[string]string{
		"alltypes_plain": "", "alltypes_plain.bzip2": "alltypes_plain", "alltypes_plain.xz": "alltypes_plain", "alltypes_plain.zstandard": "alltypes_plain",
		"alltypes_dictionary": "", "binary": "", "datapage_v2.snappy": "", "fixed_length_decimal": "", "int32_decimal": "", "int64_decimal": "",
		"list_columns": "", "nested_lists.snappy": "", "nonnullable.impala": "", "nulls.snappy": "", "single_nan": "",
	} {
		t.Run(name, func(t *testing.T) {
			sessiontest.WantRows(t, app.MustRun(t, nil, "SELECT * FROM avro.`${data}/avro/"+name+".avro`"),
				app.MustRun(t, nil, "SELECT * FROM parquet.`${data}/parquet/"+cmp.Or(twin, name)+".parquet`"))
		})
	}
}

func TestADamagedFileOrAWrongTypeIsNamed(t *testing.T) {
	app, dir := sessiontest.Start(t, "local[1]", nil), filepath.Join(t.TempDir(), "out")
	c := conf.Conf{"dir": dir}
	app.MustRun(t, c, "CREATE TABLE t USING avro OPTIONS (path '${dir}') AS SELECT id FROM range(99)")
	files, _ := filepath.Glob(filepath.Join(dir, "*.avro"))
	wantFailure(t, app, c, "CREATE TABLE t (id INT) USING avro OPTIONS (path '${dir}'); SELECT * FROM t", files[0], "id is BIGINT")
	whole, err := os.ReadFile(files[0])
	for _, damaged := range [][]byte{whole[:len(whole)-20], bytes.Replace(whole, []byte{4, 0, 6}, []byte{4, 0, 8}, 1), []byte("id\n1\n")} {
		if err = errors.Join(err, os.WriteFile(files[0], damaged, 0o644)); err != nil {
			t.Fatal(err)
		}
		wantFailure(t, app, c, "SELECT * FROM avro.`${dir}`", files[0], "damaged")
	}
}

// fakeRegistry numbers schemas from 1, under one subject, for the user ann. It answers every third request with a failure.
type fakeRegistry struct {
	mu       sync.Mutex
	schemas  []string
	requests int
}

func (f *fakeRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	reply := func(status int, body map[string]any) { w.WriteHeader(status); _ = json.NewEncoder(w).Encode(body) }
	var sent struct{ Schema string }
	_ = json.NewDecoder(r.Body).Decode(&sent)
	id := slices.Index(f.schemas, sent.Schema) + 1
	if _, err := fmt.Sscanf(r.URL.Path, "/schemas/ids/%d", &id); err != nil && strings.HasSuffix(r.URL.Path, "/latest") {
		id = len(f.schemas)
	}
	f.requests++
	switch _, password, _ := r.BasicAuth(); {
	case password != "hunter2":
		reply(http.StatusUnauthorized, nil)
	case f.requests%3 == 0:
		reply(http.StatusServiceUnavailable, nil)
	case id == 0 && r.URL.Path == "/subjects/t-value/versions":
		f.schemas = append(f.schemas, sent.Schema)
		reply(http.StatusOK, map[string]any{"id": len(f.schemas)})
	case id == 0 || id > len(f.schemas):
		reply(http.StatusNotFound, map[string]any{"error_code": 40403})
	default:
		reply(http.StatusOK, map[string]any{"id": id, "schema": f.schemas[id-1]})
	}
}

func TestConfluentFramingFollowsEachValuesSchema(t *testing.T) {
	server := httptest.NewServer(&fakeRegistry{})
	defer server.Close()
	credentials := filepath.Join(t.TempDir(), "credentials")
	if err := os.WriteFile(credentials, []byte("ann:hunter2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	app := sessiontest.Start(t, "local[1]", nil)
	c := conf.Conf{"at": fmt.Sprintf("'schema.registry.url', '%s', 'subject', 't-value'", server.URL), "login": "'basic.auth.user.info.file', '" + credentials + "'"}
	sessiontest.WantRows(t, app.MustRun(t, c, `
		SELECT hex(to_avro(named_struct('n', 1), '{"type":"record","name":"r","fields":[{"name":"n","type":"int"}]}', map(${at}, ${login}))) AS v;
		SELECT hex(to_avro(named_struct('n', 2, 's', 'x'),
			'{"type":"record","name":"r","fields":[{"name":"n","type":"long"},{"name":"s","type":"string","default":"none"}]}', map(${at}, ${login}))) AS v;
		SELECT from_avro(v, NULL, map(${at}, ${login}, 'mode', 'PERMISSIVE')) AS v FROM VALUES (X'000000000102'), (X'0000000002040278'), (X'000000000902') t(v)`),
		[]string{`{"v":"000000000102"}`, `{"v":"0000000002040278"}`, `{"v":{"n":1,"s":"none"}}`, `{"v":{"n":2,"s":"x"}}`, `{"v":{}}`})

	// A registry that fails is never taken for a bad value.
	const lenient = `SELECT from_avro(X'000000000702', '"int"', map(${at}, 'mode', 'PERMISSIVE'))`
	wantFailure(t, app, c, lenient, server.URL, "401", "basic.auth.user.info.file")
	server.Close()
	wantFailure(t, app, c, lenient, server.URL, "refused")
	if text := wantFailure(t, app, nil, `SELECT from_avro(X'00', '"int"', map('schema.registry.url', 'http://ann:hunter2@127.0.0.1'))`, "without a password"); strings.Contains(text, "hunter2") {
		t.Error(text)
	}
}

func FuzzDecoder(f *testing.F) {
	f.Add(`{"type":"record","name":"r","fields":[{"name":"a","type":["null","int",{"type":"map","values":{"type":"array","items":"bytes"}}]}]}`, []byte{2, 2})
	f.Add(`{"type":"bytes","logicalType":"decimal","precision":3,"scale":1}`, []byte{4, 127, 255})
	f.Add(`[{"type":"int","logicalType":"date"},{"type":"fixed","name":"f","size":12,"logicalType":"duration"}]`, []byte{0, 1})
	f.Fuzz(func(t *testing.T, schema string, data []byte) {
		d, err := avro.NewDecoder(schema, option.Values{})
		if err != nil {
			return
		}
		b := vector.NewBuilder(d.Type, 1)
		if err := d.Decode(b, data); (err == nil) != (b.Len() == 1) {
			t.Errorf("%d rows and the error %v", b.Len(), err)
		}
	})
}

func TestTheManualListsEveryOption(t *testing.T) {
	manualtest.Generated(t, "../../../docs/avro.md", "\n"+avro.Values.Options.Table())
}
