// Package floattext reads and writes floating-point numbers as Java does.
//
// Invariant: Parse gives back the number that Append wrote.
package floattext

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"
)

// Append appends f, a float of 32 or 64 bits, as in 1.0, 0.001, 1.0E7, NaN and -Infinity.
func Append(dst []byte, f float64, bitSize int) []byte {
	start, size := len(dst), math.Abs(f)
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || size >= 1e-3 && size < 1e7:
		dst = strconv.AppendFloat(dst, f, 'f', -1, bitSize)
		if bytes.IndexByte(dst[start:], '.') < 0 {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, bitSize)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = strconv.AppendFloat(dst[:start], f, 'e', 1, bitSize) // the nearest two digits: 4.9E-324
	}
	mark := start + bytes.IndexByte(dst[start:], 'e')
	exponent, _ := strconv.Atoi(string(dst[mark+1:]))
	return strconv.AppendInt(append(dst[:mark], 'E'), int64(exponent), 10)
}

// Format returns what Append appends.
func Format(f float64, bitSize int) string { return string(Append(nil, f, bitSize)) }

// Parse reads what a cast accepts: Java's syntax with its d and f suffixes, and nan, inf and
// infinity in any case. Spaces around the number are ignored, and one too large is infinite.
func Parse(text string, bitSize int) (float64, bool) {
	text = strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
	if n := len(text); n > 1 && (text[n-1]|0x20 == 'd' || text[n-1]|0x20 == 'f') && text[n-2] <= '9' {
		text = text[:n-1]
	}
	if text == "+NaN" || text == "-NaN" {
		return math.NaN(), true
	}
	f, err := strconv.ParseFloat(text, bitSize)
	return f, (err == nil || errors.Is(err, strconv.ErrRange)) && strings.IndexByte(text, '_') < 0
}
