package rowcodec

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Rows is a list of byte strings in one buffer, so that it holds no pointers. The zero Rows is empty.
type Rows struct {
	data []byte
	ends []int
}

// Len returns the number of rows.
func (r *Rows) Len() int { return len(r.ends) }

// Size returns the bytes that r holds.
func (r *Rows) Size() int { return cap(r.data) + 8*cap(r.ends) }

// At returns row i, which is valid until Reset.
func (r *Rows) At(i int) []byte {
	start := 0
	if i > 0 {
		start = r.ends[i-1]
	}
	return r.data[start:r.ends[i]:r.ends[i]]
}

// Add appends a copy of row.
func (r *Rows) Add(row []byte) {
	r.Reserve(1, len(row))
	r.data = append(r.data, row...)
	r.ends = append(r.ends, len(r.data))
}

// Reserve makes room for more rows, of so many bytes in all.
func (r *Rows) Reserve(rows, bytes int) {
	if rows > cap(r.ends)-len(r.ends) || bytes > cap(r.data)-len(r.data) {
		r.data, r.ends = vector.Room(r.data, bytes), vector.Room(r.ends, rows)
	}
}

// Clone returns a copy of r.
func (r *Rows) Clone() *Rows { return &Rows{slices.Clone(r.data), slices.Clone(r.ends)} }

// Reset empties r and keeps its memory.
func (r *Rows) Reset() { r.data, r.ends = r.data[:0], r.ends[:0] }

// SetKeys makes r the canonical bytes of each row of a batch.
func (r *Rows) SetKeys(batch *vector.Batch) {
	if r.setWords(batch) {
		return
	}
	data, ends := r.data[:0], r.ends[:0]
	for i := range batch.Rows {
		for _, v := range batch.Columns {
			data = appendValue(data, v, i, true)
		}
		ends = append(ends, len(data))
	}
	r.data, r.ends = data, ends
}

// Decode returns the rows as a batch. It reads of each as much as there are columns.
func (r *Rows) Decode(columns []*types.Type) (*vector.Batch, error) {
	if batch := r.words(columns); batch != nil {
		return batch, nil
	}
	out := vector.NewBatchBuilder(columns, r.Len())
	for i := range r.Len() {
		if _, err := DecodeRow(out, r.At(i)); err != nil {
			return nil, err
		}
	}
	return out.Finish(), nil
}
