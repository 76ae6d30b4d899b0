package gnista_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gnista-io/gnista"
	"github.com/gnista-io/gnista/internal/manualtest"
)

var bars = gnista.UDF1("bars", func(dbm int) (string, error) { return strings.Repeat("|", max(dbm+100, 0)/10), nil })

func strength(ctx context.Context) error {
	session, err := gnista.NewSession(ctx, gnista.Config{Master: "local-cluster[2,1]"})
	if err != nil {
		return err
	}
	defer session.Close()

	query, err := session.ReadStream("json").Schema("device STRING, dbm INT, ts TIMESTAMP").Load(ctx, "examples/signals/in").
		WithWatermark("ts", 10*time.Second).
		GroupBy(gnista.Window(gnista.Col("ts"), time.Minute), gnista.Col("device")).
		Agg(bars.Call(gnista.Min(gnista.Col("dbm"))).As("worst")).
		WriteStream("memory").Name("strength").Trigger(gnista.AvailableNow()).Start(ctx, "")
	if err != nil {
		return err
	}
	if err := query.AwaitTermination(ctx); err != nil {
		return err
	}
	rows, err := gnista.Collect[struct{ Device, Worst string }](ctx, session.SQL("SELECT * FROM strength ORDER BY window, device LIMIT ?", 3))
	fmt.Println(rows)
	return err
}

func Example() {
	if err := strength(context.Background()); err != nil {
		fmt.Println(err)
	}
	// Output: [{cellar |} {gate |||} {roof ||||}]
}

func TestTheManualShowsThisExample(t *testing.T) {
	source, err := os.ReadFile("example_test.go")
	must(t, err)
	if shown := manualtest.Blocks(t, "docs/go.md", "go"); len(shown) != 1 || !strings.Contains(string(source), shown[0]) {
		t.Error("the code in docs/go.md differs from this file's")
	}
}
