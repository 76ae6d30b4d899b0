package types

import (
	"fmt"
	"strings"
)

var kindNames = [...]string{
	KindNull: "void", KindBoolean: "boolean", KindByte: "tinyint", KindShort: "smallint", KindInt: "int",
	KindLong: "bigint", KindFloat: "float", KindDouble: "double", KindString: "string", KindBinary: "binary",
	KindDate: "date", KindTimestamp: "timestamp", KindTimestampNTZ: "timestamp_ntz", KindInterval: "interval",
	KindVariant: "variant",
}

func (u Unit) String() string {
	return [...]string{"year", "month", "day", "hour", "minute", "second"}[u]
}

// String spells t as DESCRIBE does: array<struct<a:int>>.
func (t *Type) String() string {
	switch t.Kind {
	case KindDecimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case KindYearMonth, KindDayTime:
		if t.From == t.To {
			return "interval " + t.From.String()
		}
		return "interval " + t.From.String() + " to " + t.To.String()
	case KindArray:
		return "array<" + t.Elem.String() + ">"
	case KindMap:
		return "map<" + t.Key.String() + "," + t.Elem.String() + ">"
	case KindStruct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = f.Name + ":" + f.Type.String()
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	}
	return kindNames[t.Kind]
}

// SQL spells t as error messages and DDL do: ARRAY<STRUCT<a: INT>>.
func (t *Type) SQL() string {
	switch t.Kind {
	case KindArray:
		return "ARRAY<" + t.Elem.SQL() + ">"
	case KindMap:
		return "MAP<" + t.Key.SQL() + ", " + t.Elem.SQL() + ">"
	case KindStruct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = QuoteIfNeeded(f.Name) + ": " + f.Type.SQL()
		}
		return "STRUCT<" + strings.Join(fields, ", ") + ">"
	}
	return strings.ToUpper(t.String())
}

// QuoteIfNeeded puts a name in backquotes unless it is a plain identifier.
func QuoteIfNeeded(name string) string {
	plain := name != ""
	for i, r := range name {
		plain = plain && (r == '_' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || i > 0 && r >= '0' && r <= '9')
	}
	if plain {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}
