package parquet

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/typejson"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	// sampleRows is how many rows are held back to see which columns repeat enough for a dictionary.
	sampleRows = 2048
	// pageBytes keeps a page in the L2 cache from its encoding to its compression.
	pageBytes  = 256 << 10
	writeBytes = 64 << 10
)

type writer struct {
	config format.Config
	row    *types.Type
	out    *bufio.Writer

	sample     []*vector.Batch
	sampled    int
	file       *file.Writer // nil until the sample is in
	group      file.BufferedRowGroupWriter
	groupBytes int64
	shredder   shredder
	encoder    encoder
}

func newWriter(c format.Config, columns []types.Field, w io.Writer) (format.Writer, error) {
	registerCodecs()
	return &writer{config: c, row: types.Struct(columns...), out: bufio.NewWriterSize(w, writeBytes)}, nil
}

// safely turns the library's panics, which is how it reports some failed writes, into errors.
func (w *writer) safely(write func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("write Parquet: %v", cause)
		}
		if err != nil {
			err = cmp.Or(w.out.Flush(), err) // a failure of the disk says more
		}
	}()
	return write()
}

func (w *writer) Write(batch *vector.Batch) error {
	if w.file != nil {
		return w.safely(func() error { return w.write(batch) })
	}
	if w.sample, w.sampled = append(w.sample, batch), w.sampled+batch.Rows; w.sampled < sampleRows {
		return nil
	}
	return w.safely(w.start)
}

func (w *writer) start() (err error) {
	if w.file != nil {
		return nil
	}
	root := nodeOf("spark_schema", w.row, parquet.Repetitions.Required).(*schema.GroupNode)
	described, sample := schema.NewSchema(root), vector.ConcatBatches(w.row.Children(), w.sample)
	properties := []parquet.WriterProperty{
		parquet.WithCompression(codecOf(w.config).id), parquet.WithDictionaryDefault(false), parquet.WithRootName(root.Name()),
		parquet.WithRootRepetition(parquet.Repetitions.Required), parquet.WithDataPageSize(pageBytes),
	}
	_ = w.shredder.shred(sample.Slice(0, min(sample.Rows, sampleRows)), func(column int, values *vector.Vector, _, _ []int16) error {
		properties = append(properties, parquet.WithDictionaryFor(described.Column(column).Path(), w.config.Options.Bool("parquet.enable.dictionary") && repeatsOften(values)))
		return nil
	})
	if w.file, err = file.NewParquetWriterWithError(w.out, root, file.WithWriterProps(parquet.NewWriterProperties(properties...))); err != nil {
		return err
	}
	w.sample = nil
	return cmp.Or(w.file.AppendKeyValueMetadata(sparkSchemaKey, typejson.Format(w.row)), w.write(sample))
}

// repeatsOften asks more of numbers, which are cheap to store as they are.
func repeatsOften(values *vector.Vector) bool {
	const fewestValues = 64
	if values.Len() < fewestValues {
		return false
	}
	switch data := values.Data().(type) {
	case []string:
		return distinct(data) <= len(data)/2
	case []int32:
		return distinct(data) <= len(data)/4
	case []int64:
		return distinct(data) <= len(data)/4
	case []float64:
		return distinct(data) <= len(data)/4
	}
	return false
}

func distinct[T comparable](values []T) int {
	seen := make(map[T]struct{}, len(values))
	for _, value := range values {
		seen[value] = struct{}{}
	}
	return len(seen)
}

func (w *writer) write(batch *vector.Batch) (err error) {
	for from := 0; from < batch.Rows && err == nil; from += vector.BatchRows {
		if w.group == nil {
			if w.group, err = w.file.AppendBufferedRowGroupChecked(); err != nil {
				return err
			}
		}
		part := batch.Slice(from, min(from+vector.BatchRows, batch.Rows))
		err = w.shredder.shred(part, func(column int, values *vector.Vector, definitions, repetitions []int16) error {
			chunk, err := w.group.Column(column)
			if err != nil {
				return err
			}
			return w.encoder.encode(chunk, values, definitions, repetitions)
		})
		if w.groupBytes += int64(part.Size()); err == nil && w.groupBytes >= w.config.Options.Int("parquet.block.size") {
			err = w.endGroup()
		}
	}
	return err
}

func (w *writer) endGroup() error {
	group := w.group
	if w.group, w.groupBytes = nil, 0; group == nil {
		return nil
	}
	return group.Close()
}

func (w *writer) Flush() error {
	return w.safely(func() error {
		if err := w.start(); err != nil {
			return err
		}
		return w.endGroup()
	})
}

func (w *writer) Close() error {
	if err := w.Flush(); err != nil {
		return err
	}
	return cmp.Or(w.safely(w.file.Close), w.out.Flush())
}
