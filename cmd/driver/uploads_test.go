package main

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gnista-io/gnista/internal/storage/s3/s3test"
)

func TestUploadsOfDeadJobs(t *testing.T)     { testUploadsOfDeadJobs(t, s3test.Fake(t)) }
func TestRealUploadsOfDeadJobs(t *testing.T) { testUploadsOfDeadJobs(t, s3test.Real(t)) }

func testUploadsOfDeadJobs(t *testing.T, server *s3test.Server) {
	want := func(succeeds bool, part string, args ...string) string {
		t.Helper()
		for key, value := range server.Conf() {
			args = append(args, "--conf", key+"="+value)
		}
		said, err := exec.CommandContext(t.Context(), "driver", args...).CombinedOutput()
		if text := string(said); (err == nil) != succeeds || !strings.Contains(text, part) || strings.Contains(text, s3test.SecretKey) {
			t.Fatalf("%v: got %v and %s, want %q", args[:2], err, text, part)
		}
		return string(said)
	}
	out := server.Path(server.Bucket)
	server.Put(t, "in/a", `{"n":1}`)
	tables := "CREATE TABLE i (n INT) USING json OPTIONS (path '" + server.Path("in") + "'); CREATE TABLE o (n INT) USING json OPTIONS (path '" + out + "');"
	for _, c := range []struct{ kind, script, done string }{
		{"batch, committing", "INSERT INTO o SELECT * FROM i", "is undone"},
		{"stream", "CREATE STREAMING TABLE s USING json OPTIONS (path '" + out + "', checkpointLocation '" + server.Path("checkpoint") +
			"', trigger 'once') AS SELECT * FROM STREAM i", "aborted 1 uploads"},
	} {
		var down atomic.Bool
		server.Intercept(func(r *http.Request) s3test.Fault { // from the first completion on
			if down.CompareAndSwap(false, r.Method == http.MethodPost && r.URL.Query().Has("uploadId")); down.Load() {
				return s3test.Refused
			}
			return s3test.None
		})
		want(false, server.Endpoint, "run", "-e", tables+c.script)
		server.Intercept(nil)
		var listed struct{ Job, Kind, Upload string }
		if err := json.Unmarshal([]byte(want(true, out+"/part-", "uploads", "list", out, "--format", "json")), &listed); err != nil || listed.Kind != c.kind {
			t.Fatalf("listed %v, %v", listed, err)
		}
		want(false, "no job other", "uploads", "abort", out, listed.Job, "other", "--force")
		abort := []string{"uploads", "abort", out, listed.Job}
		if c.kind == "stream" {
			want(false, "--force", abort...)
			abort = append(abort, "--force")
		}
		want(true, c.done, abort...)
		if uploads, notes := server.Uploads(t, server.Bucket), server.Objects(t, server.Bucket+"/_pending"); len(uploads)+len(notes) > 0 {
			t.Fatalf("left behind: %v, %v", uploads, notes)
		}
	}
	want(false, "is not on S3", "uploads", "list", t.TempDir())
}
