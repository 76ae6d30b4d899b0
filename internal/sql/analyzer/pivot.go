package analyzer

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// pivot computes each aggregate once for each value, over the rows that have that value.
func (a *analyzer) pivot(n *ast.Pivot, s scope) relation {
	input := a.relation(n.Input, s)
	b := a.binder(input, s, inSelect)
	column := b.bind(n.For[0])
	if len(n.For) > 1 {
		column = b.structCall(n.For)
	}
	var cells []item
	for _, value := range n.Values {
		literal, label := b.pivotValue(value, column)
		b.pivotFilter = a.call("<=>", column, literal)
		for _, aggregate := range n.Aggregates {
			cell := item{value: b.bind(aggregate), name: label}
			if !b.readsMeasure(cell.value) || plan.SetOf(input.node.Output()).Meets(cell.value) {
				a.failAt(aggregate.Pos(), "_LEGACY_ERROR_TEMP_1006", "PIVOT needs an aggregate such as sum(x) or first(x), not %s.", cell.value)
			}
			if len(n.Aggregates) > 1 {
				cell.name += "_" + b.columnName(aggregate)
			}
			cells = append(cells, cell)
		}
		b.blankIfAbsent(cells[len(cells)-len(n.Aggregates):])
	}
	b.pivotFilter = nil
	g := &grouping{binder: b}
	items := b.pivotKeys(n)
	for _, key := range items {
		g.addKey(key.value)
	}
	out := relation{node: g.aggregate(b.attachTimeWindow(input.node))}
	for _, it := range append(items, cells...) {
		out.attrs = append(out.attrs, attr{b.compute(g.lift(it.value), it.name), it.table})
	}
	return out.over(b.attach(out.node, refs(columnsOf(out.attrs))...))
}

func (b *binder) pivotKeys(n *ast.Pivot) []item {
	if n.Grouped {
		return mapSlice(n.GroupBy, func(e ast.Expr) item { return item{value: b.bind(e), name: b.columnName(e)} })
	}
	used := plan.ColumnSet{}
	used.AddReads(plan.Exprs(&plan.Aggregate{Measures: b.measures})...)
	return slices.DeleteFunc(b.star(&ast.Star{}), func(it item) bool { return used[it.value.Column] })
}

func (b *binder) pivotValue(e ast.Expr, column *expr.Expr) (literal *expr.Expr, label string) {
	defer b.leave(b.enter(e.Pos()))
	value := b.bind(e)
	if !foldable(value) {
		b.fail("NON_LITERAL_PIVOT_VALUES", "The values of PIVOT are constants, not %s.", value)
	}
	if len(value.Type.Fields) != len(column.Type.Fields) {
		b.fail("PIVOT_VALUE_DATA_TYPE_MISMATCH", "%s does not fit %s, a %s.", value, column, column.Type.SQL())
	}
	if as, ok := e.(*ast.As); ok {
		label = as.Names[0]
	} else if label, ok = b.fold(b.cast(value, types.String)).(string); !ok {
		label = "null"
	}
	return expr.Literal(column.Type, b.fold(b.cast(value, column.Type))), label
}

// blankIfAbsent makes the cells of one value null where no row has that value. Spark does so if all are numbers or booleans.
func (b *binder) blankIfAbsent(cells []item) {
	if slices.ContainsFunc(cells, func(c item) bool { return !c.value.Type.IsNumeric() && c.value.Type.Kind != types.KindBoolean }) {
		return
	}
	for i, cell := range cells {
		alreadyNull := slices.ContainsFunc(b.measures, func(m plan.Measure) bool {
			return m.Column.ID == cell.value.Column && overNoRows(m.Call) == nil
		})
		if !alreadyNull {
			rows := b.addMeasure(b.aggregateCall(expr.Aggregate{Name: "count", Filter: b.pivotFilter}))
			cells[i].value = b.call("when", b.call(">", rows, longLiteral(0)), cell.value)
		}
	}
}

func (a *analyzer) unpivot(n *ast.Unpivot, s scope) relation {
	input := a.relation(n.Input, s).unique()
	b := a.binder(input, s, inOther)
	used := plan.ColumnSet{}
	groups := mapSlice(n.Groups, func(group ast.UnpivotGroup) []*expr.Expr {
		if len(group.Columns) != len(n.ValueColumns) {
			a.fail("UNPIVOT_VALUE_SIZE_MISMATCH", "Each group of UNPIVOT needs %d columns, not %d.", len(n.ValueColumns), len(group.Columns))
		}
		values := mapSlice(group.Columns, b.bind)
		used.AddReads(values...)
		return values
	})
	kept := slices.DeleteFunc(slices.Clone(input.attrs), func(c attr) bool { return used[c.ID] })
	var made []expr.Column
	for i, name := range n.ValueColumns {
		column := mapSlice(groups, func(values []*expr.Expr) *expr.Expr { return values[i] })
		t, ok := a.commonTypeKeepingText(column)
		if !ok {
			a.fail("UNPIVOT_VALUE_DATA_TYPE_MISMATCH", "The columns for `%s` mix the types %s. Cast them to one.", name, typeList(column))
		}
		made = append(made, plan.NewColumn(name, t))
	}
	out := relation{attrs: slices.Concat(kept, attrsOf(append([]expr.Column{plan.NewColumn(n.NameColumn, types.String)}, made...), ""))}
	expand := &plan.Expand{Input: input.node, Columns: columnsOf(out.attrs)}
	for i, values := range groups {
		label := n.Groups[i].Label
		if label == "" {
			label = strings.Join(mapSlice(n.Groups[i].Columns, b.columnName), "_")
		}
		row := append(refs(columnsOf(kept)), stringLiteral(label))
		for j, value := range values {
			row = append(row, a.cast(value, made[j].Type))
		}
		a.spend(len(row))
		expand.Projections = append(expand.Projections, row)
	}
	if n.IncludeNulls {
		return out.over(expand)
	}
	present := a.call("isnotnull", made[0].Ref())
	for _, c := range made[1:] {
		present = a.call("or", present, a.call("isnotnull", c.Ref()))
	}
	return out.over(&plan.Filter{Input: expand, Condition: present})
}
