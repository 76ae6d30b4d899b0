package staged

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/remote"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var schema = []types.Field{{Name: "id", Type: types.Long}, {Name: "tags", Type: types.Array(types.String)}}

// server fails one transaction, before or after it takes effect.
type server struct {
	marker          []byte
	rows            []string
	commits, failAt int
	applies         bool
	failure         error
}

func (s *server) Open(context.Context) ([]byte, error) { return s.marker, nil }
func (s *server) Close()                               {}

func (s *server) Commit(_ context.Context, t Transaction) error {
	if !bytes.Equal(t.Previous, s.marker) {
		return errors.New("fenced")
	}
	var added []string
	for rows, err := range t.Files {
		if err == nil {
			err = rows.Each(func(b *vector.Batch) error {
				for i := range b.Rows {
					added = append(added, fmt.Sprint(b.Row(i)))
				}
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	if s.commits++; s.commits != s.failAt || s.applies {
		s.rows, s.marker = append(s.rows, added...), t.Marker
	}
	if s.commits == s.failAt {
		return s.failure
	}
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newTarget(t *testing.T) connector.Target {
	return connector.Target{Table: &plan.Table{Schema: schema}, Streaming: true, Owner: "owner", Epoch: 2, Staging: t.TempDir()}
}

func stage(t *testing.T, target connector.Target, ids ...int64) (all []connector.Pending) {
	for _, id := range ids {
		w := must(NewWriter(t.Context(), connector.Env{}, target, nil, connector.Attempt{Partition: int(id), ID: 7}, func(*vector.Batch) error { return nil }))
		if err := w.Write(vector.BatchOf(types.OfFields(schema), []any{id, []any{"a", nil}})); err != nil {
			t.Fatal(err)
		}
		all = append(all, must(w.Finish()))
	}
	return all
}

func claim(t *testing.T, target connector.Target, s *server) (connector.Sink, int64) {
	retry := remote.Retry{Patience: time.Second, MaxPause: time.Millisecond, Logger: slog.New(slog.DiscardHandler), Explain: func(err error) error { return err }}
	sink := must(NewSink(t.Context(), connector.Env{}, target, nil, Config{s, retry, 1}))
	return sink, must(sink.Claim(t.Context()))
}

var threeRows = []string{"[0 [a <nil>]]", "[1 [a <nil>]]", "[2 [a <nil>]]"}

func TestEachTransactionFailsInTurn(t *testing.T) {
	crash := sqlerr.New("CRASH", "The driver ends.")
	for i := range 12 {
		s := &server{failAt: 1 + i%3, applies: i/3%2 == 0, failure: []error{crash, errors.New("no answer")}[i/6]}
		target := newTarget(t)
		outputs := stage(t, target, 0, 1, 2)
		sink, _ := claim(t, target, s)
		if err := sink.Publish(t.Context(), 0, outputs); (err != nil) != errors.Is(s.failure, crash) {
			t.Fatalf("case %d: got %v", i, err)
		}
		sink, _ = claim(t, target, s)
		if err := errors.Join(sink.Publish(t.Context(), 0, outputs), sink.Sweep(t.Context())); err != nil {
			t.Fatal(err)
		}
		if _, published := claim(t, target, s); published != 0 || !slices.Equal(s.rows, threeRows) || len(must(os.ReadDir(target.Staging))) > 0 {
			t.Errorf("case %d: published %d with %v", i, published, s.rows)
		}
	}
}

func TestRefusals(t *testing.T) {
	target, s := newTarget(t), &server{}
	outputs := stage(t, target, 0, 1, 2)
	first, _ := claim(t, target, s)
	second, _ := claim(t, target, s)
	s.failAt, s.failure = 2, sqlerr.New("CRASH", "The driver ends.")
	_ = second.Publish(t.Context(), 0, outputs[1:])
	want := func(condition string, err error) {
		t.Helper()
		if sqlerr.Condition(err) != condition || len(s.rows) != 1 {
			t.Errorf("got %v and the rows %v, want %s", err, s.rows, condition)
		}
	}
	want("CONCURRENT_STREAM_LOG_UPDATE", first.Publish(t.Context(), 0, outputs))
	want("SINK_AHEAD_OF_CHECKPOINT", second.Publish(t.Context(), 0, outputs[:1]))
	must(0, os.Remove(filepath.Join(target.Staging, "2-0-2-7-0.rows")))
	want("CHECKPOINT_DAMAGED", second.Publish(t.Context(), 0, outputs[1:]))

	s.marker = []byte(`{"version":1,"generation":1,"batch":9}`)
	_, err := first.Claim(t.Context())
	want("SINK_AHEAD_OF_CHECKPOINT", err)
	target.Generation = 2
	if _, published := claim(t, target, s); published != -1 {
		t.Errorf("a new generation has published %d", published)
	}
}

func TestSweepSparesLaterEpochs(t *testing.T) {
	target := newTarget(t)
	for _, target.Epoch = range []int64{1, 10, 2} {
		stage(t, target, 0)
	}
	sink, _ := claim(t, target, &server{})
	must(0, sink.Sweep(t.Context()))
	if left := must(os.ReadDir(target.Staging)); len(left) != 1 || left[0].Name() != "10-0-0-7-0.rows" {
		t.Errorf("left %v", left)
	}
}

func TestVersion1(t *testing.T) {
	target, s := newTarget(t), &server{marker: []byte(`{"version":1,"generation":0,"batch":4,"after":"before.rows"}`)}
	stage(t, target, 1)
	path := filepath.Join(target.Staging, "2-0-1-7-0.rows")
	golden := must(os.ReadFile("testdata/v1.rows"))
	if !bytes.Equal(must(os.ReadFile(path)), golden) {
		t.Error("the format has changed under the same version")
	}
	sink, published := claim(t, target, s)
	err := sink.Publish(t.Context(), 4, []connector.Pending{[]byte(`{"version":1,"files":[{"name":"before.rows","size":9},{"name":"2-0-1-7-0.rows","size":9}]}`)})
	if err != nil || published != 3 || !slices.Equal(s.rows, threeRows[1:2]) || string(s.marker) != `{"version":1,"generation":0,"batch":4}` {
		t.Errorf("got %v, %d, %v and %s", err, published, s.rows, s.marker)
	}
	for bit := range 8 * len(golden) {
		flipped := slices.Clone(golden)
		flipped[bit/8] ^= 1 << (bit % 8)
		_, flipErr := decodeFile(flipped)
		if _, cutErr := decodeFile(golden[:bit/8]); flipErr == nil || cutErr == nil {
			t.Fatalf("damage at bit %d was not noticed", bit)
		}
	}
}

func FuzzFile(f *testing.F) {
	golden := must(os.ReadFile("testdata/v1.rows"))
	f.Add(golden[:len(golden)-4])
	f.Fuzz(func(t *testing.T, body []byte) {
		if rows, err := decodeFile(appendChecksum(slices.Clone(body))); err == nil {
			_ = rows.Each(func(b *vector.Batch) error {
				if b.Rows > len(body) {
					t.Errorf("%d rows from %d bytes", b.Rows, len(body))
				}
				return nil
			})
		}
	})
}
