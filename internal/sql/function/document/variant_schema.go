package document

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/format/variant"
	"github.com/gnista-io/gnista/internal/sql/typejson"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

func typeOf(v variant.Value) *types.Type {
	switch v.Kind() {
	case types.KindArray:
		element := types.Null
		for i := range v.Len() {
			element = mergeTypes(element, typeOf(v.At(i)))
		}
		return types.Array(element)
	case types.KindStruct:
		fields := make([]types.Field, v.Len())
		for i := range fields {
			fields[i] = types.Field{Name: v.Key(i), Type: typeOf(v.At(i))}
		}
		return types.Struct(fields...)
	}
	t, _ := v.Scalar()
	return t
}

// mergeTypes gives VARIANT for types that have nothing in common. The fields of structs are sorted.
func mergeTypes(a, b *types.Type) *types.Type {
	switch {
	case a.Kind == types.KindNull:
		return b
	case b.Kind == types.KindNull || a.Equal(b):
		return a
	case a.Kind == types.KindArray && b.Kind == a.Kind:
		return types.Array(mergeTypes(a.Elem, b.Elem))
	case a.Kind == types.KindStruct && b.Kind == a.Kind:
		var fields []types.Field
		for _, f := range slices.SortedStableFunc(slices.Values(slices.Concat(a.Fields, b.Fields)), func(x, y types.Field) int { return strings.Compare(x.Name, y.Name) }) {
			if last := len(fields) - 1; last >= 0 && fields[last].Name == f.Name {
				fields[last].Type = mergeTypes(fields[last].Type, f.Type)
			} else {
				fields = append(fields, f)
			}
		}
		return types.Struct(fields...)
	}
	if wide := format.Widen(a, b); wide.Kind != types.KindString {
		return wide
	}
	return types.Variant
}

func appendSchema(out []byte, t *types.Type) []byte {
	switch t.Kind {
	case types.KindArray:
		return append(appendSchema(append(out, "ARRAY<"...), t.Elem), '>')
	case types.KindStruct:
		out = append(out, "OBJECT<"...)
		for i, f := range t.Fields {
			if i > 0 {
				out = append(out, ", "...)
			}
			out = appendSchema(append(out, types.QuoteIfNeeded(f.Name)+": "...), f.Type)
		}
		return append(out, '>')
	}
	return append(out, t.SQL()...)
}

// commonTypes is the accumulator of schema_of_variant_agg. Its state is a type in JSON.
type commonTypes struct{ groups []*types.Type }

// typeBytes is a guess at what one group's type holds.
const typeBytes = 1024

func (a *commonTypes) Size() int { return typeBytes * len(a.groups) }

func (a *commonTypes) Grow(groups int) {
	for len(a.groups) < groups {
		a.groups = append(a.groups, types.Null)
	}
}

func (a *commonTypes) Update(groups []int32, args []*vector.Vector) error {
	return a.add(groups, args[0], func(whole string) (*types.Type, error) { return typeOf(variant.Of(whole)), nil })
}

func (a *commonTypes) Merge(groups []int32, states *vector.Vector) error {
	return a.add(groups, states, typejson.Parse)
}

func (a *commonTypes) add(groups []int32, v *vector.Vector, read func(string) (*types.Type, error)) error {
	for i, value := range vector.Values[string](v) {
		if !v.IsNull(i) {
			t, err := read(value)
			if err != nil {
				return err
			}
			a.groups[groups[i]] = mergeTypes(a.groups[groups[i]], t)
		}
	}
	return nil
}

func (a *commonTypes) State() *vector.Vector { return a.spell(typejson.Format) }

func (a *commonTypes) Result() (*vector.Vector, error) {
	return a.spell(func(t *types.Type) string { return string(appendSchema(nil, t)) }), nil
}

func (a *commonTypes) spell(text func(*types.Type) string) *vector.Vector {
	out := make([]string, len(a.groups))
	for i, t := range a.groups {
		out[i] = text(t)
	}
	return vector.Of(types.String, out, nil)
}
