// Package numeric holds the mathematical functions.
//
// Invariant: rounding works on decimal digits, so round(2.675D, 2) is 2.68 as in Spark.
package numeric

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Funcs holds the mathematical functions.
var Funcs = slices.Concat(mathFuncs, roundFuncs, randomFuncs)

var mathFuncs = []*kernel.Func{
	ofDouble("sqrt", "The square root.", "9", "3.0", math.Sqrt),
	ofDouble("cbrt", "The cube root.", "27", "3.0", math.Cbrt),
	ofDouble("exp", "e to the power x.", "0", "1.0", math.Exp),
	ofDouble("expm1", "exp(x) - 1, exact for small x.", "0", "0.0", math.Expm1),
	ofDouble("sin", "The sine.", "0", "0.0", math.Sin),
	ofDouble("cos", "The cosine.", "0", "1.0", math.Cos),
	ofDouble("tan", "The tangent.", "0", "0.0", math.Tan),
	ofDouble("cot", "The cotangent.", "0", "Infinity", func(x float64) float64 { return 1 / math.Tan(x) }),
	ofDouble("sec", "The secant.", "0", "1.0", func(x float64) float64 { return 1 / math.Cos(x) }),
	ofDouble("csc", "The cosecant.", "pi() / 2", "1.0", func(x float64) float64 { return 1 / math.Sin(x) }),
	ofDouble("asin", "The inverse sine.", "2", "NaN", math.Asin),
	ofDouble("acos", "The inverse cosine.", "1", "0.0", math.Acos),
	ofDouble("atan", "The inverse tangent.", "0", "0.0", math.Atan),
	ofDouble("sinh", "The hyperbolic sine.", "0", "0.0", math.Sinh),
	ofDouble("cosh", "The hyperbolic cosine.", "0", "1.0", math.Cosh),
	ofDouble("tanh", "The hyperbolic tangent.", "0", "0.0", math.Tanh),
	ofDouble("asinh", "The inverse hyperbolic sine.", "0", "0.0", math.Asinh),
	ofDouble("acosh", "The inverse hyperbolic cosine.", "1", "0.0", math.Acosh),
	ofDouble("atanh", "The inverse hyperbolic tangent.", "1", "Infinity", math.Atanh),
	ofDouble("degrees", "Radians as degrees.", "pi()", "180.0", func(x float64) float64 { return x * (180 / math.Pi) }),
	ofDouble("radians", "Degrees as radians.", "180", "3.141592653589793", func(x float64) float64 { return x * (math.Pi / 180) }),
	ofDouble("rint", "The nearest whole number, or the even one of two.", "2.5", "2.0", math.RoundToEven),
	kernel.Define("sign|signum(x)", "-1, 0 or 1, as x is negative, zero or positive.", "sign(-7) => -1.0",
		kernel.On("double -> double", kernel.Map1(sign)),
		kernel.On("ym -> double", kernel.Map1(func(n int32) float64 { return sign(float64(n)) })),
		kernel.On("dt -> double", kernel.Map1(func(n int64) float64 { return sign(float64(n)) }))),
	kernel.Define("ln(x)", "The natural logarithm; null unless x is positive.", "ln(1) => 0.0", logarithm(0, math.Log)),
	kernel.Define("log10(x)", "The logarithm to base 10.", "log10(1000) => 3.0", logarithm(0, log10)),
	kernel.Define("log2(x)", "The logarithm to base 2.", "log2(8) => 3.0", logarithm(0, func(x float64) float64 { return math.Log(x) / math.Ln2 })),
	kernel.Define("log1p(x)", "ln(1 + x), exact for small x.", "log1p(0) => 0.0", logarithm(-1, math.Log1p)),
	kernel.Define("log([base, ]x)", "The logarithm, by default the natural one.", "log(2, 8) => 3.0", logarithm(0, math.Log),
		kernel.On("double, double -> double", kernel.Row2(func(c *kernel.Call, base, x float64) float64 {
			if base <= 0 || x <= 0 {
				c.Null()
			}
			return math.Log(x) / math.Log(base)
		}).Safe())),
	kernel.Define("power|pow(x, y)", "x to the power y.", "power(2, 10) => 1024.0", kernel.On("double, double -> double", kernel.Map2(power))),
	kernel.Define("atan2(y, x)", "The angle of the point (x, y).", "atan2(0, 1) => 0.0",
		kernel.On("double, double -> double", kernel.Map2(func(y, x float64) float64 { return math.Atan2(y+0, x+0) }))),
	kernel.Define("hypot(x, y)", "The distance of the point (x, y) from the origin.", "hypot(3, 4) => 5.0",
		kernel.On("double, double -> double", kernel.Map2(math.Hypot))),
	kernel.Define("pi()", "The ratio of a circle to its diameter.", "pi() => 3.141592653589793", constant(math.Pi)),
	kernel.Define("e()", "The base of natural logarithms.", "e() => 2.718281828459045", constant(math.E)),
	kernel.Define("factorial(n)", "The product of 1 to n; null unless n is from 0 to 20.", "factorial(5) => 120",
		kernel.On("int -> long", kernel.Row1(factorial).Safe())),
	kernel.Define("width_bucket(x, low, high, n)", "Which of n equal buckets holds x, from 1; 0 or n + 1 outside them.",
		"width_bucket(30, 0, 100, 4) => 2",
		kernel.On("double, double, double, long -> long", kernel.Row3(widthBucket[float64]).Safe()),
		kernel.On("ym, ym, ym, long -> long", kernel.Row3(widthBucket[int32]).Safe()),
		kernel.On("dt, dt, dt, long -> long", kernel.Row3(widthBucket[int64]).Safe())),
	kernel.Define("bin(n)", "The bits of a number.", "bin(10) => 1010",
		kernel.On("long -> string", kernel.Row1(func(c *kernel.Call, n int64) string { return c.Keep(strconv.AppendUint(c.Buffer(), uint64(n), 2)) }).Safe())),
	kernel.Define("conv(digits, from, to)", "Writes a number in another base, from 2 to 36. A negative base to gives a signed result.",
		"conv('ff', 16, 2) => 11111111",
		kernel.On("string, int, int -> string", kernel.Row3(convertBase))),
}

func ofDouble(name, doc, arg, want string, f func(float64) float64) *kernel.Func {
	return kernel.Define(name+"(x)", doc, name+"("+arg+") => "+want, kernel.On("double -> double", kernel.Map1(f)))
}

func constant(value float64) *kernel.Overload {
	return kernel.Rewrite("", func(*kernel.Binder, []*expr.Expr) *expr.Expr { return expr.Literal(types.Double, value) })
}

func sign(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return x
	}
	return math.Copysign(1, x)
}

func logarithm(above float64, f func(float64) float64) *kernel.Overload {
	return kernel.On("double -> double", kernel.Row1(func(c *kernel.Call, x float64) float64 {
		if x <= above {
			c.Null()
		}
		return f(x)
	}).Safe())
}

// log10 is exact for powers of ten, which math.Log10 is not.
func log10(x float64) float64 {
	y := math.Log10(x)
	if whole := math.Round(y); math.Abs(whole) < 309 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

func power(x, y float64) float64 {
	if math.IsNaN(y) || math.Abs(x) == 1 && math.IsInf(y, 0) {
		return math.NaN()
	}
	return math.Pow(x, y)
}

func factorial(c *kernel.Call, n int32) int64 {
	if n < 0 || n > 20 {
		c.Null()
		return 0
	}
	product := int64(1)
	for ; n > 1; n-- {
		product *= int64(n)
	}
	return product
}

func widthBucket[T kernel.Number](c *kernel.Call, value, first, last T) int64 {
	x, low, high, n := float64(value), float64(first), float64(last), kernel.Arg[int64](c, 3)
	if n <= 0 || n == math.MaxInt64 || low == high || math.IsNaN(x) || math.IsNaN(low-low+high-high) {
		c.Null()
		return 0
	}
	if low > high {
		x, low, high = -x, -low, -high
	}
	switch {
	case x < low:
		return 0
	case x >= high:
		return n + 1
	}
	return int64(float64(n)*(x-low)/(high-low)) + 1
}

// convertBase reads digits up to the first that is none, as an unsigned number of 64 bits.
func convertBase(c *kernel.Call, text string, from, to int32) string {
	text = strings.Trim(text, " ")
	if base := max(to, -to); text == "" || from < 2 || from > 36 || base < 2 || base > 36 {
		c.Null()
		return ""
	}
	text, negative := strings.CutPrefix(text, "-")
	var n uint64
	for i := range len(text) {
		digit, err := strconv.ParseUint(text[i:i+1], int(from), 8)
		if err != nil {
			break
		}
		high, low := bits.Mul64(n, uint64(from))
		if n = low + digit; high != 0 || n < low {
			if n = math.MaxUint64; c.Checked {
				c.Overflow("The number")
			}
			break
		}
	}
	out := c.Buffer()
	switch {
	case to > 0 && negative && int64(n) < 0:
		n = math.MaxUint64
	case to > 0 && negative:
		n = -n
	case to < 0 && int64(n) < 0:
		out, n = append(out, '-'), -n
	case to < 0 && negative:
		out = append(out, '-')
	}
	return strings.ToUpper(c.Keep(strconv.AppendUint(out, n, int(max(to, -to)))))
}
