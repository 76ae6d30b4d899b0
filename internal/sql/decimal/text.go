package decimal

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// The ways in which parsing fails.
var (
	ErrSyntax = errors.New("not a decimal number")
	ErrRange  = errors.New("too many digits")
)

// numeral is a number's text, taken apart. Its value is the digits over ten to the power scale.
type numeral struct {
	negative        bool
	whole, fraction string
	scale           int
}

func scan(text string) (n numeral, err error) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		n.negative, text = text[0] == '-', text[1:]
	}
	n.whole, text = leadingDigits(text)
	if text != "" && text[0] == '.' {
		n.fraction, text = leadingDigits(text[1:])
	}
	n.scale = len(n.fraction)
	if n.whole == "" && n.fraction == "" {
		return n, ErrSyntax
	}
	if text != "" {
		exponent, err := strconv.ParseInt(text[1:], 10, 32)
		if err != nil || text[0]|0x20 != 'e' {
			return n, ErrSyntax
		}
		n.scale -= int(exponent)
	}
	if n.whole = strings.TrimLeft(n.whole, "0"); n.whole == "" {
		n.fraction = strings.TrimLeft(n.fraction, "0")
	}
	return n, nil
}

func leadingDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

func (n *numeral) digit(i int) uint64 {
	if i < len(n.whole) {
		return uint64(n.whole[i] - '0')
	}
	if i -= len(n.whole); i < len(n.fraction) {
		return uint64(n.fraction[i] - '0')
	}
	return 0
}

func (n *numeral) at(precision, scale int) (Int128, error) {
	digits := len(n.whole) + len(n.fraction)
	keep := digits + scale - n.scale
	if digits == 0 || keep < 0 {
		return Int128{}, nil
	}
	if keep > precision {
		return Int128{}, ErrRange
	}
	var v Int128
	for i := range keep {
		if i < 18 {
			v.Lo = v.Lo*10 + n.digit(i)
			continue
		}
		v, _ = v.Mul(powers[1])
		v, _ = v.Add(Int128{Lo: n.digit(i)})
	}
	if n.digit(keep) >= 5 {
		if v, _ = v.Add(powers[0]); !v.Fits(precision) {
			return Int128{}, ErrRange
		}
	}
	return v.negIf(n.negative), nil
}

// Parse reads text such as -1.5 or 2e3 as a DECIMAL(precision, scale), rounding half up. It does not trim.
func Parse(text string, precision, scale int) (Int128, error) {
	n, err := scan(text)
	if err != nil {
		return Int128{}, err
	}
	return n.at(precision, scale)
}

// ParseExact reads text and returns the smallest decimal type that keeps all its digits, as for a literal.
func ParseExact(text string) (v Int128, precision, scale int, err error) {
	n, err := scan(text)
	if err != nil {
		return v, 0, 0, err
	}
	scale = max(n.scale, 0)
	precision = max(max(len(n.whole)+len(n.fraction), 1)+scale-n.scale, scale)
	if precision > MaxDigits {
		return v, precision, scale, ErrRange
	}
	v, err = n.at(precision, scale)
	return v, precision, scale, err
}

// Append appends a with scale digits after the point, and never an exponent.
func Append(dst []byte, a Int128, scale int) []byte {
	if a.Hi < 0 {
		dst, a = append(dst, '-'), a.Neg()
	}
	var buf [2 * MaxDigits]byte
	start := len(buf)
	for written := 0; a != (Int128{}) || written <= scale; written++ {
		if written == scale && scale > 0 {
			start--
			buf[start] = '.'
		}
		var digit uint64
		if a.Hi == 0 {
			a.Lo, digit = a.Lo/10, a.Lo%10
		} else {
			a, digit = a.divMod(10)
		}
		start--
		buf[start] = '0' + byte(digit)
	}
	return append(dst, buf[start:]...)
}

// Format returns what Append appends.
func Format(a Int128, scale int) string { return string(Append(nil, a, scale)) }

// ToFloat returns the nearest float of 32 or 64 bits.
func ToFloat(a Int128, scale, bitSize int) float64 {
	if m := a.Abs(); bitSize == 64 && m.Hi == 0 && m.Lo < 1<<53 && scale <= 22 {
		return float64(a.Int64()) / math.Pow10(scale) // both are exact, so this rounds once
	}
	var buf [48]byte
	f, _ := strconv.ParseFloat(string(Append(buf[:0], a, scale)), bitSize)
	return f
}

// FromFloat rounds the shortest text of f, as Java does. NaN and the infinities give ErrSyntax.
func FromFloat(f float64, precision, scale int) (Int128, error) {
	var buf [32]byte
	return Parse(string(strconv.AppendFloat(buf[:0], f, 'e', -1, 64)), precision, scale)
}

// AppendScientific is Append, except that as in Java a value below a millionth has an exponent: 1.5E-7.
func AppendScientific(dst []byte, a Int128, scale int) []byte {
	if scale > 6 && a.Fits(scale-6) {
		point := a.Digits() - 1
		return strconv.AppendInt(append(Append(dst, a, point), 'E'), int64(point-scale), 10)
	}
	return Append(dst, a, scale)
}
