package decimal

import (
	"cmp"
	"math/big"
)

// Rounding says what becomes of dropped digits.
type Rounding uint8

// The roundings, as Java names them.
const (
	HalfUp Rounding = iota
	HalfEven
	Down
	Floor
	Ceiling
)

// awayFromZero decides for an inexact quotient. half compares the remainder with half the divisor.
func (r Rounding) awayFromZero(half int, negative, odd bool) bool {
	switch r {
	case HalfUp:
		return half >= 0
	case HalfEven:
		return half > 0 || half == 0 && odd
	case Floor:
		return negative
	case Ceiling:
		return !negative
	}
	return false
}

// Rescale moves a from one scale to another. Like all arithmetic here it reports whether the
// result fits 128 bits; the caller checks the precision with Fits.
func Rescale(a Int128, from, to int, mode Rounding) (Int128, bool) {
	switch shift := to - from; {
	case shift == 0 || a == Int128{}:
		return a, true
	case shift > MaxDigits:
		return Int128{}, false
	case shift > 0:
		return a.Mul(powers[shift])
	case shift >= -MaxDigits:
		return quotient(a, powers[-shift], mode), true
	default:
		return FromBig(BigQuotient(a.Big(), BigPow10(MaxDigits+2), mode)) // any larger divisor rounds alike
	}
}

func quotient(a, b Int128, mode Rounding) Int128 {
	divisor, negative := b.Abs(), a.Hi^b.Hi < 0
	if divisor.Hi != 0 {
		q, _ := FromBig(BigQuotient(a.Big(), b.Big(), mode))
		return q
	}
	q, rest := a.Abs().divMod(divisor.Lo)
	if rest != 0 && mode.awayFromZero(cmp.Compare(rest, divisor.Lo-rest), negative, q.Lo&1 == 1) {
		q, _ = q.Add(powers[0])
	}
	return q.negIf(negative)
}

// BigQuotient returns a/b, rounded.
func BigQuotient(a, b *big.Int, mode Rounding) *big.Int {
	sign := a.Sign() * b.Sign()
	q, rest := new(big.Int).QuoRem(a, b, new(big.Int))
	if rest.Sign() != 0 && mode.awayFromZero(rest.Lsh(rest, 1).CmpAbs(b), sign < 0, q.Bit(0) == 1) {
		q.Add(q, big.NewInt(int64(sign)))
	}
	return q
}

// BigPow10 returns ten to the power n.
func BigPow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func shifted(a Int128, digits int) *big.Int { return new(big.Int).Mul(a.Big(), BigPow10(digits)) }

func bigRescale(v *big.Int, from, to int) (Int128, bool) {
	if to >= from {
		return FromBig(v.Mul(v, BigPow10(to-from)))
	}
	return FromBig(BigQuotient(v, BigPow10(from-to), HalfUp))
}

// align brings a and b to the larger of their scales.
func align(a Int128, aScale int, b Int128, bScale int) (x, y Int128, ok bool) {
	x, xFits := Rescale(a, aScale, max(aScale, bScale), Down)
	y, yFits := Rescale(b, bScale, max(aScale, bScale), Down)
	return x, y, xFits && yFits
}

// Compare orders two values of different scales.
func Compare(a Int128, aScale int, b Int128, bScale int) int {
	if x, y, ok := align(a, aScale, b, bScale); ok {
		return x.Cmp(y)
	}
	return shifted(a, bScale).Cmp(shifted(b, aScale))
}

// Add returns a+b at the given scale, rounded half up.
func Add(a Int128, aScale int, b Int128, bScale, scale int) (Int128, bool) {
	if x, y, ok := align(a, aScale, b, bScale); ok {
		if sum, ok := x.Add(y); ok {
			return Rescale(sum, max(aScale, bScale), scale, HalfUp)
		}
	}
	return bigRescale(new(big.Int).Add(shifted(a, bScale), shifted(b, aScale)), aScale+bScale, scale)
}

// Mul returns a*b at the given scale, rounded half up.
func Mul(a Int128, aScale int, b Int128, bScale, scale int) (Int128, bool) {
	if product, ok := a.Mul(b); ok {
		return Rescale(product, aScale+bScale, scale, HalfUp)
	}
	return bigRescale(new(big.Int).Mul(a.Big(), b.Big()), aScale+bScale, scale)
}

// Div returns a/b at the given scale. b is not zero.
func Div(a Int128, aScale int, b Int128, bScale, scale int, mode Rounding) (Int128, bool) {
	if x, y, ok := align(a, aScale, b, bScale+scale); ok {
		return quotient(x, y, mode), true
	}
	return FromBig(BigQuotient(shifted(a, bScale+scale), shifted(b, aScale), mode))
}

// Rem returns the remainder of a/b, with the sign of a, at the given scale. b is not zero.
func Rem(a Int128, aScale int, b Int128, bScale, scale int) (Int128, bool) {
	if x, y, ok := align(a, aScale, b, bScale); ok && y.Abs().Hi == 0 {
		_, rest := x.Abs().divMod(y.Abs().Lo)
		return Rescale(Int128{Lo: rest}.negIf(a.Hi < 0), max(aScale, bScale), scale, HalfUp)
	}
	return bigRescale(new(big.Int).Rem(shifted(a, bScale), shifted(b, aScale)), aScale+bScale, scale)
}
