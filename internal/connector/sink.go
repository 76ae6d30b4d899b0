package connector

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/storage"
	"github.com/gnista-io/gnista/internal/vector"
)

// Mode says how output relates to what is already there.
type Mode string

// The output modes of streams, and the save modes of batch writes. Append is both.
const (
	Append        Mode = "append"
	Update        Mode = "update"
	Complete      Mode = "complete"
	Overwrite     Mode = "overwrite"
	ErrorIfExists Mode = "errorifexists"
)

// Target is where a query writes.
type Target struct {
	// Table has the schema of the rows. The engine's own options, such as trigger, are taken out.
	Table     *plan.Table
	Mode      Mode
	Streaming bool
	// Owner is the checkpoint's id, or a new one for each batch write.
	Owner string
	// Generation counts the checkpoint's rewinds.
	Generation int64
	// Epoch counts the drivers that have opened the checkpoint. Clean-up spares later epochs.
	Epoch int64
	// Staging is a folder in the checkpoint, for sinks that cannot leave output pending themselves.
	Staging string
}

// Attempt names one try at one task's output. Together with the Target's Owner and Epoch it is unique.
type Attempt struct {
	Batch     int64
	Partition int
	ID        int64
}

// Writer writes one attempt's rows where no reader sees them.
type Writer interface {
	Write(batch *vector.Batch) error
	// Finish makes the output durable and describes it for Publish. No rows give nil.
	Finish() (Pending, error)
	// Abort removes the output, also after Finish.
	Abort()
}

// Pending describes output that is written and not yet visible. It is JSON, and holds no secret.
type Pending []byte

// Sink is the driver's half of an exactly-once sink. One goroutine uses it at a time.
type Sink interface {
	// Claim makes the sink this Owner's, and returns the last batch of this Generation that it has published whole, or -1.
	// It refuses a sink that another checkpoint owns, and under ErrorIfExists one that holds data.
	Claim(ctx context.Context) (published int64, err error)
	// Publish makes a committed batch visible, and then records it on the sink's side.
	// Batches come in order. After a crash the same call is made again, and must finish the work.
	Publish(ctx context.Context, batch int64, pending []Pending) error
	// Sweep removes all output of this Owner, up to this Epoch, that is still pending.
	// It is called only while no batch runs and every committed one is published.
	Sweep(ctx context.Context) error
	Close() error
}

// DriverSink takes each batch's rows before the batch commits.
type DriverSink interface {
	AddBatch(ctx context.Context, batch int64, rows []*vector.Batch) error
}

// StagedUpTo returns what a staging folder holds of the epochs up to one, for a Sweep. Names there start with their epoch and a dash.
func StagedUpTo(ctx context.Context, files storage.FS, staging string, epoch int64) (found []storage.Info, err error) {
	staged, err := files.List(ctx, staging)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, f := range staged {
		prefix, _, _ := strings.Cut(path.Base(f.Path), "-")
		if its, bad := strconv.ParseInt(prefix, 10, 64); bad == nil && its <= epoch {
			found = append(found, f)
		}
	}
	return found, err
}
