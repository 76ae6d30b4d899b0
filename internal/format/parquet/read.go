package parquet

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// maxBatchBytes makes batches of wide rows shorter.
const maxBatchBytes = 8 << 20

type reader struct {
	format.Request
	config format.Config
	warned bool
}

func (r *reader) Read(ctx context.Context, in format.Input, to format.Receiver) error {
	f, root, err := open(r.config, in)
	if err != nil {
		return err
	}
	b := binder{path: in.Path}
	columns, err := b.bindFields(root, r.Columns)
	if err != nil {
		return err
	}
	if len(columns) > 0 && len(b.leaves) == 0 && !r.warned && !slices.ContainsFunc(r.Schema, func(c types.Field) bool { return root.child(c.Name) != nil }) {
		r.warned = true
		r.config.Warn(in.Path, "it has none of the table's columns, so all are null; its schema is "+format.Excerpt([]byte(root.typ.SQL())))
	}
	for i := range f.NumRowGroups() {
		g := rowGroup{path: in.Path, columns: columns, leaves: b.leaves}
		err := guard(in.Path, func() error {
			if group := f.RowGroup(i); owns(in, group.MetaData()) && !r.isRuledOut(root, group.MetaData()) {
				return g.start(group)
			}
			return nil
		})
		if err == nil {
			err = g.read(ctx, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func owns(in format.Input, group *metadata.RowGroupMetaData) bool {
	var start, size int64
	for i := range group.NumColumns() {
		if chunk, err := group.ColumnChunk(i); err == nil {
			if size += chunk.TotalCompressedSize(); i == 0 {
				start = chunk.DataPageOffset()
				if dictionary := chunk.DictionaryPageOffset(); dictionary > 0 {
					start = min(start, dictionary)
				}
			}
		}
	}
	middle := min(max(start+size/2, 0), in.Size-1)
	return in.From <= middle && middle < in.To
}

// isRuledOut leaves floats alone: their statistics omit NaN, which SQL counts as the greatest.
func (r *reader) isRuledOut(root *field, group *metadata.RowGroupMetaData) bool {
	return slices.ContainsFunc(r.Hints, func(hint format.Hint) bool {
		f, i := root.child(hint.Column), format.Index(r.Schema, hint.Column)
		if f == nil || f.node == nil || i < 0 || f.typ.Kind == types.KindFloat || f.typ.Kind == types.KindDouble {
			return false
		}
		convert, bounds := converter(f, r.Schema[i].Type), boundsOf(group, f.column)
		if convert == nil || bounds == nil {
			return false
		}
		bounds, err := convert(bounds)
		return err == nil && !hint.Allows(bounds.Type, bounds.Get(0), bounds.Get(1))
	})
}

// boundsOf returns the least and the greatest value of a column as they are stored, or nil.
func boundsOf(group *metadata.RowGroupMetaData, column int) *vector.Vector {
	chunk, err := group.ColumnChunk(column)
	if err != nil {
		return nil
	}
	stats, err := chunk.Statistics()
	if err != nil || stats == nil || !stats.HasMinMax() {
		return nil
	}
	switch s := stats.(type) {
	case *metadata.Int32Statistics:
		return vector.Of(types.Int, []int32{s.Min(), s.Max()}, nil)
	case *metadata.Int64Statistics:
		return vector.Of(types.Long, []int64{s.Min(), s.Max()}, nil)
	case *metadata.ByteArrayStatistics:
		return vector.Of(types.Binary, []string{string(s.Min()), string(s.Max())}, nil)
	case *metadata.FixedLenByteArrayStatistics:
		return vector.Of(types.Binary, []string{string(s.Min()), string(s.Max())}, nil)
	}
	return nil
}

// rowGroup has no rows until it is started.
type rowGroup struct {
	path      string
	columns   []*column
	leaves    []*leaf
	left      int64
	batchRows int64
}

func (g *rowGroup) start(group *file.RowGroupReader) error {
	var bytes int64
	for _, l := range g.leaves {
		chunk, err := group.MetaData().ColumnChunk(l.column)
		if err != nil {
			return err
		}
		bytes += chunk.TotalUncompressedSize()
		if err := l.start(group); err != nil {
			return err
		}
	}
	g.left = group.NumRows()
	g.batchRows = min(vector.BatchRows, max(1, maxBatchBytes/max(1, bytes/max(1, g.left))))
	return nil
}

func (g *rowGroup) read(ctx context.Context, to format.Receiver) error {
	for ; g.left > 0; g.left -= g.batchRows {
		batch := &vector.Batch{Rows: int(min(g.left, g.batchRows)), Columns: make([]*vector.Vector, len(g.columns))}
		if err := cmp.Or(ctx.Err(), guard(g.path, func() error { return g.fill(batch) })); err != nil {
			return err
		}
		if err := to.Rows(batch); err != nil {
			return err
		}
	}
	return nil
}

func (g *rowGroup) fill(batch *vector.Batch) (err error) {
	for _, l := range g.leaves {
		if err := l.advance(batch.Rows); err != nil {
			return err
		}
	}
	for i, c := range g.columns {
		if batch.Columns[i], err = c.assemble(batch.Rows); err != nil {
			return err
		}
	}
	return nil
}
