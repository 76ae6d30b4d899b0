package aggregate

import (
	"math"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// ofLine ends the examples of two variables.
const ofLine = " FROM VALUES (1, 5), (3, 9) t(x, y) => "

var momentFuncs = []*kernel.Func{
	define("var_samp|variance(x)", "The variance of a sample.", "var_samp(x)"+of+"7.0",
		ofMoments(func(m *moments) (float64, bool) { return m[m2] / (m[rows] - 1), m[rows] > 1 })),
	define("var_pop(x)", "The variance of a population.", "var_pop(x)"+ofLine+"1.0",
		ofMoments(func(m *moments) (float64, bool) { return m[m2] / m[rows], true })),
	define("stddev_samp|stddev|std(x)", "The standard deviation of a sample.", "stddev(x)"+of+"2.6457513110645907",
		ofMoments(func(m *moments) (float64, bool) { return math.Sqrt(m[m2] / (m[rows] - 1)), m[rows] > 1 })),
	define("stddev_pop(x)", "The standard deviation of a population.", "stddev_pop(y)"+ofLine+"2.0",
		ofMoments(func(m *moments) (float64, bool) { return math.Sqrt(m[m2] / m[rows]), true })),
	define("skewness(x)", "How far the values lean to one side.", "skewness(x)"+ofLine+"0.0",
		ofMoments(func(m *moments) (float64, bool) {
			return math.Sqrt(m[rows]) * m[m3] / math.Sqrt(m[m2]*m[m2]*m[m2]), m[m2] != 0
		})),
	define("kurtosis(x)", "How much heavier the tails are than those of a normal distribution.", "kurtosis(x)"+ofLine+"-2.0",
		ofMoments(func(m *moments) (float64, bool) { return m[rows]*m[m4]/(m[m2]*m[m2]) - 3, m[m2] != 0 })),
	define("product(x)", "The product of the numbers.", "product(x)"+of+"12.0", kernel.On("double -> double", accumulate(func(c *kernel.Call) kernel.Accumulator {
		return &momentSums{c: c, names: []string{"n", "product"}, merge: (*moments).multiply, result: func(m *moments) (float64, bool) { return m[mean], true }}
	}))),

	define("covar_samp(y, x)", "The covariance of a sample.", "covar_samp(y, x)"+ofLine+"4.0",
		ofPairs(func(m *moments) (float64, bool) { return m[xy] / (m[rows] - 1), m[rows] > 1 })),
	define("covar_pop(y, x)", "The covariance of a population.", "covar_pop(y, x)"+ofLine+"2.0",
		ofPairs(func(m *moments) (float64, bool) { return m[xy] / m[rows], true })),
	define("corr(y, x)", "Pearson's correlation.", "corr(y, x)"+ofLine+"1.0", kernel.On("double, double -> double", accumulate(correlation))),
	define("regr_slope(y, x)", "The slope of the line that fits best.", "regr_slope(y, x)"+ofLine+"2.0",
		ofPairs(func(m *moments) (float64, bool) { return m[xy] / m[xx], m[xx] != 0 })),
	define("regr_intercept(y, x)", "Where that line crosses x = 0.", "regr_intercept(y, x)"+ofLine+"3.0",
		ofPairs(func(m *moments) (float64, bool) { return m[yMean] - m[xy]/m[xx]*m[xMean], m[xx] != 0 })),
	define("regr_r2(y, x)", "The share of the variance of y that the line explains.", "regr_r2(y, x)"+ofLine+"1.0",
		ofPairs(func(m *moments) (float64, bool) {
			if m[yy] == 0 {
				return 1, m[xx] != 0
			}
			return m[xy] * m[xy] / (m[xx] * m[yy]), m[xx] != 0
		})),
	define("regr_avgx(y, x)", "The mean of x where neither is null.", "regr_avgx(y, x)"+ofLine+"2.0", meanOfPairs(1)),
	define("regr_avgy(y, x)", "The mean of y where neither is null.", "regr_avgy(y, x)"+ofLine+"7.0", meanOfPairs(0)),
	define("regr_sxx(y, x)", "The sum of the squared deviations of x.", "regr_sxx(y, x)"+ofLine+"2.0", pairMoment(xx)),
	define("regr_syy(y, x)", "The sum of the squared deviations of y.", "regr_syy(y, x)"+ofLine+"8.0", pairMoment(yy)),
	define("regr_sxy(y, x)", "The sum of the products of the deviations.", "regr_sxy(y, x)"+ofLine+"4.0", pairMoment(xy)),
}

// moments holds a count, means, and sums of powers of the deviations from them, which unlike
// sums of plain powers do not cancel.
type moments [6]float64

// The places in moments, for one variable and for two.
const (
	rows, mean, m2, m3, m4   = 0, 1, 2, 3, 4
	yMean, xMean, yy, xx, xy = 1, 2, 3, 4, 5
)

func (m *moments) merge(o *moments) {
	a, b := m[rows], o[rows]
	delta := o[mean] - m[mean]
	d := delta / (a + b)
	m[m4] += o[m4] + d*d*d*delta*a*b*(a*a-a*b+b*b) + 6*d*d*(a*a*o[m2]+b*b*m[m2]) + 4*d*(a*o[m3]-b*m[m3])
	m[m3] += o[m3] + d*d*delta*a*b*(a-b) + 3*d*(a*o[m2]-b*m[m2])
	if b == 1 {
		m[m2] += o[m2] + delta*(delta-d) // the same value, rounded as Spark rounds it
	} else {
		m[m2] += o[m2] + delta*d*a*b
	}
	m[rows], m[mean] = a+b, m[mean]+d*b
}

// multiply keeps a product in the place of the mean.
func (m *moments) multiply(o *moments) {
	if m[rows] == 0 {
		m[mean] = 1
	}
	m[rows], m[mean] = m[rows]+o[rows], m[mean]*o[mean]
}

func (m *moments) mergePairs(o *moments) {
	n, dy, dx := m[rows]+o[rows], o[yMean]-m[yMean], o[xMean]-m[xMean]
	weight := m[rows] * o[rows] / n
	*m = moments{rows: n, yMean: m[yMean] + dy/n*o[rows], xMean: m[xMean] + dx/n*o[rows],
		yy: m[yy] + o[yy] + dy*dy*weight, xx: m[xx] + o[xx] + dx*dx*weight, xy: m[xy] + o[xy] + dx*dy*weight}
}

type momentSums struct {
	c      *kernel.Call
	groups []moments
	names  []string
	merge  func(m, other *moments)
	result func(*moments) (float64, bool)
	other  moments
}

func ofMoments(result func(*moments) (float64, bool)) *kernel.Overload {
	return kernel.On("double -> double", accumulate(func(c *kernel.Call) kernel.Accumulator {
		return &momentSums{c: c, names: []string{"n", "mean", "m2", "m3", "m4"}, merge: (*moments).merge, result: result}
	}))
}

func ofPairs(result func(*moments) (float64, bool)) *kernel.Overload {
	return kernel.On("double, double -> double", accumulate(func(c *kernel.Call) kernel.Accumulator { return newPairSums(c, result) }))
}

func newPairSums(c *kernel.Call, result func(*moments) (float64, bool)) kernel.Accumulator {
	return &momentSums{c: c, names: []string{"n", "yMean", "xMean", "yy", "xx", "xy"}, merge: (*moments).mergePairs, result: result}
}

func correlation(c *kernel.Call) kernel.Accumulator {
	return newPairSums(c, func(m *moments) (float64, bool) {
		if m[rows] > 1 && m[xx]*m[yy] == 0 {
			c.Fail("DIVIDE_BY_ZERO", "In %s, one variable never varies. Leave such groups out.", c.Expr)
		}
		return m[xy] / math.Sqrt(m[xx]*m[yy]), m[xx]*m[yy] != 0
	})
}

func meanOfPairs(k int) *kernel.Overload {
	return kernel.Rewrite("numeric, numeric", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		return b.Call("avg", b.Call("when", b.Call("isnotnull", a[1-k]), a[k]))
	})
}

func pairMoment(place int) *kernel.Overload {
	return ofPairs(func(m *moments) (float64, bool) { return m[place], true })
}

func (a *momentSums) Grow(groups int) { a.groups = grow(a.groups, groups) }
func (a *momentSums) Size() int       { return sizeOf(a.groups) }

func (a *momentSums) Update(groups []int32, args []*vector.Vector) error {
	a.add(groups, args, anyNull(args), mean)
	return nil
}

func (a *momentSums) Merge(groups []int32, states *vector.Vector) error {
	a.add(groups, states.Children, states.Nulls, rows)
	return nil
}

// add merges moments whose places from first on are in the columns. A single row has only its means.
func (a *momentSums) add(groups []int32, columns []*vector.Vector, nulls []bool, first int) {
	a.other = moments{rows: 1}
	for i, g := range groups {
		for k, column := range columns {
			a.other[first+k] = vector.Values[float64](column)[i]
		}
		if (nulls == nil || !nulls[i]) && a.other[rows] > 0 {
			a.merge(&a.groups[g], &a.other)
		}
	}
}

func (a *momentSums) column(f func(*moments) (float64, bool)) *vector.Vector {
	values, nulls := make([]float64, len(a.groups)), make([]bool, len(a.groups))
	for g := range values {
		value, ok := f(&a.groups[g])
		values[g], nulls[g] = value, !ok
	}
	return vector.Of(types.Double, values, nulls)
}

func (a *momentSums) State() *vector.Vector {
	columns := make([]*vector.Vector, len(a.names))
	for k := range columns {
		columns[k] = a.column(func(m *moments) (float64, bool) { return m[k], true })
	}
	return record(nil, a.names, columns...)
}

func (a *momentSums) Result() (*vector.Vector, error) {
	a.c.Begin(len(a.groups), nil)
	return a.c.Finish(a.column(func(m *moments) (float64, bool) {
		value, ok := a.result(m)
		return value, ok && m[rows] > 0
	}))
}
