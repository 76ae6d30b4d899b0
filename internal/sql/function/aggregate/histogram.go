package aggregate

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var histogramFuncs = []*kernel.Func{
	define("histogram_numeric(x, bins)", "At most so many bins, each a struct of its centre x and its height y.",
		"histogram_numeric(x, 2)"+of+"[{1, 2.0}, {6, 1.0}]",
		kernel.On("any, int!", accumulate(func(c *kernel.Call) kernel.Accumulator {
			return &histograms{c: c, most: int(c.Expr.Args[1].Value.(int32))}
		})).Then(bindHistogram)),
}

func bindHistogram(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if !fitsDouble(a[0].Type) {
		return b.Unexpected(0, "numeric, a time or an interval")
	}
	if bins, _ := kernel.WholeValue(a[1]); bins < 2 {
		return b.Mismatch("VALUE_OUT_OF_RANGE", "there must be at least 2 bins")
	}
	return b.Result(types.Array(types.Struct(types.Field{Name: "x", Type: a[0].Type}, types.Field{Name: "y", Type: types.Double})), a...)
}

type bin struct{ centre, height float64 }

// histograms has the bins of each group, in order. When there is one too many, the nearest two become one.
type histograms struct {
	c      *kernel.Call
	most   int
	groups [][]bin
	bytes  int
}

func (a *histograms) Grow(groups int) { a.groups = grow(a.groups, groups) }
func (a *histograms) Size() int       { return sizeOf(a.groups) + a.bytes }

func (a *histograms) add(g int32, added bin) {
	bins := a.groups[g]
	i, found := slices.BinarySearchFunc(bins, added.centre, func(b bin, centre float64) int { return compareDoubles(b.centre, centre) })
	if found {
		bins[i].height += added.height
		return
	}
	bins = slices.Insert(bins, i, added)
	a.bytes += sizeOf(bins) - sizeOf(a.groups[g])
	a.groups[g] = bins
}

func (a *histograms) trim(g int32) {
	for bins := a.groups[g]; len(bins) > a.most; bins = a.groups[g] {
		at := 0
		for i := range len(bins) - 1 {
			if bins[i+1].centre-bins[i].centre < bins[at+1].centre-bins[at].centre {
				at = i
			}
		}
		low, high := bins[at], bins[at+1]
		height := low.height + high.height
		bins[at] = bin{low.centre*(low.height/height) + high.centre/height*high.height, height}
		a.groups[g] = slices.Delete(bins, at+1, at+2)
	}
}

func (a *histograms) Update(groups []int32, args []*vector.Vector) error {
	for i, value := range asDoubles(args[0]) {
		if !args[0].IsNull(i) {
			a.add(groups[i], bin{value, 1})
			a.trim(groups[i])
		}
	}
	return nil
}

func (a *histograms) Merge(groups []int32, states *vector.Vector) error {
	fields := states.Children[0].Children
	for i, g := range groups {
		for e, to := states.Span(i); e < to && !states.IsNull(i); e++ {
			a.add(g, bin{vector.Values[float64](fields[0])[e], vector.Values[float64](fields[1])[e]})
		}
		a.trim(g)
	}
	return nil
}

func (a *histograms) State() *vector.Vector { return a.lists(types.Double) }

func (a *histograms) Result() (*vector.Vector, error) { return a.lists(a.c.Expr.Args[0].Type), nil }

// lists returns the bins with centres of a type. A group without any is null.
func (a *histograms) lists(t *types.Type) *vector.Vector {
	var centres, heights []float64
	offsets, nulls := make([]int32, len(a.groups)+1), make([]bool, len(a.groups))
	for g, bins := range a.groups {
		for _, b := range bins {
			centres, heights = append(centres, b.centre), append(heights, b.height)
		}
		offsets[g+1], nulls[g] = int32(len(centres)), len(bins) == 0
	}
	items := record(nil, []string{"x", "y"}, ofDoubles(t, centres), vector.Of(types.Double, heights, nil))
	return vector.OfList(types.Array(items.Type), offsets, nulls, items)
}
