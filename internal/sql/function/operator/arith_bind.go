// Package operator holds SQL's operators and conditional expressions.
//
// Invariant: a branch is computed only for the rows that reach it, unless nobody could tell.
package operator

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Funcs holds the operators and conditionals.
var Funcs = slices.Concat(arithmeticFuncs, bitFuncs, comparisonFuncs, conditionalFuncs, miscFuncs)

var arithmeticFuncs = []*kernel.Func{
	kernel.Define("+(a + b)", "Adds numbers or intervals, or moves a date or timestamp.", "1 + 2 => 3", arithmetic(add).Then(bindAdd)),
	kernel.Define("-(a - b)", "Subtracts. Two dates or timestamps give an interval.", "DATE'2024-03-01' - DATE'2024-02-01' => INTERVAL '29' DAY",
		arithmetic(subtract).Then(bindSubtract)),
	kernel.Define("*(a * b)", "Multiplies a number or an interval.", "1.5 * 3 => 4.5", arithmetic(multiply).Then(bindMultiply)),
	kernel.Define("/(a / b)", "Divides, keeping the fraction.", "7 / 2 => 3.5", arithmetic(divide).Then(bindDivide)),
	kernel.Define("div(a div b)", "Divides and drops the fraction.", "7 div 2 => 3", arithmetic(quotient).Then(bindQuotient)),
	kernel.Define("%|mod(a % b)", "The remainder, with the sign of a.", "-7 % 3 => -1", arithmetic(remainder).Then(remainder.bind)),
	kernel.Define("pmod(a, b)", "The remainder, made positive.", "pmod(-7, 3) => 2", arithmetic(modulus).Then(modulus.bind)),
	kernel.Define("try_add(a, b)", "a + b, or null on overflow.", "try_add(2147483647, 1) => NULL", lenient("+")),
	kernel.Define("try_subtract(a, b)", "a - b, or null on overflow.", "try_subtract(3, 1) => 2", lenient("-")),
	kernel.Define("try_multiply(a, b)", "a * b, or null on overflow.", "try_multiply(65536, 65536) => NULL", lenient("*")),
	kernel.Define("try_divide(a, b)", "a / b, or null where b is zero.", "try_divide(1, 0) => NULL", lenient("/")),
	kernel.Define("try_mod(a, b)", "a % b, or null where b is zero.", "try_mod(1, 0) => NULL", lenient("%")),
	kernel.Define("negative(x)", "The opposite of a number or interval, as -x is.", "negative(2) => -2",
		append(signed(negate(false)), kernel.On("interval -> $0", kernel.Map1(negateInterval)))...),
	kernel.Define("abs(x)", "The magnitude of a number or interval.", "abs(-1.5) => 1.5", signed(negate(true))...),
	kernel.Define("positive(x)", "Its argument, as +x is.", "positive(2) => 2",
		append(signed(kernel.Relabel), kernel.On("interval -> $0", kernel.Relabel))...),
	kernel.Internal("multiply_interval", scaleInterval(multiply)...),
	kernel.Internal("divide_interval", scaleInterval(divide)...),
}

// lenient also gives null for an operand that its implicit cast refuses.
func lenient(operator string) *kernel.Overload {
	return kernel.Rewrite("any, any", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		return expr.MapArgs(kernel.Try(b.Call(operator, a...)), func(arg *expr.Expr) *expr.Expr {
			if b.ANSI && arg.IsCall("cast") && !slices.Contains(a, arg) {
				return kernel.Try(arg)
			}
			return arg
		})
	})
}

func signed(m kernel.Maker) []*kernel.Overload {
	return []*kernel.Overload{kernel.On("numeric -> $0", m), kernel.On("ym -> $0", m), kernel.On("dt -> $0", m)}
}

// operation is an arithmetic operator.
type operation uint8

const (
	add operation = iota
	subtract
	multiply
	divide
	quotient
	remainder
	modulus
)

func arithmetic(op operation) *kernel.Overload {
	return kernel.On("any, any", kernel.Maker{Run: op.run, NeverAborts: true, Cheap: op <= multiply, Fails: func(e *expr.Expr, s expr.Settings) bool {
		switch t := e.Type; {
		case op >= divide && t.Kind != types.KindDecimal && isSafeDivisor(e.Args[1]):
			return false
		case op <= multiply && (kernel.IsFloating(t) || t.Kind == types.KindDecimal && t.Precision < types.MaxPrecision):
			return false
		}
		return s.ANSI || kernel.IsInterval(e.Args[0].Type)
	}})
}

func isSafeDivisor(e *expr.Expr) bool {
	n, _ := kernel.WholeValue(e)
	f, _ := e.Value.(float64)
	return n > 0 || f > 0
}

func isText(t *types.Type) bool { return t.Kind == types.KindString }
func isVoid(t *types.Type) bool { return t.Kind == types.KindNull }

func bindAdd(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	l, r := a[0], a[1]
	if kernel.IsInterval(l.Type) && !kernel.IsInterval(r.Type) || kernel.IsDatetime(r.Type) && !kernel.IsDatetime(l.Type) {
		l, r = r, l
	}
	switch {
	case movable(l.Type, r.Type):
		return move(b, l, r)
	case kernel.IsDatetime(l.Type) && isVoid(r.Type):
		return move(b, l, b.Cast(r, types.DayTime))
	case l.Type.Kind == types.KindDate && !isText(r.Type):
		return b.Call("date_add", l, r)
	}
	return add.bind(b, a)
}

func movable(start, by *types.Type) bool {
	return kernel.IsInterval(by) && (kernel.IsDatetime(start) || isText(start) && by.Kind != types.KindYearMonth)
}

// move adds an interval to a date, a timestamp or a string that spells one.
func move(b *kernel.Binder, start, by *expr.Expr) *expr.Expr {
	switch t := by.Type; {
	case isText(start.Type):
		return b.Cast(b.Call("add_interval", b.Cast(start, types.Timestamp), by), types.String)
	case start.Type.Kind == types.KindDate && t.Kind == types.KindDayTime && t.To != types.Day:
		start = b.Cast(start, types.Timestamp)
	}
	return b.Call("add_interval", start, by)
}

func bindSubtract(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	switch l, r := a[0].Type, a[1].Type; {
	case movable(l, r):
		return move(b, a[0], b.Call("negative", a[1]))
	case !b.ANSI && (isText(r) || isText(l) && r.IsTimestamp()):
	case l.IsTimestamp() || r.IsTimestamp():
		if t := kernel.Wider(l, r, true, true); t != nil {
			if l.Kind == types.KindTimestampNTZ || r.Kind == types.KindTimestampNTZ {
				t = types.TimestampNTZ
			}
			return b.Call("subtract_times", b.Cast(a[0], t), b.Cast(a[1], t))
		}
	case r.Kind == types.KindDate:
		return b.Cast(b.Call("datediff", a...), types.IntervalOf(types.Day, types.Day))
	case l.Kind == types.KindDate && (isText(r) || isVoid(r)):
		return b.Call("-", a[0], b.Cast(a[1], types.Date))
	case l.Kind == types.KindDate:
		return b.Call("date_sub", a...)
	}
	return subtract.bind(b, a)
}

func bindMultiply(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	switch {
	case kernel.IsInterval(a[0].Type):
		return b.Call("multiply_interval", a...)
	case kernel.IsInterval(a[1].Type):
		return b.Call("multiply_interval", a[1], a[0])
	}
	return multiply.bind(b, a)
}

func bindDivide(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if kernel.IsInterval(a[0].Type) {
		return b.Call("divide_interval", a...)
	}
	return divide.bind(b, a)
}

func bindQuotient(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if e := quotient.bind(b, a); !kernel.IsFloating(e.Type) {
		return b.Result(types.Long, e.Args...)
	}
	return b.Mismatch("BINARY_OP_WRONG_TYPE", "div takes whole numbers, decimals or intervals, not %s", b.Types())
}

func (op operation) bind(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	l, r := kernel.TypeBeside(a[0], a[1].Type), kernel.TypeBeside(a[1], a[0].Type)
	if !b.ANSI && isText(l) {
		a[0], l = b.Cast(a[0], types.Double), types.Double
	}
	if !b.ANSI && isText(r) {
		a[1], r = b.Cast(a[1], types.Double), types.Double
	}
	t := kernel.Wider(l, r, b.ANSI, true)
	switch {
	case t == nil:
		return b.Mismatch("BINARY_OP_DIFF_TYPES", "the operands have types that do not mix: %s", b.Types())
	case kernel.IsInterval(t) && (op <= subtract || op == quotient && kernel.IsUnits(t)):
	case t.Kind == types.KindDecimal:
		if isVoid(l) || isVoid(r) {
			l, r = t, t
		}
		l, r = kernel.DecimalFor(l), kernel.DecimalFor(r)
		return b.Result(op.decimalType(l, r), b.Cast(a[0], l), b.Cast(a[1], r))
	case op == quotient && (t.IsIntegral() || isVoid(t)):
		t = types.Long
	case isVoid(t) || op == divide && t.IsNumeric():
		if isText(l) || isText(r) {
			a[0], a[1] = b.Cast(a[0], t), b.Cast(a[1], t)
		}
		t = types.Double
	case !t.IsNumeric():
		return b.Mismatch("BINARY_OP_WRONG_TYPE", "the operands must be numbers, not %s", b.Types())
	}
	return b.Result(t, b.Cast(a[0], t), b.Cast(a[1], t))
}

// minAdjustedScale is how many digits after the point survive when a result needs more than 38.
const minAdjustedScale = 6

func (op operation) decimalType(l, r *types.Type) *types.Type {
	lWhole, rWhole := l.Precision-l.Scale, r.Precision-r.Scale
	whole, scale := min(lWhole, rWhole), max(l.Scale, r.Scale)
	switch op {
	case add, subtract:
		whole = max(lWhole, rWhole) + 1
	case multiply:
		whole, scale = lWhole+rWhole+1, l.Scale+r.Scale
	case divide:
		whole, scale = lWhole+r.Scale, max(minAdjustedScale, l.Scale+r.Precision+1)
	}
	if whole+scale > types.MaxPrecision {
		return types.Decimal(types.MaxPrecision, max(types.MaxPrecision-whole, min(scale, minAdjustedScale)))
	}
	return types.Decimal(whole+scale, scale)
}
