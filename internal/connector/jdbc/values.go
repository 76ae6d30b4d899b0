package jdbc

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// PostgreSQL counts from 2000, and has infinities, which Spark reads as the ends of the years 1 to 9999.
const (
	epochDays         = 10957
	firstDay, lastDay = -719162, 2932896
)

// appendText appends a value that is not null as the server reads it, so that it fits any column that can hold it.
func appendText(dst []byte, v *vector.Vector, i int, zone *datetime.Zone) []byte {
	switch v.Type.Kind {
	case types.KindBoolean:
		return strconv.AppendBool(dst, vector.Values[bool](v)[i])
	case types.KindByte:
		return strconv.AppendInt(dst, int64(vector.Values[int8](v)[i]), 10)
	case types.KindShort:
		return strconv.AppendInt(dst, int64(vector.Values[int16](v)[i]), 10)
	case types.KindInt:
		return strconv.AppendInt(dst, int64(vector.Values[int32](v)[i]), 10)
	case types.KindLong:
		return strconv.AppendInt(dst, vector.Values[int64](v)[i], 10)
	case types.KindFloat:
		return strconv.AppendFloat(dst, float64(vector.Values[float32](v)[i]), 'g', -1, 32)
	case types.KindDouble:
		return strconv.AppendFloat(dst, vector.Values[float64](v)[i], 'g', -1, 64)
	case types.KindDecimal:
		return decimal.Append(dst, vector.Values[decimal.Int128](v)[i], v.Type.Scale)
	case types.KindBinary:
		return hex.AppendEncode(append(dst, `\x`...), vector.Bytes(vector.Values[string](v)[i]))
	case types.KindDate:
		return appendTime(dst, time.Unix(int64(vector.Values[int32](v)[i])*86400, 0).UTC(), "-01-02")
	case types.KindTimestampNTZ:
		return appendTime(dst, time.UnixMicro(vector.Values[int64](v)[i]).UTC(), "-01-02 15:04:05.999999")
	case types.KindTimestamp: // a column without a zone drops the offset, and so gets the session's wall clock
		instant := vector.Values[int64](v)[i]
		local := time.UnixMicro(instant).In(time.FixedZone("", int(zone.Offset(instant)/datetime.Second)))
		return appendTime(dst, local, "-01-02 15:04:05.999999-07:00:00")
	case types.KindArray:
		return appendArray(dst, v, i, zone)
	}
	return append(dst, vector.Values[string](v)[i]...)
}

func appendTime(dst []byte, t time.Time, afterYear string) []byte {
	year, era := t.Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	for digits := 1000; digits > year; digits /= 10 {
		dst = append(dst, '0')
	}
	return append(t.AppendFormat(strconv.AppendInt(dst, int64(year), 10), afterYear), era...)
}

func appendArray(dst []byte, v *vector.Vector, i int, zone *datetime.Zone) []byte {
	dst = append(dst, '{')
	from, to := v.Span(i)
	var element []byte
	for j := from; j < to; j++ {
		if j > from {
			dst = append(dst, ',')
		}
		if v.Children[0].IsNull(j) {
			dst = append(dst, "NULL"...)
			continue
		}
		element, dst = appendText(element[:0], v.Children[0], j, zone), append(dst, '"')
		for _, c := range element {
			if c == '"' || c == '\\' {
				dst = append(dst, '\\')
			}
			dst = append(dst, c)
		}
		dst = append(dst, '"')
	}
	return append(dst, '}')
}

var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// appendCopy appends a batch in the text format of COPY.
func appendCopy(dst []byte, batch *vector.Batch, zone *datetime.Zone) []byte {
	var value []byte
	for i := range batch.Rows {
		for _, v := range batch.Columns {
			if v.IsNull(i) {
				dst = append(dst, "\\N\t"...)
				continue
			}
			value = appendText(value[:0], v, i, zone)
			for _, c := range value {
				if copyEscapes[c] != 0 {
					dst, c = append(dst, '\\'), copyEscapes[c]
				}
				dst = append(dst, c)
			}
			dst = append(dst, '\t')
		}
		dst[len(dst)-1] = '\n'
	}
	return dst
}

func isServerText(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

// comesAsText says which types are read as text. All others come in binary, which no setting of the server changes.
func comesAsText(t *types.Type) bool {
	return t.Kind == types.KindString || t.Kind == types.KindDecimal
}

var errValue = errors.New("the server has sent a malformed value")

var widths = [...]int{
	types.KindBoolean: 1, types.KindByte: 2, types.KindShort: 2, types.KindInt: 4, types.KindLong: 8, types.KindFloat: 4, types.KindDouble: 8,
	types.KindDate: 4, types.KindTimestamp: 8, types.KindTimestampNTZ: 8, types.KindStruct: 0,
}

// decodeValue appends a value from the server. With a zone, a time is a wall clock there.
func decodeValue(b *vector.Builder, data []byte, zone *datetime.Zone) error {
	if data == nil || b.Type.Kind == types.KindNull {
		b.AppendNull()
		return nil
	}
	var bits uint64
	if width := widths[b.Type.Kind]; width > 0 {
		if len(data) != width {
			return errValue
		}
		for _, c := range data {
			bits = bits<<8 | uint64(c)
		}
	}
	switch b.Type.Kind {
	case types.KindBoolean:
		vector.Append(b, bits != 0)
	case types.KindByte:
		if int16(int8(bits)) != int16(bits) {
			return fmt.Errorf("%d does not fit TINYINT", int16(bits))
		}
		vector.Append(b, int8(bits))
	case types.KindShort:
		vector.Append(b, int16(bits))
	case types.KindInt:
		vector.Append(b, int32(bits))
	case types.KindLong:
		vector.Append(b, int64(bits))
	case types.KindFloat:
		vector.Append(b, math.Float32frombits(uint32(bits)))
	case types.KindDouble:
		vector.Append(b, math.Float64frombits(bits))
	case types.KindDate:
		vector.Append(b, decodeDate(int32(bits)))
	case types.KindTimestamp, types.KindTimestampNTZ:
		vector.Append(b, decodeTime(int64(bits), zone))
	case types.KindDecimal:
		value, err := decimal.Parse(vector.Freeze(data), b.Type.Precision, b.Type.Scale)
		if err != nil {
			return fmt.Errorf("%.60s does not fit %s", data, b.Type.SQL())
		}
		vector.Append(b, value)
	case types.KindArray:
		return decodeArray(b, data, zone)
	default:
		b.AppendBytes(data)
	}
	return nil
}

func decodeDate(days int32) int32 {
	switch days {
	case math.MinInt32:
		return firstDay
	case math.MaxInt32:
		return lastDay
	}
	return days + epochDays
}

func decodeTime(micros int64, zone *datetime.Zone) int64 {
	switch {
	case micros == math.MinInt64:
		return firstDay * datetime.Day
	case micros > math.MaxInt64-(epochDays+1)*datetime.Day:
		return (lastDay+1)*datetime.Day - datetime.Millisecond
	case zone != nil:
		return zone.ToInstant(micros + epochDays*datetime.Day)
	}
	return micros + epochDays*datetime.Day
}

// decodeArray reads a header of dimensions, flags and element type, then a length and a lower bound, then the elements.
func decodeArray(b *vector.Builder, data []byte, zone *datetime.Zone) error {
	const headerBytes, dimensionBytes = 12, 8
	if len(data) < headerBytes {
		return errValue
	}
	dimensions := int(binary.BigEndian.Uint32(data))
	if dimensions > 1 {
		return errors.New("an array has several dimensions")
	}
	for data = data[min(headerBytes+dimensions*dimensionBytes, len(data)):]; len(data) > 0; {
		if len(data) < 4 || int(int32(binary.BigEndian.Uint32(data))) > len(data)-4 {
			return errValue
		}
		var element []byte
		size := int(int32(binary.BigEndian.Uint32(data)))
		if data = data[4:]; size >= 0 {
			element, data = data[:size], data[size:]
		}
		if err := decodeValue(b.Children[0], element, zone); err != nil {
			return err
		}
	}
	b.Close()
	return nil
}
