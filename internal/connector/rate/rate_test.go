package rate

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnista-io/gnista/internal/connector"
	ft "github.com/gnista-io/gnista/internal/format/formattest"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// epoch is when the clock of synctest starts, in milliseconds.
const epoch = 946684800000

func open(t *testing.T, spec *connector.Spec, position string, options ...string) connector.Stream {
	s, err := spec.OpenStream(t.Context(), connector.Env{}, &plan.Table{Options: ft.Options(options...)})
	if err == nil && position != "" {
		err = s.Restore([]byte(position))
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// wantBatch takes the rows as value@milliseconds.
func wantBatch(t *testing.T, s connector.Stream, want string) {
	t.Helper()
	var result ft.Result
	if r, _ := s.Next(t.Context(), false); r != nil {
		scan := &plan.Scan{Columns: []expr.Column{{Type: schema[1].Type}, {Type: schema[0].Type}}}
		splits, err := s.Splits(t.Context(), r, scan, 2)
		for i := 0; i < len(splits) && err == nil; i++ {
			err = read(t.Context(), connector.Env{}, scan, splits[i].Data, &result)
		}
		if err != nil || s.Advance(r) != nil {
			t.Fatal(err)
		}
	}
	got := ""
	for _, batch := range result.Batches {
		for i := range batch.Rows {
			got += fmt.Sprint(batch.Row(i)[0], "@", batch.Row(i)[1].(int64)/1000%epoch, " ")
		}
	}
	if got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestRateFollowsTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, Spec, "", "rowsPerSecond", "4", "rampUpTime", "1s", "numPartitions", "3")
		time.Sleep(900 * time.Millisecond)
		wantBatch(t, s, "")
		time.Sleep(200 * time.Millisecond)
		wantBatch(t, s, "0@0 1@500 ")
		time.Sleep(time.Second)
		wantBatch(t, s, "2@1000 3@1250 4@1500 5@1750 ")

		const version1 = `{"version":1,"start":946684800000,"begin":946684801000,"end":946684802000,"from":2,"to":6}`
		if snapshot, _ := s.Snapshot(); string(snapshot) != version1 {
			t.Fatalf("the snapshot is %s", snapshot)
		}
		wantBatch(t, open(t, Spec, version1, "rowsPerSecond", "20", "tick", "10ms"), "6@2000 7@2050 ")
	})
}

func TestMicroBatchIgnoresTheClock(t *testing.T) {
	s := open(t, MicroBatchSpec, "", "rowsPerBatch", "2", "startTimestamp", "5")
	wantBatch(t, s, "0@5 1@5 ")
	if err := s.Bound(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantBatch(t, s, "2@1005 3@1005 ")
	wantBatch(t, s, "")
}
