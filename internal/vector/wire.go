package vector

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/types"
)

// Batches travel between the processes of one application and to its spill files, never to a
// checkpoint, so values keep the machine's own layout.

// ErrMalformed means that bytes are not a batch of the types asked for.
var ErrMalformed = errors.New("a batch of rows is cut short or damaged")

// WireSize returns about the bytes that AppendTo adds, and for short text no fewer.
func (b *Batch) WireSize() int {
	size := binary.MaxVarintLen64 + b.Size()
	for _, v := range b.Columns {
		size += 1 + len(v.Children)
		if text, ok := v.values.(*flat[string]); ok {
			size += 2*v.length - len(text.memory()) // a length in place of each header
		}
	}
	return size
}

// AppendTo appends the bytes of b.
func (b *Batch) AppendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(b.Rows))
	for _, v := range b.Columns {
		dst = v.appendTo(dst)
	}
	return dst
}

func (v *Vector) appendTo(dst []byte) []byte {
	if v.Nulls == nil {
		dst = append(dst, 0)
	} else {
		dst = append(append(dst, 1), (&flat[bool]{v.Nulls}).memory()...)
	}
	if text, ok := v.values.(*flat[string]); ok {
		for _, s := range text.s {
			dst = append(binary.AppendUvarint(dst, uint64(len(s))), s...)
		}
		return dst
	}
	if v.values != nil {
		return append(dst, v.values.memory()...)
	}
	from, to := 0, v.length
	if v.Offsets != nil {
		from, to = int(v.Offsets[0]), int(v.Offsets[v.length])
		for i := range v.length {
			dst = binary.AppendUvarint(dst, uint64(v.Offsets[i+1]-v.Offsets[i]))
		}
	}
	for _, child := range v.Children {
		dst = child.Slice(from, to).appendTo(dst)
	}
	return dst
}

// DecodeBatch reads one batch, and returns the bytes after it. Its strings point into data, which must not change.
func DecodeBatch(columns []*types.Type, data []byte) (batch *Batch, rest []byte, err error) {
	d := wireDecoder{data: data}
	batch = &Batch{Rows: d.count()}
	for _, t := range columns {
		batch.Columns = append(batch.Columns, d.vector(t, batch.Rows))
	}
	if d.failed {
		return nil, nil, ErrMalformed
	}
	return batch, d.data, nil
}

// wireDecoder checks each length against the bytes that are left before it allocates.
type wireDecoder struct {
	data   []byte
	failed bool
}

func (d *wireDecoder) has(n int) bool {
	d.failed = d.failed || n > len(d.data)
	return !d.failed
}

func (d *wireDecoder) bytes(n int) []byte {
	if !d.has(n) {
		return nil
	}
	out := d.data[:n]
	d.data = d.data[n:]
	return out
}

func (d *wireDecoder) count() int {
	n, size := binary.Uvarint(d.data)
	if size <= 0 || n > math.MaxInt32 {
		d.failed = true
		return 0
	}
	d.data = d.data[size:]
	return int(n)
}

func (d *wireDecoder) vector(t *types.Type, n int) *Vector {
	v := &Vector{Type: t, length: n}
	if slices.Equal(d.bytes(1), []byte{1}) && d.has(n) {
		v.Nulls = make([]bool, n)
		copy((&flat[bool]{v.Nulls}).memory(), d.bytes(n))
	}
	if t.Kind != types.KindStruct && !d.has(n) {
		return v
	}
	if v.values = newColumn(t, n); v.values != nil {
		v.values.appendZeros(n)
		d.values(v.values)
		return v
	}
	if t.Kind != types.KindStruct {
		v.Offsets = make([]int32, n+1)
		for i := range n {
			v.Offsets[i+1] = v.Offsets[i] + int32(d.count())
			d.failed = d.failed || v.Offsets[i+1] < v.Offsets[i]
		}
		n = max(int(v.Offsets[n]), 0)
	}
	for _, child := range t.Children() {
		v.Children = append(v.Children, d.vector(child, n))
	}
	return v
}

func (d *wireDecoder) values(c column) {
	if text, ok := c.(*flat[string]); ok {
		for i := range text.s {
			text.s[i] = Freeze(d.bytes(d.count()))
		}
		return
	}
	copy(c.memory(), d.bytes(len(c.memory())))
}
