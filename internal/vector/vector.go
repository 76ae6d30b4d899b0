// Package vector holds columns of values and batches of columns.
//
// Invariant: a vector never changes after its maker has handed it on, and neither do the bytes
// of its strings. So anyone may keep or share one, and a slice, a substring or a filtered column
// copies no text. The value under a null is unspecified, but safe to read.
package vector

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Element is the Go type of the values in a vector that is not nested. See types.Kind.
type Element interface {
	bool | int8 | int16 | int32 | int64 | float32 | float64 | string | decimal.Int128 | types.CalendarInterval
}

// Vector is a column.
type Vector struct {
	Type *types.Type
	// Nulls is true at each null row. It may be nil when there is none.
	Nulls []bool
	// Offsets belongs to arrays and maps: row i owns rows Offsets[i] to Offsets[i+1] of Children.
	// The first offset need not be zero.
	Offsets []int32
	// Children holds an array's elements, a map's keys and values, or a struct's fields.
	// Where a struct is null, its fields are unspecified: read them through Field.
	Children []*Vector

	length int
	values column
}

// Of wraps values, and nulls unless it is nil, without copying them.
func Of[T Element](t *types.Type, values []T, nulls []bool) *Vector {
	return &Vector{Type: t, Nulls: nulls, length: len(values), values: &flat[T]{values}}
}

// OfStruct makes a vector of n structs from their fields.
func OfStruct(t *types.Type, n int, fields []*Vector, nulls []bool) *Vector {
	return &Vector{Type: t, Nulls: nulls, Children: fields, length: n}
}

// OfList makes a vector of arrays from their elements, or of maps from their keys and values.
func OfList(t *types.Type, offsets []int32, nulls []bool, children ...*Vector) *Vector {
	return &Vector{Type: t, Nulls: nulls, Offsets: offsets, Children: children, length: len(offsets) - 1}
}

// Repeat returns n rows of one value, which is nil or as types.Kind describes.
func Repeat(t *types.Type, value any, n int) *Vector {
	b := NewBuilder(t, 1)
	b.AppendValue(value)
	return b.Finish().Take(make([]int32, n))
}

// Values returns the values of a vector that is not nested.
func Values[T Element](v *Vector) []T { return v.values.(*flat[T]).s }

// Len returns the number of rows.
func (v *Vector) Len() int { return v.length }

// IsNull reports whether row i is null.
func (v *Vector) IsNull(i int) bool { return v.Nulls != nil && v.Nulls[i] }

// Span returns the rows of Children that the array or map in row i owns.
func (v *Vector) Span(i int) (from, to int) { return int(v.Offsets[i]), int(v.Offsets[i+1]) }

// Field returns field i of a struct vector, null wherever the struct is.
func (v *Vector) Field(i int) *Vector {
	field := v.Children[i]
	if v.Nulls == nil {
		return field
	}
	return field.WithNulls(EitherNull(v.Nulls, field.Nulls))
}

// WithNulls returns the same values under other nulls.
func (v *Vector) WithNulls(nulls []bool) *Vector {
	out := *v
	out.Nulls = nulls
	return &out
}

// WithType returns the same values as another type of the same layout.
func (v *Vector) WithType(t *types.Type) *Vector {
	out := *v
	out.Type = t
	if t.IsNested() {
		out.Children = make([]*Vector, len(v.Children))
		for i, child := range t.Children() {
			out.Children[i] = v.Children[i].WithType(child)
		}
	}
	return &out
}

// EitherNull returns the rows that are null in a or in b. The result may be one of them.
func EitherNull(a, b []bool) []bool {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	out := slices.Clone(a)
	for i, null := range b {
		out[i] = out[i] || null
	}
	return out
}

// Get returns row i as nil or as the Go value that types.Kind describes. It allocates.
func (v *Vector) Get(i int) any {
	if v.IsNull(i) {
		return nil
	}
	switch v.Type.Kind {
	case types.KindArray:
		return v.Children[0].getAll(v.Span(i))
	case types.KindMap:
		return types.MapValue{Keys: v.Children[0].getAll(v.Span(i)), Values: v.Children[1].getAll(v.Span(i))}
	case types.KindStruct:
		fields := make([]any, len(v.Children))
		for f, child := range v.Children {
			fields[f] = child.Get(i)
		}
		return fields
	}
	return v.values.get(i)
}

func (v *Vector) getAll(from, to int) []any {
	out := make([]any, to-from)
	for i := range out {
		out[i] = v.Get(from + i)
	}
	return out
}

// Size estimates the bytes that v holds.
func (v *Vector) Size() int {
	size := len(v.Nulls) + 4*len(v.Offsets)
	if v.values != nil {
		return size + v.values.size()
	}
	for _, child := range v.Children {
		if v.Offsets != nil {
			child = child.Slice(int(v.Offsets[0]), int(v.Offsets[v.length]))
		}
		size += child.Size()
	}
	return size
}
