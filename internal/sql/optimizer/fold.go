package optimizer

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// fold computes the constants in e, and reads fields straight from the structs that e builds.
func (o optimizer) fold(e *expr.Expr) *expr.Expr {
	return expr.Transform(e, func(e *expr.Expr) *expr.Expr {
		if e.Op != expr.OpCall {
			return e
		}
		varies := func(arg *expr.Expr) bool { return arg.Op == expr.OpColumn || arg.Op == expr.OpCall }
		if !slices.ContainsFunc(e.Args, varies) && function.Foldable(e) {
			if value, err := function.Fold(e, o.settings); err == nil {
				return expr.Literal(e.Type, value)
			}
		}
		switch e.Name {
		case "and", "or":
			return foldLogic(e)
		case "getfield":
			if field := builtField(e.Args[0], int(e.Args[1].Value.(int32))); field != nil {
				return field
			}
		}
		return e
	})
}

func foldLogic(e *expr.Expr) *expr.Expr {
	decisive := e.Name == "or"
	for i, arg := range e.Args {
		switch {
		case arg.Op != expr.OpLiteral || len(e.Args) != 2:
		case arg.Value == decisive:
			return arg
		case arg.Value == !decisive:
			return e.Args[1-i]
		}
	}
	return e
}

// builtField returns the expression of a field, if e builds a struct, and otherwise nil.
func builtField(e *expr.Expr, field int) *expr.Expr {
	if e.Type.Kind != types.KindStruct || !e.IsCall("named_struct") && !e.IsCall("struct") {
		return nil
	}
	if len(e.Args) == len(e.Type.Fields) {
		return e.Args[field]
	}
	return e.Args[2*field+1]
}
