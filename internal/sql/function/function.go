// Package function is the catalogue of built-in functions, operators and casts. It checks calls
// at plan time and compiles them on executors.
//
// Invariant: what Bind returns, Compile can run, in any process that has the same settings.
package function

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/spelling"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/cast"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// The types that callers share with the kernels.
type (
	Func        = kernel.Func
	Kind        = kernel.Kind
	Context     = kernel.Context
	Evaluator   = kernel.Evaluator
	Accumulator = kernel.Accumulator
)

// The kinds of function.
const (
	Scalar     = kernel.Scalar
	Aggregate  = kernel.Aggregate
	WindowOnly = kernel.WindowOnly
	Generator  = kernel.Generator
)

// SettingsFrom reads the settings on which the meaning of expressions depends.
func SettingsFrom(c conf.Conf) (expr.Settings, error) {
	s := expr.Settings{
		ANSI: conf.ANSI.Get(c), TimeZone: conf.SessionTimeZone.Get(c), LastKeyWins: conf.MapKeyPolicy.Get(c) == "LAST_WIN",
		CorruptColumn: conf.CorruptRecordColumn.Get(c), KeepJSONNulls: !conf.JSONIgnoreNullFields.Get(c),
		LegacyPatterns: conf.TimeParserPolicy.Get(c) == "LEGACY",
	}
	if s.TimeZone == "" {
		s.TimeZone = datetime.SystemZone()
	}
	_, err := datetime.LoadZone(s.TimeZone)
	return s, err
}

// Lookup finds a function by its name or an alias, in any letter case.
func Lookup(name string) (*Func, bool) {
	f := catalog[strings.ToLower(name)]
	return f, f != nil && (f.Doc != "" || f.Name == "getfield" || f.Name == "getitem") // others are only for rewrites
}

// All returns the functions that users see, in the order of their names.
func All() []*Func {
	var all []*Func
	for _, name := range slices.Sorted(maps.Keys(catalog)) {
		if f := catalog[name]; f.Name == name && f.Doc != "" {
			all = append(all, f)
		}
	}
	return all
}

func find(name string) (*Func, error) {
	if f, ok := Lookup(name); ok {
		return f, nil
	}
	var names []string
	for other, f := range catalog {
		if f.Doc != "" {
			names = append(names, other)
		}
	}
	slices.Sort(names)
	advice := "SHOW FUNCTIONS lists them."
	if nearest := spelling.Nearest(name, names, 3); len(nearest) > 0 {
		advice = "Did you mean `" + strings.Join(nearest, "`, `") + "`?"
	}
	return nil, sqlerr.New("UNRESOLVED_ROUTINE", "There is no function `%s`. %s", name, advice)
}

// Bind checks a call and coerces its arguments. The result may be a call of another function, or no call.
func Bind(name string, args []*expr.Expr, s expr.Settings) (*expr.Expr, error) {
	f, err := find(name)
	if err != nil {
		return nil, err
	}
	return catalog.Bind(f, args, s)
}

// BindAggregate is Bind for an aggregate, or a function that needs OVER. count(*) has no arguments.
func BindAggregate(call expr.Aggregate, s expr.Settings) (*expr.Aggregate, error) {
	e, err := Bind(call.Name, call.Args, s)
	if err != nil {
		return nil, sqlerr.At(err, call.Pos)
	}
	call.Name, call.Args, call.Type = e.Name, e.Args, e.Type
	return &call, nil
}

// LambdaParams returns the types of the arity parameters of the lambda at a position.
// Arguments that are not bound yet are nil.
func LambdaParams(name string, args []*expr.Expr, position, arity int) ([]*types.Type, error) {
	f, err := find(name)
	if err != nil {
		return nil, err
	}
	return f.LambdaParams(args, position, arity)
}

// Cast is CAST(e AS to).
func Cast(e *expr.Expr, to *types.Type, s expr.Settings) (*expr.Expr, error) {
	return catalog.Bind(catalog["cast_like"], []*expr.Expr{e, expr.Literal(to, nil)}, s)
}

// TryCast is TRY_CAST(e AS to), which is the same in both modes.
func TryCast(e *expr.Expr, to *types.Type) (*expr.Expr, error) {
	if err := cast.Check(e, to, true); err != nil {
		return nil, err
	}
	return kernel.Convert("try_cast", e, to), nil
}

// StoreCast converts e for a column that INSERT fills. A value that does not fit is an error in both modes.
func StoreCast(e *expr.Expr, to *types.Type) (*expr.Expr, error) {
	if !cast.Storable(e.Type, to) {
		return nil, sqlerr.New("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
			"Cannot store %s, which is %s, in a column of %s. Add a CAST.", e, e.Type.SQL(), to.SQL())
	}
	return kernel.Convert("store_cast", e, to), nil
}

// CommonType returns the type to which UNION and VALUES widen.
func CommonType(ts []*types.Type, s expr.Settings) (*types.Type, bool) {
	return kernel.CommonType(ts, s.ANSI)
}

// Deterministic reports whether equal rows of a batch give equal values.
func Deterministic(e *expr.Expr) bool { return !catalog.Varies(e, kernel.PerRow) }

// CanFail reports whether some row might make e fail.
func CanFail(e *expr.Expr, s expr.Settings) bool { return catalog.CanFail(e, s) }

// Foldable reports whether e has one value for all rows and all time.
func Foldable(e *expr.Expr) bool { return catalog.Foldable(e) }

// Fold evaluates an expression that is Foldable.
func Fold(e *expr.Expr, s expr.Settings) (any, error) { return catalog.Fold(e, s) }

// Compile prepares e for batches that have the input's columns.
func Compile(e *expr.Expr, input []expr.Column, ctx *Context) (Evaluator, error) {
	return catalog.Compile(e, input, ctx)
}

// NewAccumulator starts a bound aggregate. DISTINCT and FILTER are left to the caller.
func NewAccumulator(call *expr.Aggregate, ctx *Context) (Accumulator, error) {
	e := expr.Call(call.Name, call.Type, call.Args...)
	e.Pos = call.Pos
	c, maker, err := catalog.NewCall(e, nil, ctx)
	if err != nil {
		return nil, err
	}
	if maker.Accumulate == nil {
		return nil, fmt.Errorf("%s is not an aggregate", call.Name)
	}
	c.IgnoreNulls = call.IgnoreNulls
	return maker.Accumulate(c), nil
}

// StateType returns the type of a bound aggregate's State. Checkpoints store values of it.
func StateType(call *expr.Aggregate) *types.Type {
	a, err := NewAccumulator(call, &Context{})
	if err != nil {
		panic(err)
	}
	return a.State().Type
}

// Text returns each row of v as CAST(v AS STRING) has it, with the same nulls.
func Text(v *vector.Vector, s expr.Settings) (*vector.Vector, error) {
	input := expr.Column{ID: 1, Type: v.Type}
	eval, err := Compile(kernel.Convert("cast", input.Ref(), types.String), []expr.Column{input}, &Context{Settings: s})
	if err != nil {
		return nil, err
	}
	return eval(&vector.Batch{Rows: v.Len(), Columns: []*vector.Vector{v}})
}
