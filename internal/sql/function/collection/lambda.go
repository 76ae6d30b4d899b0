package collection

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var lambdaFuncs = []*kernel.Func{
	kernel.Define("transform(array, (x[, i]) -> value)", "The value for each element, whose index i counts from 0.",
		"transform(array(1, 2), (x, i) -> x * 10 + i) => [10, 21]",
		kernel.On("array<E>, lambda", overEntries(replace(0))).Then(arrayOfResults)).WithLambda(elementParams(1)),
	kernel.Define("filter(array, (x[, i]) -> condition)", "The elements for which the condition is true.", "filter(array(1, 2), x -> x > 1) => [2]",
		kernel.On("array<E>, lambda -> $0", overEntries(filter)).Then(predicate)).WithLambda(elementParams(1)),
	kernel.Define("exists(array, x -> condition)", "Whether the condition is true for some element.", "exists(array(1, 2), x -> x > 1) => true",
		kernel.On("array<E>, lambda -> boolean", overEntries(quantify(true))).Then(predicate)).WithLambda(elementParams(0)),
	kernel.Define("forall(array, x -> condition)", "Whether the condition is true for every element.", "forall(array(1, 2), x -> x > 1) => false",
		kernel.On("array<E>, lambda -> boolean", overEntries(quantify(false))).Then(predicate)).WithLambda(elementParams(0)),
	kernel.Define("aggregate|reduce(array, start, (sum, x) -> next[, sum -> result])", "Folds the elements into one value.",
		"aggregate(array(1, 2), 0, (sum, x) -> sum + x) => 3",
		kernel.On("array<E>, any, lambda, lambda?", kernel.Maker{Lazy: compileFold}).Then(bindFold)).WithLambda(foldParams),
	kernel.Define("array_sort(array[, (a, b) -> order])", "The elements in order, nulls last, or by a comparison that is negative where a comes first.",
		"array_sort(array(1, 3, 2), (a, b) -> b - a) => [3, 2, 1]",
		kernel.On("array<E> -> $0", sorting(nullsLast)).Then(kernel.Ordered),
		kernel.On("array<E>, lambda -> $0", kernel.Maker{Lazy: compileSort}).Then(returning(types.Int))).
		WithLambda(func(a []*expr.Expr, _ int) ([]*types.Type, int) {
			element := inside(a, 0, types.KindArray)
			return append(element, element...), 0
		}),
	kernel.Define("zip_with(a, b, (x, y) -> value)", "The value for the elements at each place. Nulls fill the shorter array.",
		"zip_with(array(1, 2), array(10, 20), (x, y) -> x + y) => [11, 22]",
		kernel.On("array<A>, array<B>, lambda", overPairs(zipArrays)).Then(arrayOfResults)).WithLambda(pairParams(types.KindArray)),
	kernel.Define("map_filter(map, (k, v) -> condition)", "The entries for which the condition is true.",
		"map_filter(map(1, 0, 2, 5), (k, v) -> v > k) => {2 -> 5}",
		kernel.On("map<K,V>, lambda -> $0", overEntries(filter)).Then(predicate)).WithLambda(entryParams),
	kernel.Define("transform_keys(map, (k, v) -> key)", "The map with new keys.", "transform_keys(map(1, 5), (k, v) -> k + v) => {6 -> 5}",
		kernel.On("map<K,V>, lambda", failing(overEntries(func(c *kernel.Call, maps, keys *vector.Vector) *vector.Vector {
			return checkKeys(c, replace(0)(c, maps, keys))
		}))).
			Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { return mapResult(b, resultOf(a), a[0].Type.Elem, a) })).WithLambda(entryParams),
	kernel.Define("transform_values(map, (k, v) -> value)", "The map with new values.", "transform_values(map(1, 5), (k, v) -> k + v) => {1 -> 6}",
		kernel.On("map<K,V>, lambda", overEntries(replace(1))).Then(mapOfResults)).WithLambda(entryParams),
	kernel.Define("map_zip_with(a, b, (k, x, y) -> value)", "The value for each key of either map.",
		"map_zip_with(map(1, 2), map(1, 3), (k, x, y) -> x + y) => {1 -> 5}",
		kernel.On("map<K,A>, map<K,B>, lambda", overPairs(zipMaps)).Then(mapOfResults)).WithLambda(pairParams(types.KindMap)),
}

func failing(m kernel.Maker) kernel.Maker { m.Fails = kernel.Always; return m }

// inside returns the types inside argument k, or nil if it is not of the kind.
func inside(args []*expr.Expr, k int, kind types.Kind) []*types.Type {
	switch {
	case k >= len(args) || args[k] == nil:
	case args[k].Type.Kind == kind:
		return args[k].Type.Children()
	case args[k].Type.Kind == types.KindNull:
		return kernel.WithChildren(&types.Type{Kind: kind}, []*types.Type{types.Null, types.Null}).Children()
	}
	return nil
}

func elementParams(indexes int) kernel.LambdaTypes {
	return func(a []*expr.Expr, _ int) ([]*types.Type, int) {
		if params := inside(a, 0, types.KindArray); params != nil {
			return append(params, types.Int)[:1+indexes], indexes
		}
		return nil, 0
	}
}

func entryParams(a []*expr.Expr, _ int) ([]*types.Type, int) { return inside(a, 0, types.KindMap), 0 }

func pairParams(kind types.Kind) kernel.LambdaTypes {
	return func(a []*expr.Expr, _ int) ([]*types.Type, int) {
		left, right := inside(a, 0, kind), inside(a, 1, kind)
		if left != nil && right != nil && kind == types.KindMap {
			left[0] = kernel.Wider(left[0], right[0], true, false)
		}
		if left == nil || right == nil || left[0] == nil {
			return nil, 0
		}
		return append(left, right[len(right)-1]), 0
	}
}

func foldParams(a []*expr.Expr, position int) ([]*types.Type, int) {
	element := inside(a, 0, types.KindArray)
	if element == nil || position < 2 || a[1] == nil {
		return nil, 0
	}
	return []*types.Type{a[1].Type, element[0]}[:max(4-position, 1)], 0
}

// resultOf returns the type that the last argument, a lambda, gives.
func resultOf(a []*expr.Expr) *types.Type { return a[len(a)-1].Args[0].Type }

func arrayOfResults(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	return b.Result(types.Array(resultOf(a)), a...)
}

func mapOfResults(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	return b.Result(types.Map(a[0].Type.Key, resultOf(a)), a...)
}

// giving makes the lambda at k give t, if it gives that but for names, or null.
func giving(b *kernel.Binder, a []*expr.Expr, k int, t *types.Type) {
	lambda := *a[k]
	if body := lambda.Args[0]; body.Type.Kind != types.KindNull && !kernel.ByPosition(body.Type, t).Equal(t) {
		b.Mismatch("UNEXPECTED_INPUT_TYPE", "the lambda must give %s, not %s", t.SQL(), body.Type.SQL())
	}
	lambda.Args, lambda.Type = []*expr.Expr{b.Cast(lambda.Args[0], t)}, t
	a[k] = &lambda
}

func returning(t *types.Type) func(*kernel.Binder, []*expr.Expr) *expr.Expr {
	return func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { giving(b, a, 1, t); return b.Same(a) }
}

var predicate = returning(types.Boolean)

// owners returns for each entry of compact lists its row, and its index in that row.
func owners(offsets []int32) (rows, indexes []int32) {
	total := offsets[len(offsets)-1]
	rows, indexes = make([]int32, total), make([]int32, total)
	for i := range len(offsets) - 1 {
		for e := offsets[i]; e < offsets[i+1]; e++ {
			rows[e], indexes[e] = int32(i), e-offsets[i]
		}
	}
	return rows, indexes
}

// overEntries computes the lambda for all entries of a batch at once, and lets finish use the results.
func overEntries(finish func(c *kernel.Call, lists, results *vector.Vector) *vector.Vector) kernel.Maker {
	return kernel.Maker{Lazy: func(c *kernel.Call) kernel.Evaluator {
		input, lambda := c.Compile(c.Expr.Args[0]), c.Branch(c.Expr.Args[1])
		return func(b *vector.Batch) (*vector.Vector, error) {
			lists, err := input(b)
			if err != nil {
				return nil, err
			}
			lists = kernel.Compact(lists)
			rows, indexes := owners(lists.Offsets)
			results, err := lambda.At(b, rows, append(slices.Clip(lists.Children), vector.Of(types.Int, indexes, nil))...)
			if err != nil {
				return nil, err
			}
			return c.Finish(finish(c, lists, results))
		}
	}}
}

func replace(child int) func(c *kernel.Call, lists, results *vector.Vector) *vector.Vector {
	return func(c *kernel.Call, lists, results *vector.Vector) *vector.Vector {
		children := slices.Clone(lists.Children)
		children[child] = results
		return vector.OfList(c.Type, lists.Offsets, lists.Nulls, children...)
	}
}

func filter(c *kernel.Call, lists, results *vector.Vector) *vector.Vector {
	kept, offsets := vector.TrueRows(nil, results), make([]int32, len(lists.Offsets))
	n := 0
	for i, end := range lists.Offsets {
		for n < len(kept) && kept[n] < end {
			n++
		}
		offsets[i] = int32(n)
	}
	entries := (&vector.Batch{Columns: lists.Children}).Take(kept)
	return vector.OfList(c.Type, offsets, lists.Nulls, entries.Columns...)
}

// quantify is exists or forall, by the result that decides it.
func quantify(decides bool) func(c *kernel.Call, lists, results *vector.Vector) *vector.Vector {
	return func(c *kernel.Call, lists, results *vector.Vector) *vector.Vector {
		out, nulls, values := make([]bool, lists.Len()), make([]bool, lists.Len()), vector.Values[bool](results)
		for i := range out {
			decided, unknown := false, lists.IsNull(i)
			for e, to := lists.Span(i); e < to; e++ {
				decided, unknown = decided || values[e] == decides && !results.IsNull(e), unknown || results.IsNull(e)
			}
			out[i], nulls[i] = decided == decides, unknown && !decided
		}
		return vector.Of(c.Type, out, nulls)
	}
}

// overPairs lets pair add a struct of the lambda's parameters for each entry of the result.
func overPairs(pair func(c *kernel.Call, out *vector.Builder)) kernel.Maker {
	return kernel.Maker{Lazy: func(c *kernel.Call) kernel.Evaluator {
		inputs, lambda := []kernel.Evaluator{c.Compile(c.Expr.Args[0]), c.Compile(c.Expr.Args[1])}, c.Branch(c.Expr.Args[2])
		result := c.Type
		c.Type, c.Args = types.Array(types.Struct(expr.Fields(c.Expr.Args[2].Params)...)), make([]*vector.Vector, 2)
		return func(b *vector.Batch) (_ *vector.Vector, err error) {
			for k, input := range inputs {
				if c.Args[k], err = input(b); err != nil {
					return nil, err
				}
			}
			c.Rows = b.Rows
			pairs := kernel.Build(func(c *kernel.Call, out *vector.Builder) { pair(c, out.Children[0]) }).Run(c)
			rows, _ := owners(pairs.Offsets)
			params := pairs.Children[0].Children
			results, err := lambda.At(b, rows, params...)
			return vector.OfList(result, pairs.Offsets, pairs.Nulls, append(slices.Clip(params[:len(params)-2]), results)...), err
		}
	}}
}

func zipArrays(c *kernel.Call, out *vector.Builder) { zip(c.Args, c.Row, out) }

func zipMaps(c *kernel.Call, out *vector.Builder) {
	add := func(side, e, other int) {
		out.Children[0].AppendRow(c.Elements(side), e)
		out.Children[1+side].AppendRow(c.Args[side].Children[1], e)
		if other < 0 {
			out.Children[2-side].AppendNull()
		} else {
			out.Children[2-side].AppendRow(c.Args[1-side].Children[1], other)
		}
		out.Close()
	}
	unmatched := setOf(c, 1)
	for e, to := c.Span(0); e < to; e++ {
		other, ok := unmatched.get(c.Elements(0), e)
		if delete(unmatched.numbers, string(unmatched.key)); !ok {
			other = -1
		}
		add(0, e, other)
	}
	for e, to := c.Span(1); e < to; e++ {
		if _, ok := unmatched.get(c.Elements(1), e); ok {
			add(1, e, -1)
		}
	}
}

func bindFold(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	giving(b, a, 2, a[1].Type)
	return b.Result(resultOf(a), a...)
}

// compileFold takes one step for all rows at once, and sets rows aside as their arrays end.
func compileFold(c *kernel.Call) kernel.Evaluator {
	args := c.Expr.Args
	input, start, step, finish := c.Compile(args[0]), c.Branch(args[1]), c.Branch(args[2]), c.Branch(args[len(args)-1])
	return func(b *vector.Batch) (*vector.Vector, error) {
		lists, err := input(b)
		if err != nil {
			return nil, err
		}
		active := slices.DeleteFunc(kernel.Sequence(b.Rows), func(row int32) bool { return lists.IsNull(int(row)) })
		var ended []int32
		done, source := vector.NewBuilder(args[1].Type, b.Rows), slices.Repeat([]int32{-1}, b.Rows)
		sums, err := start.At(b, active)
		for place := int32(0); err == nil && len(active) > 0; place++ {
			var going, elements []int32
			for k, row := range active {
				if e := lists.Offsets[row] + place; e < lists.Offsets[row+1] {
					active[len(going)], going, elements = row, append(going, int32(k)), append(elements, e)
				} else {
					source[row], ended = int32(len(ended)), append(ended, row)
					done.AppendRow(sums, k)
				}
			}
			active = active[:len(going)]
			sums, err = step.At(b, active, sums.Take(going), lists.Children[0].Take(elements))
		}
		if sums = done.Finish(); err == nil && len(args) == 4 {
			sums, err = finish.At(b, ended, sums)
		}
		if err != nil {
			return nil, err
		}
		return sums.TakeOrNull(source), nil
	}
}

func nullsLast(c *kernel.Call, i, j int) int {
	v := c.Elements(0)
	if v.IsNull(i) || v.IsNull(j) {
		i, j = j, i
	}
	return vector.Compare(v, i, v, j)
}

// compileSort asks the lambda about one pair at a time, as each answer decides the next question.
func compileSort(c *kernel.Call) kernel.Evaluator {
	input, lambda := c.Compile(c.Expr.Args[0]), c.Branch(c.Expr.Args[1])
	return func(b *vector.Batch) (*vector.Vector, error) {
		lists, err := input(b)
		if err != nil {
			return nil, err
		}
		c.Args, c.Rows = []*vector.Vector{lists}, b.Rows
		return c.Finish(sorting(func(c *kernel.Call, i, j int) int {
			order, err := lambda.At(b, []int32{int32(c.Row)}, c.Elements(0).Slice(i, i+1), c.Elements(0).Slice(j, j+1))
			if err != nil {
				c.Abort(err)
				return 0
			}
			if order.IsNull(0) {
				c.Raise("COMPARATOR_RETURNS_NULL", "The comparison in %s gave null. It must give a number for nulls too.", c.Expr)
			}
			return int(vector.Values[int32](order)[0])
		}).Run(c))
	}
}
