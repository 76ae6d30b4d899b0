// Package avro reads and writes Avro: container files, single values, and Confluent's framing of them.
//
// Invariant: the library alone touches Avro's bytes. This package maps its schemas and values to SQL's as
// Spark does, and settles whether the two suit each other before it reads a value.
package avro

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/avro"

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

type node = avro.SchemaNode

func incompatible(format string, args ...any) error {
	return sqlerr.New("AVRO_INCOMPATIBLE_SCHEMA", format, args...)
}

func parse(text string) (*avro.Schema, error) {
	schema, err := avro.Parse(text)
	if err != nil {
		return nil, sqlerr.New("INVALID_SCHEMA.PARSE_ERROR", "The Avro schema cannot be read: %v.", err)
	}
	return schema, nil
}

func rootOf(schema *avro.Schema) *node { return schema.Root().ExpandReferences() }

var (
	plainTypes = map[string]*types.Type{
		"null": types.Null, "boolean": types.Boolean, "int": types.Int, "long": types.Long, "float": types.Float, "double": types.Double,
		"string": types.String, "enum": types.String, "bytes": types.Binary, "fixed": types.Binary,
	}
	logicalTypes = map[string]*types.Type{
		"int date": types.Date, "long timestamp-millis": types.Timestamp, "long timestamp-micros": types.Timestamp,
		"long local-timestamp-millis": types.TimestampNTZ, "long local-timestamp-micros": types.TimestampNTZ,
	}
)

// branches returns those of a union that are not null.
func branches(n *node) []node {
	return slices.DeleteFunc(slices.Clone(n.Branches), func(b node) bool { return b.Type == "null" })
}

// tag is the name under which the library gives a union's branch.
func tag(n *node) string {
	switch {
	case !slices.Contains([]string{"record", "error", "enum", "fixed"}, n.Type):
		return n.Type
	case n.Namespace == "" || strings.Contains(n.Name, "."):
		return n.Name
	}
	return n.Namespace + "." + n.Name
}

func sqlType(n *node) (t *types.Type, err error) {
	if n.Precision > types.MaxPrecision {
		return nil, incompatible("An Avro decimal has %d digits, and SQL's at most %d.", n.Precision, types.MaxPrecision)
	} else if n.Precision > 0 {
		return types.Decimal(n.Precision, n.Scale), nil
	}
	if t := cmp.Or(logicalTypes[n.Type+" "+n.LogicalType], plainTypes[n.Type]); t != nil {
		return t, nil
	}
	switch n.Type {
	case "array":
		t, err = sqlType(n.Items)
		return types.Array(t), err
	case "map":
		t, err = sqlType(n.Values)
		return types.Map(types.String, t), err
	case "record", "error":
		return structOf(n.Fields)
	case "union":
		return unionType(branches(n))
	}
	return nil, incompatible("The Avro type %s contains itself, or is too large, and so has no SQL type. Give the option avroSchema without that field.", n.Type)
}

func structOf(fields []avro.SchemaField) (*types.Type, error) {
	t := types.Struct()
	for i := range fields {
		inner, err := sqlType(&fields[i].Type)
		if err != nil {
			return nil, err
		}
		t.Fields = append(t.Fields, types.Field{Name: fields[i].Name, Type: inner})
	}
	return t, nil
}

func unionType(members []node) (*types.Type, error) {
	fields := make([]avro.SchemaField, len(members))
	var kinds []string
	for i, m := range members {
		fields[i], kinds = avro.SchemaField{Name: "member" + strconv.Itoa(i), Type: m}, append(kinds, m.Type+m.LogicalType)
	}
	slices.Sort(kinds)
	switch {
	case len(members) == 0:
		return types.Null, nil
	case len(members) == 1:
		return sqlType(&members[0])
	case slices.Equal(kinds, []string{"int", "long"}):
		return types.Long, nil
	case slices.Equal(kinds, []string{"double", "float"}):
		return types.Double, nil
	}
	return structOf(fields)
}

// schemaOf returns the Avro schema that a SQL type is written with. Everything inside it may be null.
func schemaOf(t *types.Type, name, namespace string) (*avro.Schema, error) {
	text, err := json.Marshal(describe(t, name, namespace))
	if err != nil {
		return nil, err
	}
	schema, err := avro.Parse(string(text))
	if err != nil {
		return nil, incompatible("%s has no Avro schema: %v. Names hold only letters, digits and _, and a map's keys are strings.", t.SQL(), err)
	}
	return schema, nil
}

var avroNames = map[types.Kind][2]string{
	types.KindBoolean: {"boolean"}, types.KindByte: {"int"}, types.KindShort: {"int"}, types.KindInt: {"int"}, types.KindLong: {"long"},
	types.KindFloat: {"float"}, types.KindDouble: {"double"}, types.KindString: {"string"}, types.KindBinary: {"bytes"}, types.KindNull: {"null"},
	types.KindYearMonth: {"int"}, types.KindDayTime: {"long"}, types.KindDate: {"int", "date"},
	types.KindTimestamp: {"long", "timestamp-micros"}, types.KindTimestampNTZ: {"long", "local-timestamp-micros"},
}

func describe(t *types.Type, name, namespace string) any {
	nullable := func(inner *types.Type, name, namespace string) any {
		if inner.Kind == types.KindNull {
			return "null"
		}
		return []any{describe(inner, name, namespace), "null"}
	}
	switch names := avroNames[t.Kind]; {
	case names[1] != "":
		return map[string]any{"type": names[0], "logicalType": names[1]}
	case names[0] != "":
		return names[0]
	case t.Kind == types.KindDecimal:
		return map[string]any{"type": "bytes", "logicalType": "decimal", "precision": t.Precision, "scale": t.Scale}
	case t.Kind == types.KindArray:
		return map[string]any{"type": "array", "items": nullable(t.Elem, name, namespace)}
	case t.Kind == types.KindMap && t.Key.Kind == types.KindString:
		return map[string]any{"type": "map", "values": nullable(t.Elem, name, namespace)}
	case t.Kind != types.KindStruct:
		return fmt.Sprint(t) // which the parser refuses by name
	}
	fields := []any{}
	for _, f := range t.Fields {
		fields = append(fields, map[string]any{"name": f.Name, "type": nullable(f.Type, f.Name, strings.TrimPrefix(namespace+"."+name, "."))})
	}
	return map[string]any{"type": "record", "name": name, "namespace": namespace, "fields": fields}
}
