// Package rowcodec turns rows into bytes and back, for hash tables, sorting and state.
//
// Invariant: the bytes of two keys compare as Spark orders their values, and no value's bytes
// are a prefix of another's. Checkpoints store these bytes, so the encoding never changes.
package rowcodec

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Every value starts with a mark.
const (
	markEnd      = 0 // of an array or a map
	markNull     = 1
	markValue    = 2
	markNullLast = 3 // only in sort keys
)

// In text, a zero byte is followed by one of these.
const (
	textEnds = 0
	textZero = 1
)

const (
	sign32 = 1 << 31
	sign64 = 1 << 63
)

// AppendKey appends row i of v in canonical form: one NaN and one zero.
func AppendKey(dst []byte, v *vector.Vector, i int) []byte { return appendValue(dst, v, i, true) }

// AppendExact appends row i of v so that it decodes to the very same value.
func AppendExact(dst []byte, v *vector.Vector, i int) []byte { return appendValue(dst, v, i, false) }

// AppendNull appends a null of any type.
func AppendNull(dst []byte) []byte { return append(dst, markNull) }

// AppendSortKey is AppendKey for another order. The result cannot be decoded.
func AppendSortKey(dst []byte, v *vector.Vector, i int, descending, nullsFirst bool) []byte {
	if v.IsNull(i) {
		if nullsFirst {
			return append(dst, markNull)
		}
		return append(dst, markNullLast)
	}
	start := len(dst) + 1
	dst = AppendKey(dst, v, i)
	if descending {
		for at := start; at < len(dst); at++ {
			dst[at] = ^dst[at]
		}
	}
	return dst
}

func appendValue(dst []byte, v *vector.Vector, i int, canonical bool) []byte {
	if v.IsNull(i) {
		return AppendNull(dst)
	}
	dst = append(dst, markValue)
	switch v.Type.Kind {
	case types.KindLong, types.KindTimestamp, types.KindTimestampNTZ, types.KindDayTime:
		return append64(dst, vector.Values[int64](v)[i])
	case types.KindString, types.KindBinary, types.KindVariant:
		return appendText(dst, vector.Values[string](v)[i])
	case types.KindInt, types.KindDate, types.KindYearMonth:
		return append32(dst, vector.Values[int32](v)[i])
	case types.KindShort:
		return append32(dst, int32(vector.Values[int16](v)[i]))
	case types.KindByte:
		return append32(dst, int32(vector.Values[int8](v)[i]))
	case types.KindDouble:
		return appendFloat(dst, vector.Values[float64](v)[i], canonical)
	case types.KindFloat:
		return appendFloat(dst, float64(vector.Values[float32](v)[i]), canonical)
	case types.KindDecimal:
		d := vector.Values[decimal.Int128](v)[i]
		return binary.BigEndian.AppendUint64(append64(dst, d.Hi), d.Lo)
	case types.KindInterval:
		c := vector.Values[types.CalendarInterval](v)[i]
		return append64(append32(append32(dst, c.Months), c.Days), c.Micros)
	case types.KindStruct:
		return appendChildren(dst, v, i, canonical)
	case types.KindArray, types.KindMap:
		for element, end := v.Span(i); element < end; element++ {
			dst = appendChildren(dst, v, element, canonical)
		}
		return append(dst, markEnd)
	}
	if vector.Values[bool](v)[i] {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func appendChildren(dst []byte, v *vector.Vector, i int, canonical bool) []byte {
	for _, child := range v.Children {
		dst = appendValue(dst, child, i, canonical)
	}
	return dst
}

func append32(dst []byte, x int32) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(x)^sign32)
}
func append64(dst []byte, x int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(x)^sign64)
}

func appendFloat(dst []byte, x float64, canonical bool) []byte {
	if canonical && x == 0 {
		x = 0
	} else if math.IsNaN(x) {
		x = math.NaN()
	}
	bits := math.Float64bits(x)
	if bits&sign64 != 0 {
		return binary.BigEndian.AppendUint64(dst, ^bits)
	}
	return binary.BigEndian.AppendUint64(dst, bits|sign64)
}

func appendText(dst []byte, s string) []byte {
	for {
		zero := strings.IndexByte(s, 0)
		if zero < 0 {
			return append(append(dst, s...), 0, textEnds)
		}
		dst, s = append(append(dst, s[:zero]...), 0, textZero), s[zero+1:]
	}
}
