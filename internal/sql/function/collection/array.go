package collection

import (
	"slices"
	"strconv"

	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/calendar"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// elementBytes is what Reserve counts for an element.
const elementBytes = 16

var arrayFuncs = []*kernel.Func{
	kernel.Define("array(value, ...)", "An array of the values.", "array(1, 2.5) => [1.0, 2.5]",
		kernel.On("T~... -> array<T>", kernel.Build(func(c *kernel.Call, out *vector.Builder) {
			for _, arg := range c.Args {
				out.Children[0].AppendRow(arg, c.Row)
			}
		}).Safe())),
	kernel.Define("array_contains(array, value)", "Whether an element equals the value; null if one might.", "array_contains(array(1, 2), 2) => true",
		kernel.On("array<E>, E -> boolean", kernel.Row(func(c *kernel.Call) bool { return unlessNulls(c, find(c) >= 0, 0) }).Safe()).Then(kernel.Ordered)),
	kernel.Define("array_position(array, value)", "Where the value first is, from 1, or 0.", "array_position(array(7, 8), 8) => 2",
		kernel.On("array<E>, E -> long", kernel.Row(func(c *kernel.Call) int64 { from, _ := c.Span(0); return int64(max(find(c)-from+1, 0)) }).Safe()).Then(kernel.Ordered)),
	kernel.Define("array_min(array)", "The least element that is not null.", "array_min(array(2, NULL, 1)) => 1", extreme(-1)),
	kernel.Define("array_max(array)", "The greatest element.", "array_max(array(2, NULL, 1)) => 2", extreme(1)),
	kernel.Define("array_remove(array, value)", "The elements that do not equal the value.", "array_remove(array(1, 2, 1), 1) => [2]",
		kernel.On("array<E>, E -> $0", keeping(func(c *kernel.Call, e int) bool { return vector.Compare(c.Elements(0), e, c.Args[1], c.Row) != 0 })).Then(kernel.Ordered)),
	kernel.Define("array_compact(array)", "The elements that are not null.", "array_compact(array(1, NULL)) => [1]",
		kernel.On("array<E> -> $0", keeping(func(c *kernel.Call, e int) bool { return !c.Elements(0).IsNull(e) }))),
	kernel.Define("array_distinct(array)", "The elements, once each.", "array_distinct(array(1, 2, 1)) => [1, 2]",
		kernel.On("array<E> -> $0", kernel.Build(union).Safe()).Then(kernel.Ordered)),
	kernel.Define("array_union(a, b)", "The elements of either, once each.", "array_union(array(1, 2), array(2, 3)) => [1, 2, 3]", ofTwo(union)),
	kernel.Define("array_intersect(a, b)", "The elements of both, once each.", "array_intersect(array(1, 2), array(2, 3)) => [2]", ofTwo(intersect)),
	kernel.Define("array_except(a, b)", "The elements of a that b lacks, once each.", "array_except(array(1, 2), array(2, 3)) => [1]",
		ofTwo(func(c *kernel.Call, out *vector.Builder) { setOf(c, 1).appendNew(c, 0, out) })),
	kernel.Define("arrays_overlap(a, b)", "Whether they share an element; null if they might.", "arrays_overlap(array(1, 2), array(2)) => true",
		kernel.On("array<E>, array<E> -> boolean", kernel.Row(overlap).Safe()).Then(kernel.Ordered)),
	kernel.Define("sort_array(array[, ascending])", "The elements in order. Nulls are least.", "sort_array(array(2, NULL, 1)) => [null, 1, 2]",
		kernel.On("array<E>, boolean!=true -> $0", sorting(func(c *kernel.Call, i, j int) int {
			if !kernel.Arg[bool](c, 1) {
				i, j = j, i
			}
			return vector.Compare(c.Elements(0), i, c.Elements(0), j)
		})).Then(kernel.Ordered)),
	kernel.Internal("reverse_array", kernel.On("array<E> -> $0", sorting(func(_ *kernel.Call, i, j int) int { return j - i }))),
	kernel.Internal("concat_arrays", kernel.On("array<T>, array<T>... -> $0", kernel.Build(func(c *kernel.Call, out *vector.Builder) {
		for k := range c.Args {
			appendEntries(out, c.Args[k], c.Row)
		}
	}).Safe())),
	kernel.Define("flatten(arrays)", "Joins an array of arrays into one.", "flatten(array(array(1), array(2, 3))) => [1, 2, 3]",
		kernel.On("array<array<E>> -> array<E>", kernel.Build(func(c *kernel.Call, out *vector.Builder) {
			for e, to := c.Span(0); e < to; e++ {
				if appendEntries(out, c.Elements(0), e); c.Elements(0).IsNull(e) {
					c.Null()
				}
			}
		}).Safe())),
	kernel.Define("slice(array, start, length)", "Some elements, from a start counted from 1, or from the end if negative.",
		"slice(array(1, 2, 3), -2, 2) => [2, 3]", kernel.On("array<E>, int, int -> $0", kernel.Build(slice))),
	kernel.Define("array_append(array, value)", "The array with a new last element.", "array_append(array(1), 2) => [1, 2]", insertAt(-1)),
	kernel.Define("array_prepend(array, value)", "The array with a new first element.", "array_prepend(array(1), 2) => [2, 1]", insertAt(1)),
	kernel.Define("array_insert(array, index, value)", "The array with the value at an index from 1, or from the end if negative. Nulls fill a gap.",
		"array_insert(array(1), 3, 2) => [1, null, 2]",
		kernel.On("array<E>, int, E~ -> $0", kernel.Build(insert))),
	kernel.Define("array_repeat(value, n)", "An array of the value, n times.", "array_repeat('a', 2) => [a, a]",
		kernel.On("E~, int -> array<E>", kernel.Build(func(c *kernel.Call, out *vector.Builder) {
			if n := kernel.Arg[int32](c, 1); c.Reserve(int64(n), int64(elementBytes+c.Args[0].Slice(c.Row, c.Row+1).Size())) {
				for range n {
					out.Children[0].AppendRow(c.Args[0], c.Row)
				}
			}
		}))),
	kernel.Define("array_join(array, separator[, forNull])", "Joins strings. Nulls are left out unless a text is given for them.",
		"array_join(array('a', NULL, 'b'), '-') => a-b",
		kernel.On("array<string>, string, string? -> string", kernel.Row(join).Safe())),
	kernel.Define("arrays_zip(array, ...)", "An array of structs of the elements at each place. Nulls fill the shorter arrays.",
		"arrays_zip(array(1, 2), array('a')) => [{1, a}, {2, null}]",
		kernel.On("array<any>...", kernel.Build(func(c *kernel.Call, out *vector.Builder) { zip(c.Args, c.Row, out.Children[0]) }).Safe()).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			t := structOf(a, strconv.Itoa)
			for i := range t.Fields {
				t.Fields[i].Type = a[i].Type.Elem
			}
			return b.Result(types.Array(t), a...)
		})),
	kernel.Define("sequence(start, stop[, step])", "The numbers, dates or times from start up or down to stop.", "sequence(5, 1, -2) => [5, 3, 1]",
		kernel.On("any, any, any?", kernel.Failing(sequence)).Then(bindSequence)),
}

// appendEntries adds the elements or entries of one row of v to the open row of out.
func appendEntries(out *vector.Builder, v *vector.Vector, row int) {
	from, to := v.Span(row)
	for i, child := range v.Children {
		out.Children[i].AppendRange(child, from, to)
	}
}

// unlessNulls makes a search that found nothing null, if array k holds a null.
func unlessNulls(c *kernel.Call, found bool, k int) bool {
	if from, to := c.Span(k); !found && c.Elements(k).Nulls != nil && slices.Contains(c.Elements(k).Nulls[from:to], true) {
		c.Null()
	}
	return found
}

func extreme(sign int) *kernel.Overload {
	return kernel.On("array<E> -> E", picking(func(c *kernel.Call) int {
		best, v := -1, c.Elements(0)
		for e, to := c.Span(0); e < to; e++ {
			if !v.IsNull(e) && (best < 0 || vector.Compare(v, e, v, best) == sign) {
				best = e
			}
		}
		return best
	}).Safe()).Then(kernel.Ordered)
}

func keeping(keep func(c *kernel.Call, e int) bool) kernel.Maker {
	return kernel.Build(func(c *kernel.Call, out *vector.Builder) {
		for e, to := c.Span(0); e < to; e++ {
			if keep(c, e) {
				out.Children[0].AppendRow(c.Elements(0), e)
			}
		}
	}).Safe()
}

func sorting(compare func(c *kernel.Call, i, j int) int) kernel.Maker {
	return kernel.Whole(func(c *kernel.Call) *vector.Vector {
		v := kernel.Compact(c.Args[0])
		c.Args[0] = v
		c.BeginArgs()
		order := kernel.Sequence(v.Children[0].Len())
		for i := range c.Rows {
			if from, to := v.Span(i); c.Visit(i) {
				slices.SortStableFunc(order[from:to], func(i, j int32) int { return compare(c, int(i), int(j)) })
			}
		}
		return vector.OfList(c.Type, v.Offsets, c.Nulls(), v.Children[0].Take(order))
	})
}

// keySet holds values by their canonical bytes, each with a number.
type keySet struct {
	numbers map[string]int
	key     []byte
	text    vector.Arena
}

// maxReusedSet is the size past which a set is dropped, as clearing takes time for all its room.
const maxReusedSet = 256

func (s *keySet) reset() *keySet {
	if s.numbers == nil || len(s.numbers) > maxReusedSet {
		s.numbers = map[string]int{}
	}
	clear(s.numbers)
	return s
}

func (s *keySet) get(v *vector.Vector, i int) (number int, ok bool) {
	s.key = rowcodec.AppendKey(s.key[:0], v, i)
	number, ok = s.numbers[string(s.key)]
	return number, ok
}

// put gives a number to the value of the last get.
func (s *keySet) put(number int) { s.numbers[s.text.Copy(s.key)] = number }

// add gives row i of v the number i, and reports whether it was new.
func (s *keySet) add(v *vector.Vector, i int) bool {
	_, known := s.get(v, i)
	if !known {
		s.put(i)
	}
	return !known
}

// setOf returns the call's set, holding the elements of argument k.
func setOf(c *kernel.Call, k int) *keySet {
	s := kernel.State[keySet](c).reset()
	for e, to := c.Span(k); e < to; e++ {
		s.add(c.Elements(k), e)
	}
	return s
}

func (s *keySet) appendNew(c *kernel.Call, k int, out *vector.Builder) {
	for e, to := c.Span(k); e < to; e++ {
		if s.add(c.Elements(k), e) {
			out.Children[0].AppendRow(c.Elements(k), e)
		}
	}
}

func ofTwo(f func(*kernel.Call, *vector.Builder)) *kernel.Overload {
	return kernel.On("array<E>, array<E> -> $0", kernel.Build(f).Safe()).Then(kernel.Ordered)
}

func union(c *kernel.Call, out *vector.Builder) {
	s := kernel.State[keySet](c).reset()
	for k := range c.Args {
		s.appendNew(c, k, out)
	}
}

func intersect(c *kernel.Call, out *vector.Builder) {
	s := setOf(c, 1)
	for e, to := c.Span(0); e < to; e++ {
		if _, ok := s.get(c.Elements(0), e); ok {
			delete(s.numbers, string(s.key))
			out.Children[0].AppendRow(c.Elements(0), e)
		}
	}
}

func overlap(c *kernel.Call) bool {
	s := setOf(c, 1)
	from, to := c.Span(0)
	for e := from; e < to; e++ {
		if _, ok := s.get(c.Elements(0), e); ok && !c.Elements(0).IsNull(e) {
			return true
		}
	}
	return from < to && len(s.numbers) > 0 && (unlessNulls(c, false, 0) || unlessNulls(c, false, 1))
}

func slice(c *kernel.Call, out *vector.Builder) {
	from, to := c.Span(0)
	start, length := int(kernel.Arg[int32](c, 1)), int(kernel.Arg[int32](c, 2))
	switch first := from + position(start, to-from); {
	case start == 0:
		c.Raise("INVALID_PARAMETER_VALUE.START", "The start of slice is 0. The first is 1, and the last -1.")
	case length < 0:
		c.Raise("INVALID_PARAMETER_VALUE.LENGTH", "The length of slice is %d, and must not be negative.", length)
	case first >= from && first < to:
		out.Children[0].AppendRange(c.Elements(0), first, min(first+length, to))
	}
}

func insertAt(index int) *kernel.Overload {
	return kernel.Rewrite("array<E>, E", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		return b.Call("array_insert", a[0], kernel.Int(index), a[1])
	})
}

func insert(c *kernel.Call, out *vector.Builder) {
	from, to := c.Span(0)
	index, elements := int(kernel.Arg[int32](c, 1)), out.Children[0]
	at := from + position(index, to-from+1)
	if index == 0 {
		c.ZeroIndex()
	}
	if !c.Reserve(int64(max(at-to, from-at)), elementBytes) {
		return
	}
	split := min(max(at, from), to)
	elements.AppendRange(c.Elements(0), from, split)
	for range at - to {
		elements.AppendNull()
	}
	elements.AppendRow(c.Args[2], c.Row)
	for range from - at {
		elements.AppendNull()
	}
	elements.AppendRange(c.Elements(0), split, to)
}

func join(c *kernel.Call) string {
	out, separator, v := c.Buffer(), "", c.Elements(0)
	for e, to := c.Span(0); e < to; e++ {
		text := vector.Values[string](v)[e]
		if v.IsNull(e) {
			if len(c.Args) < 3 {
				continue
			}
			text = kernel.Arg[string](c, 2)
		}
		out, separator = append(append(out, separator...), text...), kernel.Arg[string](c, 1)
	}
	return c.Keep(out)
}

// zip adds a struct to out for each place in the longest of the arrays in a row.
func zip(arrays []*vector.Vector, row int, out *vector.Builder) {
	longest := 0
	for _, v := range arrays {
		from, to := v.Span(row)
		longest = max(longest, to-from)
	}
	for k, v := range arrays {
		from, to := v.Span(row)
		out.Children[k].AppendRange(v.Children[0], from, to)
		for range longest - (to - from) {
			out.Children[k].AppendNull()
		}
	}
	for range longest {
		out.Close()
	}
}

func bindSequence(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	t := b.Unify(a[:2], 0, 1)
	switch {
	case kernel.IsDatetime(t) && (len(a) == 2 || kernel.IsInterval(a[2].Type)):
	case t.IsIntegral() && b.Unify(a, 0, 1).IsIntegral():
	default:
		return b.Mismatch("SEQUENCE_WRONG_INPUT_TYPES", "it takes whole numbers, or dates or times and an interval, not %s", b.Types())
	}
	return b.Result(types.Array(a[0].Type), a...)
}

func sequence(c *kernel.Call) *vector.Vector {
	c.BeginArgs()
	t, scale := c.Type.Elem, int64(1)
	if t.Kind == types.KindDate {
		c.Clock, scale = datetime.UTC, datetime.Day
	}
	var values []int64
	starts, stops, offsets := kernel.Longs(c.Args[0]), kernel.Longs(c.Args[1]), make([]int32, c.Rows+1)
	for i := range c.Rows {
		if c.Visit(i) {
			first := len(values)
			values = appendSequence(c, values, starts[i]*scale, stops[i]*scale)
			for e := first; e < len(values); e++ {
				values[e] = datetime.FloorDiv(values[e], scale)
			}
		}
		offsets[i+1] = int32(len(values))
	}
	return vector.OfList(c.Type, offsets, c.Nulls(), kernel.OfLongs(t, values, nil))
}

// stepOf returns the current row's step. A step between numbers is in Micros.
func stepOf(c *kernel.Call, ascending bool) types.CalendarInterval {
	if len(c.Args) == 2 {
		sign := int64(1)
		if !ascending {
			sign = -1
		}
		if c.Type.Elem.IsIntegral() {
			return types.CalendarInterval{Micros: sign}
		}
		return types.CalendarInterval{Days: int32(sign)}
	}
	switch step := c.Args[2]; step.Type.Kind {
	case types.KindInterval:
		return kernel.Arg[types.CalendarInterval](c, 2)
	case types.KindYearMonth:
		return types.CalendarInterval{Months: kernel.Arg[int32](c, 2)}
	case types.KindDayTime:
		return calendar.OfMicros(kernel.Arg[int64](c, 2))
	default:
		return types.CalendarInterval{Micros: kernel.Longs(step.Slice(c.Row, c.Row+1))[0]}
	}
}

func appendSequence(c *kernel.Call, values []int64, start, stop int64) []int64 {
	step := stepOf(c, start <= stop)
	about := (int64(step.Months)*28+int64(step.Days))*datetime.Day + step.Micros
	if start == stop {
		return append(values, start)
	}
	if about == 0 || about > 0 != (start < stop) {
		c.Raise("ILLEGAL_SEQUENCE_BOUNDARIES", "The step of %s does not lead from its start to its stop.", c.Expr)
		return values
	}
	most := min(uint64(max(start, stop)-min(start, stop))/uint64(max(about, -about)), 1<<40) + 1
	if !c.Reserve(int64(most), elementBytes) {
		return values
	}
	if step.Micros != about {
		most++ // a day may be an hour short
	}
	for i := range int32(most) {
		value := start + step.Micros*int64(i)
		if step.Micros != about {
			value = calendar.Shift(c, start, types.CalendarInterval{Months: step.Months * i, Days: step.Days * i, Micros: step.Micros * int64(i)})
		}
		if value != stop && value > stop == (about > 0) {
			break
		}
		values = append(values, value)
	}
	return values
}
