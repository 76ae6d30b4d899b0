package aggregate

import (
	"math"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/cast"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// ranked is a group's values in order, with how many rows lie at or before each.
type ranked struct {
	values *vector.Vector
	upTo   []int64
}

func (r ranked) total() float64 { return float64(r.upTo[len(r.upTo)-1]) }

// at returns the place of the value of a row, counted from 0.
func (r ranked) at(row float64) int {
	place, _ := slices.BinarySearch(r.upTo, int64(row)+1)
	return min(place, len(r.upTo)-1)
}

func reach(r ranked, fraction float64, out *vector.Builder) {
	out.AppendRow(r.values, r.at(math.Ceil(fraction*r.total())-1))
}

func interpolate(r ranked, fraction float64, out *vector.Builder) {
	position := fraction * (r.total() - 1)
	lower, higher := math.Floor(position), math.Ceil(position)
	i, j := r.at(lower), r.at(higher)
	mix := func(low, high float64) float64 { return (higher-position)*low + (position-lower)*high }
	switch values, isDouble := r.values.Data().([]float64); {
	case i == j:
		out.AppendRow(r.values, i)
	case isDouble:
		vector.Append(out, mix(values[i], values[j]))
	default:
		whole := kernel.Longs(r.values)
		out.AppendRow(kernel.OfLongs(out.Type, []int64{cast.Truncate(mix(float64(whole[i]), float64(whole[j])))}, nil), 0)
	}
}

func fractionsOf(e *expr.Expr) []any {
	if list, ok := e.Value.([]any); ok {
		return list
	}
	return []any{e.Value}
}

func quantiles(third string, pick func(ranked, float64, *vector.Builder)) []*kernel.Overload {
	m := collecting(counted, kernel.Build(func(c *kernel.Call, out *vector.Builder) {
		items, values, counts := byValue(c, c.Expr.Args[2].Value == true)
		if items == nil {
			return
		}
		rows, upTo, total := make([]int32, len(items)), make([]int64, len(items)), int64(0)
		for k, e := range items {
			total += counts[e]
			rows[k], upTo[k] = int32(e), total
		}
		if out.Children != nil {
			out = out.Children[0]
		}
		r := ranked{values.Take(rows), upTo}
		for _, fraction := range fractionsOf(c.Expr.Args[1]) {
			pick(r, fraction.(float64), out)
		}
	}))
	return ofFractions(third, m, bindExact)
}

// ofFractions declares a call with one fraction, and one with an array of them.
func ofFractions(third string, m kernel.Maker, bind func(*kernel.Binder, []*expr.Expr) *expr.Expr) []*kernel.Overload {
	return []*kernel.Overload{kernel.On("any, double!"+third, m).Then(bind), kernel.On("any, array<double>!"+third, m).Then(bind)}
}

func bindExact(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	switch t := a[0].Type; {
	case t.Kind == types.KindYearMonth:
		a[0] = b.Cast(a[0], types.YearMonth)
	case t.Kind == types.KindDayTime:
		a[0] = b.Cast(a[0], types.DayTime)
	case t.IsNumeric() || t.Kind == types.KindString || t.Kind == types.KindNull:
		a[0] = b.Cast(a[0], types.Double)
	default:
		return b.Unexpected(0, "numeric or interval")
	}
	return bindFractions(b, a)
}

func bindFractions(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	for _, fraction := range fractionsOf(a[1]) {
		if f, ok := fraction.(float64); !ok || f < 0 || f > 1 || math.IsNaN(f) {
			return b.Mismatch("VALUE_OUT_OF_RANGE", "a fraction must be from 0 to 1")
		}
	}
	if a[1].Type.IsNested() {
		return b.Result(types.Array(a[0].Type), a...)
	}
	return b.Result(a[0].Type, a...)
}
