// Package ast holds statements, relations and expressions whose names are not yet resolved.
// The parser builds them from SQL, and the DataFrame APIs build the same nodes directly.
//
// Invariant: a node never changes once made, so a view's tree serves any number of queries.
// Nodes are always held by pointer.
package ast

import (
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Place is where a node starts in its script. It is zero for a node that no script holds.
type Place sqlerr.Pos

// Pos returns the place as errors carry it.
func (p Place) Pos() sqlerr.Pos { return sqlerr.Pos(p) }

// Expr is an expression.
type Expr interface {
	Pos() sqlerr.Pos
	expr()
}

// Name is a column, a variable or a parameter, perhaps with a qualifier before it and fields after it.
type Name struct {
	Place
	Parts []string
	Of    FrameID // the DataFrame that it was taken from
}

// Literal is a constant, whose Value is as types.Kind describes.
type Literal struct {
	Place
	Type  *types.Type
	Value any
}

// TimeLiteral is DATE '...' or a TIMESTAMP '...', whose value depends on the session's time zone.
type TimeLiteral struct {
	Place
	Type *types.Type
	Text string
}

// Call applies a function. Operators are calls by the names that package function gives them.
type Call struct {
	Place
	Name        string // in lower case
	Args        []Expr
	ByName      bool // an operator is called as a function, which shows in its column's name
	Distinct    bool
	IgnoreNulls bool
	Filter      Expr
	WithinGroup []SortKey
	Over        *WindowSpec
	Python      *pycode.Func // if set, this is called, and Name means nothing
}

// Row is the Name of the call that `(a, b)` is. It builds a struct, as struct(a, b) does.
const Row = "()"

// NamedArg is the argument `name => value`.
type NamedArg struct {
	Place
	Name  string
	Value Expr
}

// TableArg is the argument TABLE(...) of a table function.
type TableArg struct {
	Place
	Input Relation
}

// Cast is CAST, TRY_CAST or `::`.
type Cast struct {
	Place
	Value Expr
	To    *types.Type
	Try   bool
}

// Extract is `value[key]`, or `value.key` with the key as a string literal.
type Extract struct {
	Place
	Value, Key Expr
}

// Star stands for all columns, or those of a table or a struct.
type Star struct {
	Place
	Qualifier []string
	Except    []*Name
	Of        FrameID
	Matching  func(name string) bool // unless nil, picks among the columns
}

// As names an expression's column, or the columns of a generator.
type As struct {
	Place
	Value Expr
	Names []string
	Made  func(expr.ColumnID) // unless nil, is told of the column that a select list makes
}

// Lambda is `(a, b) -> body`.
type Lambda struct {
	Place
	Params []string
	Body   Expr
}

// SubqueryKind says how an expression uses a query.
type SubqueryKind uint8

// The uses.
const (
	Scalar SubqueryKind = iota
	Exists
	In
)

// Subquery is a query within an expression.
type Subquery struct {
	Place
	Kind   SubqueryKind
	Query  Relation
	Values []Expr // what IN looks for
}

// Parameter is the marker `:name`, or the Position'th `?`, counted from 1.
type Parameter struct {
	Place
	Name     string
	Position int
}

// Identifier is IDENTIFIER(text): a name that a constant string spells. With Call it names that call's function.
type Identifier struct {
	Place
	Text Expr
	Call *Call
}

// SortKey is one term of an ORDER BY.
type SortKey struct {
	Expr       Expr
	Descending bool
	NullsFirst bool
}

// WindowSpec is what follows OVER: the Name of a window, or its definition.
type WindowSpec struct {
	Name        string
	PartitionBy []Expr
	OrderBy     []SortKey
	Frame       *Frame
}

// Frame is ROWS or RANGE BETWEEN Start AND End.
type Frame struct {
	Range      bool
	Start, End Bound
}

// Bound is one end of a frame. The zero Bound is CURRENT ROW.
type Bound struct {
	Unbounded bool
	Preceding bool
	Offset    Expr
}

func (*Name) expr()        {}
func (*Literal) expr()     {}
func (*TimeLiteral) expr() {}
func (*Call) expr()        {}
func (*NamedArg) expr()    {}
func (*TableArg) expr()    {}
func (*Cast) expr()        {}
func (*Extract) expr()     {}
func (*Star) expr()        {}
func (*As) expr()          {}
func (*Lambda) expr()      {}
func (*Subquery) expr()    {}
func (*Parameter) expr()   {}
func (*Identifier) expr()  {}
