// Package decimal does exact arithmetic on the unscaled values of SQL decimals.
//
// Invariant: a value carries no scale; its column's type does.
package decimal

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

// Int128 is a signed integer in two's complement.
type Int128 struct {
	Lo uint64
	Hi int64
}

// FromInt64 widens v.
func FromInt64(v int64) Int128 { return Int128{Lo: uint64(v), Hi: v >> 63} }

// Cmp returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Int128) Cmp(b Int128) int {
	switch {
	case a == b:
		return 0
	case a.Hi < b.Hi || a.Hi == b.Hi && a.Lo < b.Lo:
		return -1
	}
	return 1
}

// IsInt64 reports whether Int64 loses nothing.
func (a Int128) IsInt64() bool { return a.Hi == int64(a.Lo)>>63 }

// Int64 returns the low 64 bits.
func (a Int128) Int64() int64 { return int64(a.Lo) }

// Sign returns -1, 0 or 1.
func (a Int128) Sign() int { return a.Cmp(Int128{}) }

// Neg returns -a.
func (a Int128) Neg() Int128 {
	lo, borrow := bits.Sub64(0, a.Lo, 0)
	return Int128{Lo: lo, Hi: -a.Hi - int64(borrow)}
}

// Abs returns the magnitude of a.
func (a Int128) Abs() Int128 { return a.negIf(a.Hi < 0) }

func (a Int128) negIf(negative bool) Int128 {
	if negative {
		return a.Neg()
	}
	return a
}

// Add returns a+b, and whether that fits 128 bits.
func (a Int128) Add(b Int128) (Int128, bool) {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi := a.Hi + b.Hi + int64(carry)
	return Int128{Lo: lo, Hi: hi}, (a.Hi^hi)&(b.Hi^hi) >= 0
}

// Mul returns a*b, and whether that fits 128 bits.
func (a Int128) Mul(b Int128) (Int128, bool) {
	x, y := a.Abs(), b.Abs()
	if y.Hi != 0 {
		x, y = y, x
	}
	carry, lo := bits.Mul64(x.Lo, y.Lo)
	lost, hi := bits.Mul64(uint64(x.Hi), y.Lo)
	hi, spill := bits.Add64(hi, carry, 0)
	return Int128{Lo: lo, Hi: int64(hi)}.negIf(a.Hi^b.Hi < 0), y.Hi == 0 && lost|spill == 0 && int64(hi) >= 0
}

// divMod divides a, which is not negative.
func (a Int128) divMod(divisor uint64) (Int128, uint64) {
	if a.Hi == 0 {
		return Int128{Lo: a.Lo / divisor}, a.Lo % divisor
	}
	lo, rest := bits.Div64(uint64(a.Hi)%divisor, a.Lo, divisor)
	return Int128{Lo: lo, Hi: int64(uint64(a.Hi) / divisor)}, rest
}

// MaxDigits is the most digits that a value has.
const MaxDigits = 38

var powers = func() (p [MaxDigits + 1]Int128) {
	p[0] = FromInt64(1)
	for i := range MaxDigits {
		p[i+1], _ = p[i].Mul(FromInt64(10))
	}
	return p
}()

// Pow10 returns ten to the power n, for n up to MaxDigits.
func Pow10(n int) Int128 { return powers[n] }

// Fits reports whether a has at most precision digits.
func (a Int128) Fits(precision int) bool {
	a, limit := a.Abs(), powers[precision]
	return uint64(a.Hi) < uint64(limit.Hi) || a.Hi == limit.Hi && a.Lo < limit.Lo
}

// Digits counts the digits of a. Zero has one.
func (a Int128) Digits() int {
	n := 1
	for n <= MaxDigits && !a.Fits(n) {
		n++
	}
	return n
}

// Big returns a as a new big integer.
func (a Int128) Big() *big.Int {
	v := big.NewInt(a.Hi)
	return v.Lsh(v, 64).Add(v, new(big.Int).SetUint64(a.Lo))
}

// FromBig returns v, if it fits.
func FromBig(v *big.Int) (Int128, bool) {
	if v.BitLen() > 127 {
		return Int128{}, false
	}
	var buf [16]byte
	a, _ := FromBytes(v.FillBytes(buf[:]))
	return a.negIf(v.Sign() < 0), true
}

// FromBytes reads big-endian two's complement of any length, if the value fits.
func FromBytes(data []byte) (Int128, bool) {
	if len(data) == 0 {
		return Int128{}, true
	}
	a := FromInt64(int64(int8(data[0])))
	for _, b := range data[1:] {
		if a.Hi<<8>>8 != a.Hi {
			return Int128{}, false
		}
		a = Int128{Lo: a.Lo<<8 | uint64(b), Hi: a.Hi<<8 | int64(a.Lo>>56)}
	}
	return a, true
}

// AppendBytes appends a in the fewest bytes of big-endian two's complement.
func (a Int128) AppendBytes(dst []byte) []byte {
	var buf [16]byte
	binary.BigEndian.PutUint64(buf[:], uint64(a.Hi))
	binary.BigEndian.PutUint64(buf[8:], a.Lo)
	start := 0
	for start < 15 && int8(buf[start]) == int8(buf[start+1])>>7 {
		start++
	}
	return append(dst, buf[start:]...)
}

// Product returns a*b, which always fits.
func Product(a, b int64) Int128 {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return Int128{Lo: lo, Hi: int64(hi) - a>>63&b - b>>63&a}
}
