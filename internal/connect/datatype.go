package connect

import (
	"cmp"
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/typejson"
	"github.com/gnista-io/gnista/internal/sql/types"
)

func (t *translator) dataType(d *pb.DataType) *types.Type {
	switch k := d.GetKind().(type) {
	case *pb.DataType_String_:
		if collation := cmp.Or(k.String_.Collation, "UTF8_BINARY"); collation != "UTF8_BINARY" {
			t.check(sqlerr.Unsupported("Gnista does not support a column with the collation %s. Use collate() in the comparison.", collation))
		}
		return types.String
	case *pb.DataType_Char, *pb.DataType_VarChar:
		return types.String
	case *pb.DataType_Decimal:
		return t.parseType(fmt.Sprintf("decimal(%d,%d)", cmp.Or(k.Decimal.GetPrecision(), 10), k.Decimal.GetScale()))
	case *pb.DataType_YearMonthInterval:
		return t.intervalType(k.YearMonthInterval, types.YearMonth)
	case *pb.DataType_DayTimeInterval:
		return t.intervalType(k.DayTimeInterval, types.DayTime)
	case *pb.DataType_Array:
		return types.Array(t.dataType(k.Array.ElementType))
	case *pb.DataType_Map:
		return types.Map(t.dataType(k.Map.KeyType), t.dataType(k.Map.ValueType))
	case *pb.DataType_Struct:
		return types.Struct(mapSlice(k.Struct.Fields, func(f *pb.StructField) types.Field {
			return types.Field{Name: f.Name, Type: t.dataType(f.DataType), NotNull: !f.Nullable}
		})...)
	case *pb.DataType_Unparsed:
		return t.parseType(k.Unparsed.DataTypeString)
	}
	m := d.ProtoReflect()
	for _, plain := range plainTypes {
		if m.Has(m.Descriptor().Fields().ByName(plain.field)) {
			return plain.Type
		}
	}
	t.refuse(d)
	return nil
}

// plainTypes are those without parameters, by their Kind, with the field of DataType that stands for each.
var plainTypes = map[types.Kind]struct {
	*types.Type
	field protoreflect.Name
}{
	types.KindNull: {types.Null, "null"}, types.KindBoolean: {types.Boolean, "boolean"}, types.KindByte: {types.Byte, "byte"},
	types.KindShort: {types.Short, "short"}, types.KindInt: {types.Int, "integer"}, types.KindLong: {types.Long, "long"},
	types.KindFloat: {types.Float, "float"}, types.KindDouble: {types.Double, "double"}, types.KindBinary: {types.Binary, "binary"},
	types.KindDate: {types.Date, "date"}, types.KindTimestamp: {types.Timestamp, "timestamp"}, types.KindTimestampNTZ: {types.TimestampNTZ, "timestamp_ntz"},
	types.KindInterval: {types.Interval, "calendar_interval"}, types.KindVariant: {types.Variant, "variant"},
}

// intervalType counts its fields from the first unit of widest.
func (t *translator) intervalType(i *pb.IntervalType, widest *types.Type) *types.Type {
	last := int32(widest.To - widest.From)
	from, to := i.GetStartField(), choose(i.EndField == nil, last, i.GetEndField())
	if from < 0 || from > to || to > last {
		t.fail("CONNECT_INVALID_PLAN", "An interval cannot have the fields %d to %d.", from, to)
	}
	return types.IntervalOf(widest.From+types.Unit(from), widest.From+types.Unit(to))
}

func isJSON(text string) bool { return strings.IndexAny(strings.TrimSpace(text), `{"`) == 0 }

// parseType reads JSON, a type in SQL, or a list of columns.
func (t *translator) parseType(text string) *types.Type {
	if isJSON(text) {
		parsed, err := typejson.ParseDeclared(text)
		if err != nil && sqlerr.Condition(err) == "" {
			t.fail("INVALID_JSON_DATA_TYPE", "The schema cannot be read: %v.", err)
		}
		t.check(err)
		return parsed
	}
	parsed, typeErr := parser.Type(text)
	if typeErr == nil {
		return parsed
	}
	fields, err := parser.Schema(text)
	t.parsed(choose(err != nil && sqlerr.Condition(typeErr) != "UNSUPPORTED_DATATYPE" && sqlerr.Condition(typeErr) != "PARSE_SYNTAX_ERROR", typeErr, err))
	return types.Struct(fields...)
}

// parseSchema never returns nil. Of a type that is no struct it makes the one column `value`.
func (t *translator) parseSchema(text string) []types.Field {
	parsed := t.parseType(text)
	if parsed.Kind != types.KindStruct {
		return []types.Field{{Name: "value", Type: parsed}}
	}
	return append([]types.Field{}, parsed.Fields...)
}

// nullable returns a type without NOT NULL, which no expression checks.
func nullable(t *types.Type) *types.Type {
	switch t.Kind {
	case types.KindArray:
		return types.Array(nullable(t.Elem))
	case types.KindMap:
		return types.Map(nullable(t.Key), nullable(t.Elem))
	case types.KindStruct:
		return types.Struct(mapSlice(t.Fields, func(f types.Field) types.Field { return types.Field{Name: f.Name, Type: nullable(f.Type)} })...)
	}
	return t
}

func protoType(t *types.Type) *pb.DataType { return protoTypeOf(t, declared(types.Field{Type: t})) }

func protoTypeOf(t *types.Type, p promise) *pb.DataType {
	d := &pb.DataType{}
	switch t.Kind {
	case types.KindString:
		d.Kind = &pb.DataType_String_{String_: &pb.StringType{Collation: "UTF8_BINARY"}}
	case types.KindDecimal:
		d.Kind = &pb.DataType_Decimal{Decimal: &pb.DecimalType{Precision: new(int32(t.Precision)), Scale: new(int32(t.Scale))}}
	case types.KindYearMonth:
		d.Kind = &pb.DataType_YearMonthInterval{YearMonthInterval: &pb.IntervalType{StartField: new(int32(t.From)), EndField: new(int32(t.To))}}
	case types.KindDayTime:
		d.Kind = &pb.DataType_DayTimeInterval{DayTimeInterval: &pb.IntervalType{StartField: new(int32(t.From - types.Day)), EndField: new(int32(t.To - types.Day))}}
	case types.KindArray:
		d.Kind = &pb.DataType_Array{Array: &pb.ArrayType{ElementType: protoTypeOf(t.Elem, p.part(0)), ContainsNull: !p.part(0).notNull}}
	case types.KindMap:
		d.Kind = &pb.DataType_Map{Map: &pb.MapType{KeyType: protoTypeOf(t.Key, p.part(0)), ValueType: protoTypeOf(t.Elem, p.part(1)), ValueContainsNull: !p.part(1).notNull}}
	case types.KindStruct:
		fields := &pb.StructType{}
		for i, f := range t.Fields {
			fields.Fields = append(fields.Fields, &pb.StructField{Name: f.Name, DataType: protoTypeOf(f.Type, p.part(i)), Nullable: !p.part(i).notNull})
			if metadata := p.part(i).metadata; metadata != "" {
				fields.Fields[i].Metadata = &metadata
			}
		}
		d.Kind = &pb.DataType_Struct{Struct: fields}
	default:
		m := d.ProtoReflect()
		m.Mutable(m.Descriptor().Fields().ByName(plainTypes[t.Kind].field))
	}
	return d
}

// treeString is the text of printSchema. A level of zero or less is all.
func (t *translator) treeString(schema *pb.DataType, levels int) string {
	var out strings.Builder
	var draw func(d *pb.DataType, prefix string, levels int)
	draw = func(d *pb.DataType, prefix string, levels int) {
		line := func(name string, of *pb.DataType, note string) {
			fmt.Fprintf(&out, "%s-- %s: %s%s\n", prefix, escapes.Replace(name), t.typeName(of), note)
			if levels != 1 {
				draw(of, prefix+"    |", levels-1)
			}
		}
		for _, f := range d.GetStruct().GetFields() {
			line(f.Name, f.DataType, fmt.Sprintf(" (nullable = %t)", f.Nullable))
		}
		if a := d.GetArray(); a != nil {
			line("element", a.ElementType, fmt.Sprintf(" (containsNull = %t)", a.ContainsNull))
		}
		if m := d.GetMap(); m != nil {
			line("key", m.KeyType, "")
			line("value", m.ValueType, fmt.Sprintf(" (valueContainsNull = %t)", m.ValueContainsNull))
		}
	}
	draw(schema, " |", levels)
	return "root\n" + out.String()
}

func (t *translator) typeName(d *pb.DataType) string {
	switch m := d.ProtoReflect(); d.Kind.(type) {
	case *pb.DataType_Null, *pb.DataType_Decimal, *pb.DataType_YearMonthInterval, *pb.DataType_DayTimeInterval, *pb.DataType_CalendarInterval:
		return t.dataType(d).String()
	default:
		return string(m.WhichOneof(m.Descriptor().Oneofs().Get(0)).Name())
	}
}
