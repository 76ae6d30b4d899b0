package file

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/connector"
	ft "github.com/gnista-io/gnista/internal/format/formattest"
	"github.com/gnista-io/gnista/internal/format/json"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

var spec = Spec(json.Format)

// place is a folder, and a log of warnings.
type place struct {
	*testing.T
	dir string
	env connector.Env
	log strings.Builder
}

func newPlace(t *testing.T) *place {
	p := &place{T: t, dir: t.TempDir()}
	p.env = connector.Env{Conf: ft.Session, Logger: slog.New(slog.NewTextHandler(&p.log, nil))}
	return p
}

func (p *place) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *place) want(got, want string) {
	p.Helper()
	if got != want {
		p.Fatalf("\n got %s\nwant %s", got, want)
	}
}

func (p *place) wantError(err error, want string) {
	p.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		p.Fatalf("got %v, want an error with %q", err, want)
	}
}

// put writes a file that was modified so many hours after the epoch.
func (p *place) put(name, text string, hour int64) {
	path, at := filepath.Join(p.dir, name), time.Unix(hour*3600, 0)
	p.must(os.MkdirAll(filepath.Dir(path), 0o777))
	p.must(os.WriteFile(path, []byte(text), 0o666))
	p.must(os.Chtimes(path, at, at))
}

func (p *place) table(path, ddl string, options ...string) plan.Table {
	table := plan.Table{Format: "json", Options: ft.Options(append(options, "path", filepath.Join(p.dir, path))...)}
	if ddl != "" {
		table.Schema = ft.Schema(p, ddl)
	}
	return table
}

func (p *place) scan(table plan.Table, hints ...plan.Hint) *plan.Scan {
	p.Helper()
	resolved, err := spec.Resolve(p.Context(), p.env, table)
	p.must(err)
	scan := &plan.Scan{Table: resolved, Hints: hints}
	for _, f := range resolved.Schema {
		scan.Columns = append(scan.Columns, expr.Column{Name: f.Name, Type: f.Type})
	}
	return scan
}

func (p *place) readSplits(ctx context.Context, scan *plan.Scan, splits []connector.Split) (string, error) {
	var result ft.Result
	for _, split := range splits {
		if err := spec.Read(ctx, p.env, scan, split.Data, &result); err != nil {
			return "", err
		}
	}
	return ft.Text(p, scan.Table.Schema, result.Batches...), nil
}

func (p *place) read(table plan.Table, hints ...plan.Hint) string {
	p.Helper()
	scan := p.scan(table, hints...)
	splits, err := spec.Splits(p.Context(), p.env, scan, 2)
	p.must(err)
	rows, err := p.readSplits(p.Context(), scan, splits)
	p.must(err)
	return rows
}

func TestPathsAndGlobs(t *testing.T) {
	p := newPlace(t)
	for i, name := range []string{"in/a.json", "in/b.txt", "in/sub/c.json", "in/_d.json", "in/.e.json", "in/_tmp/f.json", "x[1]/g.json"} {
		p.put(name, `{"n":`+string(rune('0'+i))+"}", 0)
	}
	for path, want := range map[string]string{
		"in": `{"n":0} {"n":1}`, "in/b.txt": `{"n":1}`, "in/*.json": `{"n":0}`, "in/*": `{"n":0} {"n":1} {"n":2}`, "x[1]": `{"n":6}`,
		"in/{sub/c,a,a}.json": `{"n":0} {"n":2}`, "i?/[!a].*": `{"n":1}`,
	} {
		p.want(p.read(p.table(path, "n INT")), want)
	}
	p.want(p.read(p.table("in", "n INT", "recursiveFileLookup", "true", "pathGlobFilter", "*.json")), `{"n":0} {"n":2}`)
	if !strings.Contains(p.log.String(), "in/sub: this folder is not read") {
		t.Errorf("no warning in %q", p.log.String())
	}
	for want, table := range map[string]plan.Table{
		"[PATH_NOT_FOUND]": p.table("absent", "n INT"), "Path does not exist": p.table("absent/*", "n INT"), "INVALID_PATH": p.table("in/{a", "n INT"),
		"Did you mean maxFilesPerTrigger?": p.table("in", "n INT", "maxFilePerTriger", "1"), "at least 1": p.table("in", "n INT", "maxFilesPerTrigger", "0"),
		"COLUMN_ALREADY_EXISTS": p.table("in", "n INT, N INT"), "UNABLE_TO_INFER_SCHEMA": p.table("in", "", "pathGlobFilter", "none"),
	} {
		_, err := spec.Resolve(t.Context(), p.env, table)
		p.wantError(err, want)
	}
}

func TestPartitionsAreFoundAndPruned(t *testing.T) {
	p := newPlace(t)
	p.put("t/day=2024-01-02/k=1/a", `{"n":1}`, 0)
	p.put("t/day=2024-01-03/k=3000000000/a", `{"n":2}`, 0)
	p.put("t/day=2024-01-03/k="+nullPartition+"/a", `{"n":3}`, 0)
	p.want(types.Struct(p.scan(p.table("t", "")).Table.Schema...).String(), "struct<n:bigint,day:date,k:bigint>")
	p.want(p.read(p.table("t", "K STRING, n INT"), plan.Hint{Column: "day", Op: "<", Values: []any{int32(19725)}}), `{"n":1,"day":"2024-01-02","K":"1"}`)
	p.want(p.read(p.table("t", ""), plan.Hint{Column: "k", Op: ">", Values: []any{int64(1)}}), `{"n":2,"day":"2024-01-03","k":3000000000}`)
	p.want(p.read(p.table("t/day=2024-01-02", "")), `{"n":1,"k":1}`)
	p.want(p.read(p.table("t/day=2024-01-02", "", "basePath", p.dir+"/t")), `{"n":1,"day":"2024-01-02","k":1}`)
	p.put("t/other=1/a", `{}`, 0)
	_, err := spec.Resolve(t.Context(), p.env, p.table("t", ""))
	p.wantError(err, "CONFLICTING_PARTITION_COLUMN_NAMES")
}

func TestPackIsEvenAndInOrder(t *testing.T) {
	const mib = 1 << 20
	for _, test := range []struct {
		sizes  []int64
		splits int
	}{
		{[]int64{100, 100, 100}, 1}, {[]int64{48 * mib, 49 * mib, 48 * mib, 47 * mib}, 2}, {[]int64{90 * mib}, 2}, {[]int64{5, 600 * mib, 7 * mib}, 6},
	} {
		var files []entry
		var total int64
		for i, size := range test.sizes {
			files, total = append(files, entry{Size: size, Modified: int64(i)}), total+size
		}
		splits := pack(files, 2, 128*mib, func(entry) bool { return true })
		file, at := 0, int64(0)
		for _, split := range splits {
			var bytes int64
			for _, piece := range split {
				if piece.entry != files[file] || piece.From != at {
					t.Fatalf("%v: a gap before %v", test.sizes, piece)
				}
				if bytes, at = bytes+piece.To-piece.From, piece.To; at == piece.Size {
					file, at = file+1, 0
				}
			}
			if bytes > total/int64(test.splits)*9/8 {
				t.Errorf("%v: a split of %d bytes", test.sizes, bytes)
			}
		}
		if len(splits) != test.splits || file != len(files) {
			t.Errorf("%v: %d splits over %d files", test.sizes, len(splits), file)
		}
	}
}

// follower runs a stream's batches.
type follower struct {
	*place
	connector.Stream
	scan *plan.Scan
}

func (p *place) follow(table plan.Table) follower {
	scan := p.scan(table)
	s, err := spec.OpenStream(p.Context(), p.env, scan.Table)
	p.must(err)
	return follower{p, s, scan}
}

func (f follower) batch() string {
	f.Helper()
	r, err := f.Next(f.Context(), false)
	if f.must(err); r == nil {
		return "none"
	}
	f.must(f.Advance(r))
	splits, err := f.Splits(f.Context(), r, f.scan, 2)
	f.must(err)
	rows, err := f.readSplits(f.Context(), f.scan, splits)
	f.must(err)
	return rows
}

func TestStreamReadsEachFileOnce(t *testing.T) {
	p := newPlace(t)
	p.put("in/c", `{"n":1}`, 1001)
	p.put("in/b", `{"n":2}`, 1002)
	p.put("in/a", `{"n":3}`, 1003)
	table := p.table("in", "n INT, k STRING", "maxFilesPerTrigger", "2")
	first := p.follow(table)
	p.must(first.Bound(t.Context()))
	p.put("in/renamed", `{"n":4}`, 1000)
	p.put("in/empty", "", 1004)
	p.want(first.batch()+"|"+first.batch()+"|"+first.batch(), `{"n":1} {"n":2}|{"n":3}|none`)

	snapshot, err := first.Snapshot()
	p.must(err)
	s := p.follow(table)
	p.must(s.Restore(snapshot))
	p.want(s.batch()+"|"+s.batch(), `{"n":4}|none`)
	p.put("in/empty", `{"n":5}`, 1005)
	p.put("in/k=x/a", `{"n":6}`, 1006)
	p.put("in/a", `{"n":3}`+"\n{}", 1007)
	p.put("in/ancient", `{"n":7}`, 1)
	p.want(s.batch()+"|"+s.batch(), `{"n":5} {"n":6,"k":"x"}|none`)
	for _, warning := range []string{"in/a: it had 7 bytes when a batch took it and has 10 now", "at least 1 files were never read"} {
		if strings.Count(p.log.String(), warning) != 1 {
			t.Errorf("want %q once in %s", warning, p.log.String())
		}
	}
	p.put("in/later", `{"n":8}`, 2000)
	p.want(s.batch()+"|"+s.batch(), `{"n":8}|none`)
	if snapshot, _ = s.Snapshot(); strings.Count(string(snapshot), "path") != 1 {
		t.Errorf("old files are still held: %s", snapshot)
	}
}

func TestReplayReadsWhatWasListed(t *testing.T) {
	p := newPlace(t)
	p.put("in/a", "{\"n\":1}\n", 1)
	scan := p.scan(p.table("in", "n INT"))
	splits, err := spec.Splits(t.Context(), p.env, scan, 1)
	p.must(err)
	p.put("in/a", "{\"n\":1}\n{\"n\":2}\n", 1)
	rows, _ := p.readSplits(t.Context(), scan, splits)
	p.want(rows, `{"n":1}`)
	p.put("in/a", "{}", 1)
	_, err = p.readSplits(t.Context(), scan, splits)
	p.wantError(err, "input files must not change")
	p.must(os.Remove(p.dir + "/in/a"))
	_, err = p.readSplits(t.Context(), scan, splits)
	p.wantError(err, missingFile)
	scan.Table.Options["ignoremissingfiles"] = "true"
	_, err = p.readSplits(t.Context(), scan, splits)
	p.must(err)
}
