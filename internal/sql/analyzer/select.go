package analyzer

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

func (a *analyzer) project(n *ast.Project, s scope) relation {
	if !n.Piped {
		return a.selection(a.relation(n.Input, s), s, n.Columns, nil, nil)
	}
	r := a.withColumns(&ast.WithColumns{Input: n.Input, Columns: n.Columns}, s, false)
	r.hidden, r.dropped = nil, nil
	return r
}

// selection resolves a select list together with its grouping and its ORDER BY, either of which
// may be nil, because each of the three may name what another computes.
func (a *analyzer) selection(input relation, s scope, columns []ast.Expr, group *ast.Aggregate, order *ast.Sort) relation {
	wanted := a.stillWanted(input)
	if len(input.dropped) > 0 && len(input.hidden)+len(wanted) == 0 {
		input = input.closed() // or a chain of projections would carry ever more columns
	}
	b := a.binder(input, s, inSelect)
	if group != nil {
		b.declareTimeWindow(group.GroupBy)
		if group.KeysFirst {
			group, columns = keysFirst(group, input.attrs)
		}
	}
	for _, column := range columns {
		b.selectColumn(column)
	}
	outputs := refs(columnsOf(b.selected))
	var g *grouping
	var having []*expr.Expr
	if group != nil {
		g = b.groupBy(group)
		if b.clause = inHaving; group.Having != nil {
			having = b.conjuncts(group.Having)
		}
	} else if len(b.measures) > 0 {
		g = &grouping{binder: b}
	}
	var sort plan.Node
	if b.clause = inOrderBy; order != nil {
		a.moveTo(order.Pos())
		sort = &plan.Sort{Keys: b.orderBy(order, b.selected), PerPartition: order.PerPartition}
	}
	out := relation{node: b.attachTimeWindow(input.node), attrs: b.selected, broadcast: input.broadcast}
	b.checkGrouping(g)
	if g == nil {
		out.dropped = slices.Concat(input.attrs, input.hidden, input.metadata, wanted)
	} else {
		out.node = g.aggregate(out.node)
		for i, output := range outputs {
			output.Pos = b.places[i]
			outputs[i] = g.lift(output)
			out.attrs[i].ID = outputs[i].Column
		}
		g.pastSelect = true
		out.node = b.filter(out.node, mapSlice(having, g.lift))
		if sort != nil {
			sort = plan.MapExprs(sort, g.lift)
		}
	}
	out.node = b.attach(b.attachGenerators(out.node, outputs), outputs...)
	if sort != nil {
		out.node = b.complete(sort, out.node)
	}
	return out
}

// keysFirst puts the keys of |> AGGREGATE or of a DataFrame's groupBy before its columns.
func keysFirst(group *ast.Aggregate, input []attr) (*ast.Aggregate, []ast.Expr) {
	plain := *group
	plain.KeysFirst, plain.Ordinals = false, false
	plain.GroupBy = mapSlice(group.GroupBy, func(key ast.Expr) ast.Expr {
		if i, ok := ordinal(key); ok && group.Ordinals && i >= 1 && i <= len(input) {
			return &ast.Name{Place: ast.Place(key.Pos()), Parts: []string{input[i-1].Name}}
		}
		return key
	})
	return &plain, slices.Concat(plain.GroupBy, group.Columns)
}

func (b *binder) selectColumn(e ast.Expr) {
	defer b.leave(b.enter(e.Pos()))
	add := func(c attr, aliased bool) {
		b.selected, b.places = append(b.selected, c), append(b.places, b.place)
		if aliased {
			b.aliases = append(b.aliases, c)
		}
	}
	var names []string
	if as, ok := e.(*ast.As); ok {
		if e, names = as.Value, as.Names; as.Made != nil {
			defer func() {
				if len(b.selected) > 0 {
					as.Made(b.selected[len(b.selected)-1].ID)
				}
			}()
		}
	}
	if id, ok := e.(*ast.Identifier); ok {
		e = b.spelled(id)
	}
	star, isStar := e.(*ast.Star)
	call, isCall := e.(*ast.Call)
	switch {
	case isStar && names == nil:
		for _, it := range b.star(star) {
			add(attr{b.asColumn(it.value, it.name), it.table}, false)
		}
	case isCall && isGenerator(call.Name):
		generate := b.generator(call)
		b.nameGenerated(generate, names)
		b.postpone(generate, generate.Columns...)
		for _, c := range generate.Columns {
			add(attr{Column: c}, names != nil)
		}
	case len(names) > 1:
		b.fail("MULTI_ALIAS_WITHOUT_GENERATOR", "Only a generator such as explode takes several names.")
	case names != nil:
		add(attr{Column: b.compute(b.bind(e), names[0])}, true)
	default:
		value := b.bind(e)
		c := attr{Column: b.asColumn(value, b.columnName(e))}
		if i := slices.IndexFunc(b.input.attrs, func(in attr) bool { return in.ID == c.ID }); i >= 0 {
			c.table = b.input.attrs[i].table
		}
		add(c, false)
	}
}

// attachGenerators multiplies the rows first, so that rand() and window functions see each new row.
func (b *binder) attachGenerators(n plan.Node, outputs []*expr.Expr) plan.Node {
	for _, output := range outputs {
		if d := b.deferred[output.Column]; d != nil {
			if _, ok := d.node.(*plan.Generate); ok {
				n = b.attach(n, output)
			}
		}
	}
	return n
}

// withColumns computes columns for each row, beside those of the input or without them.
func (a *analyzer) withColumns(n *ast.WithColumns, s scope, keepInput bool) relation {
	input := a.relation(n.Input, s)
	b := a.binder(input, s, inSelect)
	for _, column := range n.Columns {
		b.selectColumn(column)
	}
	if len(b.measures) > 0 && n.Replace && !n.MustExist {
		a.fail("MISSING_GROUP_BY", "withColumn cannot compute the aggregate %s. Use groupBy and agg, or give it a window with over.", b.measures[0].Call)
	} else if len(b.measures) > 0 {
		a.fail("PIPE_OPERATOR_CONTAINS_AGGREGATE_FUNCTION", "This step cannot compute the aggregate %s. Use |> AGGREGATE, or give it an OVER clause.", b.measures[0].Call)
	}
	b.checkGrouping(nil)
	outputs := refs(columnsOf(b.selected))
	out := input.over(b.attach(b.attachGenerators(b.attachTimeWindow(input.node), outputs), outputs...))
	if out.attrs = nil; keepInput {
		out.attrs = slices.Clone(input.attrs)
	}
	for _, c := range b.selected {
		replaced := false
		for i, old := range input.attrs {
			if n.Replace && strings.EqualFold(old.Name, c.Name) {
				out.attrs[i], out.dropped, replaced = c, append(slices.Clip(out.dropped), old), true
			}
		}
		if !replaced && n.MustExist {
			a.fail("UNRESOLVED_COLUMN.WITH_SUGGESTION", "There is no column `%s` to set.%s", c.Name, suggest(c.Name, namesOf(input.attrs), ""))
		} else if !replaced {
			out.attrs = append(out.attrs, c)
		}
	}
	return out
}

func namesOf(attrs []attr) []string { return mapSlice(attrs, func(c attr) string { return c.Name }) }
