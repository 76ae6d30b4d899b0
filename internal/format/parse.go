package format

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/floattext"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Parse appends the value that text spells, or appends nothing and returns false. It does not keep text.
type Parse func(text []byte, to *vector.Builder) bool

// Parser returns how values of a type that is not nested are read from text, by Spark's rules for CSV.
func (c Config) Parser(t *types.Type) (Parse, error) {
	switch t.Kind {
	case types.KindString, types.KindBinary:
		return func(text []byte, to *vector.Builder) bool { to.AppendBytes(text); return true }, nil
	case types.KindBoolean:
		return parser(func(text string) (bool, bool) {
			yes := strings.EqualFold(text, "true")
			return yes, yes || strings.EqualFold(text, "false")
		}), nil
	case types.KindByte:
		return integerParser[int8], nil
	case types.KindShort:
		return integerParser[int16], nil
	case types.KindInt:
		return integerParser[int32], nil
	case types.KindLong:
		return integerParser[int64], nil
	case types.KindFloat:
		return floatParser[float32](c, 32), nil
	case types.KindDouble:
		return floatParser[float64](c, 64), nil
	case types.KindDecimal:
		return parser(func(text string) (decimal.Int128, bool) {
			value, err := decimal.Parse(strings.ReplaceAll(text, ",", ""), t.Precision, t.Scale)
			return value, err == nil
		}), nil
	case types.KindDate, types.KindTimestamp, types.KindTimestampNTZ:
		return c.timeParser(t)
	case types.KindYearMonth:
		return parser(func(text string) (int32, bool) {
			months, ok := datetime.ParseUnits(text, t)
			return int32(months), ok
		}), nil
	case types.KindDayTime:
		return parser(func(text string) (int64, bool) { return datetime.ParseUnits(text, t) }), nil
	case types.KindInterval:
		return parser(func(text string) (types.CalendarInterval, bool) {
			value, err := datetime.ParseInterval(text)
			return value, err == nil
		}), nil
	}
	return func(_ []byte, to *vector.Builder) bool { to.AppendNull(); return true }, nil
}

func parser[T vector.Element](parse func(string) (T, bool)) Parse {
	return func(text []byte, to *vector.Builder) bool {
		value, ok := parse(vector.Freeze(text))
		if ok {
			vector.Append(to, value)
		}
		return ok
	}
}

func integerParser[T int8 | int16 | int32 | int64](text []byte, to *vector.Builder) bool {
	value, ok := ParseInt(text)
	if ok = ok && int64(T(value)) == value; ok {
		vector.Append(to, T(value))
	}
	return ok
}

// ParseInt reads digits after an optional sign.
func ParseInt(text []byte) (int64, bool) {
	const safeDigits = 18
	digits := text
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		digits = text[1:]
	}
	if len(digits) > safeDigits {
		value, err := strconv.ParseInt(vector.Freeze(text), 10, 64)
		return value, err == nil
	}
	var value int64
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		value = value*10 + int64(c-'0')
	}
	if value != 0 && text[0] == '-' {
		value = -value
	}
	return value, len(digits) > 0
}

func floatParser[T float32 | float64](c Config, bits int) Parse {
	nan, positive, negative := c.Options.String("nanValue"), c.Options.String("positiveInf"), c.Options.String("negativeInf")
	return parser(func(text string) (T, bool) {
		switch text {
		case "":
			return 0, false
		case nan:
			return T(math.NaN()), true
		case positive:
			return T(math.Inf(1)), true
		case negative:
			return T(math.Inf(-1)), true
		}
		value, ok := floattext.Parse(text, bits)
		if ok && value-value != 0 { // of the words that a cast takes, Java itself takes two
			word := strings.TrimLeft(datetime.Trim(text), "+-")
			ok = word == "NaN" || word == "Infinity" || strings.ContainsAny(word, "0123456789")
		}
		return T(value), ok
	})
}

func (c Config) timeParser(t *types.Type) (Parse, error) {
	pattern, err := c.pattern(t, true)
	if err != nil {
		return nil, err
	}
	zone, fallback := c.Zone, c.Options.Bool("enableDateTimeParsingFallback") || c.LegacyPatterns && !c.Options.Has("enableDateTimeParsingFallback")
	var cast, strict Parse
	switch t.Kind {
	case types.KindDate:
		cast, strict = parser(datetime.ParseDate), parser(pattern.ParseDate)
	case types.KindTimestamp:
		cast = parser(func(text string) (int64, bool) { return datetime.ParseTimestamp(text, zone) })
		strict = parser(func(text string) (int64, bool) { return pattern.Parse(text, zone) })
	default:
		cast = parser(func(text string) (int64, bool) {
			local, ok := datetime.ParseTimestampNTZ(text)
			return local, ok && !datetime.HasZone(text)
		})
		strict, fallback = parser(pattern.ParseLocal), false
	}
	if pattern == nil {
		return cast, nil
	}
	return func(text []byte, to *vector.Builder) bool { return strict(text, to) || fallback && cast(text, to) }, nil
}

// Doubter returns a function that warns of text which the type's Parse takes, but likely not as it was meant.
// It is nil for a type that has no such text.
func (c Config) Doubter(t *types.Type) func(text []byte) string {
	if t.Kind == types.KindDecimal {
		return DecimalComma
	}
	if name, isTime := patternOptions[t.Kind]; isTime && !c.Options.Has(name) {
		return serialDate
	}
	return nil
}

// serialDate warns of a spreadsheet's count of days, which Spark reads as a year.
func serialDate(text []byte) string {
	if len(text) != len("45429") || len(bytes.Trim(text, "0123456789")) > 0 {
		return ""
	}
	return fmt.Sprintf("%s is read as a year; if it is a spreadsheet's count of days, declare the column as INT, and add it to DATE'1899-12-30'", text)
}

// DecimalComma returns a warning if a decimal has a comma that cannot stand between thousands, and otherwise "".
// Spark drops every comma, and so reads 12,50 as 1250.
func DecimalComma(text []byte) string {
	comma := bytes.LastIndexByte(text, ',')
	if comma < 0 {
		return ""
	}
	if group, _, _ := bytes.Cut(text[comma+1:], []byte(".")); len(group) == 3 && bytes.IndexByte(text[:comma], '.') < 0 {
		return ""
	}
	return fmt.Sprintf("the comma in %q is dropped, and not read as a decimal point; declare the column as STRING, and cast it after a replace", Excerpt(text))
}

// Misfit is the cause of a bad record in which a column has a value of another type.
func Misfit(column string, t *types.Type, text []byte) string {
	hint := ""
	if name, ok := patternOptions[t.Kind]; ok {
		hint = " (see the option " + name + ")"
	}
	return fmt.Sprintf("%s is %s, which is not of the type %s%s", types.QuoteIfNeeded(column), Excerpt(text), t.SQL(), hint)
}
