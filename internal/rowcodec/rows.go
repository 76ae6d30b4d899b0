package rowcodec

import "github.com/gnista-io/gnista/internal/vector"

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
	r.data = append(r.data, row...)
	r.ends = append(r.ends, len(r.data))
}

// Reset empties r and keeps its memory.
func (r *Rows) Reset() { r.data, r.ends = r.data[:0], r.ends[:0] }

// SetKeys makes r the canonical bytes of each row of a batch.
func (r *Rows) SetKeys(batch *vector.Batch) {
	data, ends := r.data[:0], r.ends[:0]
	for i := range batch.Rows {
		for _, v := range batch.Columns {
			data = appendValue(data, v, i, true)
		}
		ends = append(ends, len(data))
	}
	r.data, r.ends = data, ends
}

// AppendRow appends the exact bytes of row i of a batch.
func AppendRow(dst []byte, batch *vector.Batch, i int) []byte {
	for _, v := range batch.Columns {
		dst = AppendExact(dst, v, i)
	}
	return dst
}
