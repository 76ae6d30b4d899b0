package socket_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/sessiontest"
)

// serve sends text to the first client, and returns the options that reach it.
func serve(t *testing.T, text string) (net.Listener, string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		if connection, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(connection, text)
			connection.Close()
		}
	}()
	return listener, fmt.Sprintf("host '127.0.0.1', port '%d'", listener.Addr().(*net.TCPAddr).Port)
}

func script(options, checkpoint, columns string) string {
	return fmt.Sprintf(`CREATE TABLE lines USING socket OPTIONS (%s);
		CREATE STREAMING TABLE shown USING console OPTIONS (format 'json', trigger 'availableNow', checkpointLocation '%s') AS SELECT %s FROM STREAM lines`,
		options, checkpoint, columns)
}

func TestLinesAsPeopleSendThem(t *testing.T) {
	app := sessiontest.Start(t, "local[2]", nil)
	_, options := serve(t, "\ufeffone\r\n\nt\xffo\nlast")
	got := app.MustRun(t, nil, script(options+", includeTimestamp 'true'", t.TempDir(), "value, if(timestamp > timestamp'2020-01-01', null, 0) AS old"))
	sessiontest.WantRows(t, got, []string{`{"value":"one"}`, `{"value":""}`, `{"value":"t�o"}`, `{"value":"last"}`})
}

func TestAPlannedBatchReplaysWithoutTheServersHelp(t *testing.T) {
	app, checkpoint := sessiontest.Start(t, "local[2]", nil), t.TempDir()
	listener, options := serve(t, "1\n0\n")
	if _, err := app.Run(t.Context(), nil, script(options, checkpoint, "1 / int(value) AS n")); !strings.Contains(fmt.Sprint(err), "DIVIDE_BY_ZERO") {
		t.Fatal(err)
	}
	go func() {
		if connection, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(connection, "2\n")
			connection.Close()
		}
	}()
	sessiontest.WantRows(t, app.MustRun(t, nil, script(options, checkpoint, "int(value) AS n")), []string{`{"n":1}`, `{"n":0}`, `{"n":2}`})
}

func TestErrors(t *testing.T) {
	app := sessiontest.Start(t, "local[2]", nil)
	_, long := serve(t, strings.Repeat("x", 2<<20))
	listener, down := serve(t, "")
	listener.Close()
	for options, want := range map[string]string{
		long: "SOCKET_LINE_TOO_LONG", down + ", connectTimeoutMs '50'": "cannot connect to " + listener.Addr().String(), "host '127.0.0.1'": "host and port",
	} {
		if rows, err := app.Run(t.Context(), nil, script(options, t.TempDir(), "*")); !strings.Contains(fmt.Sprint(err), want) || len(rows) > 0 {
			t.Errorf("got %v and %d rows, want %s", err, len(rows), want)
		}
	}
}
