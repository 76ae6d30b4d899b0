package kernel

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// WithChildren returns a type like t around other inner types.
func WithChildren(t *types.Type, children []*types.Type) *types.Type {
	switch t.Kind {
	case types.KindArray:
		return types.Array(children[0])
	case types.KindMap:
		return types.Map(children[0], children[1])
	}
	fields := make([]types.Field, len(children))
	for i, child := range children {
		fields[i] = types.Field{Name: t.Fields[i].Name, Type: child}
	}
	return types.Struct(fields...)
}

// IsDatetime reports whether t is a date or a timestamp.
func IsDatetime(t *types.Type) bool { return t.Kind == types.KindDate || t.IsTimestamp() }

// IsFloating reports whether t is FLOAT or DOUBLE.
func IsFloating(t *types.Type) bool { return t.Kind == types.KindFloat || t.Kind == types.KindDouble }

// IsUnits reports whether t is a year-month or a day-time interval.
func IsUnits(t *types.Type) bool { return t.Kind == types.KindYearMonth || t.Kind == types.KindDayTime }

// IsInterval reports whether t is any interval.
func IsInterval(t *types.Type) bool { return IsUnits(t) || t.Kind == types.KindInterval }

// IsAtomic reports whether t has values that are neither nested nor calendar intervals.
func IsAtomic(t *types.Type) bool {
	return t.Kind != types.KindNull && t.Kind != types.KindInterval && !t.IsNested()
}

// Orderable reports whether values of t can be sorted.
func Orderable(t *types.Type) bool { return Comparable(t) && !t.Contains(types.KindInterval) }

// Comparable reports whether values of t can be tested for equality.
func Comparable(t *types.Type) bool {
	return !t.Contains(types.KindMap) && !t.Contains(types.KindVariant)
}

var decimalsFor = map[types.Kind]*types.Type{
	types.KindByte: types.Decimal(3, 0), types.KindShort: types.Decimal(5, 0), types.KindInt: types.Decimal(10, 0),
	types.KindLong: types.Decimal(20, 0), types.KindFloat: types.Decimal(14, 7), types.KindDouble: types.Decimal(30, 15),
}

// DecimalFor returns the decimal type that stands for a numeric type.
func DecimalFor(t *types.Type) *types.Type {
	if t.Kind == types.KindDecimal {
		return t
	}
	return decimalsFor[t.Kind]
}

// TypeBeside returns the type that e counts as beside another: next to a decimal, a whole
// literal has only the digits that it needs.
func TypeBeside(e *expr.Expr, other *types.Type) *types.Type {
	if n, ok := WholeValue(e); ok && other.Kind == types.KindDecimal && e.Type.Kind != types.KindByte {
		return types.Decimal(decimal.FromInt64(n).Digits(), 0)
	}
	return e.Type
}

// WholeValue returns the value of an integral literal that is not null.
func WholeValue(e *expr.Expr) (int64, bool) {
	switch v := e.Value.(type) {
	case int8:
		return int64(v), true
	case int16:
		return int64(v), true
	case int32:
		return int64(v), e.Type.IsIntegral()
	case int64:
		return v, e.Type.IsIntegral()
	}
	return 0, false
}

func castsImplicitly(from, to *types.Type, ansi bool) bool {
	switch {
	case from.Kind == to.Kind || from.Kind == types.KindNull:
		return true
	case from.Kind == types.KindString:
		return to.IsNumeric() || IsDatetime(to) || to.Kind == types.KindBinary || ansi && to.Kind == types.KindBoolean
	case to.Kind == types.KindString:
		return IsAtomic(from)
	}
	return from.IsNumeric() && to.IsNumeric() || IsDatetime(from) && IsDatetime(to)
}

// CommonType returns the type to which CASE, UNION and VALUES widen.
func CommonType(ts []*types.Type, ansi bool) (*types.Type, bool) { return commonType(ts, ansi, true) }

func commonType(ts []*types.Type, ansi, promoteStrings bool) (*types.Type, bool) {
	common := types.Null
	if i := slices.IndexFunc(ts, func(t *types.Type) bool { return t.Contains(types.KindString) }); i >= 0 && !ansi {
		common = ts[i] // a string joins types that do not join each other
	}
	for _, t := range ts {
		if common = Wider(common, t, ansi, promoteStrings); common == nil {
			return nil, false
		}
	}
	return common, true
}

// Wider returns the narrowest type that holds both a and b, or nil.
func Wider(a, b *types.Type, ansi, promoteStrings bool) *types.Type {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Equal(b) || a.Kind == types.KindNull:
		return b
	case a.IsNumeric() && b.IsNumeric():
		return widerNumber(a, b, ansi)
	case IsDatetime(a) && IsDatetime(b):
		if a.Kind == types.KindDate {
			return b
		}
		return types.Timestamp
	case a.Kind == b.Kind && IsUnits(a):
		return types.IntervalOf(min(a.From, b.From), max(a.To, b.To))
	case a.Kind == b.Kind:
		return widerNested(a, b, ansi, promoteStrings)
	case promoteStrings && a.Kind == types.KindString:
		return besideString(b, ansi)
	case promoteStrings && b.Kind == types.KindString:
		return besideString(a, ansi)
	}
	return nil
}

func widerNumber(a, b *types.Type, ansi bool) *types.Type {
	switch {
	case b.Kind == types.KindDecimal && IsFloating(a), b.Kind == types.KindFloat && ansi:
		return types.Double
	case b.Kind != types.KindDecimal:
		return b
	}
	a = DecimalFor(a)
	whole, scale := max(a.Precision-a.Scale, b.Precision-b.Scale), max(a.Scale, b.Scale)
	scale = min(scale, types.MaxPrecision-whole)
	return types.Decimal(whole+scale, scale)
}

func besideString(t *types.Type, ansi bool) *types.Type {
	switch {
	case !IsAtomic(t), ansi && IsUnits(t), !ansi && (t.Kind == types.KindBoolean || t.Kind == types.KindBinary):
		return nil
	case !ansi:
		return types.String
	case t.IsIntegral():
		return types.Long
	case t.IsNumeric():
		return types.Double
	}
	return t
}

func widerNested(a, b *types.Type, ansi, promoteStrings bool) *types.Type {
	if !slices.EqualFunc(a.Fields, b.Fields, func(x, y types.Field) bool { return strings.EqualFold(x.Name, y.Name) }) {
		return nil
	}
	children := a.Children()
	for i, other := range b.Children() {
		if children[i] = Wider(children[i], other, ansi, promoteStrings); children[i] == nil {
			return nil
		}
	}
	return WithChildren(a, children)
}

// ByPosition gives t the field names of like, for where only positions count.
func ByPosition(t, like *types.Type) *types.Type {
	children, others := t.Children(), like.Children()
	if !t.IsNested() || t.Kind != like.Kind || len(children) != len(others) {
		return t
	}
	for i := range children {
		children[i] = ByPosition(children[i], others[i])
	}
	return WithChildren(like, children)
}
