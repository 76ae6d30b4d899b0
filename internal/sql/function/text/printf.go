package text

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/floattext"
	"github.com/gnista-io/gnista/internal/sql/function/cast"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

var formatFuncs = []*kernel.Func{
	kernel.Define("format_string|printf(format, value, ...)", "Fills in a format of Java's, with %s, %d, %f, %e, %g, %x, %o, %c and %b.",
		"format_string('%s: %,.2f', 'a', 1234.5D) => a: 1,234.50",
		kernel.On("string, any~... -> string", kernel.Row(printf)).Then(asStored)),
	kernel.Internal("stored_number", kernel.On("date -> int", kernel.Relabel), kernel.On("ym -> int", kernel.Relabel),
		kernel.On("time -> long", kernel.Relabel), kernel.On("dt -> long", kernel.Relabel)),
	kernel.Define("format_number(x, digits | pattern)", "Writes a number with commas, to so many digits or by a pattern such as #,##0.0#.",
		"format_number(12345.678, 2) => 12,345.68",
		kernel.On("numeric, int -> string", kernel.Row(formatFixed)).Then(exactOrDouble),
		kernel.On("numeric, string -> string", kernel.Row(formatPattern)).Then(exactOrDouble)),
	kernel.Define("to_number(text, format)", "Reads a decimal by a format of 0, 9, comma, point, $, S, MI and PR.",
		"to_number('$1,234.5', '$9,999.99') => 1234.50",
		kernel.On("string, string!", kernel.Row2(parseNumber)).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			f := bindNumberFormat(b, a[1])
			return b.Result(types.Decimal(max(f.whole+f.scale, 1), f.scale), a...)
		})),
	kernel.Define("try_to_number(text, format)", "to_number, or null for text that does not fit.", "try_to_number('x', '9') => NULL",
		kernel.TryOf("to_number")),
	kernel.Define("to_char|to_varchar(value, format)",
		"Writes a number as to_number reads it, a time as date_format does, or a binary as hex, base64 or utf-8.", "to_char(-7.5, 'S00.00') => -07.50",
		kernel.On("decimal, string! -> string", kernel.Row2(writeNumber)).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { bindNumberFormat(b, a[1]); return b.Same(a) }),
		kernel.Rewrite("time, string", asDateFormat), kernel.Rewrite("date, string", asDateFormat),
		kernel.Rewrite("binary, string!", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			switch name, _ := a[1].Value.(string); strings.ToLower(name) {
			case "hex", "base64":
				return b.Call(strings.ToLower(name), a[0])
			case "utf-8":
				return b.Call("decode", a...)
			}
			return b.Fail(sqlerr.New("INVALID_PARAMETER_VALUE.BINARY_FORMAT", "The format of a binary is 'hex', 'base64' or 'utf-8', not %s.", a[1]))
		})),
}

// asStored turns dates, times and intervals into the numbers that hold them, which is how Spark formats them.
func asStored(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	for i, arg := range a {
		if kernel.IsDatetime(arg.Type) || kernel.IsUnits(arg.Type) {
			a[i] = b.Call("stored_number", arg)
		}
	}
	return b.Same(a)
}

func exactOrDouble(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if kernel.IsFloating(a[0].Type) {
		return b.Result(types.String, b.Cast(a[0], types.Double), a[1])
	}
	return b.Result(types.String, b.Cast(a[0], kernel.DecimalFor(a[0].Type)), a[1])
}

func asDateFormat(b *kernel.Binder, a []*expr.Expr) *expr.Expr { return b.Call("date_format", a...) }

// directive is the text before a %, and what follows it.
type directive struct {
	before, flags         string
	arg, width, precision int // precision is -1 if there is none
	verb                  byte
}

var directivePattern = regexp.MustCompile(`^(?:([1-9]\d{0,4})\$)?([-#+ 0,(<]*)(\d{0,6})(?:\.(\d{1,4}))?([sSdfeEgGxXocCbBn%])`)

func compileFormat(format string) (all []directive, err error) {
	for rest, next, previous := format, 1, 0; ; {
		before, after, found := strings.Cut(rest, "%")
		if !found {
			return append(all, directive{before: before}), nil
		}
		m := directivePattern.FindStringSubmatch(after)
		if m == nil {
			return nil, sqlerr.New("INVALID_PARAMETER_VALUE.PATTERN", "In the format %s, no known conversion follows a %%. Write %%%% for the sign.", kernel.Quote(format))
		}
		d := directive{before: before, flags: m[2], precision: -1, verb: m[5][0]}
		d.arg, _ = strconv.Atoi(m[1])
		if d.width, _ = strconv.Atoi(m[3]); m[4] != "" {
			d.precision, _ = strconv.Atoi(m[4])
		}
		if d.has('<') {
			d.arg = previous
		} else if d.arg == 0 && d.verb != '%' && d.verb != 'n' {
			d.arg, next = next, next+1
		}
		if d.arg > 0 {
			previous = d.arg
		}
		all, rest = append(all, d), after[len(m[0]):]
	}
}

func (d *directive) has(flag byte) bool { return strings.IndexByte(d.flags, flag) >= 0 }

func printf(c *kernel.Call) string {
	all, _ := kernel.Memo(c, kernel.Arg[string](c, 0), compileFormat)
	out := c.Buffer()
	for _, d := range all {
		text, ok := d.convert(c)
		if !ok {
			c.Raise("INVALID_PARAMETER_VALUE.PATTERN", "In %s, the value for %%%c is missing or of another type. Add it, cast it, or use %%s.", c.Expr, d.verb)
			break
		}
		if d.verb < 'a' {
			text = strings.ToUpper(text)
		}
		if fill := strings.Repeat(" ", max(d.width-characters.count(text), 0)); d.has('-') {
			text += fill
		} else {
			text = fill + text
		}
		out = append(append(out, d.before...), text...)
	}
	return c.Keep(out)
}

func (d *directive) convert(c *kernel.Call) (string, bool) {
	switch {
	case d.verb == 0:
		return "", true
	case d.verb == '%':
		return "%", true
	case d.verb == 'n':
		return "\n", true
	case d.arg == 0 || d.arg >= len(c.Args):
		return "", false
	}
	v := c.Args[d.arg].Slice(c.Row, c.Row+1)
	text := string(cast.AppendText(c, nil, v, 0))
	switch verb := d.verb | 0x20; {
	case verb == 'b':
		return strconv.FormatBool(!v.IsNull(0) && v.Get(0) != false), true
	case verb == 's' || v.IsNull(0):
		if exact, ok := v.Get(0).(decimal.Int128); ok {
			text = string(decimal.AppendScientific(nil, exact, v.Type.Scale))
		}
		if d.precision >= 0 {
			text = text[:characters.offset(text, d.precision)]
		}
		return text, true
	case verb == 'e' || verb == 'f' || verb == 'g':
		f, _ := floattext.Parse(text, kernel.Bits(v.Type))
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return text, kernel.IsFloating(v.Type)
		}
		if kernel.IsFloating(v.Type) {
			digits, scale := shortest(math.Abs(f))
			return d.signed(math.Signbit(f), d.fraction(digits, scale)), true
		}
		digits, isDecimal := v.Get(0).(decimal.Int128)
		return d.signed(f < 0, d.fraction(digits.Abs(), v.Type.Scale)), isDecimal
	case !v.Type.IsIntegral():
		return "", false
	case verb == 'd':
		digits, negative := strings.CutPrefix(text, "-")
		return d.signed(negative, digits), true
	case verb == 'c':
		return string(rune(kernel.Longs(v)[0])), true
	}
	base, prefix := 16, "0x"
	if d.verb == 'o' {
		base, prefix = 8, "0"
	}
	if !d.has('#') {
		prefix = ""
	}
	return d.zeroFilled(prefix, strconv.FormatUint(uint64(kernel.Longs(v)[0])&(1<<kernel.Bits(v.Type)-1), base), ""), true
}

func (d *directive) signed(negative bool, digits string) string {
	if d.has(',') {
		digits = grouped(digits, 3)
	}
	switch {
	case negative && d.has('('):
		return d.zeroFilled("(", digits, ")")
	case negative:
		return d.zeroFilled("-", digits, "")
	case d.has('+'):
		return d.zeroFilled("+", digits, "")
	case d.has(' '):
		return d.zeroFilled(" ", digits, "")
	}
	return d.zeroFilled("", digits, "")
}

func (d *directive) zeroFilled(prefix, digits, suffix string) string {
	if d.has('0') {
		digits = zeros(d.width-len(prefix)-len(digits)-len(suffix)) + digits
	}
	return prefix + digits + suffix
}

func zeros(n int) string { return strings.Repeat("0", max(n, 0)) }

// shortest returns the fewest digits that spell a finite f, which are what Java rounds, and their scale.
func shortest(f float64) (decimal.Int128, int) {
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
	exponent, _ := strconv.Atoi(power)
	digits, _, scale, _ := decimal.ParseExact(mantissa)
	return digits, scale - exponent
}

func (d *directive) fraction(digits decimal.Int128, scale int) string {
	precision := d.precision
	if precision < 0 {
		precision = 6
	}
	if d.verb == 'f' {
		return fixed(digits, scale, precision, decimal.HalfUp)
	}
	exponent := (digits.Digits() - 1 - scale) * digits.Sign()
	scale += exponent
	general := d.verb|0x20 == 'g'
	if general {
		precision = max(precision, 1) - 1
	}
	mantissa := fixed(digits, scale, precision, decimal.HalfUp)
	if strings.HasPrefix(mantissa, "10") {
		scale, exponent = scale+1, exponent+1
		mantissa = fixed(digits, scale, precision, decimal.HalfUp)
	}
	if general && exponent >= -4 && exponent <= precision {
		return fixed(digits, scale-exponent, precision-exponent, decimal.HalfUp)
	}
	power := strconv.Itoa(max(exponent, -exponent))
	if exponent < 0 {
		return mantissa + "e-" + zeros(2-len(power)) + power
	}
	return mantissa + "e+" + zeros(2-len(power)) + power
}

// fixed writes a value that is not negative, of any scale, with so many digits after the point.
func fixed(d decimal.Int128, scale, digits int, mode decimal.Rounding) string {
	d, _ = decimal.Rescale(d, scale, min(scale, digits), mode)
	text := decimal.Format(d, 0) + zeros(digits-scale)
	if text = zeros(digits+1-len(text)) + text; digits == 0 {
		return text
	}
	return text[:len(text)-digits] + "." + text[len(text)-digits:]
}

// grouped puts commas between groups of the digits before the point.
func grouped(number string, size int) string {
	out, point := []byte(number), strings.IndexByte(number+".", '.')
	for at := point - size; size > 0 && at > 0; at -= size {
		out = slices.Insert(out, at, ',')
	}
	return string(out)
}

// maxFractionDigits is the most digits after the point that Java writes.
const maxFractionDigits = 340

// magnitude writes the first argument without its sign, times a power of ten, rounded half to even.
func magnitude(c *kernel.Call, shift, digits int) (text string, negative bool) {
	if t := c.Args[0].Type; t.Kind == types.KindDecimal {
		d := kernel.Arg[decimal.Int128](c, 0)
		return fixed(d.Abs(), t.Scale-shift, digits, decimal.HalfEven), d.Sign() < 0
	}
	f := kernel.Arg[float64](c, 0) * math.Pow10(shift)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return strings.Replace(floattext.Format(math.Abs(f), 64), "Infinity", "∞", 1), f < 0
	}
	if d, scale := shortest(math.Abs(f)); scale <= digits {
		return fixed(d, scale, digits, decimal.HalfEven), math.Signbit(f)
	}
	return strconv.FormatFloat(math.Abs(f), 'f', digits, 64), math.Signbit(f)
}

func withSign(negative bool, text string) string {
	if negative {
		return "-" + text
	}
	return text
}

func formatFixed(c *kernel.Call) string {
	digits := int(kernel.Arg[int32](c, 1))
	if digits < 0 {
		c.Null()
		return ""
	}
	text, negative := magnitude(c, 0, min(digits, maxFractionDigits))
	return withSign(negative, grouped(text, 3))
}

var decimalPattern = regexp.MustCompile(`^([^#0,.;']*)([#,]*[0,]*)(?:\.(0*)(#*))?([^#0,.;']*)$`)

func formatPattern(c *kernel.Call) string {
	m, ok := kernel.Memo(c, kernel.Arg[string](c, 1), func(pattern string) ([]string, error) {
		if pattern == "" {
			pattern = "#,##0"
		}
		if m := decimalPattern.FindStringSubmatch(pattern); m != nil {
			return m, nil
		}
		return nil, sqlerr.Unsupported("format_number does not take the pattern %s. Write one like '$#,##0.0#'.", kernel.Quote(pattern))
	})
	if !ok {
		return ""
	}
	prefix, places, required, optional, suffix := m[1], m[2], len(m[3]), len(m[4]), m[5]
	text, negative := magnitude(c, 2*strings.Count(prefix+suffix, "%"), required+optional)
	switch text {
	case "NaN":
		return text
	case "∞":
		return withSign(negative, prefix+text+suffix)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	fewest := strings.Count(places, "0")
	if fewest == 0 && required == 0 && (places != "" || fraction == "") {
		fewest = 1
	}
	if text = zeros(fewest-len(whole)) + whole; fraction != "" || required > 0 {
		text += "." + fraction + zeros(required-len(fraction))
	}
	if comma := strings.LastIndexByte(places, ','); comma >= 0 {
		text = grouped(text, len(places)-comma-1)
	}
	return withSign(negative, prefix+text+suffix)
}
