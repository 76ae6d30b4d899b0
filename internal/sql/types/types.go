// Package types describes Spark's data types.
//
// Invariant: a Type never changes once made. Plans travel between processes, so compare
// types by Kind or with Equal, never by pointer.
package types

import "slices"

// Kind is a family of types. Its comment gives the Go type of a value.
type Kind uint8

// The kinds. Their numbers are not stored anywhere.
const (
	KindNull         Kind = iota // bool, always null
	KindBoolean                  // bool
	KindByte                     // int8
	KindShort                    // int16
	KindInt                      // int32
	KindLong                     // int64
	KindFloat                    // float32
	KindDouble                   // float64
	KindDecimal                  // decimal.Int128, unscaled
	KindString                   // string
	KindBinary                   // string
	KindDate                     // int32, days since 1970-01-01
	KindTimestamp                // int64, microseconds since the epoch
	KindTimestampNTZ             // int64, microseconds of a wall clock
	KindYearMonth                // int32, months
	KindDayTime                  // int64, microseconds
	KindInterval                 // CalendarInterval
	KindVariant                  // string: the variant's metadata, then its value
	KindArray                    // []any
	KindMap                      // MapValue
	KindStruct                   // []any
)

// Unit is an end of an interval type's range, as in INTERVAL DAY TO SECOND.
type Unit uint8

// The units, largest first.
const (
	Year Unit = iota
	Month
	Day
	Hour
	Minute
	Second
)

// MaxPrecision is the most digits that a decimal holds.
const MaxPrecision = 38

// Type is a SQL type.
type Type struct {
	Kind             Kind
	Precision, Scale int     // of a decimal
	From, To         Unit    // of a year-month or day-time interval
	Key              *Type   // of a map
	Elem             *Type   // an array's elements or a map's values
	Fields           []Field // of a struct
}

// Field is a named member of a struct or of a table's schema.
type Field struct {
	Name    string
	Type    *Type
	NotNull bool // a declaration that Equal ignores
}

// CalendarInterval is a value of the kind KindInterval.
type CalendarInterval struct {
	Months, Days int32
	Micros       int64
}

// MapValue is a map outside a vector, in the order of its entries.
type MapValue struct{ Keys, Values []any }

// The types without parameters, and the widest intervals.
var (
	Null         = &Type{Kind: KindNull}
	Boolean      = &Type{Kind: KindBoolean}
	Byte         = &Type{Kind: KindByte}
	Short        = &Type{Kind: KindShort}
	Int          = &Type{Kind: KindInt}
	Long         = &Type{Kind: KindLong}
	Float        = &Type{Kind: KindFloat}
	Double       = &Type{Kind: KindDouble}
	String       = &Type{Kind: KindString}
	Binary       = &Type{Kind: KindBinary}
	Date         = &Type{Kind: KindDate}
	Timestamp    = &Type{Kind: KindTimestamp}
	TimestampNTZ = &Type{Kind: KindTimestampNTZ}
	Interval     = &Type{Kind: KindInterval}
	Variant      = &Type{Kind: KindVariant}
	YearMonth    = IntervalOf(Year, Month)
	DayTime      = IntervalOf(Day, Second)
)

// Decimal returns DECIMAL(precision, scale).
func Decimal(precision, scale int) *Type {
	return &Type{Kind: KindDecimal, Precision: precision, Scale: scale}
}

// IntervalOf returns INTERVAL from TO to.
func IntervalOf(from, to Unit) *Type {
	if from <= Month {
		return &Type{Kind: KindYearMonth, From: from, To: to}
	}
	return &Type{Kind: KindDayTime, From: from, To: to}
}

// Array returns ARRAY<elem>.
func Array(elem *Type) *Type { return &Type{Kind: KindArray, Elem: elem} }

// Map returns MAP<key, value>.
func Map(key, value *Type) *Type { return &Type{Kind: KindMap, Key: key, Elem: value} }

// Struct returns STRUCT<fields>.
func Struct(fields ...Field) *Type { return &Type{Kind: KindStruct, Fields: fields} }

// IsIntegral reports whether t is TINYINT, SMALLINT, INT or BIGINT.
func (t *Type) IsIntegral() bool { return t.Kind >= KindByte && t.Kind <= KindLong }

// IsNumeric reports whether t is integral, floating or decimal.
func (t *Type) IsNumeric() bool { return t.Kind >= KindByte && t.Kind <= KindDecimal }

// IsTimestamp reports whether t is a timestamp, with or without a zone.
func (t *Type) IsTimestamp() bool { return t.Kind == KindTimestamp || t.Kind == KindTimestampNTZ }

// IsNested reports whether t is an array, a map or a struct.
func (t *Type) IsNested() bool { return t.Kind >= KindArray }

// Children returns the types directly inside t: the element, the key and value, or the fields.
func (t *Type) Children() []*Type {
	switch t.Kind {
	case KindArray:
		return []*Type{t.Elem}
	case KindMap:
		return []*Type{t.Key, t.Elem}
	}
	return OfFields(t.Fields)
}

// Contains reports whether t, or any type inside it, is of the kind.
func (t *Type) Contains(kind Kind) bool {
	return t.Kind == kind || slices.ContainsFunc(t.Children(), func(c *Type) bool { return c.Contains(kind) })
}

// Equal reports whether t and u are the same type, field names included.
func (t *Type) Equal(u *Type) bool {
	return t == u || t.Kind == u.Kind && t.Precision == u.Precision && t.Scale == u.Scale &&
		t.From == u.From && t.To == u.To &&
		slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool { return a.Name == b.Name }) &&
		slices.EqualFunc(t.Children(), u.Children(), (*Type).Equal)
}

// OfFields returns the type of each field.
func OfFields(fields []Field) []*Type {
	var out []*Type
	for _, f := range fields {
		out = append(out, f.Type)
	}
	return out
}
