package formattest

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// BidSchema is that of Bids.
const BidSchema = "auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, ts TIMESTAMP, extra STRING"

// Bids returns events of an auction site, about 218 bytes each as JSON.
func Bids(t testing.TB, rows int) *vector.Batch {
	r, values := rand.New(rand.NewPCG(1, 1)), make([][]any, rows)
	for i := range values {
		values[i] = []any{
			int64(i/15 + r.IntN(1000)), int64(i/46 + r.IntN(5000)), r.Int64N(1e7), pick(r, pick(r, "web", "mobile", "partner"), fmt.Sprint("channel-", r.IntN(1e4))),
			fmt.Sprintf("https://shop.example/%05x/%04x/item.htm?query=1&channel_id=%d", r.IntN(1<<20), r.IntN(1<<16), r.IntN(1e4)),
			int64(1.8e12+i/10-r.IntN(2000)) * 1000, fmt.Sprintf("%016x%016x", r.Uint64(), r.Uint64()),
		}
	}
	return vector.BatchOf(types.OfFields(Schema(t, BidSchema)), values...)
}

type discard struct{ rows int }

func (d *discard) Rows(batch *vector.Batch) error { d.rows += batch.Rows; return nil }
func (d *discard) Bad(format.BadRecord)           { d.rows-- }

// BenchmarkRead times the reading of some columns from a file of so many rows.
func BenchmarkRead(b *testing.B, f *format.Format, schema, columns []types.Field, data []byte, rows int) {
	reader, err := f.NewReader(Config(b, f), format.Request{Schema: schema, Columns: columns})
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		var to discard
		if err := reader.Read(b.Context(), Input("file", data), &to); err != nil || to.rows != rows {
			b.Fatalf("read %d good rows of %d: %v", to.rows, rows, err)
		}
	}
	reportPerRow(b, rows)
}

// BenchmarkWrite times the writing of a file.
func BenchmarkWrite(b *testing.B, f *format.Format, schema []types.Field, rows *vector.Batch) {
	for b.Loop() {
		w, err := f.NewWriter(Config(b, f), schema, io.Discard)
		if err != nil {
			b.Fatal(err)
		}
		if err := errors.Join(w.Write(rows), w.Close()); err != nil {
			b.Fatal(err)
		}
	}
	reportPerRow(b, rows.Rows)
}

// reportPerRow adds the time for one row to a benchmark whose every round handles so many.
func reportPerRow(b *testing.B, rows int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}
