package text

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// numberFormat is a format of to_number and to_char.
type numberFormat struct {
	before, after string // S, MI or PR
	dollar, point bool
	places        string // before the point: 0, 9 and commas
	whole, scale  int
}

var numberFormatPattern = regexp.MustCompile(`^(S|MI)?(\$)?((?:[09]+(?:,[09]+)*)?)(?:(\.)([09]*))?(S|MI|PR)?$`)

func compileNumberFormat(format string) (*numberFormat, error) {
	m := numberFormatPattern.FindStringSubmatch(strings.NewReplacer("G", ",", "D", ".").Replace(strings.ToUpper(format)))
	if m != nil {
		f := &numberFormat{before: m[1], dollar: m[2] != "", places: m[3], point: m[4] != "", after: m[6], scale: len(m[5])}
		f.whole = len(f.places) - strings.Count(f.places, ",")
		if digits := f.whole + f.scale; digits > 0 && digits <= types.MaxPrecision && f.before+f.after != "SS" && f.before+f.after != "MIMI" {
			return f, nil
		}
	}
	return &numberFormat{}, sqlerr.New("INVALID_FORMAT.UNEXPECTED_TOKEN",
		"The number format %s is not valid. Write a sign (S or MI), $, up to 38 digits (0 or 9) with commas and a point, and a sign (S, MI or PR), in that order.", kernel.Quote(format))
}

func bindNumberFormat(b *kernel.Binder, e *expr.Expr) *numberFormat {
	format, ok := e.Value.(string)
	f, err := compileNumberFormat(format)
	if ok && err != nil {
		b.Fail(err)
	}
	return f
}

func parseNumber(c *kernel.Call, text, format string) decimal.Int128 {
	f, _ := kernel.Memo(c, format, compileNumberFormat)
	digits, negative, ok := f.strip(strings.Join(strings.Fields(text), ""))
	whole, fraction, point := strings.Cut(digits, ".")
	d, err := decimal.Parse("0"+strings.ReplaceAll(whole, ",", "")+"."+fraction, c.Type.Precision, f.scale)
	if !ok || err != nil || digits == "" || strings.Trim(digits, "0123456789,.") != "" || point && !f.point || len(fraction) > f.scale || !f.fitsPlaces(whole) {
		c.Raise("INVALID_FORMAT.MISMATCH_INPUT", "The text %s does not fit the format %s. Use try_to_number for a null.", kernel.Quote(text), kernel.Quote(format))
	}
	if negative {
		return d.Neg()
	}
	return d
}

// strip takes the signs and the dollar off.
func (f *numberFormat) strip(s string) (digits string, negative, ok bool) {
	cut := func(sign string, cut func(s, part string) (string, bool)) {
		if rest, found := cut(s, "-"); found && (sign == "S" || sign == "MI") {
			s, negative = rest, !negative
		} else if sign == "S" {
			s, _ = cut(s, "+")
		}
	}
	if f.after == "PR" && strings.HasPrefix(s, "<") && strings.HasSuffix(s, ">") {
		s, negative = s[1:len(s)-1], true
	}
	cut(f.before, strings.CutPrefix)
	cut(f.after, strings.CutSuffix)
	s, dollar := strings.CutPrefix(s, "$")
	return s, negative, dollar == f.dollar
}

// fitsPlaces compares the groups of digits from the right. A group that starts with 0 must be full.
func (f *numberFormat) fitsPlaces(whole string) bool {
	want, got := strings.Split(f.places, ","), strings.Split(whole, ",")
	slices.Reverse(want)
	slices.Reverse(got)
	for i, places := range want {
		digits := 0
		if i < len(got) {
			digits = len(got[i])
		}
		if digits > len(places) || digits < len(places) && strings.HasPrefix(places, "0") {
			return false
		}
	}
	return len(got) <= len(want)
}

func writeNumber(c *kernel.Call, d decimal.Int128, format string) string {
	f, _ := kernel.Memo(c, format, compileNumberFormat)
	whole, fraction, _ := strings.Cut(decimal.Format(d.Abs(), c.Args[0].Type.Scale), ".")
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	if len(whole) > f.whole || len(fraction) > f.scale {
		whole, fraction = strings.Repeat("#", f.whole), strings.Repeat("#", f.scale)
	}
	before, after := signText(f.before, d.Sign() < 0), signText(f.after, d.Sign() < 0)
	if f.after == "PR" && d.Sign() < 0 {
		before += "<"
	}
	if whole == "" && f.point && (f.dollar || strings.TrimSpace(before) == "") {
		whole = "0"
	}
	digits := f.fillPlaces(whole)
	if f.point && f.scale > 0 {
		digits += "." + fraction + zeros(f.scale-len(fraction))
	} else if f.point {
		digits += " "
	}
	if f.dollar {
		return before + "$" + digits + after
	}
	number := strings.TrimLeft(digits, " ")
	return digits[:len(digits)-len(number)] + before + number + after
}

func signText(sign string, negative bool) string {
	texts := map[string][2]string{"S": {"+", "-"}, "MI": {" ", "-"}, "PR": {"  ", ">"}}[sign]
	if negative {
		return texts[1]
	}
	return texts[0]
}

// fillPlaces puts digits in from the right. Unused places are zeros in a group that starts with 0, and else spaces.
func (f *numberFormat) fillPlaces(digits string) string {
	out := []byte(f.places)
	for i := len(out) - 1; i >= 0; i-- {
		switch group := strings.LastIndexByte(f.places[:i], ',') + 1; {
		case out[i] == ',' && (digits != "" || f.places[group] == '0') && !strings.Contains(digits, "#"):
		case digits != "" && out[i] != ',':
			out[i], digits = digits[len(digits)-1], digits[:len(digits)-1]
		case f.places[group] == '0' && out[i] != ',':
			out[i] = '0'
		default:
			out[i] = ' '
		}
	}
	return string(out)
}
