package decimal

import (
	"math/big"
	"math/rand/v2"
	"testing"
)

func random(rng *rand.Rand) (Int128, int) {
	v, _ := FromBig(new(big.Int).Rem(Int128{Lo: rng.Uint64(), Hi: int64(rng.Uint64())}.Big(), BigPow10(1+rng.IntN(MaxDigits))))
	return v, rng.IntN(MaxDigits + 1)
}

func rational(v Int128, scale int) *big.Rat { return new(big.Rat).SetFrac(v.Big(), BigPow10(scale)) }

func TestArithmeticMatchesRationals(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 4000 {
		a, aScale := random(rng)
		b, bScale := random(rng)
		x, y, scale := rational(a, aScale), rational(b, bScale), rng.IntN(MaxDigits+1)
		check := func(op string, exact *big.Rat) func(Int128, bool) {
			return func(got Int128, ok bool) {
				want, err := Parse(exact.FloatString(scale), MaxDigits, scale) // FloatString rounds half up too
				if ok = ok && got.Fits(MaxDigits); ok != (err == nil) || ok && got != want {
					t.Fatalf("%s %s %s at scale %d: got %s, %v", Format(a, aScale), op, Format(b, bScale), scale, Format(got, scale), ok)
				}
			}
		}
		check("+", new(big.Rat).Add(x, y))(Add(a, aScale, b, bScale, scale))
		check("*", new(big.Rat).Mul(x, y))(Mul(a, aScale, b, bScale, scale))
		check("rescaled, not", x)(Rescale(a, aScale, scale, HalfUp))
		if b.Sign() != 0 {
			q := new(big.Rat).Quo(x, y)
			check("/", q)(Div(a, aScale, b, bScale, scale, HalfUp))
			q.SetInt(new(big.Int).Quo(q.Num(), q.Denom()))
			check("%", q.Sub(x, q.Mul(q, y)))(Rem(a, aScale, b, bScale, scale))
		}
		nearest, _ := x.Float64()
		product, _ := FromInt64(a.Int64()).Mul(FromInt64(b.Int64()))
		if back, _ := FromBytes(a.AppendBytes(nil)); back != a || Compare(a, aScale, b, bScale) != x.Cmp(y) ||
			ToFloat(a, aScale, 64) != nearest || Product(a.Int64(), b.Int64()) != product {
			t.Fatalf("%s and %s: bytes, order, float or product differ", Format(a, aScale), Format(b, bScale))
		}
	}
}

func TestRoundings(t *testing.T) {
	for mode, want := range map[Rounding][4]int64{
		HalfUp: {3, -3, 4, 0}, HalfEven: {2, -2, 4, 0}, Down: {2, -2, 3, 0}, Floor: {2, -3, 3, -1}, Ceiling: {3, -2, 4, 0},
	} {
		for i, tenths := range []int64{25, -25, 35, -1} {
			if got, _ := Rescale(FromInt64(tenths), 1, 0, mode); got.Int64() != want[i] {
				t.Errorf("mode %d rounds %d tenths to %d", mode, tenths, got.Int64())
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"-1.50", "+.5e-3", "1e37", "0e99", "99999999999999999999999999999999999999.5", "1e-2147483648"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := Parse(text, 10, 2); err == nil && !v.Fits(10) {
			t.Errorf("%s does not fit", Format(v, 2))
		}
		if v, precision, scale, err := ParseExact(text); err == nil {
			if want, ok := new(big.Rat).SetString(text); !ok || want.Cmp(rational(v, scale)) != 0 || !v.Fits(precision) {
				t.Errorf("got %s of precision %d", Format(v, scale), precision)
			}
		}
	})
}
