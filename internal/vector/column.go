package vector

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// column is a slice of any Element, so that moving rows about is written once for all types.
type column interface {
	get(i int) any
	size() int
	slice(from, to int) column
	take(rows []int32) column
	compare(i int, other column, j int) int

	appendZeros(n int)
	appendValue(value any)
	appendRange(from column, start, end int)
	appendRows(from column, rows []int32)
	truncate(n int)
	// memory returns the bytes of a column of fixed width.
	memory() []byte
}

type flat[T Element] struct{ s []T }

func newFlat[T Element](capacity int) column { return &flat[T]{make([]T, 0, capacity)} }

// newColumn returns nil for a nested type.
func newColumn(t *types.Type, capacity int) column {
	switch t.Kind {
	case types.KindNull, types.KindBoolean:
		return newFlat[bool](capacity)
	case types.KindByte:
		return newFlat[int8](capacity)
	case types.KindShort:
		return newFlat[int16](capacity)
	case types.KindInt, types.KindDate, types.KindYearMonth:
		return newFlat[int32](capacity)
	case types.KindLong, types.KindTimestamp, types.KindTimestampNTZ, types.KindDayTime:
		return newFlat[int64](capacity)
	case types.KindFloat:
		return newFlat[float32](capacity)
	case types.KindDouble:
		return newFlat[float64](capacity)
	case types.KindDecimal:
		return newFlat[decimal.Int128](capacity)
	case types.KindString, types.KindBinary, types.KindVariant:
		return newFlat[string](capacity)
	case types.KindInterval:
		return newFlat[types.CalendarInterval](capacity)
	}
	return nil
}

// Data returns the slice that Values would, for a type switch. It is nil for a nested vector.
func (v *Vector) Data() any {
	if data, ok := v.values.(interface{ data() any }); ok {
		return data.data()
	}
	return nil
}

func (c *flat[T]) data() any                 { return c.s }
func (c *flat[T]) get(i int) any             { return c.s[i] }
func (c *flat[T]) slice(from, to int) column { return &flat[T]{c.s[from:to:to]} }
func (c *flat[T]) take(rows []int32) column  { return &flat[T]{gather(c.s, rows)} }
func (c *flat[T]) appendValue(value any)     { c.s = append(c.s, value.(T)) }
func (c *flat[T]) truncate(n int)            { c.s = c.s[:n] }

func (c *flat[T]) appendZeros(n int) {
	old := len(c.s)
	c.s = slices.Grow(c.s, n)[:old+n]
	clear(c.s[old:])
}

func (c *flat[T]) appendRange(from column, start, end int) {
	c.s = append(c.s, from.(*flat[T]).s[start:end]...)
}

func (c *flat[T]) appendRows(from column, rows []int32) {
	values, old := from.(*flat[T]).s, len(c.s)
	c.s = slices.Grow(c.s, len(rows))[:old+len(rows)]
	added := c.s[old:]
	for i, row := range rows {
		added[i] = values[row]
	}
}

func (c *flat[T]) memory() []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(c.s))), len(c.s)*int(unsafe.Sizeof(zero)))
}

func (c *flat[T]) size() int {
	size := len(c.memory())
	if text, ok := any(c).(*flat[string]); ok {
		for _, s := range text.s {
			size += len(s)
		}
	}
	return size
}

func (c *flat[T]) compare(i int, other column, j int) int {
	switch a := any(c).(type) {
	case *flat[int64]:
		return compareAt(a, i, other, j, cmp.Compare)
	case *flat[string]:
		return compareAt(a, i, other, j, strings.Compare)
	case *flat[int32]:
		return compareAt(a, i, other, j, cmp.Compare)
	case *flat[float64]:
		return compareAt(a, i, other, j, CompareFloats)
	case *flat[decimal.Int128]:
		return compareAt(a, i, other, j, decimal.Int128.Cmp)
	case *flat[float32]:
		return compareAt(a, i, other, j, CompareFloats)
	case *flat[int16]:
		return compareAt(a, i, other, j, cmp.Compare)
	case *flat[int8]:
		return compareAt(a, i, other, j, cmp.Compare)
	case *flat[bool]:
		return compareAt(a, i, other, j, compareBools)
	}
	return compareAt(any(c).(*flat[types.CalendarInterval]), i, other, j, compareIntervals)
}

func compareAt[T Element](a *flat[T], i int, b column, j int, compare func(x, y T) int) int {
	return compare(a.s[i], b.(*flat[T]).s[j])
}

func gather[T any](values []T, rows []int32) []T {
	out := make([]T, len(rows))
	for i, row := range rows {
		out[i] = values[row]
	}
	return out
}
