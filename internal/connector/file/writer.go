package file

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/storage"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	// maxHeldBytes is how much a partitioned write gathers before it writes, so that files get rows in bulk.
	maxHeldBytes = 32 << 20
	// maxOpenFiles is how many partitions keep their file open. Each of the others gets a new file each time.
	maxOpenFiles = 64
)

func shortHash(parts ...any) string {
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintln(parts...)))
}

// writer writes one attempt's files, out of sight.
type writer struct {
	*output
	ctx     context.Context
	attempt connector.Attempt

	open    map[string]*openFile // by partition folder
	created int
	done    []pendingFile

	held      map[string]*vector.BatchBuilder // by partition folder
	heldBytes int
}

type openFile struct {
	pendingFile
	file    storage.Writer
	encoder format.Writer
	rows    int64
}

func (f *openFile) Write(data []byte) (int, error) {
	f.Size += int64(len(data))
	return f.file.Write(data)
}

func (c files) newWriter(ctx context.Context, env connector.Env, target connector.Target, attempt connector.Attempt) (connector.Writer, error) {
	o, err := c.openOutput(ctx, env, target)
	if err != nil {
		return nil, err
	}
	return &writer{output: o, ctx: ctx, attempt: attempt, open: map[string]*openFile{}, held: map[string]*vector.BatchBuilder{}}, nil
}

func (w *writer) Write(batch *vector.Batch) error {
	if len(w.partition) == 0 {
		return w.writeTo("", batch)
	}
	data := w.project(batch, w.data)
	for folder, rows := range w.rowsByFolder(w.project(batch, w.partition)) {
		if w.held[folder] == nil {
			w.held[folder] = vector.NewBatchBuilder(types.OfFields(w.data), len(rows))
		}
		w.held[folder].AppendRange(data.Take(rows), 0, len(rows))
	}
	if w.heldBytes += data.Size(); w.heldBytes >= maxHeldBytes {
		return w.writeHeld()
	}
	return nil
}

func (w *writer) project(batch *vector.Batch, fields []types.Field) *vector.Batch {
	out := &vector.Batch{Rows: batch.Rows}
	for _, f := range fields {
		out.Columns = append(out.Columns, batch.Columns[format.Index(w.Schema, f.Name)])
	}
	return out
}

func (w *writer) writeHeld() error {
	for _, folder := range slices.Sorted(maps.Keys(w.held)) {
		err := w.writeTo(folder, w.held[folder].Finish())
		delete(w.held, folder)
		if f := w.open[folder]; err == nil && f != nil && len(w.open) > maxOpenFiles {
			err = w.close(folder)
		} else if err == nil && f != nil {
			err = f.encoder.Flush()
		}
		if err != nil {
			return err
		}
	}
	w.heldBytes = 0
	return nil
}

func (w *writer) writeTo(folder string, batch *vector.Batch) error {
	limit := w.options.Int("maxRecordsPerFile")
	for from := 0; from < batch.Rows; {
		if err := w.ensureOpen(folder); err != nil {
			return err
		}
		f, rows := w.open[folder], batch.Rows-from
		if limit > 0 {
			rows = int(min(int64(rows), limit-f.rows))
		}
		err := f.encoder.Write(batch.Slice(from, from+rows))
		if from, f.rows = from+rows, f.rows+int64(rows); err == nil && f.rows == limit {
			err = w.close(folder)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ensureOpen names files so that they sort as their rows were made, and no two attempts share a name.
func (w *writer) ensureOpen(folder string) (err error) {
	if w.open[folder] != nil {
		return nil
	}
	a, t := w.attempt, w.target
	name := fmt.Sprintf("%05d-%s-c%03d", a.Partition, shortHash(t.Owner, t.Generation, t.Epoch, a.Batch, a.ID), w.created)
	if t.Streaming {
		name = fmt.Sprintf("%08d-%s", a.Batch, name)
	}
	w.created++
	f := &openFile{pendingFile: pendingFile{
		Staged: fmt.Sprintf("%d-%s.pending", t.Epoch, name),
		Path:   storedPath(path.Join(folder, "part-"+name+w.format.Extension(w.config))),
	}}
	if f.file, err = w.stage.create(w.ctx, &f.pendingFile); err != nil {
		return err
	}
	w.open[folder] = f
	f.encoder, err = w.format.NewWriter(w.config, w.data, f)
	return err
}

func (w *writer) close(folder string) error {
	f := w.open[folder]
	if err := f.encoder.Close(); err != nil {
		return err
	}
	if err := f.file.Close(); err != nil {
		return err
	}
	delete(w.open, folder)
	w.done = append(w.done, f.pendingFile)
	return nil
}

func (w *writer) Finish() (connector.Pending, error) {
	if err := w.writeHeld(); err != nil {
		return nil, err
	}
	for _, folder := range slices.Sorted(maps.Keys(w.open)) {
		if err := w.close(folder); err != nil {
			return nil, err
		}
	}
	if len(w.done) == 0 {
		return nil, nil
	}
	return json.Marshal(pendingFiles{current, w.done})
}

func (w *writer) Abort() {
	for _, f := range w.open {
		f.file.Abort()
	}
	for _, f := range w.done {
		if w.stage.discard(context.WithoutCancel(w.ctx), f) != nil {
			break // Sweep removes the rest
		}
	}
	clear(w.open)
	w.done = nil
}
