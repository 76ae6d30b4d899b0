package rowcodec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// ErrMalformed means that bytes are not a value of the type asked for.
var ErrMalformed = errors.New("stored bytes do not fit their type")

// DecodeRow appends one row to b, and returns the bytes after it. Where the bytes end early,
// the remaining columns are null: that is how state gains a column.
func DecodeRow(b *vector.BatchBuilder, data []byte) (rest []byte, err error) {
	for _, column := range b.Columns {
		if len(data) == 0 {
			column.AppendNull()
		} else if data, err = Decode(column, data); err != nil {
			return nil, err
		}
	}
	b.Rows++
	return data, nil
}

// Decode appends the first value in data to b, and returns the bytes after it.
func Decode(b *vector.Builder, data []byte) (rest []byte, err error) {
	if len(data) > 0 && data[0] == markNull {
		b.AppendNull()
		return data[1:], nil
	}
	width := widths[b.Type.Kind]
	if len(data) <= width || data[0] != markValue {
		return nil, ErrMalformed
	}
	data = data[1:]
	switch b.Type.Kind {
	case types.KindString, types.KindBinary, types.KindVariant:
		return decodeText(b, data)
	case types.KindStruct:
		data, err = decodeChildren(b, data)
		b.Close()
		return data, err
	case types.KindArray, types.KindMap:
		return decodeList(b, data)
	}
	decodeFixed(b, data)
	return data[width:], nil
}

// widths holds the bytes after the mark, for the kinds where that is fixed.
var widths = [types.KindStruct + 1]int{
	types.KindNull: 1, types.KindBoolean: 1,
	types.KindByte: 4, types.KindShort: 4, types.KindInt: 4, types.KindDate: 4, types.KindYearMonth: 4,
	types.KindLong: 8, types.KindTimestamp: 8, types.KindTimestampNTZ: 8, types.KindDayTime: 8,
	types.KindFloat: 8, types.KindDouble: 8, types.KindDecimal: 16, types.KindInterval: 16,
}

func decodeFixed(b *vector.Builder, data []byte) {
	switch b.Type.Kind {
	case types.KindLong, types.KindTimestamp, types.KindTimestampNTZ, types.KindDayTime:
		vector.Append(b, read64(data))
	case types.KindInt, types.KindDate, types.KindYearMonth:
		vector.Append(b, read32(data))
	case types.KindShort:
		vector.Append(b, int16(read32(data)))
	case types.KindByte:
		vector.Append(b, int8(read32(data)))
	case types.KindDouble:
		vector.Append(b, readFloat(data))
	case types.KindFloat:
		vector.Append(b, float32(readFloat(data)))
	case types.KindDecimal:
		vector.Append(b, decimal.Int128{Hi: read64(data), Lo: binary.BigEndian.Uint64(data[8:])})
	case types.KindInterval:
		vector.Append(b, types.CalendarInterval{Months: read32(data), Days: read32(data[4:]), Micros: read64(data[8:])})
	default:
		vector.Append(b, data[0] != 0)
	}
}

func decodeChildren(b *vector.Builder, data []byte) (rest []byte, err error) {
	for _, child := range b.Children {
		if data, err = Decode(child, data); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func decodeList(b *vector.Builder, data []byte) (rest []byte, err error) {
	for len(data) == 0 || data[0] != markEnd {
		if data, err = decodeChildren(b, data); err != nil {
			return nil, err
		}
	}
	b.Close()
	return data[1:], nil
}

func decodeText(b *vector.Builder, data []byte) (rest []byte, err error) {
	var unescaped []byte
	for {
		zero := bytes.IndexByte(data, 0)
		switch {
		case zero < 0 || zero+1 == len(data):
			return nil, ErrMalformed
		case data[zero+1] == textZero:
			unescaped, data = append(unescaped, data[:zero+1]...), data[zero+2:]
			continue
		case unescaped == nil:
			b.AppendBytes(data[:zero])
		default:
			b.AppendBytes(append(unescaped, data[:zero]...))
		}
		return data[zero+2:], nil
	}
}

func read32(data []byte) int32 { return int32(binary.BigEndian.Uint32(data) ^ sign32) }
func read64(data []byte) int64 { return int64(binary.BigEndian.Uint64(data) ^ sign64) }

func readFloat(data []byte) float64 {
	bits := binary.BigEndian.Uint64(data)
	if bits&sign64 == 0 {
		return math.Float64frombits(^bits)
	}
	return math.Float64frombits(bits &^ sign64)
}
