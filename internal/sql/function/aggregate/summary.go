package aggregate

import (
	"cmp"
	"math"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/cast"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// minWaiting is the fewest values that are worth a pass over a group's samples.
const minWaiting = 1024

var summaryFuncs = []*kernel.Func{
	define("approx_percentile|percentile_approx(x, fraction[, accuracy])",
		"percentile_disc, in the type of x and in bounded memory. Of n values, its rank is off by at most n / accuracy, 10000 by default.",
		"approx_percentile(x, array(0.5, 1))"+of+"[2, 6]",
		ofFractions(", integral!=10000", accumulate(func(c *kernel.Call) kernel.Accumulator {
			accuracy, _ := kernel.WholeValue(c.Expr.Args[2])
			return &summaries{c: c, accuracy: accuracy}
		}), bindApproximate)...),
}

func bindApproximate(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if accuracy, _ := kernel.WholeValue(a[2]); accuracy <= 0 || accuracy > math.MaxInt32 {
		return b.Mismatch("VALUE_OUT_OF_RANGE", "the accuracy must be from 1 to %d", math.MaxInt32)
	}
	if fitsDouble(a[0].Type) {
		return bindFractions(b, a)
	}
	return bindExact(b, a)
}

// sample is an entry of a Greenwald-Khanna summary. Its rank is at least the sum of the counts
// up to and with its own, and at most slack more.
type sample struct {
	value        float64
	count, slack int64
}

// interleave merges two summaries. A sample's rank is as uncertain as the gap of the other that it falls in.
func interleave(a, b []sample) []sample {
	merged := make([]sample, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		first, other := &a, b[0]
		if compareDoubles(b[0].value, a[0].value) < 0 {
			first, other = &b, a[0]
		}
		next := (*first)[0]
		next.slack += other.count + other.slack - 1
		merged, *first = append(merged, next), (*first)[1:]
	}
	return append(append(merged, a...), b...)
}

// compareDoubles puts NaN last, as SQL does.
func compareDoubles(a, b float64) int { return cmp.Compare(-b, -a) }

// thin drops samples while no gap grows past 2n/accuracy. It keeps the least and the greatest.
func thin(samples []sample, accuracy int64) []sample {
	if len(samples) < 3 {
		return samples
	}
	widest, kept := 2*(totalOf(samples)/accuracy), len(samples)-1
	for i := kept - 1; i >= 0; i-- {
		if next := &samples[kept]; i > 0 && samples[i].count+next.count+next.slack <= widest {
			next.count += samples[i].count
		} else {
			kept--
			samples[kept] = samples[i]
		}
	}
	return samples[kept:]
}

func totalOf(samples []sample) (n int64) {
	for _, s := range samples {
		n += s.count
	}
	return n
}

// nearest returns the value whose rank is surest to be near a fraction of all.
func nearest(samples []sample, fraction float64) (value float64) {
	wanted := int64(math.Ceil(fraction * float64(totalOf(samples))))
	rank, least := int64(0), int64(math.MaxInt64)
	for _, s := range samples {
		rank += s.count
		if off := max(wanted-rank, rank+s.slack-wanted); off < least {
			value, least = s.value, off
		}
	}
	return value
}

// summaries has a summary for each group. Like Spark, it holds values of every type as doubles.
type summaries struct {
	c        *kernel.Call
	accuracy int64
	groups   []summary
	bytes    int
}

type summary struct {
	samples []sample
	waiting []float64
}

func (a *summaries) Grow(groups int) { a.groups = grow(a.groups, groups) }
func (a *summaries) Size() int       { return sizeOf(a.groups) + a.bytes }

func (a *summaries) add(s *summary, more []sample) {
	a.bytes -= sizeOf(s.samples)
	s.samples = thin(interleave(s.samples, more), a.accuracy)
	a.bytes += sizeOf(s.samples)
}

// settle takes in the values that wait, and returns the samples.
func (a *summaries) settle(s *summary) []sample {
	if len(s.waiting) > 0 {
		slices.SortFunc(s.waiting, compareDoubles)
		exact := make([]sample, len(s.waiting))
		for i, value := range s.waiting {
			exact[i] = sample{value: value, count: 1}
		}
		s.waiting = s.waiting[:0]
		a.add(s, exact)
	}
	return s.samples
}

func (a *summaries) Update(groups []int32, args []*vector.Vector) error {
	for i, value := range asDoubles(args[0]) {
		if args[0].IsNull(i) {
			continue
		}
		s := &a.groups[groups[i]]
		a.bytes -= sizeOf(s.waiting)
		s.waiting = append(s.waiting, value)
		a.bytes += sizeOf(s.waiting)
		if len(s.waiting) >= max(minWaiting, len(s.samples)) {
			a.settle(s)
		}
	}
	return nil
}

func (a *summaries) Merge(groups []int32, states *vector.Vector) error {
	fields := states.Children[0].Children
	values, counts, slacks := vector.Values[float64](fields[0]), vector.Values[int64](fields[1]), vector.Values[int64](fields[2])
	var more []sample
	for i, g := range groups {
		more = more[:0]
		for e, to := states.Span(i); e < to && !states.IsNull(i); e++ {
			more = append(more, sample{values[e], counts[e], slacks[e]})
		}
		a.add(&a.groups[g], more)
	}
	return nil
}

func (a *summaries) State() *vector.Vector {
	var values []float64
	var counts, slacks []int64
	offsets := make([]int32, len(a.groups)+1)
	for g := range a.groups {
		for _, s := range a.settle(&a.groups[g]) {
			values, counts, slacks = append(values, s.value), append(counts, s.count), append(slacks, s.slack)
		}
		offsets[g+1] = int32(len(values))
	}
	items := record(nil, []string{"value", "count", "slack"},
		vector.Of(types.Double, values, nil), vector.Of(types.Long, counts, nil), vector.Of(types.Long, slacks, nil))
	return vector.OfList(types.Array(items.Type), offsets, nil, items)
}

func (a *summaries) Result() (*vector.Vector, error) {
	var picked []float64
	fractions, offsets, nulls := fractionsOf(a.c.Expr.Args[1]), make([]int32, len(a.groups)+1), make([]bool, len(a.groups))
	for g := range a.groups {
		samples := a.settle(&a.groups[g])
		for _, fraction := range fractions {
			picked = append(picked, nearest(samples, fraction.(float64)))
		}
		offsets[g+1], nulls[g] = int32(len(picked)), len(samples) == 0
	}
	values := ofDoubles(a.c.Expr.Args[0].Type, picked)
	if a.c.Type.IsNested() {
		return vector.OfList(a.c.Type, offsets, nulls, values), nil
	}
	return values.WithNulls(nulls), nil
}

func fitsDouble(t *types.Type) bool {
	return t.IsNumeric() || kernel.IsDatetime(t) || kernel.IsUnits(t)
}

func asDoubles(v *vector.Vector) []float64 {
	switch values := v.Data().(type) {
	case []float64:
		return values
	case []float32:
		return kernel.ConvertAll[float64](values)
	case []decimal.Int128:
		return convertEach(values, func(d decimal.Int128) float64 { return decimal.ToFloat(d, v.Type.Scale, 64) })
	}
	return kernel.ConvertAll[float64](kernel.Longs(v))
}

// ofDoubles is the inverse of asDoubles. A value that rounding took past its type's range becomes the last within it.
func ofDoubles(t *types.Type, values []float64) *vector.Vector {
	switch t.Kind {
	case types.KindDouble:
		return vector.Of(t, values, nil)
	case types.KindFloat:
		return vector.Of(t, kernel.ConvertAll[float32](values), nil)
	case types.KindDecimal:
		return vector.Of(t, convertEach(values, func(f float64) decimal.Int128 {
			d, err := decimal.FromFloat(f, t.Precision, t.Scale)
			if err != nil {
				if d, _ = decimal.Pow10(t.Precision).Add(decimal.FromInt64(-1)); f < 0 {
					return d.Neg()
				}
			}
			return d
		}), nil)
	}
	return kernel.OfLongs(t, convertEach(values, cast.Truncate), nil)
}

func convertEach[A, R any](values []A, f func(A) R) []R {
	converted := make([]R, len(values))
	for i, value := range values {
		converted[i] = f(value)
	}
	return converted
}
