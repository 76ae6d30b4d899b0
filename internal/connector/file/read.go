package file

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/storage"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	missingFile = "FAILED_READ_FILE.FILE_NOT_EXIST"
	// maxWarnings bounds what one task says about its files.
	maxWarnings = 20
)

func (c files) read(ctx context.Context, env connector.Env, scan *plan.Scan, split []byte, to connector.Receiver) error {
	t, err := c.open(ctx, env, scan.Table)
	if err != nil {
		return err
	}
	var pieces []piece
	if err := json.Unmarshal(split, &pieces); err != nil {
		return fmt.Errorf("decode a split of %s: %w", t.path, err)
	}
	warn, warned := t.config.Warn, map[string]bool{}
	t.config.Warn = func(path, message string) { // many small files tend to share one fault
		if !warned[message] && len(warned) < maxWarnings {
			warned[message] = true
			warn(path, message)
		}
	}
	r := &splitReader{table: t, scan: scan, Receiver: to}
	for _, p := range pieces {
		if err := r.read(ctx, p); r.canSkip(err) {
			to.Bad(connector.BadRecord{Place: string(p.Path), Cause: err.Error(), Dropped: true})
		} else if err != nil {
			return err
		}
	}
	return nil
}

// splitReader reads one task's files, and adds the columns that their folders' names hold.
type splitReader struct {
	*table
	connector.Receiver
	scan *plan.Scan

	reader    format.Reader
	partition []string         // the partition columns that reader was made for
	constants []*vector.Vector // for each column of the scan its one value, or nil if the file holds it
}

func (r *splitReader) canSkip(err error) bool {
	condition := sqlerr.Condition(err)
	return condition == missingFile && r.options.Bool("ignoreMissingFiles") ||
		condition == format.UnreadableCondition && r.options.Bool("ignoreCorruptFiles")
}

func (r *splitReader) read(ctx context.Context, p piece) error {
	if err := r.prepare(p); err != nil {
		return err
	}
	file, err := r.openFile(ctx, p.entry)
	if err != nil {
		return err
	}
	defer file.Close()
	watched := &watchedFile{ReaderAt: file}
	err = r.reader.Read(ctx, format.Input{Path: string(p.Path), File: watched, Size: p.Size, From: p.From, To: p.To}, r)
	if failure := watched.failure.Load(); failure != nil {
		return *failure
	}
	return err
}

// watchedFile keeps the storage's own failure, which a format would take for damage, and ignoreCorruptFiles would skip.
type watchedFile struct {
	io.ReaderAt
	failure atomic.Pointer[error]
}

func (f *watchedFile) ReadAt(into []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(into, offset)
	if failure := err; err != nil && offset >= 0 && !errors.Is(err, io.EOF) {
		f.failure.CompareAndSwap(nil, &failure)
	}
	return n, err
}

// prepare goes by the file's own folders too, as a stream may have started before there were any.
func (r *splitReader) prepare(p piece) (err error) {
	folders := r.foldersOf(p.entry)
	var request format.Request
	var partition []string
	for _, f := range r.Schema {
		if folderFor(folders, f.Name) != nil || r.isDeclaredPartition(f.Name) {
			partition = append(partition, f.Name)
		} else {
			request.Schema = append(request.Schema, f)
		}
	}
	r.constants = make([]*vector.Vector, len(r.scan.Columns))
	for i, column := range r.scan.Columns {
		f := types.Field{Name: column.Name, Type: column.Type}
		if len(r.Metadata) > 0 && f.Name == metadataColumn.Name {
			r.constants[i] = metadataOf(p)
		} else if !slices.Contains(partition, f.Name) {
			request.Columns = append(request.Columns, f)
		} else if r.constants[i], err = r.partitionValue(p.entry, folderFor(folders, f.Name), f); err != nil {
			return err
		}
	}
	if r.reader != nil && slices.Equal(partition, r.partition) {
		return nil
	}
	for _, hint := range r.scan.Hints {
		request.Hints = append(request.Hints, format.Hint(hint))
	}
	r.partition = partition
	r.reader, err = r.format.NewReader(r.config, request)
	return err
}

func (r *splitReader) Rows(batch *vector.Batch) error {
	if len(batch.Columns) == len(r.constants) {
		return r.Receiver.Rows(batch)
	}
	out := &vector.Batch{Rows: batch.Rows, Columns: make([]*vector.Vector, len(r.constants))}
	read, first := batch.Columns, make([]int32, batch.Rows)
	for i, constant := range r.constants {
		if constant != nil {
			out.Columns[i] = constant.Take(first)
		} else {
			out.Columns[i], read = read[0], read[1:]
		}
	}
	return r.Receiver.Rows(out)
}

func (t *table) openFile(ctx context.Context, e entry) (storage.File, error) {
	file, err := t.fs.Open(ctx, string(e.Path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, sqlerr.New(missingFile, "The file %s was listed and is now gone. Put it back, or set the option ignoreMissingFiles.", e.Path)
	}
	if err == nil && file.Size() < e.Size {
		file.Close()
		return nil, format.Unreadable(string(e.Path), fmt.Errorf("it had %d bytes when it was listed and has %d now; input files must not change", e.Size, file.Size()))
	}
	return file, err
}
