package file

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sparkmeta"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// sparkOutput is a folder that Spark 4.1.2 wrote at another path, plus a file of a batch that never committed.
func sparkOutput(t *testing.T) *place {
	p := newPlace(t)
	p.must(os.CopyFS(p.dir+"/out", os.DirFS("testdata/spark")))
	p.put("out/k=a b%25/part-uncommitted.json", `{"n":9}`, 0)
	return p
}

func TestSparksLogIsHonoured(t *testing.T) {
	p := sparkOutput(t)
	const three, fourth = `{"n":0,"k":"a b%"} {"n":1,"k":"a b%"} {"n":2,"k":"a b%"}`, `{"n":3,"k":"a b%"}`
	log := func(name string) string { return filepath.Join(p.dir, "out", sparkmeta.SinkFolder, name) }
	p.want(p.read(p.table("out", "")), three+" "+fourth)

	p.must(os.Rename(log("2.compact"), log(".2")))
	_, err := spec.Resolve(t.Context(), p.env, p.table("out", ""))
	p.wantError(err, "_spark_metadata/2")
	p.must(os.Rename(log("3"), log(".3")))
	s := p.follow(p.table("out", ""))
	p.want(s.batch(), `{"n":0,"k":"a b%"} {"n":1,"k":"a b%"}`)
	p.must(os.Rename(log(".2"), log("2.compact")))
	p.must(os.Remove(log("0")))
	p.want(s.batch(), `{"n":2,"k":"a b%"}`)
	p.must(os.Rename(log(".3"), log("3")))
	p.want(s.batch(), fourth)
	p.want(s.batch(), "none")

	_, _, err = p.claim(t.Context(), p.target(connector.Append, false))
	p.wantError(err, sparkmeta.SinkFolder)
	p.write(p.target(connector.Append, true), 0, "new")
	p.want(p.read(p.table("out", "")), three+" "+fourth+` {"n":0,"k":"new"}`)
}

func FuzzSparkLog(f *testing.F) {
	for _, path := range []string{"file:///a/k=1/b%20c", "s3a://b/../x", "k=1/..", "%zz", "", "a/%2e%2e/"} {
		f.Add(`{"path":"` + path + `","size":1,"action":"add"}`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		files, _ := appendSparkFile(nil, []byte(text), "/out")
		for _, e := range files {
			if !strings.HasPrefix(filepath.Clean(string(e.Path)), "/out/") {
				t.Errorf("%s is outside the folder", e.Path)
			}
		}
	})
}

func TestOverwriteOfNamedPartitions(t *testing.T) {
	p := newPlace(t)
	p.write(p.target(connector.Append, false), 1, "a", "b", nil)
	for _, key := range []any{"a", nil} {
		target := p.target(connector.Overwrite, false)
		target.Table.Replaces = []plan.Hint{{Column: "K", Op: "=", Values: []any{key}}}
		p.write(target, 2, key)
	}
	p.want(p.listing(), `k=`+nullPartition+`{"n":2} k=a{"n":2} k=b{"n":1}`)
}

func TestCleanSourceSparesWhatWasNotRead(t *testing.T) {
	p := newPlace(t)
	for _, name := range []string{"grown", "read", "replaced"} {
		p.put("in/"+name, `{"n":1}`, 1)
	}
	p.put("in/empty", "", 1)
	s := p.follow(p.table("in", "n INT", "cleanSource", "DELETE"))
	r, err := s.Next(t.Context(), false)
	p.must(err)
	p.put("in/grown", `{"n":10}`, 1)
	p.put("in/replaced", `{"n":2}`, 2)
	p.put("in/unread", `{"n":3}`, 1)
	p.must(s.Committed(t.Context(), r))
	left, _ := filepath.Glob(p.dir + "/in/*")
	p.want(strings.ReplaceAll(strings.Join(left, " "), p.dir+"/in/", ""), "empty grown replaced unread")
}

func TestCleanSourceRefusals(t *testing.T) {
	p := sparkOutput(t)
	_, err := p.follow(p.table("out", "", "cleanSource", "delete")).Next(t.Context(), false)
	p.wantError(err, "another query's output")
	open := func(path string, options ...string) error {
		table := p.table(path, "n INT", append(options, "cleanSource", "archive")...)
		_, err := spec.OpenStream(t.Context(), p.env, &table)
		return err
	}
	p.wantError(open("in"), "sourceArchiveDir")
	for path, refused := range map[string]bool{"in": true, "in/old": true, "i?/*": true, "{x,in}": true, "in/*.json": false, "in/old/new": false, "in2": false} {
		if err := open(path, "sourceArchiveDir", p.dir+"/in/old"); (err != nil) != refused {
			t.Errorf("%s: %v", path, err)
		}
	}
	p.must(open("in", "sourceArchiveDir", p.dir+"/in/_old"))
}
