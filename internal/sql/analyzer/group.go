package analyzer

import (
	"fmt"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// grouping turns the expressions of a query that aggregates into an Aggregate and expressions above it.
type grouping struct {
	*binder
	sets       [][]int // indexes into keys; nil without grouping sets
	all, piped bool

	keyColumns []expr.Column
	setID      expr.Column    // a bit for each key that the row's set lacks, the first key's highest
	ungrouped  plan.ColumnSet // the columns below the Aggregate
	pastSelect bool           // the select list is lifted, so HAVING or ORDER BY is at hand
}

func (b *binder) groupBy(group *ast.Aggregate) *grouping {
	b.clause = inGroupBy
	g := &grouping{binder: b, all: group.All, piped: group.Piped}
	if group.All {
		for _, c := range b.selected {
			if key := b.inlined(c.Ref()); !b.readsMeasure(key) && !needs[*plan.Window](b, key) {
				g.addKey(key)
			}
		}
	}
	var indexes []int
	for _, e := range group.GroupBy {
		if star, ok := e.(*ast.Star); ok && group.Sets == nil {
			for _, it := range b.star(star) {
				g.addKey(it.value)
			}
			continue
		}
		indexes = append(indexes, g.addKey(g.key(e, group.Ordinals)))
	}
	for _, set := range group.Sets {
		b.spend(len(b.keys) + len(b.input.attrs))
		g.sets = append(g.sets, mapSlice(set, func(i int) int { return indexes[i] }))
	}
	return g
}

func (g *grouping) key(e ast.Expr, ordinals bool) *expr.Expr {
	defer g.leave(g.enter(e.Pos()))
	i, isOrdinal := ordinal(e)
	if !isOrdinal || !ordinals {
		key := g.bind(e)
		if g.readsMeasure(key) {
			g.fail("GROUP_BY_AGGREGATE", "GROUP BY cannot hold an aggregate, as %s does.", key)
		}
		return key
	}
	if i < 1 || i > len(g.selected) {
		g.fail("GROUP_BY_POS_OUT_OF_RANGE", "GROUP BY %d names no column: the select list has %d.", i, len(g.selected))
	}
	key := g.inlined(g.selected[i-1].Ref())
	if g.readsMeasure(key) {
		g.fail("GROUP_BY_POS_AGGREGATE", "GROUP BY %d names the aggregate %s. Group by the other columns.", i, key)
	}
	return key
}

func (g *grouping) addKey(key *expr.Expr) int {
	if key.Type.Contains(types.KindVariant) {
		g.fail("GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE", "Cannot group by %s, which holds a variant. Cast it.", key)
	}
	if needs[*plan.Window](g.binder, key) {
		g.fail("UNSUPPORTED_EXPR_FOR_OPERATOR", "GROUP BY cannot hold a window function. Compute it in a subquery.")
	}
	if i := g.keyIndex(key); i >= 0 {
		return i
	}
	g.keys = append(g.keys, key)
	return len(g.keys) - 1
}

func (g *grouping) keyIndex(e *expr.Expr) int {
	return slices.IndexFunc(g.keys, func(key *expr.Expr) bool {
		commutes := (e.IsCall("+") || e.IsCall("*")) && key.IsCall(e.Name) && len(e.Args) == 2
		return expr.Equal(key, e) || commutes && expr.Equal(key.Args[0], e.Args[1]) && expr.Equal(key.Args[1], e.Args[0])
	})
}

func (b *binder) readsMeasure(exprs ...*expr.Expr) bool {
	measures := plan.ColumnSet{}
	for _, m := range b.measures {
		measures[m.Column.ID] = true
	}
	return measures.Meets(exprs...)
}

// checkGrouping refuses what only a query with groups, or with grouping sets, may have.
func (b *binder) checkGrouping(g *grouping) {
	if g == nil && len(b.measures) > 0 {
		b.failAt(b.measures[0].Call.Pos, "UNSUPPORTED_EXPR_FOR_OPERATOR", "ORDER BY has the aggregate %s, but the query has no GROUP BY.", b.measures[0].Call)
	}
	if b.usesGrouping && (g == nil || g.sets == nil) {
		b.fail("UNSUPPORTED_GROUPING_EXPRESSION", "grouping and grouping_id need GROUPING SETS, CUBE or ROLLUP.")
	}
}

func (g *grouping) aggregate(input plan.Node) plan.Node {
	n := &plan.Aggregate{Measures: g.measures}
	for _, key := range g.keys {
		k := named(key.String(), g.canonical(key))
		if k.Expr.Op == expr.OpColumn && g.sets == nil && (plan.SetOf(input.Output())[key.Column] || g.deferred[key.Column] != nil) {
			k.Column.ID = key.Column
		}
		if w := g.timeWindow; w != nil && w.session && key.Column == w.column.ID {
			n.Session = k.Column.ID
		}
		n.Keys, g.keyColumns = append(n.Keys, k), append(g.keyColumns, k.Column)
	}
	n.Input = g.attach(input, plan.Exprs(n)...)
	g.ungrouped = plan.SetOf(n.Input.Output())
	if g.sets != nil {
		g.expand(n)
	}
	return n
}

// canonical sorts the entries of the maps in a key, whose order must not part groups.
func (a *analyzer) canonical(e *expr.Expr) *expr.Expr {
	switch t := e.Type; {
	case !t.Contains(types.KindMap):
		return e
	case t.Kind == types.KindArray:
		return a.eachElement(e, a.canonical)
	case t.Kind == types.KindMap:
		keys := a.call("sort_array", a.call("map_keys", e))
		return a.call("map_from_arrays", keys, a.eachElement(keys, func(key *expr.Expr) *expr.Expr { return a.canonical(a.call("getitem", e, key)) }))
	}
	var names []string
	var fields []*expr.Expr
	for i, f := range e.Type.Fields {
		names, fields = append(names, f.Name), append(fields, a.canonical(a.call("getfield", e, intLiteral(i))))
	}
	return a.call("when", a.call("isnotnull", e), a.structOf(names, fields))
}

// expand gives n an input with a copy of each row for each grouping set.
func (g *grouping) expand(n *plan.Aggregate) {
	if len(g.keys) > 64 {
		g.fail("GROUPING_SIZE_LIMIT_EXCEEDED", "Grouping sets can have 64 columns, not %d.", len(g.keys))
	}
	passed := n.Input.Output()
	copies := mapSlice(g.keys, func(key *expr.Expr) plan.Named { return named(key.String(), g.canonical(key)) })
	g.setID = plan.NewColumn("grouping_id", types.Long)
	keys := append(slices.Clone(g.keyColumns), g.setID)
	expand := &plan.Expand{Input: g.extend(n.Input, copies...)}
	seen, repeats := map[int64]bool{}, false
	for _, set := range g.sets {
		row, id := refs(passed), int64(0)
		for i, c := range copies {
			if id <<= 1; slices.Contains(set, i) {
				row = append(row, c.Column.Ref())
			} else {
				row, id = append(row, expr.Literal(c.Column.Type, nil)), id|1
			}
		}
		repeats, seen[id] = repeats || seen[id], true
		expand.Projections = append(expand.Projections, append(row, longLiteral(id)))
	}
	if repeats { // a set that stands twice gives its rows twice
		keys = append(keys, plan.NewColumn("grouping_set", types.Int))
		for i, row := range expand.Projections {
			expand.Projections[i] = append(row, intLiteral(i))
		}
	}
	expand.Columns = slices.Concat(passed, keys)
	n.Input, n.Keys = expand, plan.Pass(keys)
}

// lift rewrites e, which reads the input, to read the Aggregate's output.
func (g *grouping) lift(e *expr.Expr) *expr.Expr {
	if i := g.keyIndex(e); i >= 0 && (e.Op != expr.OpLiteral || g.sets != nil) {
		return g.keyColumns[i].Ref()
	}
	if d := g.deferred[e.Column]; d != nil && !d.lifted {
		d.lifted = true
		d.rewrite(g.lift)
	}
	switch {
	case e.IsCall("grouping"), e.IsCall("grouping_id"):
		return g.groupingBits(e)
	case !g.ungrouped[e.Column]:
		return expr.MapArgs(e, g.liftArgument)
	case g.piped && !g.pastSelect:
		g.failAt(e.Pos, "PIPE_OPERATOR_AGGREGATE_EXPRESSION_CONTAINS_NO_AGGREGATE_FUNCTION", "`%s` is in no aggregate. Aggregate it, or move it to GROUP BY.", e.Name)
	case g.all && len(g.keys) == 0:
		g.failAt(e.Pos, "UNRESOLVED_ALL_IN_GROUP_BY", "GROUP BY ALL finds no key for `%s`. List the keys.", e.Name)
	case len(g.keys) == 0:
		g.failAt(e.Pos, "MISSING_GROUP_BY", "The query aggregates, but `%s` is in no aggregate. Add GROUP BY %[1]s.", e.Name)
	case g.pastSelect:
		g.failAt(e.Pos, "UNRESOLVED_COLUMN.WITH_SUGGESTION", "After GROUP BY there is no column `%s`. Add it to GROUP BY, or aggregate it.", e.Name)
	}
	g.failAt(e.Pos, "MISSING_AGGREGATION", "`%s` is neither grouped nor aggregated. Add it to GROUP BY, or write any_value(%[1]s).", e.Name)
	return nil
}

// liftArgument leaves a literal one, as some functions need.
func (g *grouping) liftArgument(e *expr.Expr) *expr.Expr {
	if e.Op == expr.OpLiteral {
		return e
	}
	return g.lift(e)
}

func (g *grouping) groupingBits(e *expr.Expr) *expr.Expr {
	g.moveTo(e.Pos)
	if e.Name == "grouping_id" {
		if len(e.Args) > 0 && !slices.EqualFunc(e.Args, g.keys, expr.Equal) {
			g.fail("GROUPING_ID_COLUMN_MISMATCH", "grouping_id takes no arguments, or all the keys in their order: %s.", expr.Join(g.keys))
		}
		return g.setID.Ref()
	}
	i := g.keyIndex(e.Args[0])
	if i < 0 {
		g.fail("GROUPING_COLUMN_MISMATCH", "grouping takes one of the keys %s, not %s.", expr.Join(g.keys), e.Args[0])
	}
	shifted := g.call(">>", g.setID.Ref(), intLiteral(len(g.keys)-1-i))
	return g.cast(g.call("&", shifted, longLiteral(1)), types.Byte)
}

// groupingCall binds grouping or grouping_id to a call that only lift understands.
func (b *binder) groupingCall(c *ast.Call) *expr.Expr {
	e := expr.Call(c.Name, types.Long, mapSlice(c.Args, func(arg ast.Expr) *expr.Expr { return b.inlined(b.bind(arg)) })...)
	if e.Pos = b.place; c.Name == "grouping" {
		b.checkArity(c, 1, 1)
		e.Type = types.Byte
	}
	if b.clause != inSelect && b.clause != inHaving && b.clause != inOrderBy || b.inAggregate {
		b.fail("UNSUPPORTED_GROUPING_EXPRESSION", "%s belongs in SELECT, HAVING or ORDER BY, outside aggregates.", c.Name)
	}
	b.usesGrouping = true
	return b.compute(e, fmt.Sprint(e)).Ref()
}
