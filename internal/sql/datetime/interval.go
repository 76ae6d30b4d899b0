package datetime

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// UnitSize returns the months in a year or month, and the microseconds in any other unit.
func UnitSize(u types.Unit) int64 { return [...]int64{12, 1, Day, Hour, Minute, Second}[u] }

// namedUnits gives the size of each unit in months, days or microseconds.
var namedUnits = map[string]struct {
	part int
	size int64
}{
	"year": {0, 12}, "month": {0, 1}, "week": {1, 7}, "day": {1, 1}, "hour": {2, Hour}, "minute": {2, Minute},
	"second": {2, Second}, "millisecond": {2, Millisecond}, "microsecond": {2, 1},
}

// ParseInterval reads amounts and their units, as in "10 seconds" or "interval 1 day -2 hours".
func ParseInterval(text string) (types.CalendarInterval, error) {
	fail := func(class, why string) (types.CalendarInterval, error) {
		return types.CalendarInterval{}, sqlerr.New("INVALID_INTERVAL_FORMAT."+class,
			"Cannot read '%s' as an interval: %s. Write it as in '1 day 30 minutes'.", text, why)
	}
	words := strings.Fields(strings.ToLower(text))
	if len(words) > 0 && words[0] == "interval" {
		words = words[1:]
	}
	if len(words) == 0 {
		return fail("INPUT_IS_EMPTY", "it is empty")
	}
	var parts [3]decimal.Int128
	for ; len(words) > 0; words = words[2:] {
		amount := words[0]
		if (amount == "-" || amount == "+") && len(words) > 1 {
			amount, words = amount+words[1], words[1:]
		}
		if len(words) < 2 {
			return fail("MISSING_UNIT", "no unit follows "+amount)
		}
		unit, known := namedUnits[strings.TrimSuffix(words[1], "s")]
		value, _, scale, err := decimal.ParseExact(amount)
		switch {
		case err != nil || strings.Contains(amount, "e"):
			return fail("INVALID_VALUE", amount+" is not a number")
		case !known:
			return fail("INVALID_UNIT", words[1]+" is not a unit")
		case scale > 0 && unit.size != Second || scale > 9:
			return fail("INVALID_FRACTION", "only seconds may have a fraction, of up to nine digits")
		}
		value, fits := value.Mul(decimal.FromInt64(unit.size))
		value, _ = decimal.Rescale(value, scale, 0, decimal.Down)
		sum, _ := parts[unit.part].Add(value)
		if !fits || !sum.IsInt64() || unit.part < 2 && sum.Int64() != int64(int32(sum.Lo)) {
			return fail("ARITHMETIC_EXCEPTION", "it is too long")
		}
		parts[unit.part] = sum
	}
	return types.CalendarInterval{Months: int32(parts[0].Lo), Days: int32(parts[1].Lo), Micros: parts[2].Int64()}, nil
}

// AppendInterval appends a calendar interval as in "1 years 2 days 3.5 seconds".
func AppendInterval(dst []byte, v types.CalendarInterval) []byte {
	start := len(dst)
	amounts := [...]int64{int64(v.Months / 12), int64(v.Months % 12), int64(v.Days), v.Micros / Hour, v.Micros % Hour / Minute}
	for unit, amount := range amounts {
		if amount != 0 {
			dst = fmt.Appendf(dst, "%d %ss ", amount, types.Unit(unit))
		}
	}
	micros := v.Micros % Minute
	if micros == 0 && len(dst) > start {
		return dst[:len(dst)-1]
	}
	if micros < 0 {
		dst, micros = append(dst, '-'), -micros
	}
	return append(appendFraction(strconv.AppendInt(dst, micros/Second, 10), micros%Second), " seconds"...)
}

// separators holds what comes before each unit in "1-2" and "1 02:03:04".
const separators = " -  ::"

// AppendUnits appends the months or microseconds of an interval of type t, as in INTERVAL '1 02' DAY TO HOUR.
func AppendUnits(dst []byte, value int64, t *types.Type) []byte {
	dst = append(dst, "INTERVAL '"...)
	rest := uint64(value)
	if value < 0 {
		dst, rest = append(dst, '-'), -rest
	}
	for unit := t.From; unit <= t.To; unit++ {
		if unit != t.From {
			dst = append(dst, separators[unit])
		}
		size, width := uint64(UnitSize(unit)), 1
		if unit > types.Day {
			width = 2
		}
		dst, rest = appendPadded(dst, int(rest/size), width), rest%size
	}
	if t.To == types.Second {
		dst = appendFraction(dst, int64(rest))
	}
	return append(append(dst, '\''), t.SQL()[len("INTERVAL"):]...)
}

// ParseUnits reads an interval of type t, as AppendUnits writes it or just the part in quotes.
func ParseUnits(text string, t *types.Type) (int64, bool) {
	c := cursor{text: Trim(text)}
	sign := 1
	if c.skipWord("interval") {
		before, rest, _ := strings.Cut(c.rest(), "'")
		body, units, _ := strings.Cut(rest, "'")
		c = cursor{text: Trim(before)}
		if sign = c.sign() | 1; !c.done() || !strings.EqualFold("interval "+strings.Join(strings.Fields(units), " "), t.String()) {
			return 0, false
		}
		c = cursor{text: body}
	}
	sign *= c.sign() | 1
	var total decimal.Int128
	for unit := t.From; unit <= t.To; unit++ {
		first, most := unit == t.From, 2
		if first {
			most = 18
		} else if !c.skip(separators[unit]) {
			return 0, false
		}
		amount, ok := c.number(1, most)
		if !ok || !first && int64(amount)*UnitSize(unit) >= UnitSize(unit-1) {
			return 0, false
		}
		part, _ := decimal.FromInt64(int64(sign * amount)).Mul(decimal.FromInt64(UnitSize(unit)))
		total, _ = total.Add(part)
	}
	if t.To == types.Second && c.skip('.') {
		if c.digits() == 0 {
			return 0, false
		}
		total, _ = total.Add(decimal.FromInt64(int64(sign) * c.fraction(min(c.digits(), 9))))
	}
	value := total.Int64()
	return value, c.done() && total.IsInt64() && (t.Kind == types.KindDayTime || value == int64(int32(value)))
}
