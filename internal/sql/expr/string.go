package expr

import (
	"fmt"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/floattext"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// String spells e much as SQL would, for EXPLAIN and for messages. Timestamps are in UTC.
func (e *Expr) String() string {
	switch e.Op {
	case OpColumn:
		return e.Name
	case OpLiteral:
		return spell(e.Type, e.Value)
	case OpLambda:
		names := make([]string, len(e.Params))
		for i, param := range e.Params {
			names[i] = param.Name
		}
		return "(" + strings.Join(names, ", ") + ") -> " + e.Args[0].String()
	}
	switch name := strings.ToUpper(e.Name); {
	case e.Python != nil:
		return e.Python.Name + "(" + Join(e.Args) + ")"
	case name == "CAST" || name == "TRY_CAST":
		return fmt.Sprintf("%s(%s AS %s)", name, e.Args[0], e.Type.SQL())
	case strings.Contains(name, "AES_") && len(e.Args) > 1:
		return fmt.Sprintf("%s(%s, ...)", e.Name, e.Args[0]) // the key is a secret
	case name == "ISNULL":
		return fmt.Sprintf("(%s IS NULL)", e.Args[0])
	case name == "ISNOTNULL":
		return fmt.Sprintf("(%s IS NOT NULL)", e.Args[0])
	case name == "NOT":
		return fmt.Sprintf("(NOT %s)", e.Args[0])
	case name == "IN":
		return fmt.Sprintf("(%s IN (%s))", e.Args[0], Join(e.Args[1:]))
	case name == "WHEN":
		return SpellCase(e.Args)
	case name == "GETITEM":
		return fmt.Sprintf("%s[%s]", e.Args[0], e.Args[1])
	case name == "GETFIELD" && e.Args[0].Type.Kind == types.KindStruct:
		return e.Args[0].String() + "." + e.Args[0].Type.Fields[e.Args[1].Value.(int32)].Name
	case len(e.Args) == 2 && (name == e.Name || name == "AND" || name == "OR" || name == "DIV" || name == "LIKE"):
		return fmt.Sprintf("(%s %s %s)", e.Args[0], name, e.Args[1])
	}
	return e.Name + "(" + Join(e.Args) + ")"
}

func (a *Aggregate) String() string {
	text := Join(a.Args)
	if a.Distinct {
		text = "DISTINCT " + text
	} else if a.Name == "count" && text == "" {
		text = "*"
	}
	if text = a.Name + "(" + text + ")"; a.IgnoreNulls {
		text += " IGNORE NULLS"
	}
	if a.Filter != nil {
		text += " FILTER (WHERE " + a.Filter.String() + ")"
	}
	return text
}

// Join spells expressions with commas between them.
func Join(exprs []*Expr) string {
	parts := make([]string, len(exprs))
	for i, e := range exprs {
		parts[i] = e.String()
	}
	return strings.Join(parts, ", ")
}

// SpellCase spells a CASE from pairs of a condition and a value, and perhaps a last value for ELSE.
func SpellCase[T string | *Expr](args []T) string {
	text := []byte("CASE")
	for ; len(args) > 1; args = args[2:] {
		text = fmt.Appendf(text, " WHEN %s THEN %s", args[0], args[1])
	}
	if len(args) == 1 {
		text = fmt.Appendf(text, " ELSE %s", args[0])
	}
	return string(text) + " END"
}

func spell(t *types.Type, value any) string {
	if value == nil {
		return "NULL"
	}
	var items []*Expr
	switch t.Kind {
	case types.KindString:
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`).Replace(value.(string)) + "'"
	case types.KindBinary, types.KindVariant:
		return fmt.Sprintf("X'%X'", value)
	case types.KindFloat:
		return floattext.Format(float64(value.(float32)), 32)
	case types.KindDouble:
		return floattext.Format(value.(float64), 64)
	case types.KindDecimal:
		return decimal.Format(value.(decimal.Int128), t.Scale)
	case types.KindDate:
		return fmt.Sprintf("DATE '%s'", datetime.AppendDate(nil, value.(int32)))
	case types.KindTimestamp, types.KindTimestampNTZ:
		return fmt.Sprintf("%s '%s'", t.SQL(), datetime.AppendTimestamp(nil, value.(int64)))
	case types.KindYearMonth:
		return string(datetime.AppendUnits(nil, int64(value.(int32)), t))
	case types.KindDayTime:
		return string(datetime.AppendUnits(nil, value.(int64), t))
	case types.KindInterval:
		return fmt.Sprintf("INTERVAL '%s'", datetime.AppendInterval(nil, value.(types.CalendarInterval)))
	case types.KindArray:
		for _, item := range value.([]any) {
			items = append(items, Literal(t.Elem, item))
		}
		return "array(" + Join(items) + ")"
	case types.KindMap:
		entries := value.(types.MapValue)
		for i, key := range entries.Keys {
			items = append(items, Literal(t.Key, key), Literal(t.Elem, entries.Values[i]))
		}
		return "map(" + Join(items) + ")"
	case types.KindStruct:
		for i, item := range value.([]any) {
			items = append(items, Literal(t.Fields[i].Type, item))
		}
		return "struct(" + Join(items) + ")"
	}
	return fmt.Sprint(value)
}
