package rowcodec

import (
	"encoding/binary"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Rows of 64-bit numbers without nulls, or of structs of those, as ids and windows are, have each value
// at a known place. So they are encoded and decoded a column at a time.

// wordsWidth returns the bytes of such a row, if the types allow one.
func wordsWidth(columns []*types.Type) (width int, ok bool) {
	for _, t := range columns {
		inner := 8
		switch t.Kind {
		case types.KindLong, types.KindTimestamp, types.KindTimestampNTZ, types.KindDayTime:
		case types.KindStruct:
			if inner, ok = wordsWidth(t.Children()); !ok {
				return 0, false
			}
		default:
			return 0, false
		}
		width += 1 + inner
	}
	return width, true
}

func hasNulls(v *vector.Vector) bool {
	return slices.Contains(v.Nulls, true) || slices.ContainsFunc(v.Children, hasNulls)
}

// setWords reports whether the batch has such rows.
func (r *Rows) setWords(batch *vector.Batch) bool {
	columns := make([]*types.Type, len(batch.Columns))
	for i, v := range batch.Columns {
		columns[i] = v.Type
	}
	width, ok := wordsWidth(columns)
	if !ok || slices.ContainsFunc(batch.Columns, hasNulls) {
		return false
	}
	r.Reset()
	r.Reserve(batch.Rows, batch.Rows*width)
	r.data, r.ends = r.data[:batch.Rows*width], r.ends[:batch.Rows]
	for i := range r.ends {
		r.ends[i] = (i + 1) * width
	}
	putWords(r.data, 0, width, batch.Columns)
	return true
}

func putWords(data []byte, offset, width int, columns []*vector.Vector) (end int) {
	for _, v := range columns {
		if v.Type.Kind == types.KindStruct {
			for at := offset; at < len(data); at += width {
				data[at] = markValue
			}
			offset = putWords(data, offset+1, width, v.Children)
			continue
		}
		for i, x := range vector.Values[int64](v) {
			value := (*[9]byte)(data[offset+i*width:])
			value[0] = markValue
			binary.BigEndian.PutUint64(value[1:], uint64(x)^sign64)
		}
		offset += 9
	}
	return offset
}

// words returns nil unless r has such rows.
func (r *Rows) words(columns []*types.Type) *vector.Batch {
	width, ok := wordsWidth(columns)
	for i, end := range r.ends {
		ok = ok && end == (i+1)*width
	}
	if !ok {
		return nil
	}
	var marks byte
	vectors, _ := r.takeWords(0, width, columns, &marks)
	if marks != 0 {
		return nil
	}
	return &vector.Batch{Rows: r.Len(), Columns: vectors}
}

// takeWords sets bits in marks if any value has another mark than markValue.
func (r *Rows) takeWords(offset, width int, columns []*types.Type, marks *byte) (vectors []*vector.Vector, end int) {
	var other byte
	for _, t := range columns {
		if t.Kind == types.KindStruct {
			for at := offset; at < len(r.data); at += width {
				other |= r.data[at] ^ markValue
			}
			var fields []*vector.Vector
			fields, offset = r.takeWords(offset+1, width, t.Children(), marks)
			vectors = append(vectors, vector.OfStruct(t, r.Len(), fields, nil))
			continue
		}
		values := make([]int64, r.Len())
		for i := range values {
			value := (*[9]byte)(r.data[offset+i*width:])
			other, values[i] = other|(value[0]^markValue), read64(value[1:])
		}
		vectors, offset = append(vectors, vector.Of(t, values, nil)), offset+9
	}
	*marks |= other
	return vectors, offset
}
