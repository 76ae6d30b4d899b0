package connect

import (
	"cmp"
	"strings"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

func (t *translator) literal(l *pb.Literal) *ast.Literal {
	of := func(t *types.Type, value any) *ast.Literal { return &ast.Literal{Type: t, Value: value} }
	switch v := l.GetLiteralType().(type) {
	case *pb.Literal_Null:
		return of(nullable(t.dataType(v.Null)), nil)
	case *pb.Literal_Boolean:
		return of(types.Boolean, v.Boolean)
	case *pb.Literal_Byte:
		return of(types.Byte, int8(v.Byte))
	case *pb.Literal_Short:
		return of(types.Short, int16(v.Short))
	case *pb.Literal_Integer:
		return of(types.Int, v.Integer)
	case *pb.Literal_Long:
		return of(types.Long, v.Long)
	case *pb.Literal_Float:
		return of(types.Float, v.Float)
	case *pb.Literal_Double:
		return of(types.Double, v.Double)
	case *pb.Literal_Decimal:
		value, precision, scale, err := decimal.ParseExact(v.Decimal.Value)
		if err != nil {
			t.fail("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", "%.80q is not a decimal of at most %d digits. Use a float.", v.Decimal.Value, types.MaxPrecision)
		}
		return of(types.Decimal(precision, scale), value)
	case *pb.Literal_String_:
		return of(types.String, v.String_)
	case *pb.Literal_Binary:
		return of(types.Binary, string(v.Binary))
	case *pb.Literal_Date:
		return of(types.Date, v.Date)
	case *pb.Literal_Timestamp:
		return of(types.Timestamp, v.Timestamp)
	case *pb.Literal_TimestampNtz:
		return of(types.TimestampNTZ, v.TimestampNtz)
	case *pb.Literal_YearMonthInterval:
		return of(types.YearMonth, v.YearMonthInterval)
	case *pb.Literal_DayTimeInterval:
		return of(types.DayTime, v.DayTimeInterval)
	case *pb.Literal_CalendarInterval:
		return of(types.Interval, types.CalendarInterval{Months: v.CalendarInterval.Months, Days: v.CalendarInterval.Days, Micros: v.CalendarInterval.Microseconds})
	case *pb.Literal_Array:
		return t.arrayLiteral(v.Array.Elements, cmp.Or(v.Array.ElementType, l.DataType.GetArray().GetElementType()))
	}
	t.refuse(l)
	return nil
}

func (t *translator) arrayLiteral(elements []*pb.Literal, declared *pb.DataType) *ast.Literal {
	elementType, values := nullable(t.dataType(declared)), []any{}
	for _, element := range elements {
		e := t.literal(element)
		value, err := convert(e, elementType, t.settings())
		t.check(err)
		values = append(values, value)
	}
	return &ast.Literal{Type: types.Array(elementType), Value: values}
}

func convert(l *ast.Literal, to *types.Type, s expr.Settings) (any, error) {
	if l.Type.Equal(to) {
		return l.Value, nil
	}
	converted, err := function.Cast(expr.Literal(l.Type, l.Value), to, s)
	if err != nil {
		return nil, err
	}
	return function.Fold(converted, s)
}

// protoLiteral spells an observed metric. PySpark reads no literal of a map or a struct.
func (t *translator) protoLiteral(of *types.Type, value any) *pb.Literal {
	l := &pb.Literal{}
	switch kind := of.Kind; {
	case value == nil:
		l.LiteralType = &pb.Literal_Null{Null: protoType(of)}
	case kind == types.KindBoolean:
		l.LiteralType = &pb.Literal_Boolean{Boolean: value.(bool)}
	case kind == types.KindByte:
		l.LiteralType = &pb.Literal_Byte{Byte: int32(value.(int8))}
	case kind == types.KindShort:
		l.LiteralType = &pb.Literal_Short{Short: int32(value.(int16))}
	case kind == types.KindInt:
		l.LiteralType = &pb.Literal_Integer{Integer: value.(int32)}
	case kind == types.KindLong:
		l.LiteralType = &pb.Literal_Long{Long: value.(int64)}
	case kind == types.KindFloat:
		l.LiteralType = &pb.Literal_Float{Float: value.(float32)}
	case kind == types.KindDouble:
		l.LiteralType = &pb.Literal_Double{Double: value.(float64)}
	case kind == types.KindDecimal:
		l.LiteralType = &pb.Literal_Decimal{Decimal: &pb.DecimalLiteral{Value: decimal.Format(value.(decimal.Int128), of.Scale)}}
	case kind == types.KindString:
		l.LiteralType = &pb.Literal_String_{String_: strings.ToValidUTF8(value.(string), "\uFFFD")}
	case kind == types.KindBinary:
		l.LiteralType = &pb.Literal_Binary{Binary: []byte(value.(string))}
	case kind == types.KindDate:
		l.LiteralType = &pb.Literal_Date{Date: value.(int32)}
	case kind == types.KindTimestamp:
		l.LiteralType = &pb.Literal_Timestamp{Timestamp: value.(int64)}
	case kind == types.KindTimestampNTZ:
		l.LiteralType = &pb.Literal_TimestampNtz{TimestampNtz: value.(int64)}
	case kind == types.KindDayTime:
		l.LiteralType = &pb.Literal_DayTimeInterval{DayTimeInterval: value.(int64)}
	case kind == types.KindArray:
		elements := mapSlice(value.([]any), func(element any) *pb.Literal { return t.protoLiteral(of.Elem, element) })
		l.LiteralType = &pb.Literal_Array{Array: &pb.ArrayLiteral{ElementType: protoType(of.Elem), Elements: elements}}
	default:
		t.check(sqlerr.Unsupported("The client cannot take an observed metric of the type %s. Observe its parts, or its JSON.", of.SQL()))
	}
	return l
}
