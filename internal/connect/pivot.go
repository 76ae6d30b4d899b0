package connect

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// The relations whose columns depend on their input's rows.

const (
	// maxPivotValues and maxTransposedRows are Spark's defaults.
	maxPivotValues    = 10_000
	maxTransposedRows = 500
)

func (t *translator) pivot(r *pb.Relation, group *ast.Aggregate, p *pb.Pivot) ast.Relation {
	column := t.expr(p.GetCol())
	values := mapSlice(p.GetValues(), func(l *pb.Literal) ast.Expr { return t.literal(l) })
	if len(values) == 0 {
		values = remembered(t, r, func() []ast.Expr { return t.distinctValues(group.Input, column) })
	}
	return &ast.Pivot{Input: group.Input, GroupBy: group.GroupBy, Grouped: true, Aggregates: group.Columns, For: []ast.Expr{column}, Values: values}
}

func (t *translator) distinctValues(input ast.Relation, column ast.Expr) []ast.Expr {
	distinct := &ast.Distinct{Input: &ast.Project{Input: input, Columns: []ast.Expr{column}}}
	sorted := &ast.Sort{Input: distinct, Ordinals: true, Keys: []ast.SortKey{{Expr: integer(1), NullsFirst: true}}}
	schema, rows := t.collectTyped(&ast.Limit{Input: sorted, Count: integer(maxPivotValues + 1)})
	if len(rows) > maxPivotValues {
		t.fail("QUERY_TOO_COMPLEX", "`%s` has more than %d values, each of which would be a column. List the values that you want.", schema[0].Name, maxPivotValues)
	}
	return mapSlice(rows, func(row []any) ast.Expr { return &ast.Literal{Type: schema[0].Type, Value: row[0]} })
}

func (t *translator) crosstab(r *pb.Relation, c *pb.StatCrosstab) ast.Relation {
	label := func(name string) ast.Expr { return call("coalesce", cast(t.name(name), types.String), text("null")) }
	column := call("replace", label(c.Col2), text("`"), text(""))
	counts := &ast.Aggregate{Input: t.relation(c.Input), GroupBy: []ast.Expr{as(label(c.Col1), c.Col1+"_"+c.Col2)}, KeysFirst: true}
	for _, value := range remembered(t, r, func() []ast.Expr { return t.distinctValues(counts.Input, column) }) {
		counts.Columns = append(counts.Columns, as(call("count_if", call("=", column, value)), value.(*ast.Literal).Value.(string)))
	}
	return counts
}

// transpose makes a column of each row, named by its index column, and a row of each other column.
func (t *translator) transpose(tr *pb.Transpose) ast.Relation {
	given := t.exprs(tr.IndexColumns)
	if len(given) > 1 {
		t.fail("TRANSPOSE_INVALID_INDEX_COLUMN", "transpose takes one index column, not %d.", len(given))
	}
	schema, rows := t.collectTyped(t.reshape(t.relation(tr.Input), func(shape *ast.Shape) ast.Relation {
		candidates := append(slices.Clip(given), mapSlice(shape.Columns, ref)...)
		if len(candidates) == 0 {
			t.fail("TRANSPOSE_INVALID_INDEX_COLUMN", "transpose needs a column for its index.")
		}
		index, key := candidates[0], shape.Select(candidates[0])[0]
		others := slices.DeleteFunc(slices.Clone(shape.Columns), func(c expr.Column) bool { return c.ID == key.ID })
		common, ok := function.CommonType(expr.Types(others), t.settings())
		if !ok && len(others) > 0 {
			t.fail("TRANSPOSE_NO_LEAST_COMMON_TYPE", "The columns beside the index have no type in common. Cast them to one.")
		}
		sorted := &ast.Sort{Input: &ast.Filter{Input: shape, Condition: call("isnotnull", index)}, Keys: []ast.SortKey{{Expr: index}}}
		values := mapSlice(others, func(c expr.Column) ast.Expr { return as(cast(ref(c), common), c.Name) })
		return &ast.Limit{Input: &ast.Project{Input: sorted, Columns: append([]ast.Expr{cast(index, types.String)}, values...)}, Count: integer(maxTransposedRows + 1)}
	}))
	if len(rows) > maxTransposedRows {
		t.fail("TRANSPOSE_EXCEED_ROW_LIMIT", "transpose takes at most %d rows. Add a limit.", maxTransposedRows)
	}
	fields := []types.Field{{Name: "key", Type: types.String, NotNull: true}}
	for _, row := range rows {
		fields = append(fields, types.Field{Name: strings.Clone(row[0].(string)), Type: schema[len(schema)-1].Type})
	}
	var lines [][]any
	for i := 1; i < len(schema); i++ {
		lines = append(lines, append([]any{schema[i].Name}, mapSlice(rows, func(row []any) any { return row[i] })...))
	}
	return table(fields, lines...)
}
