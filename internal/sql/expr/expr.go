// Package expr holds expressions whose names and types are resolved.
//
// Invariant: an Expr is immutable plain data that gob can carry, and every implicit cast is
// already in it, so an executor compiles it without looking anything up but function names.
package expr

import (
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// ColumnID identifies a column, or a lambda's parameter, within one plan. Zero is none.
type ColumnID int64

// Column is an output of a plan node.
type Column struct {
	ID   ColumnID
	Name string
	Type *types.Type
}

// Op says what an Expr is.
type Op uint8

// The kinds of expression.
const (
	OpColumn  Op = iota // reads Column, which is an input or an enclosing lambda's parameter
	OpLiteral           // is Value
	OpCall              // applies the function Name to Args; operators, casts and CASE are calls too
	OpLambda            // an argument of a higher-order function: Args[0] over Params
)

// Expr is a scalar expression.
type Expr struct {
	Op     Op
	Type   *types.Type
	Column ColumnID
	Value  any    // nil, or as types.Kind describes
	Name   string // of the function, or of the column for EXPLAIN
	Args   []*Expr
	Params []Column
	Python *pycode.Func // of a PythonCall
	Pos    sqlerr.Pos
}

// PythonCall is the Name of every call of a Python function.
const PythonCall = "python_udf"

// Ref returns an expression that reads c.
func (c Column) Ref() *Expr { return &Expr{Op: OpColumn, Type: c.Type, Column: c.ID, Name: c.Name} }

// Literal returns a constant.
func Literal(t *types.Type, value any) *Expr { return &Expr{Op: OpLiteral, Type: t, Value: value} }

// Aggregate is a call of an aggregate function, or of a function that needs an OVER clause.
type Aggregate struct {
	Name        string
	Args        []*Expr
	Type        *types.Type
	Distinct    bool
	IgnoreNulls bool
	Filter      *Expr // nil, or the condition of FILTER (WHERE ...)
	Pos         sqlerr.Pos
}

// Settings is what the meaning of expressions depends on. One value serves a whole plan.
type Settings struct {
	ANSI           bool
	TimeZone       string
	LastKeyWins    bool   // a repeated key of a map is no error
	CorruptColumn  string // where from_json and from_csv put text that does not parse
	LegacyPatterns bool   // datetime patterns are those of Spark 2
	Database       string // the current one, or empty for the default
	KeepJSONNulls  bool   // to_json writes null fields
}

// Types returns the type of each column.
func Types(columns []Column) []*types.Type {
	out := make([]*types.Type, len(columns))
	for i, c := range columns {
		out[i] = c.Type
	}
	return out
}

// Fields returns columns as a schema.
func Fields(columns []Column) []types.Field {
	out := make([]types.Field, len(columns))
	for i, c := range columns {
		out[i] = types.Field{Name: c.Name, Type: c.Type}
	}
	return out
}
