package vector

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/types"
)

// Builder makes a vector a row at a time. For a nested row, append to Children and then call Close.
type Builder struct {
	Type     *types.Type
	Children []*Builder

	length  int
	nulls   []bool // ends at the last null
	offsets []int32
	values  column
	text    Arena
}

// NewBuilder returns a builder with room for capacity rows.
func NewBuilder(t *types.Type, capacity int) *Builder {
	b := &Builder{Type: t, values: newColumn(t, capacity)}
	if t.Kind == types.KindArray || t.Kind == types.KindMap {
		b.offsets = make([]int32, 1, capacity+1)
	}
	for _, child := range t.Children() {
		b.Children = append(b.Children, NewBuilder(child, capacity))
	}
	return b
}

// Append adds a row to a builder that is not nested.
func Append[T Element](b *Builder, value T) {
	c := b.values.(*flat[T])
	c.s = append(c.s, value)
	b.length++
}

// Extend adds n rows to a builder that is not nested, and returns them. The caller must set each.
func Extend[T Element](b *Builder, n int) []T {
	c := b.values.(*flat[T])
	c.s = slices.Grow(c.s, n)[:len(c.s)+n]
	b.length += n
	return c.s[len(c.s)-n:]
}

// AppendBytes adds a copy of text as a string or binary row.
func (b *Builder) AppendBytes(text []byte) { Append(b, b.text.Copy(text)) }

// Len returns the number of rows so far.
func (b *Builder) Len() int { return b.length }

// Close ends a nested row: a struct after one row of each child, an array or map after any number.
func (b *Builder) Close() {
	if b.offsets != nil {
		b.offsets = append(b.offsets, int32(b.Children[0].length))
	}
	b.length++
}

// AppendNull adds a null row.
func (b *Builder) AppendNull() {
	b.padNulls()
	b.nulls = append(b.nulls, true)
	if b.values != nil {
		b.values.appendZeros(1)
	} else if b.offsets == nil {
		for _, child := range b.Children {
			child.AppendNull()
		}
	}
	b.Close()
}

func (b *Builder) padNulls() {
	old := len(b.nulls)
	b.nulls = slices.Grow(b.nulls, b.length-old)[:b.length]
	clear(b.nulls[old:])
}

// AppendValue adds nil, or a Go value as types.Kind describes.
func (b *Builder) AppendValue(value any) {
	switch value := value.(type) {
	case nil:
		b.AppendNull()
		return
	case types.MapValue:
		for i, key := range value.Keys {
			b.Children[0].AppendValue(key)
			b.Children[1].AppendValue(value.Values[i])
		}
	case []any:
		for i, item := range value {
			b.Children[min(i, len(b.Children)-1)].AppendValue(item) // an array has one child for all items
		}
	default:
		b.values.appendValue(value)
	}
	b.Close()
}

// AppendRow adds row i of v.
func (b *Builder) AppendRow(v *Vector, i int) { b.AppendRange(v, i, i+1) }

// AppendRange adds rows from to to of v.
func (b *Builder) AppendRange(v *Vector, from, to int) {
	if v.Nulls != nil && slices.Contains(v.Nulls[from:to], true) {
		b.padNulls()
		b.nulls = append(b.nulls, v.Nulls[from:to]...)
	}
	b.length += to - from
	if b.values != nil {
		b.values.appendRange(v.values, from, to)
		return
	}
	if b.offsets != nil {
		shift := int32(b.Children[0].length) - v.Offsets[from]
		for _, end := range v.Offsets[from+1 : to+1] {
			b.offsets = append(b.offsets, end+shift)
		}
		from, to = int(v.Offsets[from]), int(v.Offsets[to])
	}
	for i, child := range b.Children {
		child.AppendRange(v.Children[i], from, to)
	}
}

// AppendRows adds the given rows of v, in that order.
func (b *Builder) AppendRows(v *Vector, rows []int32) {
	if b.values == nil || v.Nulls != nil {
		b.AppendRange(v.Take(rows), 0, len(rows))
		return
	}
	b.values.appendRows(v.values, rows)
	b.length += len(rows)
}

// Truncate keeps the first n rows, and drops a nested row that was begun and not closed.
func (b *Builder) Truncate(n int) {
	b.length, b.nulls = n, b.nulls[:min(n, len(b.nulls))]
	if b.values != nil {
		b.values.truncate(n)
	} else if b.offsets != nil {
		b.offsets = b.offsets[:n+1]
		n = int(b.offsets[n])
	}
	for _, child := range b.Children {
		child.Truncate(n)
	}
}

// Finish returns the vector. The builder must not be used again.
func (b *Builder) Finish() *Vector {
	v := &Vector{Type: b.Type, Offsets: b.offsets, length: b.length, values: b.values}
	if len(b.nulls) > 0 {
		b.padNulls()
		v.Nulls = b.nulls
	}
	for _, child := range b.Children {
		v.Children = append(v.Children, child.Finish())
	}
	return v
}
