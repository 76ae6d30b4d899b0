package collection

import (
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/cast"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var mapFuncs = []*kernel.Func{
	kernel.Define("map(key, value, ...)", "A map of the pairs.", "map('a', 1, 'b', 2) => {a -> 1, b -> 2}",
		kernel.On("any~...", BuildMaps(func(c *kernel.Call, out *vector.Builder) {
			for k, arg := range c.Args {
				out.Children[k%2].AppendRow(arg, c.Row)
			}
		})).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			if len(a)%2 != 0 {
				return b.WrongCount()
			}
			return mapResult(b, b.Unify(a, 0, 2), b.Unify(a, 1, 2), a)
		})),
	kernel.Define("map_from_arrays(keys, values)", "A map of keys and the values at the same places.",
		"map_from_arrays(array(1), array('a')) => {1 -> a}",
		kernel.On("array<K>, array<V>", BuildMaps(func(c *kernel.Call, out *vector.Builder) {
			for k := range c.Args {
				from, to := c.Span(k)
				out.Children[k].AppendRange(c.Elements(k), from, to)
			}
			if out.Children[0].Len() != out.Children[1].Len() {
				c.Raise("MAP_KEYS_AND_VALUES_DIFFER", "The keys and the values of %s differ in number.", c.Expr)
			}
		})).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			return mapResult(b, a[0].Type.Elem, a[1].Type.Elem, a)
		})),
	kernel.Define("map_from_entries(array)", "A map of structs of a key and a value.", "map_from_entries(array(struct(1, 'a'))) => {1 -> a}",
		kernel.On("array<struct>", BuildMaps(func(c *kernel.Call, out *vector.Builder) {
			from, to := c.Span(0)
			for k, field := range c.Elements(0).Children {
				out.Children[k].AppendRange(field, from, to)
			}
			unlessNulls(c, false, 0)
		})).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			if fields := a[0].Type.Elem.Fields; len(fields) == 2 {
				return mapResult(b, fields[0].Type, fields[1].Type, a)
			}
			return b.Unexpected(0, "an array of pairs")
		})),
	kernel.Define("map_concat(map, ...)", "The entries of all the maps.", "map_concat(map(1, 'a'), map(2, 'b')) => {1 -> a, 2 -> b}",
		kernel.On("map<any,any>...", BuildMaps(func(c *kernel.Call, out *vector.Builder) {
			for _, arg := range c.Args {
				appendEntries(out, arg, c.Row)
			}
		})).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			if len(a) == 0 {
				return b.Result(types.Map(types.String, types.String))
			}
			return b.Result(b.Unify(a, 0, 1), a...)
		})),
	kernel.Define("map_keys(map)", "The keys.", "map_keys(map(1, 'a')) => [1]", kernel.On("map<K,V> -> array<K>", mapSide(0))),
	kernel.Define("map_values(map)", "The values.", "map_values(map(1, 'a')) => [a]", kernel.On("map<K,V> -> array<V>", mapSide(1))),
	kernel.Define("map_entries(map)", "The entries, as structs of key and value.", "map_entries(map(1, 'a')) => [{1, a}]",
		kernel.On("map<K,V>", kernel.Whole(func(c *kernel.Call) *vector.Vector {
			v := c.Args[0]
			return vector.OfList(c.Type, v.Offsets, v.Nulls, vector.OfStruct(c.Type.Elem, v.Children[0].Len(), v.Children, nil))
		})).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			return b.Result(types.Array(types.Struct(types.Field{Name: "key", Type: a[0].Type.Key}, types.Field{Name: "value", Type: a[0].Type.Elem})), a...)
		})),
	kernel.Define("map_contains_key(map, key)", "Whether the map has the key.", "map_contains_key(map(1, NULL), 1) => true",
		kernel.On("map<K,V>, K -> boolean", kernel.Row(func(c *kernel.Call) bool { return find(c) >= 0 }).Safe())),
}

func mapSide(k int) kernel.Maker {
	return kernel.Whole(func(c *kernel.Call) *vector.Vector {
		return vector.OfList(c.Type, c.Args[0].Offsets, c.Args[0].Nulls, c.Args[0].Children[k])
	})
}

func mapResult(b *kernel.Binder, key, value *types.Type, a []*expr.Expr) *expr.Expr {
	if !kernel.Comparable(key) {
		return b.Mismatch("INVALID_MAP_KEY_TYPE", "a key cannot be %s", key.SQL())
	}
	return b.Result(types.Map(key, value), a...)
}

// BuildMaps is Build for maps, whose keys it checks.
func BuildMaps(f func(c *kernel.Call, out *vector.Builder)) kernel.Maker {
	build := kernel.Build(f).Run
	return kernel.Failing(func(c *kernel.Call) *vector.Vector { return checkKeys(c, build(c)) })
}

// checkKeys refuses null keys. A repeated key fails too, or else gives its value to the first entry that has it.
func checkKeys(c *kernel.Call, maps *vector.Vector) *vector.Vector {
	c.Begin(maps.Len(), maps.Nulls)
	keys, offsets := maps.Children[0], make([]int32, maps.Len()+1)
	var keyRows, valueRows []int32
	var seen keySet
	for i := range maps.Len() {
		seen.reset()
		for e, to := maps.Span(i); e < to && c.Visit(i); e++ {
			switch place, repeated := seen.get(keys, e); {
			case keys.IsNull(e):
				c.Raise("NULL_MAP_KEY", "A key of %s is null.", c.Expr)
			case !repeated:
				seen.put(len(keyRows))
				keyRows, valueRows = append(keyRows, int32(e)), append(valueRows, int32(e))
			case c.LastKeyWins:
				valueRows[place] = int32(e)
			default:
				c.Raise("DUPLICATED_MAP_KEY", "The key %s is twice in %s. To keep the last value, set spark.sql.mapKeyDedupPolicy=LAST_WIN.",
					kernel.Quote(string(cast.AppendText(c, nil, keys, e))), c.Expr)
			}
		}
		offsets[i+1] = int32(len(keyRows))
	}
	return vector.OfList(maps.Type, offsets, c.Nulls(), keys.Take(keyRows), maps.Children[1].Take(valueRows))
}
