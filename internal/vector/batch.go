package vector

import "github.com/gnista-io/gnista/internal/sql/types"

// BatchRows is the size that makers of batches aim for: a few columns of it fit the L2 cache.
// Readers of batches must cope with any size.
const BatchRows = 4096

// Batch is some rows of a table. It may have rows and no columns.
type Batch struct {
	Rows    int
	Columns []*Vector
}

// Take returns the given rows, in that order.
func (b *Batch) Take(rows []int32) *Batch {
	return &Batch{Rows: len(rows), Columns: each(b.Columns, func(v *Vector) *Vector { return v.Take(rows) })}
}

// TakeOrNull is Take, where a negative row gives a row of nulls.
func (b *Batch) TakeOrNull(rows []int32) *Batch {
	return &Batch{Rows: len(rows), Columns: each(b.Columns, func(v *Vector) *Vector { return v.TakeOrNull(rows) })}
}

// Slice returns rows from to to, without copying.
func (b *Batch) Slice(from, to int) *Batch {
	return &Batch{Rows: to - from, Columns: each(b.Columns, func(v *Vector) *Vector { return v.Slice(from, to) })}
}

// Compact returns the same rows, with text and lists in memory of their own.
func (b *Batch) Compact() *Batch {
	return &Batch{Rows: b.Rows, Columns: each(b.Columns, (*Vector).Compact)}
}

// Size estimates the bytes that b holds.
func (b *Batch) Size() int {
	size := 0
	for _, v := range b.Columns {
		size += v.Size()
	}
	return size
}

// ConcatBatches joins any number of batches whose columns have the given types.
func ConcatBatches(columns []*types.Type, parts []*Batch) *Batch {
	if len(parts) == 1 {
		return parts[0]
	}
	total := 0
	for _, part := range parts {
		total += part.Rows
	}
	b := NewBatchBuilder(columns, total)
	for _, part := range parts {
		b.AppendRange(part, 0, part.Rows)
	}
	return b.Finish()
}

// BatchOf makes a batch from rows of Go values.
func BatchOf(columns []*types.Type, rows ...[]any) *Batch {
	b := NewBatchBuilder(columns, len(rows))
	for _, row := range rows {
		for i, value := range row {
			b.Columns[i].AppendValue(value)
		}
		b.Rows++
	}
	return b.Finish()
}

// Row returns row i as Go values.
func (b *Batch) Row(i int) []any {
	row := make([]any, len(b.Columns))
	for c, v := range b.Columns {
		row[c] = v.Get(i)
	}
	return row
}

// BatchBuilder makes a batch. Whoever appends to Columns directly also counts Rows.
type BatchBuilder struct {
	Rows    int
	Columns []*Builder
}

// NewBatchBuilder returns a builder with room for capacity rows.
func NewBatchBuilder(columns []*types.Type, capacity int) *BatchBuilder {
	b := &BatchBuilder{Columns: make([]*Builder, len(columns))}
	for i, t := range columns {
		b.Columns[i] = NewBuilder(t, capacity)
	}
	return b
}

// AppendRange adds rows from to to of a batch.
func (b *BatchBuilder) AppendRange(batch *Batch, from, to int) {
	for i, column := range b.Columns {
		column.AppendRange(batch.Columns[i], from, to)
	}
	b.Rows += to - from
}

// AppendRows adds the given rows of a batch.
func (b *BatchBuilder) AppendRows(batch *Batch, rows []int32) {
	for i, column := range b.Columns {
		column.AppendRows(batch.Columns[i], rows)
	}
	b.Rows += len(rows)
}

// Finish returns the batch. The builder must not be used again.
func (b *BatchBuilder) Finish() *Batch {
	batch := &Batch{Rows: b.Rows, Columns: make([]*Vector, len(b.Columns))}
	for i, column := range b.Columns {
		batch.Columns[i] = column.Finish()
	}
	return batch
}
