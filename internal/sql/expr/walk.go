package expr

import (
	"encoding/gob"
	"maps"
	"math"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Gob carries a literal's value only if it knows the value's type by name.
func init() {
	gob.Register(decimal.Int128{})
	gob.Register(types.CalendarInterval{})
	gob.Register(types.MapValue{})
	gob.Register([]any{})
}

// Call returns a call that is already checked and coerced.
func Call(name string, t *types.Type, args ...*Expr) *Expr {
	return &Expr{Op: OpCall, Type: t, Name: name, Args: args}
}

// IsCall reports whether e calls the named function.
func (e *Expr) IsCall(name string) bool { return e.Op == OpCall && e.Name == name }

// Walk visits e and, wherever visit returns true, the arguments below.
func Walk(e *Expr, visit func(*Expr) bool) {
	if visit(e) {
		for _, arg := range e.Args {
			Walk(arg, visit)
		}
	}
}

// Any reports whether e, or any expression inside it, passes the test.
func Any(e *Expr, test func(*Expr) bool) bool {
	return test(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return Any(arg, test) })
}

// MapArgs returns e with each argument changed, or e itself if none changes.
func MapArgs(e *Expr, change func(*Expr) *Expr) *Expr {
	out := e
	for i, arg := range e.Args {
		if changed := change(arg); changed != arg {
			if out == e {
				clone := *e
				clone.Args, out = slices.Clone(e.Args), &clone
			}
			out.Args[i] = changed
		}
	}
	return out
}

// Transform rewrites e from the leaves up. change returns its argument to keep it.
func Transform(e *Expr, change func(*Expr) *Expr) *Expr {
	return change(MapArgs(e, func(arg *Expr) *Expr { return Transform(arg, change) }))
}

// Columns returns the columns that the expressions read, once each and in order of first use.
// Parameters of lambdas inside them do not count.
func Columns(exprs ...*Expr) []ColumnID {
	var out []ColumnID
	seen := map[ColumnID]bool{}
	for _, e := range exprs {
		Walk(e, func(e *Expr) bool {
			for _, param := range e.Params {
				seen[param.ID] = true
			}
			if e.Op == OpColumn && !seen[e.Column] {
				seen[e.Column], out = true, append(out, e.Column)
			}
			return true
		})
	}
	return out
}

// Equal reports whether a and b compute the same thing in the same way. Places in the script,
// and the names of columns and parameters, do not count. Either may be nil.
func Equal(a, b *Expr) bool { return equal(a, b, nil) }

// equal reads a's lambda parameters as the ones of b that renamed gives.
func equal(a, b *Expr, renamed map[ColumnID]ColumnID) bool {
	if a == nil || b == nil || a == b && renamed == nil {
		return a == b
	}
	if a.Op != b.Op || len(a.Params) != len(b.Params) {
		return false
	}
	switch a.Op {
	case OpColumn:
		if param, ok := renamed[a.Column]; ok {
			return param == b.Column
		}
		return a.Column == b.Column && !slices.Contains(slices.Collect(maps.Values(renamed)), b.Column)
	case OpLiteral:
		return a.Type.Equal(b.Type) && sameValue(a.Value, b.Value)
	case OpCall:
		if a.Name != b.Name || !a.Type.Equal(b.Type) {
			return false
		}
		if f, g := a.Python, b.Python; f != nil && (f.ID != g.ID || f.Deterministic != g.Deterministic || !slices.Equal(f.Keywords, g.Keywords)) {
			return false
		}
	case OpLambda:
		if renamed == nil {
			renamed = map[ColumnID]ColumnID{}
		}
		for i, param := range a.Params {
			renamed[param.ID] = b.Params[i].ID
		}
	}
	return slices.EqualFunc(a.Args, b.Args, func(x, y *Expr) bool { return equal(x, y, renamed) })
}

func sameValue(a, b any) bool {
	switch x := a.(type) {
	case float64:
		y, ok := b.(float64)
		return ok && math.Float64bits(x) == math.Float64bits(y)
	case float32:
		y, ok := b.(float32)
		return ok && math.Float32bits(x) == math.Float32bits(y)
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, sameValue)
	case types.MapValue:
		y, ok := b.(types.MapValue)
		return ok && sameValue(x.Keys, y.Keys) && sameValue(x.Values, y.Values)
	}
	return a == b
}

// Equal reports whether a and b are the same call.
func (a *Aggregate) Equal(b *Aggregate) bool {
	return a.Name == b.Name && a.Distinct == b.Distinct && a.IgnoreNulls == b.IgnoreNulls &&
		Equal(a.Filter, b.Filter) && slices.EqualFunc(a.Args, b.Args, Equal)
}
