// Package aggregate holds the aggregate functions.
//
// Invariant: merging the states of any split of the rows, oldest first, gives the result of all
// the rows. Checkpoints store states, so their layouts never change.
package aggregate

import (
	"slices"
	"unsafe"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Funcs holds the aggregates.
var Funcs = slices.Concat(sumFuncs, pickFuncs, momentFuncs, bagFuncs, summaryFuncs, histogramFuncs, sketchFuncs, bitmapFuncs)

// of ends most examples.
const of = " FROM VALUES (1, 'a'), (2, 'b'), (6, 'b'), (NULL, 'c') t(x, s) => "

var sumFuncs = []*kernel.Func{
	define("count(* | x, ...)", "How many rows there are, or in how many no argument is null.", "count(x)"+of+"3",
		kernel.On("any... -> long", counter(false))),
	define("count_if(condition)", "In how many rows the condition is true.", "count_if(x > 1)"+of+"2", kernel.On("boolean -> long", counter(true))),
	define("regr_count(y, x)", "In how many rows neither is null.", "regr_count(x, x)"+of+"3", kernel.On("double, double -> long", counter(false))),
	define("sum(x)", "The sum of numbers or intervals.", "sum(x)"+of+"9", totals(false)...),
	define("avg|mean(x)", "The mean of numbers or intervals.", "avg(x)"+of+"3.0", totals(true)...),
	define("try_sum(x)", "sum, or null on overflow.", "try_sum(9223372036854775807)"+of+"NULL", kernel.TryOf("sum")),
	define("try_avg(x)", "avg, or null on overflow.", "try_avg(x)"+of+"3.0", kernel.TryOf("avg")),
}

func define(head, doc, example string, overloads ...*kernel.Overload) *kernel.Func {
	return kernel.Define(head, doc, example, overloads...).As(kernel.Aggregate)
}

func accumulate(start func(c *kernel.Call) kernel.Accumulator) kernel.Maker {
	return kernel.Maker{Accumulate: start}
}

// grow lengthens s to n with zeros, doubling its room so that growth takes linear time.
func grow[T any](s []T, n int) []T {
	return vector.Room(s, n-len(s))[:max(n, len(s))]
}

func sizeOf[T any](s []T) int {
	var zero T
	return cap(s) * int(unsafe.Sizeof(zero))
}

func anyNull(args []*vector.Vector) (nulls []bool) {
	for _, arg := range args {
		nulls = vector.EitherNull(nulls, arg.Nulls)
	}
	return nulls
}

// record returns a struct of the columns, which have the given names.
func record(nulls []bool, names []string, columns ...*vector.Vector) *vector.Vector {
	fields := make([]types.Field, len(columns))
	for i, column := range columns {
		fields[i] = types.Field{Name: names[i], Type: column.Type}
	}
	return vector.OfStruct(types.Struct(fields...), columns[0].Len(), columns, nulls)
}

type count struct {
	n        []int64
	onlyTrue bool
}

func counter(onlyTrue bool) kernel.Maker {
	return accumulate(func(*kernel.Call) kernel.Accumulator { return &count{onlyTrue: onlyTrue} })
}

func (a *count) Grow(groups int)                 { a.n = grow(a.n, groups) }
func (a *count) Size() int                       { return sizeOf(a.n) }
func (a *count) State() *vector.Vector           { return vector.Of(types.Long, a.n, nil) }
func (a *count) Result() (*vector.Vector, error) { return a.State(), nil }

func (a *count) Update(groups []int32, args []*vector.Vector) error {
	nulls := anyNull(args)
	for i, g := range groups {
		if (nulls == nil || !nulls[i]) && (!a.onlyTrue || vector.Values[bool](args[0])[i]) {
			a.n[g]++
		}
	}
	return nil
}

func (a *count) Merge(groups []int32, states *vector.Vector) error {
	for i, n := range vector.Values[int64](states) {
		if !states.IsNull(i) {
			a.n[groups[i]] += n
		}
	}
	return nil
}

func totals(mean bool) []*kernel.Overload {
	maker := accumulate(func(c *kernel.Call) kernel.Accumulator {
		switch t := c.Expr.Args[0].Type; {
		case t.Kind == types.KindDecimal:
			return &total[decimal.Int128]{c: c, mean: mean, t: types.Decimal(types.MaxPrecision, t.Scale), add: addDecimals, finish: finishDecimals}
		case kernel.IsFloating(t):
			return &total[float64]{c: c, mean: mean, t: types.Double, add: addDoubles, finish: finishDoubles}
		}
		return &total[int64]{c: c, mean: mean, t: types.Long, add: addLongs, finish: finishLongs}
	})
	months, micros := "ym -> $0", "dt -> $0"
	if mean {
		months, micros = "ym -> ym", "dt -> dt"
	}
	return []*kernel.Overload{kernel.On("numeric", maker).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		switch t := a[0].Type; {
		case t.Kind == types.KindDecimal && mean:
			return b.Result(types.Decimal(min(t.Precision+4, types.MaxPrecision), min(t.Scale+4, types.MaxPrecision)), a...)
		case t.Kind == types.KindDecimal:
			return b.Result(types.Decimal(min(t.Precision+10, types.MaxPrecision), t.Scale), a...)
		case t.IsIntegral() && !mean:
			return b.Result(types.Long, b.Cast(a[0], types.Long))
		}
		return b.Result(types.Double, b.Cast(a[0], types.Double))
	}), kernel.On(months, maker), kernel.On(micros, maker), kernel.Rewrite("timestamp", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		return b.Result(types.Double, b.Cast(a[0], types.Double))
	})}
}

// overflowed is the count of a group whose sum has overflowed. It stays negative whatever is added.
const overflowed = -1 << 62

// total is a sum or a mean. Its state is the sum and the count, which is negative after an overflow.
type total[T vector.Element] struct {
	c      *kernel.Call
	mean   bool
	t      *types.Type
	sums   []T
	counts []int64
	add    func(a *total[T], groups []int32, v *vector.Vector)
	finish func(a *total[T]) *vector.Vector
}

func (a *total[T]) Grow(groups int) { a.sums, a.counts = grow(a.sums, groups), grow(a.counts, groups) }
func (a *total[T]) Size() int       { return sizeOf(a.sums) + sizeOf(a.counts) }

func (a *total[T]) Update(groups []int32, args []*vector.Vector) error {
	a.c.Begin(len(groups), nil)
	a.add(a, groups, args[0])
	return a.c.Err()
}

func (a *total[T]) Merge(groups []int32, states *vector.Vector) error {
	a.c.Begin(len(groups), nil)
	a.add(a, groups, states.Field(0))
	for i, n := range vector.Values[int64](states.Children[1]) {
		if g := groups[i]; !states.IsNull(i) {
			a.counts[g] = max(a.counts[g]+n-1, overflowed) // add has counted one
		}
	}
	return a.c.Err()
}

func (a *total[T]) State() *vector.Vector {
	return record(nil, []string{"sum", "count"}, vector.Of(a.t, a.sums, nil), vector.Of(types.Long, a.counts, nil))
}

func (a *total[T]) Result() (*vector.Vector, error) {
	nulls := make([]bool, len(a.counts))
	for g, n := range a.counts {
		nulls[g] = n <= 0
	}
	a.c.Begin(len(nulls), nulls)
	return a.c.Finish(a.finish(a))
}

func (a *total[T]) overflow(row int, g int32) {
	if a.c.Row, a.counts[g] = row, overflowed; !a.c.Lenient() || kernel.IsUnits(a.c.Type) {
		a.c.Overflow("The sum")
	}
}

func addLongs(a *total[int64], groups []int32, v *vector.Vector) {
	for i, x := range kernel.Longs(v) {
		if g := groups[i]; !v.IsNull(i) {
			sum, ok := kernel.AddExact(a.sums[g], x)
			a.sums[g] = sum
			if a.counts[g]++; !ok && (a.c.Checked || kernel.IsUnits(a.c.Type)) {
				a.overflow(i, g)
			}
		}
	}
}

func addDoubles(a *total[float64], groups []int32, v *vector.Vector) {
	for i, x := range vector.Values[float64](v) {
		if g := groups[i]; !v.IsNull(i) {
			a.sums[g] += x
			a.counts[g]++
		}
	}
}

func addDecimals(a *total[decimal.Int128], groups []int32, v *vector.Vector) {
	for i, x := range vector.Values[decimal.Int128](v) {
		if g := groups[i]; !v.IsNull(i) {
			sum, ok := a.sums[g].Add(x)
			if a.counts[g]++; ok && sum.Fits(types.MaxPrecision) {
				a.sums[g] = sum
			} else {
				a.overflow(i, g)
			}
		}
	}
}

func finishLongs(a *total[int64]) *vector.Vector {
	out := slices.Clone(a.sums)
	for g, sum := range out {
		if !a.c.Visit(g) {
			continue
		}
		if !kernel.FitsBits(sum, kernel.Bits(a.c.Type)) {
			a.c.Overflow("The sum")
		}
		if a.mean {
			mean, _ := decimal.Div(decimal.FromInt64(sum), 0, decimal.FromInt64(a.counts[g]), 0, 0, decimal.HalfUp)
			out[g] = mean.Int64()
		}
	}
	return kernel.OfLongs(a.c.Type, out, a.c.Nulls())
}

func finishDoubles(a *total[float64]) *vector.Vector {
	out := slices.Clone(a.sums)
	for g := 0; a.mean && g < len(out); g++ {
		out[g] /= float64(a.counts[g])
	}
	return vector.Of(a.c.Type, out, a.c.Nulls())
}

func finishDecimals(a *total[decimal.Int128]) *vector.Vector {
	c := a.c
	return kernel.Apply(c, vector.Of(a.t, a.sums, c.Nulls()), c.Type, func(c *kernel.Call, sum decimal.Int128) decimal.Int128 {
		ok := true
		if a.mean {
			sum, ok = decimal.Div(sum, a.t.Scale, decimal.FromInt64(a.counts[c.Row]), 0, c.Type.Scale, decimal.HalfUp)
		}
		if !ok || !sum.Fits(c.Type.Precision) {
			c.Fail("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", "The result of %s does not fit %s.", c.Expr, c.Type.SQL())
		}
		return sum
	})
}
