package cast

import (
	"cmp"
	"slices"

	"github.com/gnista-io/gnista/internal/format/json"
	encoded "github.com/gnista-io/gnista/internal/format/variant"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// allowedVariant lets no struct or map become a variant, whose objects keep no order; to_variant_object says so aloud.
func allowedVariant(from, to *types.Type) bool {
	if from.Kind == types.KindVariant {
		return FitsVariant(to) && !to.Contains(types.KindNull)
	}
	return FitsVariant(from) && !from.Contains(types.KindStruct) && !from.Contains(types.KindMap)
}

// FitsVariant reports whether a variant can hold the values of a type.
func FitsVariant(t *types.Type) bool {
	return !kernel.IsUnits(t) && t.Kind != types.KindInterval && (t.Kind != types.KindMap || t.Key.Kind == types.KindString) &&
		!slices.ContainsFunc(t.Children(), func(child *types.Type) bool { return !FitsVariant(child) })
}

func variant(c *kernel.Call, v *vector.Vector, to *types.Type) *vector.Vector {
	if to.Kind == types.KindVariant {
		return ToVariant(c, v)
	}
	values := make([]encoded.Value, v.Len())
	for i, whole := range vector.Values[string](v) {
		if !v.IsNull(i) {
			values[i] = encoded.Of(whole)
		}
	}
	return FromVariant(c, values, to)
}

func appendVariant(c *kernel.Call, dst []byte, value string) []byte {
	return json.AppendVariant(dst, value, c.Zone)
}

// ToVariant converts a vector whose type FitsVariant.
func ToVariant(c *kernel.Call, v *vector.Vector) *vector.Vector {
	var b encoded.Builder
	out := make([]string, v.Len())
	c.Begin(v.Len(), v.Nulls)
	for i := range out {
		if c.Visit(i) {
			b.Reset()
			b.Row(v, i)
			whole, err := b.Finish()
			if out[i] = c.Keep(append(c.Buffer(), whole...)); err != nil {
				c.Abort(err)
			}
		}
	}
	return vector.Of(types.Variant, out, c.Nulls())
}

// FromVariant converts values, of which the zero one is a null. What does not fit is an error in both
// modes; under try_ it is a null in its own place, however deep that is.
func FromVariant(c *kernel.Call, values []encoded.Value, to *types.Type) *vector.Vector {
	earlier, checked := c.Err(), c.Checked
	c.Checked = true
	u := unpacker{c: c}
	out, try := u.unpack(values, to), c.Lenient()
	c.Checked = checked
	if err := cmp.Or(earlier, u.misfit); err != nil && (earlier != nil || !try) {
		c.Begin(1, nil)
		c.Visit(0)
		c.Abort(err)
	}
	return out
}

type unpacker struct {
	c      *kernel.Call
	misfit error
}

func (u *unpacker) refuse(v encoded.Value, to *types.Type) {
	if u.misfit == nil {
		u.misfit = sqlerr.New("INVALID_VARIANT_CAST", "The variant %s cannot be cast to %s. Use try_variant_get or try_cast for a null.",
			kernel.Quote(string(json.AppendVariantValue(nil, v, u.c.Zone))), to.SQL())
	}
}

func isNull(v encoded.Value) bool { return v == encoded.Value{} || v.Kind() == types.KindNull }

func (u *unpacker) unpack(values []encoded.Value, to *types.Type) *vector.Vector {
	if to.IsNested() {
		return u.nested(values, to)
	}
	if to.Kind != types.KindVariant {
		return u.scalars(values, to)
	}
	out, nulls := make([]string, len(values)), make([]bool, len(values))
	for i, v := range values {
		if nulls[i] = v == (encoded.Value{}); !nulls[i] {
			out[i] = u.c.Keep(v.AppendTo(u.c.Buffer()))
		}
	}
	return vector.Of(to, out, nulls)
}

func (u *unpacker) nested(values []encoded.Value, to *types.Type) *vector.Vector {
	nulls, offsets := make([]bool, len(values)), make([]int32, 1, len(values)+1)
	inner, keys := make([][]encoded.Value, max(len(to.Fields), 1)), []string{}
	for i, v := range values {
		if nulls[i] = isNull(v); !nulls[i] && (v.Kind() < types.KindArray || (v.Kind() == types.KindArray) != (to.Kind == types.KindArray)) {
			nulls[i] = true
			u.refuse(v, to)
		}
		for f, field := range to.Fields {
			if inner[f] = append(inner[f], encoded.Value{}); !nulls[i] {
				inner[f][i], _ = v.Field(field.Name)
			}
		}
		for e := 0; to.Kind != types.KindStruct && !nulls[i] && e < v.Len(); e++ {
			if inner[0] = append(inner[0], v.At(e)); to.Kind == types.KindMap {
				keys = append(keys, v.Key(e))
			}
		}
		offsets = append(offsets, int32(len(inner[0])))
	}
	switch to.Kind {
	case types.KindArray:
		return vector.OfList(to, offsets, nulls, u.unpack(inner[0], to.Elem))
	case types.KindMap:
		return vector.OfList(to, offsets, nulls, vector.Of(to.Key, keys, nil), u.unpack(inner[0], to.Elem))
	}
	fields := make([]*vector.Vector, len(to.Fields))
	for f, field := range to.Fields {
		fields[f] = u.unpack(inner[f], field.Type)
	}
	return vector.OfStruct(to, len(values), fields, nulls)
}

// sameType is the values that have one type, and their rows.
type sameType struct {
	values *vector.Builder
	rows   []int
}

// scalars casts all values of one type at a time.
func (u *unpacker) scalars(values []encoded.Value, to *types.Type) *vector.Vector {
	parts, places, filled := []*vector.Vector{vector.Repeat(to, nil, 1)}, make([]int32, len(values)), 1
	for _, group := range u.group(values, to) {
		part := vector.Repeat(to, nil, len(group.rows))
		if from := group.values.Finish(); allowed(from.Type, to, true) {
			part = Vector(u.c, from, to)
			_ = u.c.Err() // the row that failed is null, and is refused below in the variant's terms
		}
		for i, row := range group.rows {
			if places[row] = int32(filled + i); part.IsNull(i) {
				u.refuse(values[row], to)
			}
		}
		parts, filled = append(parts, part), filled+part.Len()
	}
	return vector.Concat(parts...).Take(places)
}

func (u *unpacker) group(values []encoded.Value, to *types.Type) (groups []sameType) {
	for row, v := range values {
		if isNull(v) {
			continue
		}
		var t *types.Type
		var value any
		if v.Kind() < types.KindArray {
			t, value = v.Scalar()
		} else if to.Kind == types.KindString {
			t, value = to, string(json.AppendVariantValue(nil, v, u.c.Zone))
		} else {
			u.refuse(v, to)
			continue
		}
		i := slices.IndexFunc(groups, func(g sameType) bool { return g.values.Type.Equal(t) })
		if i < 0 {
			i, groups = len(groups), append(groups, sameType{values: vector.NewBuilder(t, 0)})
		}
		groups[i].values.AppendValue(value)
		groups[i].rows = append(groups[i].rows, row)
	}
	return groups
}
