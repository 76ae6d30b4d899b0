package staged

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/storage"
	"github.com/gnista-io/gnista/internal/vector"
)

// fullFileBytes ends a file. Writers and the driver hold one in memory, and one must fit a transaction.
const fullFileBytes = 8 << 20

// LocationOption is an option of every staged sink.
var LocationOption = option.Option{Name: "stagingLocation", Check: option.NotEmpty,
	Doc: "For a batch write on several machines: a folder that all of them see, where rows wait until every task has succeeded. " +
		"By default the temporary folder. A stream uses its checkpoint."}

// folder is where an owner's files wait. Their names start with the epoch.
type folder struct {
	fs     storage.FS
	dir    string
	target connector.Target
}

func openFolder(ctx context.Context, env connector.Env, target connector.Target, options option.Values) (f folder, err error) {
	f = folder{dir: target.Staging, target: target}
	if f.dir == "" {
		parent := os.TempDir()
		if options.Has(LocationOption.Name) {
			parent = storage.Absolute(options.String(LocationOption.Name))
		}
		f.dir = storage.Join(parent, "gnista-staged-"+target.Owner)
	}
	f.fs, err = storage.For(ctx, f.dir, env.Conf)
	return f, err
}

type pending struct {
	Version int    `json:"version"`
	Files   []file `json:"files"`
}

type file struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

type writer struct {
	folder
	ctx     context.Context
	attempt connector.Attempt
	check   func(*vector.Batch) error
	buffer  []byte
	files   []file
}

// NewWriter returns the executors' half of a staged sink.
// check refuses rows that the server would, while that can still fail the batch before it commits.
func NewWriter(ctx context.Context, env connector.Env, target connector.Target, options option.Values,
	attempt connector.Attempt, check func(*vector.Batch) error) (connector.Writer, error) {
	f, err := openFolder(ctx, env, target, options)
	return &writer{folder: f, ctx: ctx, attempt: attempt, check: check}, err
}

func (w *writer) Write(batch *vector.Batch) error {
	if err := w.check(batch); err != nil {
		return err
	}
	for i := range batch.Rows {
		if len(w.buffer) == 0 {
			w.buffer = appendHeader(w.buffer, w.target.Table.Schema)
		}
		for _, column := range batch.Columns {
			w.buffer = rowcodec.AppendExact(w.buffer, column, i)
		}
		if len(w.buffer) >= fullFileBytes {
			if err := w.endFile(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) endFile() error {
	data := appendChecksum(w.buffer)
	name := fmt.Sprintf("%d-%d-%d-%d-%d.rows", w.target.Epoch, w.attempt.Batch, w.attempt.Partition, w.attempt.ID, len(w.files))
	w.buffer, w.files = nil, append(w.files, file{name, int64(len(data))})
	return storage.WriteFile(w.ctx, w.fs, storage.Join(w.dir, name), data)
}

func (w *writer) Finish() (connector.Pending, error) {
	if len(w.buffer) > 0 {
		if err := w.endFile(); err != nil {
			return nil, err
		}
	}
	if len(w.files) == 0 {
		return nil, nil
	}
	return json.Marshal(pending{storedVersion, w.files})
}

func (w *writer) Abort() { w.remove(context.WithoutCancel(w.ctx), w.files) }

// remove leaves to Sweep what it cannot delete.
func (f folder) remove(ctx context.Context, files []file) {
	for _, file := range files {
		_ = f.fs.Remove(ctx, storage.Join(f.dir, file.Name))
	}
}
