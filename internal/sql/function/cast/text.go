package cast

import (
	"errors"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/floattext"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

func toString(c *kernel.Call, v *vector.Vector) *vector.Vector {
	if v.Type.Kind == types.KindBinary {
		return v.WithType(types.String)
	}
	out := make([]string, v.Len())
	for i := range out {
		if !v.IsNull(i) {
			out[i] = c.Keep(AppendText(c, c.Buffer(), v, i))
		}
	}
	return vector.Of(types.String, out, v.Nulls)
}

// AppendText appends row i of v as a cast to STRING has it.
func AppendText(c *kernel.Call, dst []byte, v *vector.Vector, i int) []byte {
	if v.IsNull(i) {
		return append(dst, "null"...)
	}
	switch t := v.Type; t.Kind {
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
		return floattext.Append(dst, float64(vector.Values[float32](v)[i]), 32)
	case types.KindDouble:
		return floattext.Append(dst, vector.Values[float64](v)[i], 64)
	case types.KindDecimal:
		if !c.Checked {
			return decimal.AppendScientific(dst, vector.Values[decimal.Int128](v)[i], t.Scale)
		}
		return decimal.Append(dst, vector.Values[decimal.Int128](v)[i], t.Scale)
	case types.KindString, types.KindBinary:
		return append(dst, vector.Values[string](v)[i]...)
	case types.KindVariant:
		return appendVariant(c, dst, vector.Values[string](v)[i])
	case types.KindDate:
		return datetime.AppendDate(dst, vector.Values[int32](v)[i])
	case types.KindTimestamp, types.KindTimestampNTZ:
		return datetime.AppendTimestamp(dst, c.ClockOf(t).ToLocal(vector.Values[int64](v)[i]))
	case types.KindYearMonth:
		return datetime.AppendUnits(dst, int64(vector.Values[int32](v)[i]), t)
	case types.KindDayTime:
		return datetime.AppendUnits(dst, vector.Values[int64](v)[i], t)
	case types.KindInterval:
		return datetime.AppendInterval(dst, vector.Values[types.CalendarInterval](v)[i])
	case types.KindStruct:
		return append(appendChildren(c, append(dst, '{'), v, i, ", "), '}')
	}
	brackets := "{}"
	if v.Type.Kind == types.KindArray {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	from, to := v.Span(i)
	for e := from; e < to; e++ {
		if e > from {
			dst = append(dst, ", "...)
		}
		dst = appendChildren(c, dst, v, e, " -> ")
	}
	return append(dst, brackets[1])
}

func appendChildren(c *kernel.Call, dst []byte, v *vector.Vector, i int, separator string) []byte {
	for k, child := range v.Children {
		if k > 0 {
			dst = append(dst, separator...)
		}
		dst = AppendText(c, dst, child, i)
	}
	return dst
}

func invalid(c *kernel.Call, v *vector.Vector, to *types.Type) {
	if c.Lenient() {
		c.Null()
		return
	}
	c.Raise("CAST_INVALID_INPUT", "The value %s is not a valid %s. Correct it, or use try_cast for a null.", kernel.Quote(string(AppendText(c, nil, v, c.Row))), to.SQL())
}

func parse[R vector.Element](c *kernel.Call, v *vector.Vector, to *types.Type, f func(string) (R, bool)) *vector.Vector {
	return kernel.Apply(c, v, to, func(c *kernel.Call, text string) R {
		value, ok := f(text)
		if !ok {
			invalid(c, v, to)
		}
		return value
	})
}

func fromString(c *kernel.Call, v *vector.Vector, to *types.Type) *vector.Vector {
	switch to.Kind {
	case types.KindBinary:
		return v.WithType(to)
	case types.KindBoolean:
		return parse(c, v, to, parseBoolean)
	case types.KindFloat:
		return parse(c, v, to, func(text string) (float32, bool) { f, ok := floattext.Parse(text, 32); return float32(f), ok })
	case types.KindDouble:
		return parse(c, v, to, func(text string) (float64, bool) { return floattext.Parse(text, 64) })
	case types.KindDecimal:
		return parse(c, v, to, func(text string) (decimal.Int128, bool) {
			d, err := decimal.Parse(datetime.Trim(text), to.Precision, to.Scale)
			if errors.Is(err, decimal.ErrRange) {
				overflow(c, v, to)
			}
			return d, err == nil
		})
	case types.KindDate:
		return parse(c, v, to, datetime.ParseDate)
	case types.KindTimestamp:
		return parse(c, v, to, func(text string) (int64, bool) { return datetime.ParseTimestamp(text, c.Zone) })
	case types.KindTimestampNTZ:
		return parse(c, v, to, datetime.ParseTimestampNTZ)
	case types.KindInterval:
		return kernel.Apply(c, v, to, func(c *kernel.Call, text string) types.CalendarInterval {
			interval, err := datetime.ParseInterval(text)
			if err != nil {
				c.Null()
			}
			return interval
		})
	}
	out := parse(c, v, to, func(text string) (int64, bool) {
		if to.IsIntegral() {
			n, ok := parseWhole(text, !c.Checked)
			return n, ok && kernel.FitsBits(n, kernel.Bits(to))
		}
		n, ok := datetime.ParseUnits(text, to)
		if !ok {
			c.Raise("INVALID_INTERVAL_FORMAT.UNMATCHED_FORMAT_STRING", "The value %s is not a valid %s.", kernel.Quote(text), to.SQL())
		}
		return n, true
	})
	return kernel.OfLongs(to, vector.Values[int64](out), out.Nulls)
}

func parseBoolean(text string) (value, ok bool) {
	text = datetime.Trim(text)
	for i, word := range [...]string{"true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"} {
		if strings.EqualFold(text, word) {
			return i%2 == 0, true
		}
	}
	return false, false
}

func parseWhole(text string, dropFraction bool) (int64, bool) {
	text = datetime.Trim(text)
	if dropFraction {
		whole, fraction, cut := strings.Cut(text, ".")
		if strings.Trim(fraction, "0123456789") != "" {
			return 0, false
		}
		if text = whole; cut && (text == "" || text == "-" || text == "+") {
			return 0, true
		}
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}
