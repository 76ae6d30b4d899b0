package document

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/format/json"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// jsonText is JSON with the option that only a function has, as a file's records must keep to their lines.
var jsonText = &format.Format{Name: json.Format.Name, Options: slices.Concat(json.Format.Options, option.Set{option.Flag("pretty", "false", "")})}

var jsonFuncs = []*kernel.Func{
	kernel.Define("from_json(text, schema[, options])", "Reads JSON as a struct, an array, a map or a variant, with the options of the format. What is malformed is null.",
		`from_json('{"a":1}', 'a INT, b STRING') => {1, null}`, parsing(jsonText, checkJSONSchema, json.NewDecoder)),
	kernel.Define("to_json(value[, options])", "Writes a struct, an array, a map or a variant as JSON, with the options of the format and `pretty`.",
		`to_json(named_struct('a', 1, 'b', NULL)) => {"a":1}`, printing(jsonText, checkJSONValue, jsonPrinter)),
	kernel.Define("schema_of_json(text[, options])", "The type of a constant sample, as from_json takes it.",
		`schema_of_json('{"a":[1]}') => STRUCT<a: ARRAY<BIGINT>>`, inferring(jsonText, json.SchemaOf)),
	kernel.Define("get_json_object(text, path)", "The text at a path such as `$.a[0]` or `$.a[*].b`, or null.",
		`get_json_object('{"a":[5,6]}', '$.a[1]') => 6`, kernel.On("string, string -> string", kernel.Row2(getJSONObject).Safe())),
	kernel.Define("json_array_length(text)", "The number of elements in a JSON array, or null for other text.", "json_array_length('[1,[2,3]]') => 2",
		kernel.On("string -> int", kernel.Row1(func(c *kernel.Call, text string) int32 {
			n, ok := kernel.State[json.Picker](c).Length(text)
			if !ok {
				c.Null()
			}
			return int32(n)
		}).Safe())),
	kernel.Define("json_object_keys(text)", "The names in a JSON object, or null for other text.", `json_object_keys('{"b":1,"a":2}') => [b, a]`,
		kernel.On("string -> array<string>", kernel.Build(func(c *kernel.Call, out *vector.Builder) {
			if !kernel.State[json.Picker](c).Keys(kernel.Arg[string](c, 0), out.Children[0]) {
				c.Null()
			}
		}).Safe())),
}

func checkJSONValue(b *kernel.Binder, t *types.Type) *expr.Expr {
	if !t.IsNested() && t.Kind != types.KindVariant {
		return b.Mismatch("INVALID_JSON_SCHEMA", "the type must be a struct, an array, a map or a variant, not %s", t.SQL())
	}
	return nil
}

func checkJSONSchema(b *kernel.Binder, t *types.Type) *expr.Expr {
	if hasOtherKeys(t) {
		return b.Mismatch("INVALID_JSON_MAP_KEY_TYPE", "the keys of the maps in %s must be strings", t.SQL())
	}
	return checkJSONValue(b, t)
}

func hasOtherKeys(t *types.Type) bool {
	return t.Kind == types.KindMap && t.Key.Kind != types.KindString || slices.ContainsFunc(t.Children(), hasOtherKeys)
}

func jsonPrinter(c format.Config, t *types.Type) (format.Print, error) {
	compact, err := json.Printer(c, t)
	if err != nil || !c.Options.Bool("pretty") {
		return compact, err
	}
	return func(v *vector.Vector) format.AppendRow {
		appendRow := compact(v)
		return func(out []byte, row int) []byte { return json.Indent(out, appendRow(nil, row)) }
	}, nil
}

// pathState keeps the last path, which is nearly always a constant.
type pathState struct {
	json.Picker
	text  string
	steps []json.Step
	valid bool
}

func (s *pathState) parse(path string) bool {
	if path != s.text {
		s.text = path
		s.steps, s.valid = json.ParsePath(path)
	}
	return s.valid
}

func getJSONObject(c *kernel.Call, text, path string) string {
	if s := kernel.State[pathState](c); s.parse(path) && !strings.Contains(path, `["`) { // only variants take double quotes
		if out, found := s.Pick(c.Buffer(), text, s.steps); found {
			return c.Keep(out)
		}
	}
	c.Null()
	return ""
}
