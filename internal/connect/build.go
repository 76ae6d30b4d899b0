package connect

import (
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/typejson"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Shorthands for the nodes of a syntax tree.

func call(name string, args ...ast.Expr) *ast.Call { return &ast.Call{Name: name, Args: args} }
func as(e ast.Expr, name string) ast.Expr          { return &ast.As{Value: e, Names: []string{name}} }
func cast(e ast.Expr, to *types.Type) ast.Expr     { return &ast.Cast{Value: e, To: to} }
func ref(c expr.Column) ast.Expr                   { return &ast.Ref{Column: c} }
func text(s string) ast.Expr                       { return &ast.Literal{Type: types.String, Value: s} }
func integer(n int32) ast.Expr                     { return &ast.Literal{Type: types.Int, Value: n} }
func long(n int64) ast.Expr                        { return &ast.Literal{Type: types.Long, Value: n} }
func double(f float64) ast.Expr                    { return &ast.Literal{Type: types.Double, Value: f} }

// table returns constant rows.
func table(schema []types.Field, rows ...[]any) ast.Relation {
	return declaredTable(typejson.FormatDeclared(types.Struct(schema...)), schema, rows)
}

func declaredTable(schemaJSON string, schema []types.Field, rows [][]any) ast.Relation {
	columns := plan.NewColumns(schema)
	return &ast.Resolved{Plan: &plan.Values{Columns: columns, Rows: rows, Declared: schemaJSON}}
}

// cell returns a table of one value.
func cell(name string, t *types.Type, value any) ast.Relation {
	return table([]types.Field{{Name: name, Type: t, NotNull: value != nil}}, []any{value})
}

func mapSlice[T, U any](in []T, f func(T) U) (out []U) {
	for _, v := range in {
		out = append(out, f(v))
	}
	return out
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
