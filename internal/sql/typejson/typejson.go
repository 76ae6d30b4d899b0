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
func Format(t *types.Type) string { return dialect{}.format(t) }

// FormatDeclared is Format that keeps which fields are not nullable.
func FormatDeclared(t *types.Type) string { return dialect{keepNotNull: true}.format(t) }

func (d dialect) format(t *types.Type) string {
	text, _ := json.Marshal(d.describe(t)) // maps of strings cannot fail
	return string(text)
}

func (d dialect) describe(t *types.Type) any {
	switch t.Kind {
	case types.KindArray:
		return object{"type": "array", "elementType": d.describe(t.Elem), "containsNull": true}
	case types.KindMap:
		return object{"type": "map", "keyType": d.describe(t.Key), "valueType": d.describe(t.Elem), "valueContainsNull": true}
	case types.KindStruct:
		fields := make([]any, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = object{"name": f.Name, "type": d.describe(f.Type), "nullable": !d.keepNotNull || !f.NotNull, "metadata": object{}}
		}
		return object{"type": "struct", "fields": fields}
	}
	if name, ok := otherNames[t.Kind]; ok {
		return name
	}
	return t.String()
}

// Parse reads a type. The JSON decoder bounds its depth.
func Parse(text string) (*types.Type, error) { return dialect{}.parse(text) }

// ParseDeclared is Parse that keeps which fields are not nullable.
func ParseDeclared(text string) (*types.Type, error) { return dialect{keepNotNull: true}.parse(text) }

type dialect struct{ keepNotNull bool }

func (d dialect) parse(text string) (*types.Type, error) {
	var described any
	if err := json.Unmarshal([]byte(text), &described); err != nil {
		return nil, err
	}
	return d.typeOf(described)
}

func (d dialect) typeOf(described any) (*types.Type, error) {
	if name, ok := described.(string); ok {
		return parser.Type(name)
	}
	o, _ := described.(object)
	switch o["type"] {
	case "array":
		element, err := d.typeOf(o["elementType"])
		return types.Array(element), err
	case "map":
		key, keyErr := d.typeOf(o["keyType"])
		value, err := d.typeOf(o["valueType"])
		return types.Map(key, value), errors.Join(keyErr, err)
	case "udt":
		return d.typeOf(o["sqlType"])
	case "struct":
		list, _ := o["fields"].([]any)
		fields := make([]types.Field, len(list))
		for i, item := range list {
			f, _ := item.(object)
			t, err := d.typeOf(f["type"])
			if err != nil {
				return nil, err
			}
			name, _ := f["name"].(string)
			fields[i] = types.Field{Name: name, Type: t, NotNull: d.keepNotNull && f["nullable"] == false}
		}
		return types.Struct(fields...), nil
	}
	return nil, errors.New(`a type must be a name, or an object whose "type" is array, map or struct`)
}
