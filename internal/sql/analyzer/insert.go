package analyzer

import (
	"context"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Insert returns the plan of the rows that n writes, with the names and types of the table, and the
// values that its PARTITION clause fixes. A column that n does not fill is null.
func Insert(ctx context.Context, n *ast.Insert, table *plan.Table, catalog Catalog, s expr.Settings) (rows plan.Node, fixed []plan.Hint, err error) {
	target := partitionsLast(table)
	rows, err = run(ctx, catalog, s, func(a *analyzer) plan.Node {
		r := a.relation(n.Query, scope{})
		a.place = n.Pos()
		values := a.insertedValues(n, target, r.attrs)
		fixed = a.fixedPartitions(n, table.PartitionBy, target, values)
		project := &plan.Project{Input: r.node}
		for i, f := range target {
			if values[i] == nil {
				values[i] = expr.Literal(f.Type, nil)
			}
			project.Columns = append(project.Columns, named(f.Name, a.storeCast(values[i], f.Type)))
		}
		return a.finish(project)
	})
	return rows, fixed, err
}

// partitionsLast returns a table's columns in the order in which they are read, wherever they were declared.
func partitionsLast(table *plan.Table) []types.Field {
	return slices.SortedStableFunc(slices.Values(table.Schema), func(a, b types.Field) int {
		return indexFold(table.PartitionBy, a.Name) - indexFold(table.PartitionBy, b.Name)
	})
}

func indexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (a *analyzer) fixedPartitions(n *ast.Insert, partitionBy []string, target []types.Field, values []*expr.Expr) (fixed []plan.Hint) {
	for _, p := range n.Partition {
		if indexFold(partitionBy, p.Column) < 0 {
			a.fail("NON_PARTITION_COLUMN", "`%s` is not partitioned by `%s`. Give that column in the query, or declare it in PARTITIONED BY.", n.Name, p.Column)
		}
		if p.Value == nil {
			continue
		}
		i := slices.IndexFunc(target, func(f types.Field) bool { return strings.EqualFold(f.Name, p.Column) })
		if !foldable(values[i]) {
			a.fail("INVALID_SQL_SYNTAX.INVALID_PARTITION_VALUE", "The value of `%s` in PARTITION must be a constant.", p.Column)
		}
		value := a.fold(values[i])
		if value == "" { // it shares the folder of nulls
			value = nil
		}
		fixed = append(fixed, plan.Hint{Column: target[i].Name, Op: "=", Values: []any{value}})
	}
	return fixed
}

func (a *analyzer) insertedValues(n *ast.Insert, target []types.Field, given []attr) []*expr.Expr {
	all := mapSlice(target, func(f types.Field) string { return f.Name })
	values := make([]*expr.Expr, len(target))
	index := func(name string) int {
		i := indexFold(all, name)
		if i < 0 {
			a.fail("UNRESOLVED_COLUMN.WITH_SUGGESTION", "`%s` has no column `%s`.%s", n.Name, name, suggest(name, all, ""))
		} else if values[i] != nil {
			a.fail("COLUMN_ALREADY_EXISTS", "The column `%s` is given twice.", name)
		}
		return i
	}
	for _, p := range n.Partition {
		if i := index(p.Column); p.Value != nil {
			values[i] = a.cast(a.scalar(p.Value, scope{}), target[i].Type)
		}
	}
	names := n.Columns
	switch {
	case n.ByName:
		names = namesOf(given)
	case names == nil:
		for i, name := range all {
			if values[i] == nil {
				names = append(names, name)
			}
		}
	}
	if len(given) != len(names) {
		reason := "NOT_ENOUGH_DATA_COLUMNS"
		if len(given) > len(names) {
			reason = "TOO_MANY_DATA_COLUMNS"
		}
		a.fail("INSERT_COLUMN_ARITY_MISMATCH."+reason, "`%s` takes the %d columns %s, but the query has %d.", n.Name, len(names), strings.Join(names, ", "), len(given))
	}
	for i, name := range names {
		values[index(name)] = given[i].Ref()
	}
	return values
}
