package connector

import (
	"context"
	"slices"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sparkmeta"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Split is the input of one task.
type Split struct {
	Data  []byte
	Bytes int64 // about how much it reads
}

// Receiver takes what a task reads: the scan's columns, in the scan's order.
type Receiver = format.Receiver

// BadRecord is input that could not be read as its schema says.
type BadRecord = format.BadRecord

// Stream is the driver's half of a streaming source. One goroutine uses it at a time.
//
// Its position moves only through Restore and Advance, so replaying the checkpoint rebuilds it.
type Stream interface {
	// Identity names the data, such as by its path, so that a restart can tell its sources apart.
	Identity() string
	// Bound fixes the end for the trigger availableNow: Next gives nothing that arrives later.
	Bound(ctx context.Context) error
	// Next returns the range that the next batch should read, or nil if nothing is new.
	// With all set, it ignores limits such as maxFilesPerTrigger.
	Next(ctx context.Context, all bool) (Range, error)
	// Advance moves the position past a range that the checkpoint holds.
	Advance(r Range) error
	// Splits cuts a range into tasks for so many cores. They read the same rows whenever they run.
	Splits(ctx context.Context, r Range, scan *plan.Scan, cores int) ([]Split, error)
	// Committed says that the range's batch has committed. It is for clean-up, and may be skipped by a crash.
	Committed(ctx context.Context, r Range) error
	// Backlog returns how much the last Next saw and left, and the unit, such as "files".
	Backlog() (amount int64, unit string)
	// Snapshot returns the position, so that the checkpoint can drop the ranges before it.
	Snapshot() ([]byte, error)
	Restore(snapshot []byte) error
	Close() error
}

// Importer is a Stream that can go on from where Spark stopped.
type Importer interface {
	// Import moves a new stream's position past its part of what Spark has read, and deletes that part from unclaimed.
	Import(read, unclaimed sparkmeta.Position)
}

// Range says what one batch reads from one source. It is JSON, so that people can read the checkpoint.
type Range []byte

// Narrow returns a scan's columns of a batch that has all of its table's.
func Narrow(scan *plan.Scan, all *vector.Batch) *vector.Batch {
	out := &vector.Batch{Rows: all.Rows}
	for _, c := range scan.Columns {
		out.Columns = append(out.Columns, all.Columns[slices.IndexFunc(scan.Table.Schema, func(f types.Field) bool { return f.Name == c.Name })])
	}
	return out
}
