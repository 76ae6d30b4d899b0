package file

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/storage/s3/s3test"
	"github.com/gnista-io/gnista/internal/vector"
)

// s3Place is an output folder on S3.
type s3Place struct {
	*place
	*s3test.Server
	root string // the folder's key, with a slash
}

type starter func(testing.TB) *s3test.Server

func newS3Place(t *testing.T, server *s3test.Server, name, committer, conflict string) *s3Place {
	server.Lighten(t)
	p := &s3Place{&place{T: t}, server, server.Bucket + "/" + name + "/"}
	p.env.Logger = slog.New(slog.NewTextHandler(&p.log, nil))
	p.env.Conf = server.Conf().With(conf.Conf{
		conf.SessionTimeZone.Key: "UTC", conf.S3Committer.Key: committer, conf.S3ConflictMode.Key: conflict, conf.S3Retries.Key: "1",
	})
	return p
}

func (p *s3Place) job(owner string, mode connector.Mode, streaming bool, options ...string) connector.Target {
	target := p.target(mode, streaming, options...)
	target.Owner, target.Table.Options["path"] = owner, p.Path(p.root)
	return target
}

// batchWrite does what the engine does. Its rows have n, and a losing attempt has n+100.
func (p *s3Place) batchWrite(target connector.Target, n int64, keys ...any) error {
	sink, _, err := p.claim(p.Context(), target)
	if err != nil {
		return err
	}
	var pending connector.Pending
	if _, err = p.attempt(p.Context(), target, connector.Attempt{Batch: n + 100}, keys[0]); err == nil {
		pending, err = p.attempt(p.Context(), target, connector.Attempt{Batch: n}, keys...)
	}
	if err == nil {
		err = sink.Publish(p.Context(), 0, []connector.Pending{nil, pending})
	}
	return errors.Join(err, sink.Sweep(p.Context()))
}

// rows returns what a plain listing shows, as in "a1 b2".
func (p *s3Place) rows() string {
	var rows []string
	for key, content := range p.Objects(p, p.root) {
		if !strings.HasPrefix(key, "_") {
			rows = append(rows, strings.TrimPrefix(path.Dir(key), "k=")+strings.Trim(content, "{}\"n:\n"))
		}
	}
	slices.Sort(rows)
	return strings.Join(rows, " ")
}

func (p *s3Place) wantClean(when string) {
	p.Helper()
	if notes, uploads := p.Objects(p, p.root+stagingPrefix), p.Uploads(p, p.root); len(notes)+len(uploads) > 0 {
		p.Fatalf("%s: left behind %v and the uploads %v", when, slices.Collect(maps.Keys(notes)), uploads)
	}
}

func (p *s3Place) abortJobs() (committed bool) {
	jobs, err := Jobs(p.Context(), p.Path(p.root), p.env.Conf)
	p.must(err)
	for _, job := range jobs {
		committed, err = job.Abort(p.Context())
		p.must(err)
	}
	return committed
}

// faults are the ways in which one request fails. After a lasting one the job is as good as dead.
var faults = []struct {
	fault   s3test.Fault
	lasting bool
}{{s3test.AnswerLost, false}, {s3test.AnswerLost, true}, {s3test.Refused, true}}

func TestBatchWriteFailsAtEachRequest(t *testing.T)     { testBatchFaults(t, s3test.Fake) }
func TestRealBatchWriteFailsAtEachRequest(t *testing.T) { testBatchFaults(t, s3test.Real) }

// testBatchFaults gives the requests each kind of fault by turns, starting with another in each case.
func testBatchFaults(t *testing.T, start starter) {
	t.Parallel()
	for shift, c := range []struct {
		committer, conflict string
		mode                connector.Mode
		before, after       string
	}{
		{"magic", "append", connector.Append, "a1 c1", "a1 a2 b2 c1"},
		{"magic", "append", connector.Overwrite, "a1 c1", "a2 b2"},
		{"directory", "fail", connector.Append, "", "a2 b2"},
		{"directory", "append", connector.Append, "a1 c1", "a1 a2 b2 c1"},
		{"directory", "replace", connector.Append, "a1 c1", "a2 b2"},
		{"partitioned", "fail", connector.Append, "c1", "a2 b2 c1"},
		{"partitioned", "append", connector.Append, "a1 c1", "a1 a2 b2 c1"},
		{"partitioned", "replace", connector.Append, "a1 c1", "a2 b2 c1"},
	} {
		t.Run(fmt.Sprint(c.committer, " ", c.conflict, " ", c.mode), func(t *testing.T) {
			t.Parallel()
			server := start(t)
			for n, fired := 0, true; fired; n++ {
				f := faults[(n+shift)%len(faults)]
				p, when := newS3Place(t, server, fmt.Sprint(n), c.committer, c.conflict), fmt.Sprint("request ", n, f)
				for row := range strings.FieldsSeq(c.before) {
					p.Put(t, p.root+"k="+row[:1]+"/old.json", `{"n":1}`)
				}
				heal := p.FailAt(n, f.fault, f.lasting)
				err := p.batchWrite(p.job("job", c.mode, false), 2, "a", "b")
				if fired = heal(); !fired || !f.lasting {
					p.must(err)
					p.wantClean(when)
				}
				p.checkOutcome(when, err, c.before, c.after)
			}
		})
	}
}

// checkOutcome holds a write to all or nothing, once its uploads have been aborted.
func (p *s3Place) checkOutcome(when string, err error, before, after string) {
	p.Helper()
	found := p.rows()
	_, marked := p.Objects(p, p.root+successName)[""]
	interrupted := err != nil && strings.Contains(err.Error(), "driver uploads abort")
	if (marked || err == nil) && found != after || err != nil && !interrupted && found != before {
		p.Fatalf("%s: found %q, with _SUCCESS %v, after %v", when, found, marked, err)
	}
	want := before
	if p.abortJobs() || err == nil {
		want = after
	}
	if _, marked = p.Objects(p, p.root+successName)[""]; p.rows() != want || marked != (want == after) {
		p.Fatalf("%s: got %q, with _SUCCESS %v, want %q, after %v", when, p.rows(), marked, want, err)
	}
	p.wantClean(when)
}

func (p *s3Place) stream(epoch int64, committed *[]connector.Pending) error {
	target := p.job("owner", connector.Append, true)
	target.Epoch = epoch
	return p.runAs(p.Context(), target, committed)
}

func TestStreamingSinkFailsAtEachRequest(t *testing.T)     { testStreamFaults(t, s3test.Fake) }
func TestRealStreamingSinkFailsAtEachRequest(t *testing.T) { testStreamFaults(t, s3test.Real) }

func testStreamFaults(t *testing.T, start starter) {
	t.Parallel()
	for shift, committer := range []string{"magic", "directory", "partitioned"} {
		t.Run(committer, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			for n, fired := 0, true; fired; n++ {
				p, f := newS3Place(t, server, fmt.Sprint(n), committer, "replace"), faults[(n+shift)%len(faults)]
				var committed []connector.Pending
				heal := p.FailAt(n, f.fault, f.lasting)
				err := p.stream(0, &committed)
				if fired = heal(); err != nil && !f.lasting || len(strings.Fields(p.rows())) > 2*len(committed) {
					t.Fatalf("request %d: %q shows after %d commits and %v", n, p.rows(), len(committed), err)
				}
				p.must(p.stream(1, &committed))
				p.want(p.rows(), "a0 a1 b0 b1")
				p.want(p.read(*p.job("", "", false).Table), `{"n":0,"k":"a"} {"n":0,"k":"b"} {"n":1,"k":"a"} {"n":1,"k":"b"}`)
				p.wantClean(fmt.Sprint("request ", n))
			}
		})
	}
}

func TestS3Scenarios(t *testing.T)     { testS3Scenarios(t, s3test.Fake) }
func TestRealS3Scenarios(t *testing.T) { testS3Scenarios(t, s3test.Real) }

func testS3Scenarios(t *testing.T, start starter) {
	for name, scenario := range map[string]func(*s3Place){
		"sibling jobs": siblingJobs, "frozen and dead writers": frozenAndDeadWriters, "swept while starting": sweptWhileStarting,
		"aborted while committing": abortedWhileCommitting, "lost upload": lostUpload, "conflicts": conflicts, "many parts": manyParts,
		"finished from outside": finishedFromOutside,
	} {
		for _, committer := range []string{"magic", "directory", "partitioned"} {
			t.Run(name+" "+committer, func(t *testing.T) { scenario(newS3Place(t, start(t), "out", committer, "append")) })
		}
	}
}

func (p *s3Place) writer(target connector.Target, a connector.Attempt, key string) connector.Writer {
	w, err := spec.NewWriter(p.Context(), p.env, target, a)
	p.must(err)
	p.must(w.Write(vector.BatchOf(types.OfFields(target.Table.Schema), []any{key, int32(a.ID)})))
	return w
}

func (p *s3Place) begin(target connector.Target, a connector.Attempt, key string) (connector.Sink, []connector.Pending) {
	sink, _, err := p.claim(p.Context(), target)
	p.must(err)
	pending, err := p.writer(target, a, key).Finish()
	p.must(err)
	return sink, []connector.Pending{pending}
}

// freezeAt runs act until its first request that matches. thaw lets it go on, and returns its error.
func (p *s3Place) freezeAt(matches func(*http.Request) bool, act func() error) (thaw func() error) {
	frozen, wake, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	p.Intercept(func(r *http.Request) s3test.Fault {
		if matches(r) {
			p.Intercept(nil)
			close(frozen)
			<-wake
		}
		return s3test.None
	})
	go func() { done <- act() }()
	select {
	case <-frozen:
	case err := <-done:
		p.Fatalf("it ended before the request, with %v", err)
	}
	thaw = sync.OnceValue(func() error { close(wake); return <-done })
	p.Cleanup(func() { _ = thaw() })
	return thaw
}

// Two jobs write sibling partitions; one commits and one aborts while the other is uploading.
func siblingJobs(p *s3Place) {
	dynamic := func(owner string) connector.Target {
		return p.job(owner, connector.Overwrite, false, "partitionOverwriteMode", "dynamic")
	}
	slow, pending := p.begin(dynamic("slow"), connector.Attempt{ID: 1}, "a")
	p.must(p.batchWrite(dynamic("quick"), 2, "ab"))
	failing, _ := p.begin(dynamic("failing"), connector.Attempt{ID: 3}, "a")
	p.must(failing.Sweep(p.Context()))
	if uploads := p.Uploads(p, p.root); len(uploads) != 1 || !strings.Contains(p.log.String(), "driver uploads list") {
		p.Fatalf("the uploads are %v, and the log says %s", uploads, &p.log)
	}
	p.must(slow.Publish(p.Context(), 0, pending))
	p.want(p.rows(), "a1 ab2")
	p.wantClean("at the end")
}

// A writer is frozen until its retry commits, then wakes; another dies just after it has finished.
func frozenAndDeadWriters(p *s3Place) {
	target := p.job("job", connector.Append, false)
	frozen := p.writer(target, connector.Attempt{ID: 1}, "a")
	thaw := p.freezeAt(func(r *http.Request) bool { return r.URL.Query().Has("partNumber") }, func() error {
		_, err := frozen.Finish()
		return err
	})
	p.begin(target, connector.Attempt{ID: 2}, "a")
	sink, pending := p.begin(target, connector.Attempt{ID: 3}, "a")
	p.must(sink.Publish(p.Context(), 0, pending))
	p.wantError(thaw(), "NoSuchUpload")
	p.want(p.rows(), "a3")
	p.wantClean("after the commit")

	late := p.writer(target, connector.Attempt{ID: 4}, "a")
	_, err := late.Finish()
	p.must(err)
	late.Abort()
	p.want(p.rows(), "a3")
	p.wantClean("after an abort")
}

func sweptWhileStarting(p *s3Place) {
	target := p.job("job", connector.Append, true)
	thaw := p.freezeAt(func(r *http.Request) bool { return r.URL.Query().Has("uploads") }, func() error {
		_, err := p.attempt(p.Context(), target, connector.Attempt{}, "a")
		return err
	})
	later := target
	later.Epoch = 2
	_, pending := p.begin(later, connector.Attempt{ID: 2}, "a")
	later.Epoch = 1
	sink, _, err := p.claim(p.Context(), later)
	p.must(errors.Join(err, sink.Sweep(p.Context())))
	p.wantError(thaw(), "given up")
	p.must(sink.Publish(p.Context(), 0, pending)) // the sweep has spared the later epoch
	p.want(p.rows(), "a2")
	p.wantClean("at the end")
}

func abortedWhileCommitting(p *s3Place) {
	p.Put(p, p.root+"k=a/old.json", `{"n":1}`)
	thaw := p.freezeAt(func(r *http.Request) bool { return path.Base(r.URL.Path) == verdictName }, func() error {
		return p.batchWrite(p.job("job", connector.Overwrite, false), 2, "a")
	})
	if p.want(p.rows(), "a1 a2"); p.abortJobs() {
		p.Fatal("the job is said to have committed")
	}
	p.wantError(thaw(), "aborted from outside")
	p.want(p.rows(), "a1")
	p.wantClean("at the end")
}

// Someone takes a slow driver for dead just after its verdict, and finishes its commit.
func finishedFromOutside(p *s3Place) {
	p.Put(p, p.root+"k=a/old.json", `{"n":1}`)
	thaw := p.freezeAt(func(r *http.Request) bool { return r.Method == http.MethodHead && path.Base(r.URL.Path) == planName }, func() error {
		return p.batchWrite(p.job("job", connector.Overwrite, false), 2, "a")
	})
	if !p.abortJobs() {
		p.Fatal("the job is said to be undone")
	}
	err := thaw()
	p.want(p.rows(), "a2")
	p.must(err)
	p.wantClean("at the end")
}

func lostUpload(p *s3Place) {
	sink, pending := p.begin(p.job("job", connector.Append, true), connector.Attempt{}, "a")
	p.abortJobs()
	p.wantError(sink.Publish(p.Context(), 0, pending), "rewind")
	p.want(p.read(*p.job("", "", false).Table), "")
}

func conflicts(p *s3Place) {
	p.Put(p, p.root+"k=a/old.json", `{"n":1}`)
	p.wantError(p.batchWrite(p.job("new", connector.ErrorIfExists, false), 2, "b"), "PATH_ALREADY_EXISTS")
	p.env.Conf[conf.S3ConflictMode.Key] = "fail"
	if err := p.batchWrite(p.job("fail", connector.Append, false), 2, "b", "a"); conf.S3Committer.Get(p.env.Conf) == "magic" {
		p.must(err)
		p.wantError(errors.New(p.log.String()), "conflict-mode has no effect")
	} else {
		p.wantError(err, "conflict-mode is fail")
		p.want(p.rows(), "a1")
	}
	p.must(p.batchWrite(p.job("overwrite", connector.Overwrite, false), 3, "c"))
	p.want(p.rows(), "c3")
	p.wantClean("at the end")
}

func manyParts(p *s3Place) {
	p.env.Conf[conf.S3PartSize.Key], p.env.Conf[conf.S3BufferDir.Key] = "5m", p.TempDir()
	target := p.job("job", connector.Append, false)
	target.Table.PartitionBy = nil
	long := strings.Repeat("0123456", 11<<20/7)
	sink, pending := p.begin(target, connector.Attempt{}, long)
	p.must(sink.Publish(p.Context(), 0, pending))
	var marker successMarker
	objects := p.Objects(p, p.root)
	p.must(decode(successName, []byte(objects[successName]), &marker))
	staged, err := os.ReadDir(conf.S3BufferDir.Get(p.env.Conf))
	if p.must(err); objects[string(marker.Files[0])] != `{"k":"`+long+`","n":0}`+"\n" || strings.Count(string(pending[0]), `\"`) != 2*3 || len(staged) > 0 {
		p.Fatalf("wrong content from %s, or %v left on disk", pending[0], staged)
	}
}

func TestStoredS3FormatsStillLoad(t *testing.T) {
	p := newS3Place(t, s3test.Fake(t), "out", "magic", "append")
	for key, content := range map[string]string{
		"k=a/old.json": `{"n":1}`, "k=a/new.json": `{"n":2}`, "_pending-1/verdict": "commit",
		"_pending-1/0-x.pending": `{"version":1,"path":"k=a/lost.json","streaming":false}`,
		"_pending-1/plan":        `{"version":1,"committer":"directory","add":["k=a/new.json"],"delete":["k=a/old.json"]}`,
	} {
		p.Put(t, p.root+key, content)
	}
	p.abortJobs()
	p.want(p.rows(), "a2")
	p.wantClean("at the end")
	marker := p.Objects(t, p.root)[successName]
	if !strings.HasPrefix(marker, `{"version":1,"committer":"directory","jobId":"1","timestamp":`) || !strings.HasSuffix(marker, `,"filenames":["k=a/new.json"]}`) {
		t.Errorf("_SUCCESS holds %s", marker)
	}
	var pending pendingFiles
	p.must(decode("", []byte(`{"version":1,"files":[{"staged":"0-x.pending","path":"a","size":1,"upload":{"id":"u","etags":["e"]}}]}`), &pending))
	p.want(fmt.Sprint(*pending.Files[0].Upload), "{u [e]}")

	p.Put(t, p.root+"_pending-2/plan", `{"version":1,"add":["../other/data"]}`)
	_, err := Jobs(t.Context(), p.Path(p.root), p.env.Conf)
	p.wantError(err, "outside its folder")
}
