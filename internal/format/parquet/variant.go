package parquet

import (
	"cmp"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/format/variant"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// storedVariant is how a variant is written: whole, with no part of it shredded into columns.
var storedVariant = types.Struct(types.Field{Name: "value", Type: types.Binary, NotNull: true}, types.Field{Name: "metadata", Type: types.Binary, NotNull: true})

func splitVariants(v *vector.Vector) *vector.Vector {
	values, metadata := make([]string, v.Len()), make([]string, v.Len())
	for i, whole := range vector.Values[string](v) {
		if !v.IsNull(i) {
			metadata[i], values[i] = variant.Split(whole)
		}
	}
	return vector.OfStruct(storedVariant, v.Len(), []*vector.Vector{vector.Of(types.Binary, values, nil), vector.Of(types.Binary, metadata, nil)}, v.Nulls)
}

// joiner puts a variant together from its value and from the parts that a writer has shredded into typed_value.
type joiner struct {
	variant.Builder
	metadata string
	err      error
}

func joinVariants(stored *vector.Vector) (*vector.Vector, error) {
	out := vector.NewBuilder(types.Variant, stored.Len())
	var j joiner
	for row := range stored.Len() {
		if stored.IsNull(row) {
			out.AppendNull()
			continue
		}
		j.Reset()
		if metadata := part(stored, "metadata", row); metadata != nil {
			j.metadata = vector.Values[string](metadata)[row]
		}
		j.add(stored, row)
		whole, err := j.Finish()
		if err != nil || j.err != nil {
			return nil, cmp.Or(j.err, err)
		}
		out.AppendBytes(whole)
	}
	return out.Finish(), nil
}

// part returns a field of a struct, unless that is missing or null in the row.
func part(stored *vector.Vector, name string, row int) *vector.Vector {
	if i := format.Index(stored.Type.Fields, name); i >= 0 && !stored.IsNull(row) && !stored.Children[i].IsNull(row) {
		return stored.Children[i]
	}
	return nil
}

func (j *joiner) add(stored *vector.Vector, row int) {
	rest := variant.Of("")
	if value := part(stored, "value", row); value != nil {
		whole, err := variant.Check(j.metadata, vector.Values[string](value)[row])
		rest, j.err = variant.Of(whole), cmp.Or(j.err, err)
	}
	switch typed := part(stored, "typed_value", row); {
	case typed == nil:
		j.Copy(rest)
	case typed.Type.Kind == types.KindArray:
		array := j.Begin()
		for from, to := typed.Span(row); from < to; from++ {
			j.Element()
			j.add(typed.Children[0], from)
		}
		j.EndArray(array)
	case typed.Type.Kind == types.KindStruct:
		j.addObject(typed, row, rest)
	default:
		j.Scalar(typed.Type, typed.Get(row))
	}
}

func (j *joiner) addObject(typed *vector.Vector, row int, rest variant.Value) {
	object := j.Begin()
	for i, child := range typed.Children {
		if part(child, "value", row) != nil || part(child, "typed_value", row) != nil {
			j.Field(typed.Type.Fields[i].Name)
			j.add(child, row)
		}
	}
	for i := 0; rest.Kind() == types.KindStruct && i < rest.Len(); i++ {
		j.Field(rest.Key(i))
		j.Copy(rest.At(i))
	}
	j.EndObject(object)
}
