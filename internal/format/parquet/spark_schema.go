package parquet

import "github.com/gnista-io/gnista/internal/sql/types"

// sparkSchemaKey is where Spark keeps its own schema in a file, as JSON. Only that tells an interval from an integer.
const sparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"

type object = map[string]any

func sparkType(t *types.Type) any {
	switch t.Kind {
	case types.KindByte:
		return "byte"
	case types.KindShort:
		return "short"
	case types.KindInt:
		return "integer"
	case types.KindLong:
		return "long"
	case types.KindArray:
		return object{"type": "array", "elementType": sparkType(t.Elem), "containsNull": true}
	case types.KindMap:
		return object{"type": "map", "keyType": sparkType(t.Key), "valueType": sparkType(t.Elem), "valueContainsNull": true}
	case types.KindStruct:
		fields := make([]any, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = object{"name": f.Name, "type": sparkType(f.Type), "nullable": true, "metadata": object{}}
		}
		return object{"type": "struct", "fields": fields}
	}
	return t.String()
}

// sparkChild returns what Spark's schema has for child i of a nested type, or nil.
func sparkChild(spark any, kind types.Kind, i int) any {
	described, _ := spark.(object)
	switch kind {
	case types.KindArray:
		return described["elementType"]
	case types.KindMap:
		return described[[]string{"keyType", "valueType"}[i]]
	}
	if fields, _ := described["fields"].([]any); i < len(fields) {
		f, _ := fields[i].(object)
		return f["type"]
	}
	return nil
}
