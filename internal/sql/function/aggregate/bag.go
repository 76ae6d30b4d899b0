package aggregate

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/gnista-io/gnista/internal/keytable"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var bagFuncs = []*kernel.Func{
	define("collect_list|array_agg(x)", "The values that are not null.", "collect_list(x)"+of+"[1, 2, 6]",
		kernel.On("E -> array<E>", collecting(every, kernel.Relabel))),
	define("collect_set(x)", "The values that are not null, once each.", "collect_set(s)"+of+"[a, b, c]",
		kernel.On("E -> array<E>", collecting(distinct, kernel.Relabel)).Then(comparableValues)),
	define("listagg|string_agg(text[, separator])", "Joins the values that are not null. WITHIN GROUP gives their order.",
		"listagg(s, '-') WITHIN GROUP (ORDER BY x DESC)"+of+"b-b-a-c",
		kernel.On("string, string!=null, any... -> string", listing), kernel.On("binary, binary!=null, any... -> binary", listing)),
	define("mode(x[, deterministic])", "The most frequent value, and of several the least.", "mode(s)"+of+"b",
		kernel.On("any, boolean!=false, boolean!=false -> $0", collecting(counted, kernel.Build(mode))).Then(comparableValues)),
	define("approx_top_k(x[, k[, tracked]])", "The k most frequent values that are not null, with their counts. It is exact, so it keeps each distinct value.",
		"approx_top_k(s, 1)"+of+"[{b, 2}]", kernel.On("any, int!=5, int!=10000", collecting(counted, kernel.Build(topK))).Then(bindTopK)),
	define("percentile(x, fraction[, weight])", "The value, interpolated, below which a fraction of them lie. An array of fractions gives an array.",
		"percentile(x, 0.75)"+of+"4.0",
		quantiles(", integral=1", interpolate)...),
	define("median(x)", "The middle value, or the mean of the two.", "median(x)"+of+"2.0",
		kernel.Rewrite("any", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			return b.Call("percentile", a[0], expr.Literal(types.Double, 0.5))
		})),
	define("percentile_cont(fraction) WITHIN GROUP (ORDER BY x)", "percentile, as standard SQL spells it.",
		"percentile_cont(0.25) WITHIN GROUP (ORDER BY x DESC)"+of+"4.0", quantiles(", boolean!=false", interpolate)...),
	define("percentile_disc(fraction) WITHIN GROUP (ORDER BY x)", "The first value up to which a fraction of them lie.",
		"percentile_disc(0.75) WITHIN GROUP (ORDER BY x)"+of+"6.0", quantiles(", boolean!=false", reach)...),
}

func comparableValues(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if !kernel.Comparable(a[0].Type) {
		return b.Unexpected(0, "free of maps and variants")
	}
	return b.Same(a)
}

// keeping says what a bag keeps of equal values.
type keeping uint8

const (
	every keeping = iota
	distinct
	counted
)

// bag keeps the values of all groups as bytes, in the order of their arrival. Its state is an
// array of them, or if they are counted, of structs of a value and its count.
type bag struct {
	c       *kernel.Call
	keeps   keeping
	t       *types.Type
	element func(args []*vector.Vector) *vector.Vector
	finish  kernel.Maker // makes results of states

	groups  int
	values  rowcodec.Rows
	owners  []int32
	counts  []int64
	places  keytable.Table // by group and canonical value
	keys    rowcodec.Rows
	offered offers
}

// offers is rows of one vector that are to be added, each to a group and so many times.
type offers struct {
	rows           []int32
	groups, counts []int64
}

func (o *offers) add(g int32, row int, count int64) {
	o.rows, o.groups, o.counts = append(o.rows, int32(row)), append(o.groups, int64(g)), append(o.counts, count)
}

func newBag(c *kernel.Call, keeps keeping, finish kernel.Maker) *bag {
	return &bag{c: c, keeps: keeps, t: c.Expr.Args[0].Type, finish: finish,
		element: func(args []*vector.Vector) *vector.Vector { return args[0] }}
}

func collecting(keeps keeping, finish kernel.Maker) kernel.Maker {
	return accumulate(func(c *kernel.Call) kernel.Accumulator { return newBag(c, keeps, finish) })
}

func (a *bag) Grow(groups int) { a.groups = max(a.groups, groups) }

func (a *bag) Size() int {
	return a.values.Size() + sizeOf(a.owners) + sizeOf(a.counts) + a.places.Size()
}

// takeOffers looks all of them up at once, so that their cache misses overlap.
func (a *bag) takeOffers(v *vector.Vector) {
	o := &a.offered
	var places []int32
	if a.keeps != every {
		a.keys.SetKeys(&vector.Batch{Rows: len(o.rows), Columns: []*vector.Vector{vector.Of(types.Long, o.groups, nil), v.Take(o.rows)}})
		places = a.places.AddAll(nil, &a.keys)
	}
	var value []byte
	for i, row := range o.rows {
		if a.keeps == every || int(places[i]) == len(a.owners) {
			value = rowcodec.AppendExact(value[:0], v, int(row))
			a.values.Add(value)
			a.owners = append(vector.Room(a.owners, 1), int32(o.groups[i]))
		}
		if a.keeps == counted {
			a.counts = grow(a.counts, len(a.owners))
			a.counts[places[i]] += o.counts[i]
		}
	}
	*o = offers{o.rows[:0], o.groups[:0], o.counts[:0]}
}

func (a *bag) Update(groups []int32, args []*vector.Vector) error {
	var weights []int64
	if a.c.Expr.Name == "percentile" {
		weights = kernel.Longs(args[2])
	}
	v := a.element(args)
	a.c.Begin(len(groups), v.Nulls)
	for i, g := range groups {
		switch {
		case !a.c.Visit(i):
		case weights == nil:
			a.offered.add(g, i, 1)
		case args[2].IsNull(i):
		case weights[i] < 0:
			a.c.Raise("NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION", "A weight in %s is %d, and must not be negative.", a.c.Expr, weights[i])
		case weights[i] > 0:
			a.offered.add(g, i, weights[i])
		}
	}
	a.takeOffers(v)
	return a.c.Err()
}

func (a *bag) Merge(groups []int32, states *vector.Vector) error {
	items := states.Children[0]
	var counts []int64
	if a.keeps == counted {
		items, counts = items.Children[0], vector.Values[int64](items.Children[1])
	}
	for i, g := range groups {
		for e, to := states.Span(i); e < to && !states.IsNull(i); e++ {
			if counts == nil {
				a.offered.add(g, e, 1)
			} else {
				a.offered.add(g, e, counts[e])
			}
			if len(a.offered.rows) == vector.BatchRows {
				a.takeOffers(items)
			}
		}
	}
	a.takeOffers(items)
	return nil
}

func (a *bag) State() *vector.Vector {
	offsets, order := make([]int32, a.groups+2), make([]int32, len(a.owners))
	for _, g := range a.owners {
		offsets[g+2]++
	}
	for g := range a.groups {
		offsets[g+2] += offsets[g+1]
	}
	for place, g := range a.owners {
		order[offsets[g+1]] = int32(place)
		offsets[g+1]++
	}
	values := vector.NewBuilder(a.t, len(order))
	for _, place := range order {
		decode(values, a.values.At(int(place)))
	}
	items := values.Finish()
	if a.keeps == counted {
		items = record(nil, []string{"value", "count"}, items, vector.Of(types.Long, a.counts, nil).Take(order))
	}
	return vector.OfList(types.Array(items.Type), offsets[:a.groups+1], nil, items)
}

func (a *bag) Result() (*vector.Vector, error) {
	a.c.Args, a.c.Rows = []*vector.Vector{a.State()}, a.groups
	return a.c.Finish(a.finish.Run(a.c))
}

// inOrder returns the current group's items sorted, and makes its result null if it has none.
func inOrder(c *kernel.Call, compare func(i, j int) int) []int {
	var items []int
	for e, to := c.Span(0); e < to; e++ {
		items = append(items, e)
	}
	if slices.SortStableFunc(items, compare); items == nil {
		c.Null()
	}
	return items
}

func byValue(c *kernel.Call, descending bool) (items []int, values *vector.Vector, counts []int64) {
	values = c.Elements(0).Children[0]
	items = inOrder(c, func(i, j int) int { return vector.Compare(values, i, values, j) })
	if descending {
		slices.Reverse(items)
	}
	return items, values, vector.Values[int64](c.Elements(0).Children[1])
}

func mode(c *kernel.Call, out *vector.Builder) {
	if items, values, counts := byValue(c, c.Expr.Args[2].Value == true); items != nil {
		out.AppendRow(values, slices.MaxFunc(items, func(i, j int) int { return int(counts[i] - counts[j]) }))
	}
}

func bindTopK(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if k, _ := kernel.WholeValue(a[1]); k <= 0 {
		return b.Mismatch("VALUE_OUT_OF_RANGE", "k must be positive")
	}
	comparableValues(b, a)
	return b.Result(types.Array(types.Struct(types.Field{Name: "item", Type: a[0].Type}, types.Field{Name: "count", Type: types.Long})), a...)
}

func topK(c *kernel.Call, out *vector.Builder) {
	if from, to := c.Span(0); from == to {
		return
	}
	items, _, counts := byValue(c, false)
	slices.SortStableFunc(items, func(i, j int) int { return int(counts[j] - counts[i]) })
	for _, e := range items[:min(len(items), int(c.Expr.Args[1].Value.(int32)))] {
		out.Children[0].AppendRow(c.Elements(0), e)
	}
}

// listing takes the text, the separator, and for each sort key its value, descending and nulls first.
var listing = accumulate(func(c *kernel.Call) kernel.Accumulator {
	names, ts := []string{"value"}, []*types.Type{c.Type}
	for k := 2; k+2 < len(c.Expr.Args); k += 3 {
		names, ts = append(names, "key"+strconv.Itoa(len(names))), append(ts, c.Expr.Args[k].Type)
	}
	a := newBag(c, every, kernel.Row(join))
	a.t = record(nil, names, vector.BatchOf(ts).Columns...).Type
	a.element = func(args []*vector.Vector) *vector.Vector {
		columns := args[:1:1]
		for k := range len(names) - 1 {
			columns = append(columns, args[2+3*k])
		}
		return vector.OfStruct(a.t, args[0].Len(), columns, args[0].Nulls)
	}
	return a
})

func join(c *kernel.Call) string {
	args, fields := c.Expr.Args, c.Elements(0).Children
	var keys [2][]byte
	key := func(side, e int) []byte {
		keys[side] = keys[side][:0]
		for k, field := range fields[1:] {
			keys[side] = rowcodec.AppendSortKey(keys[side], field, e, args[3+3*k].Value == true, args[4+3*k].Value == true)
		}
		return keys[side]
	}
	out, separator := c.Buffer(), ""
	for _, e := range inOrder(c, func(i, j int) int { return bytes.Compare(key(0, i), key(1, j)) }) {
		out = append(append(out, separator...), vector.Values[string](fields[0])[e]...)
		separator, _ = args[1].Value.(string)
	}
	return c.Keep(out)
}
