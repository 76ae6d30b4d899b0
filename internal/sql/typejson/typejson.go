// Package typejson spells types in JSON, as Spark's DataType.json does.
//
// Invariant: Parse gives back the type that Format spelled, except that every part of it is nullable.
package typejson

import (
	"encoding/json"
	"errors"

	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/types"
)

type object = map[string]any

var otherNames = map[types.Kind]string{types.KindByte: "byte", types.KindShort: "short", types.KindInt: "integer", types.KindLong: "long"}

// Format spells a type.
func Format(t *types.Type) string {
	text, _ := json.Marshal(describe(t)) // maps of strings cannot fail
	return string(text)
}

func describe(t *types.Type) any {
	switch t.Kind {
	case types.KindArray:
		return object{"type": "array", "elementType": describe(t.Elem), "containsNull": true}
	case types.KindMap:
		return object{"type": "map", "keyType": describe(t.Key), "valueType": describe(t.Elem), "valueContainsNull": true}
	case types.KindStruct:
		fields := make([]any, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = object{"name": f.Name, "type": describe(f.Type), "nullable": true, "metadata": object{}}
		}
		return object{"type": "struct", "fields": fields}
	}
	if name, ok := otherNames[t.Kind]; ok {
		return name
	}
	return t.String()
}

// Parse reads a type. The JSON decoder bounds its depth.
func Parse(text string) (*types.Type, error) { return reader{}.parse(text) }

// ParseDeclared is Parse that keeps which fields are not nullable.
func ParseDeclared(text string) (*types.Type, error) { return reader{keepNotNull: true}.parse(text) }

type reader struct{ keepNotNull bool }

func (r reader) parse(text string) (*types.Type, error) {
	var described any
	if err := json.Unmarshal([]byte(text), &described); err != nil {
		return nil, err
	}
	return r.typeOf(described)
}

func (r reader) typeOf(described any) (*types.Type, error) {
	if name, ok := described.(string); ok {
		return parser.Type(name)
	}
	o, _ := described.(object)
	switch o["type"] {
	case "array":
		element, err := r.typeOf(o["elementType"])
		return types.Array(element), err
	case "map":
		key, keyErr := r.typeOf(o["keyType"])
		value, err := r.typeOf(o["valueType"])
		return types.Map(key, value), errors.Join(keyErr, err)
	case "udt":
		return r.typeOf(o["sqlType"])
	case "struct":
		list, _ := o["fields"].([]any)
		fields := make([]types.Field, len(list))
		for i, item := range list {
			f, _ := item.(object)
			t, err := r.typeOf(f["type"])
			if err != nil {
				return nil, err
			}
			name, _ := f["name"].(string)
			fields[i] = types.Field{Name: name, Type: t, NotNull: r.keepNotNull && f["nullable"] == false}
		}
		return types.Struct(fields...), nil
	}
	return nil, errors.New(`a type must be a name, or an object whose "type" is array, map or struct`)
}
