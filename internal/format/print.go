package format

import (
	"strconv"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/floattext"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Print returns what appends the text of a vector's rows, of those that are not null.
type Print func(v *vector.Vector) AppendRow

// Printer returns how values of a type that is not nested stand in JSON and CSV, before any quoting.
func (c Config) Printer(t *types.Type) (Print, error) {
	switch t.Kind {
	case types.KindNull, types.KindBoolean:
		return printer(strconv.AppendBool), nil
	case types.KindByte:
		return integerPrinter[int8], nil
	case types.KindShort:
		return integerPrinter[int16], nil
	case types.KindInt:
		return integerPrinter[int32], nil
	case types.KindLong:
		return integerPrinter[int64], nil
	case types.KindFloat:
		return printer(func(out []byte, f float32) []byte { return floattext.Append(out, float64(f), 32) }), nil
	case types.KindDouble:
		return printer(func(out []byte, f float64) []byte { return floattext.Append(out, f, 64) }), nil
	case types.KindDecimal:
		return printer(func(out []byte, d decimal.Int128) []byte { return appendBigDecimal(out, d, t.Scale) }), nil
	case types.KindDate, types.KindTimestamp, types.KindTimestampNTZ:
		return c.timePrinter(t)
	case types.KindYearMonth:
		return printer(func(out []byte, months int32) []byte { return datetime.AppendUnits(out, int64(months), t) }), nil
	case types.KindDayTime:
		return printer(func(out []byte, micros int64) []byte { return datetime.AppendUnits(out, micros, t) }), nil
	case types.KindInterval:
		return printer(datetime.AppendInterval), nil
	}
	return printer(func(out []byte, text string) []byte { return append(out, text...) }), nil
}

func printer[T vector.Element](appendValue func([]byte, T) []byte) Print {
	return func(v *vector.Vector) AppendRow {
		values := vector.Values[T](v)
		return func(out []byte, row int) []byte { return appendValue(out, values[row]) }
	}
}

func integerPrinter[T int8 | int16 | int32 | int64](v *vector.Vector) AppendRow {
	values := vector.Values[T](v)
	return func(out []byte, row int) []byte { return strconv.AppendInt(out, int64(values[row]), 10) }
}

// appendBigDecimal follows Java, which gives numbers below a millionth an exponent.
func appendBigDecimal(out []byte, d decimal.Int128, scale int) []byte {
	if scale <= 6 || d.Digits()-1-scale >= -6 {
		return decimal.Append(out, d, scale)
	}
	shift := d.Digits() - 1
	return strconv.AppendInt(append(decimal.Append(out, d, shift), 'E'), int64(shift-scale), 10)
}

func (c Config) timePrinter(t *types.Type) (Print, error) {
	pattern, err := c.pattern(t, false)
	switch zone := c.Zone; {
	case err != nil:
		return nil, err
	case t.Kind == types.KindDate && pattern == nil:
		return printer(datetime.AppendDate), nil
	case t.Kind == types.KindDate:
		return printer(func(out []byte, date int32) []byte { return pattern.AppendLocal(out, int64(date)*datetime.Day) }), nil
	case t.Kind == types.KindTimestamp && pattern == nil:
		return printer(func(out []byte, instant int64) []byte { return datetime.AppendISOInstant(out, instant, zone) }), nil
	case t.Kind == types.KindTimestamp:
		return printer(func(out []byte, instant int64) []byte { return pattern.Append(out, instant, zone) }), nil
	case pattern == nil:
		return printer(datetime.AppendISO), nil
	}
	return printer(pattern.AppendLocal), nil
}
