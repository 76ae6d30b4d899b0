package parser

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// literal reads a constant, and gives nil if none comes next.
func (p *parser) literal() ast.Expr {
	t, after := p.peek(0), p.peek(1)
	switch {
	case t.kind == number, t.is("-") && after.kind == number:
		return p.number()
	case t.kind == stringLiteral:
		return text(t.place, p.stringValue())
	case t.is("NULL"):
		return &ast.Literal{Place: p.take().place, Type: types.Null}
	case t.is("TRUE", "FALSE"):
		return &ast.Literal{Place: p.take().place, Type: types.Boolean, Value: t.key == "TRUE"}
	case t.is("INTERVAL") && (after.kind == stringLiteral || p.amountLength(1) > 0):
		return p.interval()
	case after.kind != stringLiteral:
	case t.is("DATE", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ"):
		return &ast.TimeLiteral{Place: p.take().place, Type: plainTypes[t.key], Text: p.oneString()}
	case t.is("TIME"):
		p.dataType()
	case t.is("X"):
		p.take()
		digits := p.oneString()
		data, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
		if err != nil {
			failAt(t.place, "INVALID_TYPED_LITERAL", "X'%s' is not hexadecimal.", digits)
		}
		return &ast.Literal{Place: t.place, Type: types.Binary, Value: string(data)}
	}
	return nil
}

func (p *parser) number() ast.Expr {
	lit, written := &ast.Literal{Place: p.place()}, ""
	if p.accept("-") {
		written = "-"
	}
	written += strings.ToUpper(p.take().text)
	digits := strings.TrimRight(written, "YSLFBD")
	whole, notWhole := strconv.ParseInt(digits, 10, 64)
	fits := notWhole == nil
	switch suffix := written[len(digits):]; {
	case suffix == "Y":
		lit.Type, lit.Value, fits = types.Byte, int8(whole), fits && whole == int64(int8(whole))
	case suffix == "S":
		lit.Type, lit.Value, fits = types.Short, int16(whole), fits && whole == int64(int16(whole))
	case suffix == "" && fits && whole == int64(int32(whole)):
		lit.Type, lit.Value = types.Int, int32(whole)
	case suffix == "L", suffix == "" && fits:
		lit.Type, lit.Value = types.Long, whole
	case suffix == "F":
		f, _ := strconv.ParseFloat(digits, 32)
		lit.Type, lit.Value, fits = types.Float, float32(f), !math.IsInf(f, 0)
	case suffix == "D", suffix == "" && strings.Contains(digits, "E"):
		f, _ := strconv.ParseFloat(digits, 64)
		lit.Type, lit.Value, fits = types.Double, f, !math.IsInf(f, 0)
	default:
		v, precision, scale, err := decimal.ParseExact(digits)
		if err != nil {
			failAt(lit.Place, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", "The number %.50s has more than %d digits. End it with D for a DOUBLE.", written, types.MaxPrecision)
		}
		lit.Type, lit.Value, fits = types.Decimal(precision, scale), v, true
	}
	if !fits {
		failAt(lit.Place, "INVALID_NUMERIC_LITERAL_RANGE", "The number %.50s does not fit the type %s.", written, lit.Type.SQL())
	}
	return lit
}

// stringValue reads adjacent strings as one.
func (p *parser) stringValue() string {
	parts := []string{p.oneString()}
	for p.peek(0).kind == stringLiteral {
		parts = append(parts, p.oneString())
	}
	return strings.Join(parts, "")
}

func (p *parser) oneString() string {
	if p.peek(0).kind != stringLiteral {
		p.unexpected("a string in quotes")
	}
	s := p.take().text
	quote := s[len(s)-1]
	if s[0] != quote {
		return s[2 : len(s)-1]
	}
	var out strings.Builder
	for s = s[1 : len(s)-1]; s != ""; {
		size := 1
		switch s[0] {
		case '\\':
			size = unescape(&out, s)
		case quote:
			size = 2
			fallthrough
		default:
			out.WriteByte(s[0])
		}
		s = s[size:]
	}
	return out.String()
}

// The backslash stays before % and _, for LIKE.
var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

// unescape writes the escape sequence that s starts with, and returns its length.
func unescape(out *strings.Builder, s string) int {
	code := func(at int, prefix string, digits, base int) (rune, bool) {
		start := at + len(prefix)
		if len(s) < start+digits || s[at:start] != prefix {
			return 0, false
		}
		n, err := strconv.ParseUint(s[start:start+digits], base, 31)
		return rune(n), err == nil
	}
	if r, ok := code(0, `\u`, 4, 16); ok {
		if low, ok := code(6, `\u`, 4, 16); ok && utf16.IsSurrogate(r) {
			out.WriteRune(utf16.DecodeRune(r, low))
			return 12
		}
		out.WriteRune(r)
		return 6
	}
	if r, ok := code(0, `\U`, 8, 16); ok {
		out.WriteRune(r)
		return 10
	}
	if r, ok := code(0, `\`, 3, 8); ok && r < 0o200 {
		out.WriteRune(r)
		return 4
	}
	if escaped, ok := escapes[s[1]]; ok {
		out.WriteString(escaped)
	} else {
		out.WriteByte(s[1])
	}
	return 2
}

// unitOf gives the end of an interval type's range that a unit counts in.
func unitOf(name string) (types.Unit, bool) {
	switch name = strings.TrimSuffix(strings.ToUpper(name), "S"); name {
	case "WEEK":
		return types.Day, true
	case "MILLISECOND", "MICROSECOND", "NANOSECOND":
		return types.Second, true
	}
	unit, ok := intervalUnits[name]
	return unit, ok
}

// amountLength counts the tokens of a signed amount and its unit at peek(ahead). It gives 0 if there are none.
func (p *parser) amountLength(ahead int) int {
	n := 0
	if p.peek(ahead).is("+", "-") {
		n++
	}
	_, isUnit := unitOf(p.peek(ahead + n + 1).key)
	if kind := p.peek(ahead + n).kind; !isUnit || kind != number && kind != stringLiteral {
		return 0
	}
	return n + 2
}

func (p *parser) interval() *ast.Literal {
	place := p.take().place
	if p.amountLength(0) == 0 {
		return unitsInterval(place, p.oneString(), "INVALID_TYPED_LITERAL")
	}
	var terms []string
	for p.amountLength(0) > 0 {
		negative, amount := p.acceptAny("+", "-") == "-", p.peek(0).text
		if p.peek(0).kind == number {
			p.take()
		} else {
			amount = strings.TrimSpace(p.oneString())
		}
		if negative {
			if rest, ok := strings.CutPrefix(amount, "-"); ok {
				amount = rest
			} else {
				amount = "-" + strings.TrimPrefix(amount, "+")
			}
		}
		if terms == nil && p.peek(1).is("TO") {
			return p.rangeInterval(place, amount)
		}
		terms = append(terms, amount, p.take().text)
	}
	return unitsInterval(place, strings.Join(terms, " "), "INVALID_INTERVAL_FORMAT")
}

// rangeInterval reads the units of INTERVAL '1 02:03' DAY TO MINUTE.
func (p *parser) rangeInterval(place ast.Place, amount string) *ast.Literal {
	t := p.intervalType()
	value, ok := datetime.ParseUnits(amount, t)
	if !ok || t.Kind == types.KindInterval {
		failAt(place, "INVALID_INTERVAL_FORMAT", "'%s' is not an %s. Write it as '1-6' YEAR TO MONTH or '2 03:04:05' DAY TO SECOND are written.", amount, t.SQL())
	}
	if t.Kind == types.KindYearMonth {
		return &ast.Literal{Place: place, Type: t, Value: int32(value)}
	}
	return &ast.Literal{Place: place, Type: t, Value: value}
}

// unitsInterval makes a literal of text such as "1 day 2 hours", whose type spans the units in it.
func unitsInterval(place ast.Place, written, malformed string) *ast.Literal {
	v, err := datetime.ParseInterval(written)
	if err != nil {
		failAt(place, malformed, "'%s' is not an interval. Write amounts and units, as in 1 day 12 hours.", written)
	}
	from, to := types.Second, types.Year
	for field := range strings.FieldsSeq(written) {
		if unit, ok := unitOf(field); ok {
			from, to = min(from, unit), max(to, unit)
		}
	}
	if to <= types.Month {
		return &ast.Literal{Place: place, Type: types.IntervalOf(from, to), Value: v.Months}
	}
	if from <= types.Month {
		failAt(place, "_LEGACY_ERROR_TEMP_0029", "One interval cannot mix years or months with smaller units. Add two intervals, or use make_interval.")
	}
	micros, _ := decimal.FromInt64(int64(v.Days)).Mul(decimal.FromInt64(datetime.Day))
	if micros, _ = micros.Add(decimal.FromInt64(v.Micros)); !micros.IsInt64() {
		failAt(place, "INTERVAL_ARITHMETIC_OVERFLOW", "The interval '%s' is too long.", written)
	}
	return &ast.Literal{Place: place, Type: types.IntervalOf(from, to), Value: micros.Int64()}
}
