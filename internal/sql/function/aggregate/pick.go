package aggregate

import (
	"bytes"

	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var pickFuncs = []*kernel.Func{
	define("min(x)", "The least value.", "min(x)"+of+"1", kernel.On("any -> $0", extreme(-1)).Then(kernel.Ordered)),
	define("max(x)", "The greatest value.", "max(s)"+of+"c", kernel.On("any -> $0", extreme(1)).Then(kernel.Ordered)),
	define("min_by(x, key)", "x in the row with the least key.", "min_by(s, x)"+of+"a", kernel.On("any, any -> $0", pickBy(-1)).Then(orderedKey)),
	define("max_by(x, key)", "x in the row with the greatest key.", "max_by(s, x)"+of+"b", kernel.On("any, any -> $0", pickBy(1)).Then(orderedKey)),
	define("first|first_value(x[, ignoreNulls])", "x in the first row.", "first(s)"+of+"a", kernel.On("any, boolean!? -> $0", pickEnd(false))),
	define("last|last_value(x[, ignoreNulls])", "x in the last row.", "last(x, true)"+of+"6", kernel.On("any, boolean!? -> $0", pickEnd(true))),
	define("any_value(x[, ignoreNulls])", "x in some row.", "any_value(x) FROM VALUES (1), (1) t(x) => 1",
		kernel.On("any, boolean!? -> $0", pickEnd(false))),
	define("bool_and|every(condition)", "Whether the condition is true wherever it is not null.", "bool_and(x > 1)"+of+"false",
		kernel.On("boolean -> $0", folding(func(a, b bool) bool { return a && b }))),
	define("bool_or|any|some(condition)", "Whether the condition is ever true.", "bool_or(x > 1)"+of+"true",
		kernel.On("boolean -> $0", folding(func(a, b bool) bool { return a || b }))),
	define("bit_and(x)", "The bits that all values have.", "bit_and(x)"+of+"0",
		kernel.On("integral -> $0", foldingLongs(func(a, b int64) int64 { return a & b }))),
	define("bit_or(x)", "The bits that any value has.", "bit_or(x)"+of+"7",
		kernel.On("integral -> $0", foldingLongs(func(a, b int64) int64 { return a | b }))),
	define("bit_xor(x)", "The bits that an odd number of values have.", "bit_xor(x)"+of+"5",
		kernel.On("integral -> $0", foldingLongs(func(a, b int64) int64 { return a ^ b }))),
}

func orderedKey(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	kernel.Ordered(b, a[1:])
	return b.Same(a)
}

// fold combines values into one of the same type, which is also its state.
type fold[T vector.Element] struct {
	t       *types.Type
	values  []T
	empty   []bool
	combine func(a, b T) T
	read    func(*vector.Vector) []T
	write   func(*types.Type, []T, []bool) *vector.Vector
}

func folding[T vector.Element](combine func(a, b T) T) kernel.Maker {
	return accumulate(func(c *kernel.Call) kernel.Accumulator {
		return &fold[T]{t: c.Type, combine: combine, read: vector.Values[T], write: vector.Of[T]}
	})
}

func foldingLongs(combine func(a, b int64) int64) kernel.Maker {
	return accumulate(func(c *kernel.Call) kernel.Accumulator {
		return &fold[int64]{t: c.Type, combine: combine, read: kernel.Longs, write: kernel.OfLongs}
	})
}

func (a *fold[T]) Size() int                       { return sizeOf(a.values) + sizeOf(a.empty) }
func (a *fold[T]) State() *vector.Vector           { return a.write(a.t, a.values, a.empty) }
func (a *fold[T]) Result() (*vector.Vector, error) { return a.State(), nil }

func (a *fold[T]) Grow(groups int) {
	old := len(a.empty)
	a.values, a.empty = grow(a.values, groups), grow(a.empty, groups)
	for g := old; g < groups; g++ {
		a.empty[g] = true
	}
}

func (a *fold[T]) Update(groups []int32, args []*vector.Vector) error {
	return a.Merge(groups, args[0])
}

func (a *fold[T]) Merge(groups []int32, v *vector.Vector) error {
	for i, x := range a.read(v) {
		switch g := groups[i]; {
		case v.IsNull(i):
		case a.empty[g]:
			a.values[g], a.empty[g] = x, false
		default:
			a.values[g] = a.combine(a.values[g], x)
		}
	}
	return nil
}

func extreme(sign int) kernel.Maker {
	whole := foldingLongs(func(a, b int64) int64 { return max(a, b) })
	if sign < 0 {
		whole = foldingLongs(func(a, b int64) int64 { return min(a, b) })
	}
	double := folding(func(a, b float64) float64 {
		if vector.CompareFloats(b, a) == sign {
			return b
		}
		return a
	})
	return accumulate(func(c *kernel.Call) kernel.Accumulator {
		switch t := c.Type; {
		case t.IsIntegral() || kernel.IsDatetime(t) || kernel.IsUnits(t):
			return whole.Accumulate(c)
		case t.Kind == types.KindDouble:
			return double.Accumulate(c)
		}
		hasFloats := c.Type.Contains(types.KindFloat) || c.Type.Contains(types.KindDouble) // 0.0 and -0.0 are one key
		return &extremeValue{pick{value: c.Type, key: c.Type, sign: sign, keyIsValue: !hasFloats}}
	})
}

// pick keeps the value of one row a group, as bytes: the row with the best key, or without keys the first or last.
type pick struct {
	value, key      *types.Type
	sign            int
	last, skipNulls bool
	keyIsValue      bool // so the key alone is kept
	kept            []picked
	bytes           int
	scratch         []byte
	arena           vector.Arena
}

// picked is a key and then a value, or nothing until a row is kept.
type picked struct {
	both  []byte
	split int
}

func (p picked) key() []byte   { return p.both[:p.split] }
func (p picked) value() []byte { return p.both[p.split:] }

func pickBy(sign int) kernel.Maker {
	return accumulate(func(c *kernel.Call) kernel.Accumulator {
		return &pick{value: c.Type, key: c.Expr.Args[1].Type, sign: sign, last: true}
	})
}

func pickEnd(last bool) kernel.Maker {
	return accumulate(func(c *kernel.Call) kernel.Accumulator {
		args := c.Expr.Args
		return &pick{value: c.Type, last: last, skipNulls: c.IgnoreNulls || len(args) > 1 && args[1].Value == true}
	})
}

func (a *pick) Grow(groups int) { a.kept = grow(a.kept, groups) }
func (a *pick) Size() int       { return sizeOf(a.kept) + a.bytes }

func (a *pick) Update(groups []int32, args []*vector.Vector) error {
	switch {
	case a.key != nil:
		a.offer(groups, args[0], args[1], args[1].Nulls)
	case a.skipNulls:
		a.offer(groups, args[0], nil, args[0].Nulls)
	default:
		a.offer(groups, args[0], nil, nil)
	}
	return nil
}

func (a *pick) Merge(groups []int32, states *vector.Vector) error {
	a.offer(groups, states.Children[0], states.Children[len(states.Children)-1], states.Nulls)
	return nil
}

func (a *pick) offer(groups []int32, values, keys *vector.Vector, skip []bool) {
	for i, g := range groups {
		if skip != nil && skip[i] {
			continue
		}
		kept, order := &a.kept[g], 0
		if a.scratch = a.scratch[:0]; a.key != nil {
			a.scratch = rowcodec.AppendKey(a.scratch, keys, i)
			order = bytes.Compare(a.scratch, kept.key()) * a.sign
		}
		if kept.both == nil || order > 0 || order == 0 && a.last {
			split := len(a.scratch)
			if !a.keyIsValue {
				a.scratch = rowcodec.AppendExact(a.scratch, values, i)
			}
			a.keep(kept, split)
		}
	}
}

// keep copies the scratch, in which the value follows the key. A group's room doubles when it must grow, since the old is not freed.
func (a *pick) keep(kept *picked, split int) {
	if len(a.scratch) > cap(kept.both) {
		kept.both = a.arena.Alloc(max(len(a.scratch), 2*cap(kept.both)))
		a.bytes += cap(kept.both)
	}
	kept.both, kept.split = append(kept.both[:0], a.scratch...), split
}

func (a *pick) column(t *types.Type, part func(picked) []byte) *vector.Vector {
	out := vector.NewBuilder(t, len(a.kept))
	for _, kept := range a.kept {
		if kept.both == nil {
			out.AppendNull()
		} else {
			decode(out, part(kept))
		}
	}
	return out.Finish()
}

// decode appends the first value in bytes that this process encoded, and returns the rest.
func decode(out *vector.Builder, data []byte) []byte {
	rest, err := rowcodec.Decode(out, data)
	if err != nil {
		panic(err)
	}
	return rest
}

func (a *pick) values() *vector.Vector {
	if a.keyIsValue {
		return a.column(a.value, picked.key)
	}
	return a.column(a.value, picked.value)
}

func (a *pick) Result() (*vector.Vector, error) { return a.values(), nil }

func (a *pick) State() *vector.Vector {
	empty := make([]bool, len(a.kept))
	for g, kept := range a.kept {
		empty[g] = kept.both == nil
	}
	if a.key == nil {
		return record(empty, []string{"value"}, a.values())
	}
	return record(empty, []string{"value", "key"}, a.values(), a.column(a.key, picked.key))
}

// extremeValue is a pick whose values are their own keys and their own state.
type extremeValue struct{ pick }

func (a *extremeValue) State() *vector.Vector { return a.values() }

func (a *extremeValue) Update(groups []int32, args []*vector.Vector) error {
	return a.Merge(groups, args[0])
}

func (a *extremeValue) Merge(groups []int32, v *vector.Vector) error {
	a.offer(groups, v, v, v.Nulls)
	return nil
}
