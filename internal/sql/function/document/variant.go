package document

import (
	"slices"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/format/json"
	"github.com/gnista-io/gnista/internal/format/variant"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/cast"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var variantFuncs = []*kernel.Func{
	kernel.Define("parse_json(text)", "Reads JSON as a variant. Malformed text is an error.", `parse_json('{"b": 1.50, "a": null}') => {"a":null,"b":1.5}`,
		kernel.On("string -> variant", kernel.Row1(parseJSON))),
	kernel.Define("try_parse_json(text)", "Reads JSON as a variant, or gives null.", "try_parse_json('{') => NULL", kernel.TryOf("parse_json")),
	kernel.Define("variant_get(v, path[, type])", "The part of a variant at a path such as `$.a[0]`, cast to the type. A missing part is null.",
		`variant_get(parse_json('{"a":["7"]}'), '$.a[0]', 'int') => 7`, kernel.On("variant, string, any?", kernel.Failing(variantGet)).Then(bindVariantGet)),
	kernel.Define("try_variant_get(v, path[, type])", "As variant_get, with null for what cannot be cast.",
		`try_variant_get(parse_json('"x"'), '$', 'int') => NULL`, kernel.TryOf("variant_get")),
	kernel.Define("is_variant_null(v)", "Whether a variant is JSON's null. For SQL's null it is false.", "is_variant_null(parse_json('null')) => true",
		kernel.On("variant~ -> boolean", kernel.Row(func(c *kernel.Call) bool {
			return !c.IsNull(0) && variant.Of(kernel.Arg[string](c, 0)).Kind() == types.KindNull
		}).Safe())),
	kernel.Define("schema_of_variant(v)", "The type of a variant's value.", `schema_of_variant(parse_json('{"a":[1]}')) => OBJECT<a: ARRAY<BIGINT>>`,
		kernel.On("variant -> string", kernel.Row1(func(c *kernel.Call, v string) string { return c.Keep(appendSchema(c.Buffer(), typeOf(variant.Of(v)))) }).Safe())),
	kernel.Define("schema_of_variant_agg(v)", "The type that fits the values of all the variants.",
		"schema_of_variant_agg(parse_json(s)) FROM VALUES ('[1]'), ('[2.5]') t(s) => ARRAY<DECIMAL(21,1)>",
		kernel.On("variant -> string", kernel.Maker{Accumulate: func(*kernel.Call) kernel.Accumulator { return &commonTypes{} }})).As(kernel.Aggregate),
	kernel.Define("to_variant_object(value)", "Converts a struct, a map or an array to a variant, whose objects are sorted by key.",
		`to_variant_object(named_struct('b', 1, 'a', 2)) => {"a":2,"b":1}`,
		kernel.On("any -> variant", kernel.Failing(func(c *kernel.Call) *vector.Vector { return cast.ToVariant(c, c.Args[0]) })).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			if !a[0].Type.IsNested() || !cast.FitsVariant(a[0].Type) || a[0].Type.Contains(types.KindNull) {
				return b.Mismatch("CAST_WITHOUT_SUGGESTION", "%s cannot become a variant object", a[0].Type.SQL())
			}
			return b.Same(a)
		})),
}

func parseJSON(c *kernel.Call, text string) string {
	whole, err := kernel.State[json.VariantParser](c).Parse(text)
	if err != nil {
		c.Raise(format.MalformedCondition, "%s cannot be a variant (%v). Use try_parse_json for a null.", kernel.Quote(text), err)
	}
	return c.Keep(append(c.Buffer(), whole...))
}

func bindVariantGet(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if len(a) == 2 {
		return b.Result(types.Variant, a...)
	}
	t, err := bindSchema(b, a[2])
	if err == nil {
		err = cast.Check(a[0], t, true)
	}
	if err != nil {
		return b.Fail(err)
	}
	return b.Result(t, a[0], a[1])
}

func variantGet(c *kernel.Call) *vector.Vector {
	s, parts := kernel.State[pathState](c), make([]variant.Value, c.Rows)
	c.BeginArgs()
	for i, whole := range vector.Values[string](c.Args[0]) {
		if !c.Visit(i) {
			continue
		}
		if path := kernel.Arg[string](c, 1); !s.parse(path) || slices.Contains(s.steps, json.Step{Index: json.Every}) {
			c.Abort(sqlerr.New("INVALID_VARIANT_GET_PATH", "The path %s is not of the form $.name[0]['other name'].", kernel.Quote(path)))
		} else {
			parts[i] = follow(variant.Of(whole), s.steps)
		}
	}
	return cast.FromVariant(c, parts, c.Type)
}

// follow returns the zero Value where the path leads nowhere.
func follow(v variant.Value, path []json.Step) variant.Value {
	for _, step := range path {
		found := false
		if kind := v.Kind(); kind == types.KindStruct && step.Index == json.ByName {
			v, found = v.Field(step.Name)
		} else if kind == types.KindArray && step.Index >= 0 && step.Index < v.Len() {
			v, found = v.At(step.Index), true
		}
		if !found {
			return variant.Value{}
		}
	}
	return v
}
