// Package collection holds the functions of arrays, maps and structs, with and without lambdas.
//
// Invariant: a map that a function makes has no null key and no key twice.
package collection

import (
	"slices"
	"strconv"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Funcs holds the functions of arrays, maps and structs.
var Funcs = slices.Concat(accessFuncs, arrayFuncs, mapFuncs, lambdaFuncs)

var accessFuncs = []*kernel.Func{
	kernel.Define("named_struct(name, value, ...)", "A struct of the named values.", "named_struct('a', 1, 'b', 'x').b => x",
		kernel.Rewrite("any...", bindNamedStruct)),
	kernel.Define("struct(value, ...)", "A struct of the values, named after their columns.", "struct(1, 'x').col2 => x",
		kernel.On("any...", kernel.Maker{Cheap: true, Run: func(c *kernel.Call) *vector.Vector { return vector.OfStruct(c.Type, c.Rows, slices.Clone(c.Args), nil) }}).
			Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
				return b.Result(structOf(a, func(i int) string { return "col" + strconv.Itoa(i+1) }), a...)
			})),
	kernel.Internal("getfield", kernel.On("any, int!", kernel.Maker{Run: getField, Cheap: true}).Then(bindGetField)),
	kernel.Internal("getitem", kernel.On("array<E>, integral -> E", element(func(c *kernel.Call, i int64, n int) int64 {
		if i < 0 || i >= int64(n) {
			c.Fail("INVALID_ARRAY_INDEX", "The index %d is outside an array of %d elements. Use get for a null.", i, n)
		}
		return i
	})), lookUp),
	kernel.Define("get(array, index)", "The element at an index from 0, or null.", "get(array(7, 8), 2) => NULL",
		kernel.On("array<E>, int -> E", element(func(_ *kernel.Call, i int64, _ int) int64 { return i }).Safe())),
	kernel.Define("element_at(collection, key)", "A map's value, or an array's element counted from 1, or from the end if negative.",
		"element_at(array(7, 8), -1) => 8",
		kernel.On("array<E>, int -> E", element(func(c *kernel.Call, i int64, n int) int64 {
			if i == 0 {
				c.ZeroIndex()
			} else if max(i, -i) > int64(n) {
				c.Fail("INVALID_ARRAY_INDEX_IN_ELEMENT_AT", "The index %d is outside an array of %d elements. Use try_element_at for a null.", i, n)
			}
			return int64(position(int(i), n))
		})), lookUp),
	kernel.Define("try_element_at(collection, key)", "element_at, or null outside an array.", "try_element_at(array(7), 2) => NULL",
		kernel.TryOf("element_at")),
	kernel.Define("size|cardinality(collection)", "How many elements or entries there are. Without ANSI mode, -1 for null.", "size(map(1, 2)) => 1",
		kernel.On("array<any>~ -> int", size), kernel.On("map<any,any>~ -> int", size)),
	kernel.Define("array_size(array)", "How many elements there are.", "array_size(array(1, NULL)) => 2", kernel.On("array<any> -> int", size)),
}

var size = kernel.Row(func(c *kernel.Call) int32 {
	if from, to := c.Span(0); !c.IsNull(0) {
		return int32(to - from)
	}
	if c.ANSI {
		c.Null()
	}
	return -1
}).Safe()

// position turns an index from 1, or from the end if negative, into one from 0.
func position(index, n int) int {
	if index < 0 {
		return n + index
	}
	return index - 1
}

// structOf has a field for each value, named after its column or field, if it is one.
func structOf(values []*expr.Expr, otherwise func(i int) string) *types.Type {
	fields := make([]types.Field, len(values))
	for i, e := range values {
		fields[i] = types.Field{Name: otherwise(i), Type: e.Type}
		if e.Op == expr.OpColumn {
			fields[i].Name = e.Name
		} else if e.IsCall("getfield") {
			fields[i].Name = fieldsOf(e.Args[0].Type)[e.Args[1].Value.(int32)].Name
		}
	}
	return types.Struct(fields...)
}

func bindNamedStruct(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if len(a)%2 != 0 {
		return b.WrongCount()
	}
	var fields []types.Field
	var values []*expr.Expr
	for pair := range slices.Chunk(a, 2) {
		if pair[0].Type.Kind != types.KindString || !b.Foldable(pair[0]) {
			return b.Mismatch("CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING", "the name %s must be a constant string", pair[0])
		}
		name, ok := b.Constant(pair[0]).Value.(string)
		if !ok {
			return b.Mismatch("UNEXPECTED_NULL", "a name must not be null")
		}
		fields, values = append(fields, types.Field{Name: name, Type: pair[1].Type}), append(values, pair[1])
	}
	return expr.Call("struct", types.Struct(fields...), values...)
}

// fieldsOf returns the fields of a struct, or of the structs in an array.
func fieldsOf(t *types.Type) []types.Field {
	if t.Kind == types.KindArray {
		return t.Elem.Fields
	}
	return t.Fields
}

func bindGetField(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	fields := fieldsOf(a[0].Type)
	i, _ := kernel.WholeValue(a[1])
	if i < 0 || int(i) >= len(fields) || a[1].Value == nil {
		return b.Unexpected(0, "a struct with that field")
	}
	if a[0].Type.Kind == types.KindArray {
		return b.Result(types.Array(fields[i].Type), a...)
	}
	return b.Result(fields[i].Type, a...)
}

func getField(c *kernel.Call) *vector.Vector {
	v, i := c.Args[0], int(c.Expr.Args[1].Value.(int32))
	if v.Offsets != nil {
		return vector.OfList(c.Type, v.Offsets, v.Nulls, v.Children[0].Field(i))
	}
	return v.Field(i)
}

// picking takes one row of the first argument's last child for each row, or null where choose is negative.
func picking(choose func(c *kernel.Call) int) kernel.Maker {
	return kernel.Failing(func(c *kernel.Call) *vector.Vector {
		c.BeginArgs()
		rows, children := make([]int32, c.Rows), c.Args[0].Children
		for i := range rows {
			if rows[i] = -1; c.Visit(i) {
				rows[i] = int32(choose(c))
			}
		}
		return children[len(children)-1].TakeOrNull(rows)
	})
}

// element takes the element at the place that locate makes of an index, if there is one.
func element(locate func(c *kernel.Call, index int64, length int) int64) kernel.Maker {
	m := picking(func(c *kernel.Call) int {
		from, to := c.Span(0)
		if i := locate(c, kernel.Arg[int64](c, 1), to-from); i >= 0 && i < int64(to-from) {
			return from + int(i)
		}
		return -1
	})
	return kernel.Failing(func(c *kernel.Call) *vector.Vector {
		c.Args[1] = vector.Of(types.Long, kernel.Longs(c.Args[1]), c.Args[1].Nulls)
		return m.Run(c)
	})
}

// find returns the first row of the first argument's elements or keys that equals the second argument, or -1.
func find(c *kernel.Call) int {
	for e, to := c.Span(0); e < to; e++ {
		if vector.Compare(c.Elements(0), e, c.Args[1], c.Row) == 0 {
			return e
		}
	}
	return -1
}

var lookUp = kernel.On("map<K,V>, any", picking(find).Safe()).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	t := a[0].Type
	key := kernel.Wider(t.Key, a[1].Type, b.ANSI, false)
	if key == nil && (t.Key.Kind == types.KindString && kernel.IsAtomic(a[1].Type) || a[1].Type.Kind == types.KindString && kernel.IsAtomic(t.Key)) {
		key = t.Key
	}
	if key == nil {
		return b.Unexpected(1, t.Key.SQL())
	}
	return b.Result(t.Elem, b.Cast(a[0], types.Map(key, t.Elem)), b.Cast(a[1], key))
})
