package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gnista-io/gnista/internal/connector"
	ft "github.com/gnista-io/gnista/internal/format/formattest"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/storage"
	"github.com/gnista-io/gnista/internal/storage/storagetest"
	"github.com/gnista-io/gnista/internal/vector"
)

func (p *place) target(mode connector.Mode, streaming bool, options ...string) connector.Target {
	table := p.table("out", "k STRING, n INT", options...)
	table.PartitionBy = []string{"k"}
	return connector.Target{Table: &table, Mode: mode, Streaming: streaming, Owner: "owner"}
}

// attempt writes a row for each key, and leaves its files behind if it fails, as a crash would.
func (p *place) attempt(ctx context.Context, target connector.Target, a connector.Attempt, keys ...any) (connector.Pending, error) {
	w, err := spec.NewWriter(ctx, p.env, target, a)
	p.must(err)
	for _, key := range keys {
		if err := w.Write(vector.BatchOf(types.OfFields(target.Table.Schema), []any{key, int32(a.Batch)})); err != nil {
			return nil, err
		}
	}
	return w.Finish()
}

func (p *place) claim(ctx context.Context, target connector.Target) (connector.Sink, int64, error) {
	sink, err := spec.OpenSink(ctx, p.env, target)
	if err != nil {
		return nil, 0, err
	}
	published, err := sink.Claim(ctx)
	return sink, published, err
}

func (p *place) write(target connector.Target, batch int64, keys ...any) {
	p.Helper()
	sink, _, err := p.claim(p.Context(), target)
	p.must(err)
	pending, err := p.attempt(p.Context(), target, connector.Attempt{Batch: batch}, keys...)
	p.must(err)
	p.must(sink.Publish(p.Context(), batch, []connector.Pending{pending}))
}

// listing returns the rows that a plain listing of the output shows.
func (p *place) listing() string {
	paths, _ := filepath.Glob(p.dir + "/out/k=*/*.json")
	var rows []string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		p.must(err)
		rows = append(rows, filepath.Base(filepath.Dir(path))+strings.TrimSpace(string(data)))
	}
	return strings.Join(rows, " ")
}

// run is a driver that writes two batches, each with a losing attempt. Its checkpoint is committed.
func (p *place) run(ctx context.Context, epoch int64, committed *[]connector.Pending) error {
	target := p.target(connector.Append, true)
	target.Epoch = epoch
	return p.runAs(ctx, target, committed)
}

func (p *place) runAs(ctx context.Context, target connector.Target, committed *[]connector.Pending) error {
	sink, published, err := p.claim(ctx, target)
	for batch := published + 1; batch < 2 && err == nil; batch++ {
		if int(batch) == len(*committed) {
			var pending connector.Pending
			for id := int64(0); id < 2; id++ {
				if pending, err = p.attempt(ctx, target, connector.Attempt{Batch: batch, ID: id}, "a", "b"); err != nil {
					return err
				}
			}
			*committed = append(*committed, pending)
		}
		err = sink.Publish(ctx, batch, (*committed)[batch:batch+1])
	}
	if err != nil {
		return err
	}
	return sink.Sweep(ctx)
}

func TestDiskFillsAtEachCall(t *testing.T) {
	for n, fired := 0, true; fired; n++ {
		p := newPlace(t)
		p.must(os.Mkdir(p.dir+"/out", 0o777))
		ctx, disk := storagetest.FailFrom(t.Context(), n)
		var committed []connector.Pending
		if err := p.run(ctx, 0, &committed); err != nil && (!errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), p.dir)) {
			t.Fatalf("call %d: %v", n, err)
		}
		if rows := p.read(p.table("out", "n INT, k STRING")); strings.Count(rows, `"a"`) != strings.Count(rows, `"b"`) || strings.Count(p.listing(), "{") > 2*len(committed) {
			t.Fatalf("call %d: the manifest shows %s, and the folder %s", n, rows, p.listing())
		}
		fired = disk.Fired()
		p.must(p.run(t.Context(), 1, &committed))
		p.want(p.listing(), `k=a{"n":0} k=a{"n":1} k=b{"n":0} k=b{"n":1}`)
		p.want(p.read(p.table("out", "")), `{"n":0,"k":"a"} {"n":0,"k":"b"} {"n":1,"k":"a"} {"n":1,"k":"b"}`)
		if debris, _ := filepath.Glob(p.dir + "/out/_pending*"); debris != nil {
			t.Fatalf("call %d left %v", n, debris)
		}
	}
}

func TestAClaimRemovesHalfWrittenRecords(t *testing.T) {
	p := newPlace(t)
	target := p.target(connector.Append, true)
	p.write(target, 0, "a")
	p.put("out/_gnista/00000000/.put-KILLED", "{", 0)
	p.write(target, 1, "b")
	if files, _ := os.ReadDir(p.dir + "/out/_gnista/00000000"); len(files) != 3 {
		t.Errorf("the manifest has %v", files)
	}
}

func TestIdentity(t *testing.T) {
	p, ctx := newPlace(t), t.Context()
	p.put("out/k=old/a.json", `{"n":9}`, 0)
	target := p.target(connector.Append, true)
	p.write(target, 0, "a")
	p.write(target, 1)
	p.put("out/k=a/stranger.json", `{"n":8}`, 0)
	follower := p.follow(p.table("out", "n INT"))
	p.want(follower.batch(), `{"n":9,"k":"old"} {"n":0,"k":"a"}`)

	other, rewound := target, target
	other.Owner, rewound.Generation = "other", 1
	_, _, err := p.claim(ctx, other)
	p.wantError(err, "holds the output of the checkpoint owner")
	_, _, err = p.claim(ctx, p.target(connector.Overwrite, false))
	p.wantError(err, "belongs to a streaming query")
	_, _, err = p.claim(ctx, p.target(connector.Update, true))
	p.wantError(err, "STREAMING_OUTPUT_MODE")
	_, before, _ := p.claim(ctx, target)
	_, after, _ := p.claim(ctx, rewound)
	p.want(fmt.Sprint(before, after), "1 -1")
	p.write(rewound, 1, "b")
	p.want(follower.batch(), `{"n":1,"k":"b"}`)
	_, _, err = p.claim(ctx, target)
	p.wantError(err, "SINK_AHEAD_OF_CHECKPOINT")

	sink, _, _ := p.claim(ctx, rewound)
	later := rewound
	later.Epoch++
	lost, _ := p.attempt(ctx, rewound, connector.Attempt{Batch: 2}, "c")
	spared, _ := p.attempt(ctx, later, connector.Attempt{Batch: 2}, "c")
	p.must(sink.Sweep(ctx))
	p.wantError(sink.Publish(ctx, 2, []connector.Pending{lost}), "neither pending nor in place")
	p.must(sink.Publish(ctx, 2, []connector.Pending{spared}))

	p.must(os.Remove(manifest{dir: p.dir + "/out"}.pathOf(1)))
	_, err = spec.Resolve(ctx, p.env, p.table("out", ""))
	p.wantError(err, "00000000001 is missing")
}

func TestBatchWrites(t *testing.T) {
	p := newPlace(t)
	p.write(p.target(connector.ErrorIfExists, false), 0, "a", "../x=%", "", nil)
	p.want(p.read(p.table("out", "")), `{"n":0,"k":"../x=%"} {"n":0} {"n":0} {"n":0,"k":"a"}`)
	_, _, err := p.claim(t.Context(), p.target(connector.ErrorIfExists, false))
	p.wantError(err, "PATH_ALREADY_EXISTS")
	p.write(p.target(connector.Overwrite, false), 1, "a", "b")
	p.write(p.target(connector.Overwrite, false, "partitionOverwriteMode", "dynamic"), 2, "b")
	p.write(p.target(connector.Append, false, "maxRecordsPerFile", "1"), 3, "c", "c")
	p.want(p.listing(), `k=a{"n":1} k=b{"n":2} k=c{"n":3} k=c{"n":3}`)
	p.write(p.target(connector.Overwrite, false), 4)
	left, _ := filepath.Glob(p.dir + "/out/*")
	p.want(strings.Join(left, " "), p.dir+"/out/_SUCCESS")
}

// countingFS counts the entries that listings return.
type countingFS struct {
	storage.FS
	storage.Renamer
	listed *int
}

func (c countingFS) List(ctx context.Context, dir string) ([]storage.Info, error) {
	infos, err := c.FS.List(ctx, dir)
	*c.listed += len(infos)
	return infos, err
}

func TestClaimAfterManyBatchesListsFew(t *testing.T) {
	p, listed := newPlace(t), 0
	body := []byte(`{"version":1,"owner":"owner","batch":50002}`)
	for number := int64(3); number <= 50_003; number += recordsPerFolder / 4 {
		p.put(manifest{dir: "out"}.pathOf(number), string(body)+string(checksumLine(body)), 0)
	}
	ctx := storage.WithWrapper(t.Context(), func(fs storage.FS) storage.FS { return countingFS{fs, fs.(storage.Renamer), &listed} })
	sink, published, err := p.claim(ctx, p.target(connector.Append, true))
	p.must(err)
	p.must(sink.Publish(ctx, published+1, nil))
	p.want(fmt.Sprint(published, listed), "50002 52") // the 51 folders, and the last one's record
}

func TestAFullFolderOfTheManifestIsReadFromItsSummary(t *testing.T) {
	p := newPlace(t)
	target := p.target(connector.Append, true)
	m := manifest{dir: "out"}
	p.write(target, 0, "a")
	for number := int64(2); number < recordsPerFolder-1; number++ {
		body := fmt.Appendf(nil, `{"version":1,"owner":"owner","batch":%d}`, number-1)
		p.put(m.pathOf(number), string(body)+string(checksumLine(body)), 0)
	}
	p.write(target, recordsPerFolder-2, "b")
	p.write(target, recordsPerFolder-1, "c")
	read := func() string {
		rows := strings.Fields(p.follow(p.table("out", "n INT")).batch())
		slices.Sort(rows)
		return strings.Join(rows, " ")
	}
	const all = `{"n":0,"k":"a"} {"n":998,"k":"b"} {"n":999,"k":"c"}`
	first, summary := filepath.Join(p.dir, m.pathOf(1)), filepath.Join(p.dir, m.summaryOf(0))
	p.must(os.Rename(first, first+".away"))
	p.want(read(), all)
	p.must(errors.Join(os.Rename(first+".away", first), os.Remove(summary)))
	p.want(read(), all)
}

// TestVersion1 reads what the first release stored. The fixtures never change.
func TestVersion1(t *testing.T) {
	p := newPlace(t)
	p.must(os.CopyFS(p.dir, os.DirFS("testdata/v1")))
	stored := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(p.dir, name))
		p.must(err)
		return []byte(strings.ReplaceAll(strings.TrimSpace(string(data)), "$DIR", p.dir))
	}
	sink, published, err := p.claim(t.Context(), p.target(connector.Append, true))
	p.must(err)
	p.must(sink.Publish(t.Context(), published+1, []connector.Pending{stored("pending.json")}))
	s := p.follow(p.table("out", "n INT"))
	p.must(s.Restore(stored("snapshot.json")))
	snapshot, _ := s.Snapshot()
	p.want(string(snapshot), string(stored("snapshot.json")))
	p.want(s.batch(), `{"n":1,"k":"b"}`)
	s = p.follow(p.table("out", "n INT", "maxFilesPerTrigger", "1"))
	r, _ := s.Next(t.Context(), false)
	p.want(string(r), string(stored("range.json")))

	p.wantError(s.Advance([]byte(`{"version":2}`)), "has version 2")
	path := manifest{dir: "out"}.pathOf(1)
	p.put(path, strings.Replace(string(stored(path)), `"batch":0`, `"batch":1`, 1)+"\n", 0)
	_, err = spec.Resolve(t.Context(), p.env, p.table("out", ""))
	p.wantError(err, "checksum does not match")
}

func TestPartitionValuesSurvive(t *testing.T) {
	p := newPlace(t)
	table := p.table("out", "z INT, b BOOLEAN, d DOUBLE, m DECIMAL(9,2), s STRING, dt DATE, ts TIMESTAMP, nz TIMESTAMP_NTZ", "timeZone", "Asia/Tokyo")
	table.PartitionBy = []string{"b", "d", "m", "s", "dt", "ts", "nz"}
	target, rows := connector.Target{Table: &table, Mode: connector.Append}, ft.Random(3, table.Schema, 12)
	w, err := spec.NewWriter(t.Context(), p.env, target, connector.Attempt{})
	p.must(err)
	p.must(w.Write(rows))
	pending, err := w.Finish()
	p.must(err)
	sink, _, err := p.claim(t.Context(), target)
	p.must(err)
	p.must(sink.Publish(t.Context(), 0, []connector.Pending{pending}))
	sorted := func(text string) string {
		return strings.Join(slices.Sorted(strings.SplitSeq(strings.Trim(text, "{}"), "} {")), "\n")
	}
	p.want(sorted(p.read(plan.Table{Options: table.Options, Schema: table.Schema})), sorted(ft.Text(t, table.Schema, rows)))
}
