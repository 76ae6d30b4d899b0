package parser

import (
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/types"
)

var plainTypes = map[string]*types.Type{
	"BOOLEAN": types.Boolean, "TINYINT": types.Byte, "BYTE": types.Byte, "SMALLINT": types.Short, "SHORT": types.Short,
	"INT": types.Int, "INTEGER": types.Int, "BIGINT": types.Long, "LONG": types.Long, "FLOAT": types.Float,
	"REAL": types.Float, "DOUBLE": types.Double, "DATE": types.Date, "TIMESTAMP": types.Timestamp,
	"TIMESTAMP_LTZ": types.Timestamp, "TIMESTAMP_NTZ": types.TimestampNTZ, "BINARY": types.Binary,
	"VOID": types.Null, "VARIANT": types.Variant,
}

var intervalUnits = map[string]types.Unit{
	"YEAR": types.Year, "MONTH": types.Month, "DAY": types.Day, "HOUR": types.Hour, "MINUTE": types.Minute, "SECOND": types.Second,
}

func (p *parser) dataType() *types.Type {
	defer p.nest()()
	if p.peek(0).kind != word {
		p.unexpected("a type")
	}
	t := p.take()
	switch t.key {
	case "TIMESTAMP":
		if p.accept("WITHOUT", "TIME", "ZONE") {
			return types.TimestampNTZ
		}
		p.accept("WITH", "LOCAL", "TIME", "ZONE")
	case "CHAR", "CHARACTER", "VARCHAR":
		if !p.accept("(") {
			failAt(t.place, "DATATYPE_MISSING_SIZE", "%s needs a length, as in %[1]s(10). STRING needs none.", t.key)
		}
		p.integer()
		p.expect(")")
		fallthrough
	case "STRING":
		if p.accept("COLLATE") {
			p.collation()
		}
		return types.String
	case "DECIMAL", "DEC", "NUMERIC":
		return p.decimalType()
	case "INTERVAL":
		return p.intervalType()
	case "ARRAY", "MAP", "STRUCT":
		return p.nestedType(t)
	case "TIME":
		failAt(t.place, "UNSUPPORTED_TIME_TYPE", "The type TIME is not supported. Use TIMESTAMP_NTZ or an interval.")
	}
	if plainTypes[t.key] == nil || p.at("(") {
		failAt(t.place, "UNSUPPORTED_DATATYPE", "There is no type %s of this form. Common ones are STRING, INT, BIGINT, DOUBLE, DECIMAL(p, s), BOOLEAN, DATE and TIMESTAMP.", t.text)
	}
	return plainTypes[t.key]
}

func (p *parser) collation() {
	if !strings.EqualFold(strings.Trim(p.peek(0).text, "`"), "UTF8_BINARY") {
		p.unsupported("A type with a collation other than UTF8_BINARY")
	}
	p.take()
}

func (p *parser) integer() int {
	n, err := strconv.ParseInt(p.peek(0).text, 10, 32)
	if err != nil {
		p.unexpected("a whole number")
	}
	p.take()
	return int(n)
}

func (p *parser) decimalType() *types.Type {
	place, precision, scale := p.place(), 10, 0
	if p.accept("(") {
		if precision = p.integer(); p.accept(",") {
			scale = p.integer()
		}
		p.expect(")")
	}
	if precision > types.MaxPrecision {
		failAt(place, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", "A decimal has at most %d digits, not %d.", types.MaxPrecision, precision)
	}
	if scale > precision || precision == 0 {
		failAt(place, "UNSUPPORTED_DATATYPE", "In DECIMAL(%d, %d) the precision must be at least 1, and at least the scale.", precision, scale)
	}
	return types.Decimal(precision, scale)
}

func (p *parser) intervalType() *types.Type {
	from, ok := intervalUnits[p.peek(0).key]
	if !ok {
		return types.Interval
	}
	p.take()
	if !p.accept("TO") {
		return types.IntervalOf(from, from)
	}
	to, ok := intervalUnits[p.peek(0).key]
	if !ok || to <= from || from <= types.Month != (to <= types.Month) {
		p.unexpected("a smaller unit of the same kind, as in YEAR TO MONTH or DAY TO SECOND")
	}
	p.take()
	return types.IntervalOf(from, to)
}

func (p *parser) nestedType(keyword *token) *types.Type {
	if keyword.key == "STRUCT" && (p.accept("<>") || p.accept("<", ">")) {
		return types.Struct()
	}
	if !p.accept("<") {
		failAt(keyword.place, "INCOMPLETE_TYPE_DEFINITION."+keyword.key,
			"%s needs the types inside it, as in ARRAY<INT>, MAP<STRING, INT> or STRUCT<a: INT>.", keyword.key)
	}
	var t *types.Type
	switch keyword.key {
	case "ARRAY":
		t = types.Array(p.dataType())
	case "MAP":
		key := p.dataType()
		p.expect(",")
		t = types.Map(key, p.dataType())
	default:
		t = types.Struct(list(p, p.field)...)
	}
	p.expect(">")
	return t
}

func (p *parser) field() types.Field {
	f := types.Field{Name: p.declaredName()}
	p.accept(":")
	f.Type = p.dataType()
	for {
		switch {
		case p.accept("NOT", "NULL"):
			f.NotNull = true
		case p.accept("COMMENT"):
			p.stringValue()
		case p.at("DEFAULT"), p.at("GENERATED"):
			p.unsupported("A column with a default or generated value")
		default:
			return f
		}
	}
}
