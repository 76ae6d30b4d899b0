package rowcodec

import (
	"encoding/binary"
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

// Reset empties r and keeps its memory.
func (r *Rows) Reset() { r.data, r.ends = r.data[:0], r.ends[:0] }

// SetKeys makes r the canonical bytes of each row of a batch.
func (r *Rows) SetKeys(batch *vector.Batch) {
	if width, ok := wordsWidth(batch.Columns); ok {
		r.setWords(batch, width)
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

// wordsWidth reports whether columns are all 64-bit numbers without nulls, or structs of those, as ids and windows are.
func wordsWidth(columns []*vector.Vector) (width int, ok bool) {
	for _, v := range columns {
		inner := 8
		if v.Type.Kind == types.KindStruct {
			inner, ok = wordsWidth(v.Children)
		} else {
			_, ok = v.Data().([]int64)
		}
		if !ok || slices.Contains(v.Nulls, true) {
			return 0, false
		}
		width += 1 + inner
	}
	return width, true
}

// setWords goes a column at a time, since every value's place is known.
func (r *Rows) setWords(batch *vector.Batch, width int) {
	r.Reset()
	r.Reserve(batch.Rows, batch.Rows*width)
	r.data, r.ends = r.data[:batch.Rows*width], r.ends[:batch.Rows]
	for i := range r.ends {
		r.ends[i] = (i + 1) * width
	}
	putWords(r.data, 0, width, batch.Columns)
}

func putWords(data []byte, offset, width int, columns []*vector.Vector) (end int) {
	for _, v := range columns {
		for at := offset; at < len(data); at += width {
			data[at] = markValue
		}
		if offset++; v.Type.Kind == types.KindStruct {
			offset = putWords(data, offset, width, v.Children)
			continue
		}
		for i, x := range vector.Values[int64](v) {
			binary.BigEndian.PutUint64(data[offset+i*width:], uint64(x)^sign64)
		}
		offset += 8
	}
	return offset
}
