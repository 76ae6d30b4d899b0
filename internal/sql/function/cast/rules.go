// Package cast converts values between types, as CAST does.
//
// Invariant: Vector handles every pair of types that Check lets through, in either mode.
package cast

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Funcs holds the casts, and the functions that are named after a type.
var Funcs = []*kernel.Func{
	kernel.Define("cast(expr AS type)", "Converts a value. One that does not fit is an error, or without ANSI mode null or wrapped around.",
		"CAST('12' AS INT) => 12",
		kernel.On("any -> $0", kernel.Maker{Run: run, Fails: canFail, NeverAborts: true, Cheap: true})),
	kernel.Define("try_cast(expr AS type)", "Converts a value, or gives null.", "try_cast('x' AS INT) => NULL"),
	kernel.Internal("cast_like", kernel.Rewrite("any, any", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { return Checked(b, a[0], a[1].Type) })),
	kernel.Internal("store_cast", kernel.On("any", kernel.Failing(func(c *kernel.Call) *vector.Vector { c.Checked = true; return run(c) }))),
	named("boolean", types.Boolean, "'yes'", "true"), named("tinyint", types.Byte, "'7'", "7"),
	named("smallint", types.Short, "'7'", "7"), named("int", types.Int, "7.9", "7"), named("bigint", types.Long, "'7'", "7"),
	named("float", types.Float, "7", "7.0"), named("double", types.Double, "'1e3'", "1000.0"),
	named("decimal", types.Decimal(10, 0), "7.5", "8"), named("string", types.String, "array(1)", "[1]"),
	named("binary", types.Binary, "'a'", "a"), named("date", types.Date, "'2024-3-9'", "2024-03-09"),
	named("timestamp", types.Timestamp, "0", "1970-01-01 00:00:00"),
}

func run(c *kernel.Call) *vector.Vector { return Vector(c, c.Args[0], c.Type) }

func named(name string, to *types.Type, arg, want string) *kernel.Func {
	return kernel.Define(name+"(expr)", "Casts to "+to.SQL()+".", name+"("+arg+") => "+want,
		kernel.Rewrite("any", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { return Checked(b, a[0], to) }))
}

// Checked casts e as a user's CAST does.
func Checked(b *kernel.Binder, e *expr.Expr, to *types.Type) *expr.Expr {
	if err := Check(e, to, b.ANSI); err != nil {
		return b.Fail(err)
	}
	if word, ok := e.Value.(string); ok && e.Type.Kind == types.KindString && kernel.IsDatetime(to) {
		e = cmp.Or(namedTime(b, word, to), e)
	}
	return b.Cast(e, to)
}

// namedTime returns the time that a word such as today stands for in a literal, or nil.
func namedTime(b *kernel.Binder, word string, to *types.Type) *expr.Expr {
	switch word = strings.ToLower(strings.TrimSpace(word)); word {
	case "epoch":
		if to.Kind == types.KindTimestamp {
			return expr.Literal(to, int64(0))
		}
		return expr.Literal(types.Date, int32(0))
	case "now":
		return b.Call("now")
	case "yesterday", "today", "tomorrow":
		return b.Call("date_add", b.Call("current_date"), kernel.Int(slices.Index([]string{"yesterday", "today", "tomorrow"}, word)-1))
	}
	return nil
}

// Check says why e cannot be cast, if it cannot.
func Check(e *expr.Expr, to *types.Type, ansi bool) error {
	if allowed(e.Type, to, ansi) {
		return nil
	}
	class, advice := "CAST_WITHOUT_SUGGESTION", ""
	switch {
	case e.Type.Kind == types.KindDate && to.IsNumeric():
		class, advice = "CAST_WITH_FUNC_SUGGESTION", " Use unix_date."
	case e.Type.IsNumeric() && to.Kind == types.KindDate:
		class, advice = "CAST_WITH_FUNC_SUGGESTION", " Use date_from_unix_date."
	case allowed(e.Type, to, false):
		class, advice = "CAST_WITH_CONF_SUGGESTION", " It needs spark.sql.ansi.enabled=false."
	}
	return sqlerr.New("DATATYPE_MISMATCH."+class, "Cannot cast %s from %s to %s.%s", e, e.Type.SQL(), to.SQL(), advice)
}

func allowed(from, to *types.Type, ansi bool) bool {
	exact := func(t *types.Type) bool { return t.IsIntegral() || t.Kind == types.KindDecimal }
	switch f, t := from.Kind, to.Kind; {
	case f == types.KindNull || t == types.KindString:
		return true
	case f == types.KindVariant || t == types.KindVariant:
		return allowedVariant(from, to)
	case f == t:
		return slices.EqualFunc(from.Children(), to.Children(), func(a, b *types.Type) bool { return allowed(a, b, ansi) })
	case f == types.KindString:
		return !to.IsNested() && t != types.KindNull
	case t == types.KindBinary:
		return !ansi && from.IsIntegral()
	case kernel.IsDatetime(from) && kernel.IsDatetime(to), kernel.IsUnits(from) && exact(to), exact(from) && kernel.IsUnits(to):
		return true
	case from.IsNumeric():
		return to.IsNumeric() || t == types.KindBoolean || t == types.KindTimestamp
	case f == types.KindBoolean:
		return to.IsNumeric() || !ansi && t == types.KindTimestamp
	case f == types.KindTimestamp:
		return to.IsNumeric() || !ansi && t == types.KindBoolean
	}
	return from.Kind == types.KindDate && !ansi && (to.IsNumeric() || to.Kind == types.KindBoolean)
}

// Storable reports whether INSERT may put values of one type into a column of another.
func Storable(from, to *types.Type) bool {
	switch {
	case from.Kind == to.Kind:
		return slices.EqualFunc(from.Children(), to.Children(), Storable)
	case to.Kind == types.KindString:
		return !from.IsNested()
	}
	return from.Kind == types.KindNull || from.IsNumeric() && to.IsNumeric() || kernel.IsDatetime(from) && kernel.IsDatetime(to)
}

func canFail(e *expr.Expr, s expr.Settings) bool {
	from, to := e.Args[0].Type, e.Type
	return !lossless(from, to) && (s.ANSI || from.Contains(types.KindVariant) || to.IsNested() || kernel.IsUnits(from) || kernel.IsUnits(to))
}

// lossless reports whether every value of one type has a value in the other.
func lossless(from, to *types.Type) bool {
	switch {
	case from.Kind == types.KindNull || to.Kind == types.KindString || kernel.IsDatetime(from) && kernel.IsDatetime(to):
		return true
	case to.Kind == types.KindDecimal && (from.IsIntegral() || from.Kind == types.KindDecimal):
		from = kernel.DecimalFor(from)
		return to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case from.Kind == to.Kind:
		return slices.EqualFunc(from.Children(), to.Children(), lossless)
	}
	return from.IsNumeric() && kernel.IsFloating(to) || from.IsIntegral() && to.IsIntegral() && to.Kind > from.Kind
}
