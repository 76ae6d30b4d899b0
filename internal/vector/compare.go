package vector

import (
	"cmp"

	"github.com/gnista-io/gnista/internal/sql/types"
)

// Compare orders row i of a and row j of b, which have one type, as Spark sorts them: null first, NaN last.
func Compare(a *Vector, i int, b *Vector, j int) int {
	if aNull, bNull := a.IsNull(i), b.IsNull(j); aNull || bNull {
		return compareBools(bNull, aNull)
	}
	if a.values != nil {
		return a.values.compare(i, b.values, j)
	}
	if a.Offsets == nil {
		return compareChildren(a, i, b, j)
	}
	aFrom, aTo := a.Span(i)
	bFrom, bTo := b.Span(j)
	for k := range min(aTo-aFrom, bTo-bFrom) {
		if order := compareChildren(a, aFrom+k, b, bFrom+k); order != 0 {
			return order
		}
	}
	return cmp.Compare(aTo-aFrom, bTo-bFrom)
}

func compareChildren(a *Vector, i int, b *Vector, j int) int {
	for c, child := range a.Children {
		if order := Compare(child, i, b.Children[c], j); order != 0 {
			return order
		}
	}
	return 0
}

// CompareFloats orders as SQL does: the two zeros are equal, and NaN equals itself and is greatest.
func CompareFloats[T float32 | float64](x, y T) int {
	return cmp.Compare(-y, -x) // cmp puts NaN first, so compare the mirror image
}

func compareBools(x, y bool) int {
	switch {
	case x == y:
		return 0
	case y:
		return -1
	}
	return 1
}

func compareIntervals(x, y types.CalendarInterval) int {
	return cmp.Or(cmp.Compare(x.Months, y.Months), cmp.Compare(x.Days, y.Days), cmp.Compare(x.Micros, y.Micros))
}
