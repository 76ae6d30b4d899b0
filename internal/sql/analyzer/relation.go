package analyzer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// relation is a plan with the names by which a query sees its columns. The plan may have more columns than that.
type relation struct {
	node  plan.Node
	attrs []attr // one column may stand twice, and under another spelling than in node
	// hidden are the keys that a USING join merged. A qualified name still reaches them.
	hidden []attr
	// dropped are columns that a projection left out. A filter or a sort above still reaches them.
	dropped   []attr
	broadcast bool
}

type attr struct {
	expr.Column
	table string
}

// scope is what a relation inherits from the query around it.
type scope struct {
	outer      *binder // whose columns a correlated subquery reads
	tables     *commonTable
	windows    map[string]*ast.WindowSpec
	parameters *ast.WithParameters
	routine    string                // the SQL function whose body this is
	arguments  map[string]*expr.Expr // and its arguments, by their names in lower case
	broadcast  []string              // tables that a hint names
}

func relationOf(n plan.Node) relation {
	return relation{node: n, attrs: attrsOf(n.Output(), "")}
}

func attrsOf(columns []expr.Column, table string) []attr {
	return mapSlice(columns, func(c expr.Column) attr { return attr{c, table} })
}

func columnsOf(attrs []attr) []expr.Column {
	return mapSlice(attrs, func(a attr) expr.Column { return a.Column })
}

func (r relation) over(n plan.Node) relation {
	r.node = n
	return r
}

// exact returns a plan whose output is just r.attrs, each with an ID of its own.
func (r relation) exact() plan.Node {
	wanted, has := columnsOf(r.attrs), r.node.Output()
	if slices.Equal(wanted, has) {
		return r.node
	}
	names := map[expr.ColumnID]string{}
	for _, c := range has {
		names[c.ID] = c.Name
	}
	seen := plan.ColumnSet{}
	return &plan.Project{Input: r.node, Columns: mapSlice(wanted, func(c expr.Column) plan.Named {
		source := c.Ref()
		if source.Name = names[c.ID]; seen[c.ID] || source.Name != c.Name {
			return named(c.Name, source)
		}
		seen[c.ID] = true
		return plan.Named{Column: c, Expr: source}
	})}
}

// unique returns r with no columns but its attrs, each with an ID of its own.
func (r relation) unique() relation {
	out := relationOf(r.exact())
	for i := range out.attrs {
		out.attrs[i].table = r.attrs[i].table
	}
	out.broadcast = r.broadcast
	return out
}

// closed is unique, except that a column that stands twice under one name stays one column, so that the name is not ambiguous.
func (r relation) closed() relation {
	once, index := relation{node: r.node, broadcast: r.broadcast}, map[attr]int{}
	for _, c := range r.attrs {
		if _, seen := index[c]; !seen {
			index[c], once.attrs = len(once.attrs), append(once.attrs, c)
		}
	}
	out := once.unique()
	out.attrs = mapSlice(r.attrs, func(c attr) attr { return out.attrs[index[c]] })
	return out
}

func (a *analyzer) relation(n ast.Relation, s scope) relation {
	defer a.leave(a.enter(n.Pos()))
	a.check(a.ctx.Err())
	a.countNode()
	r := a.resolve(n, s)
	a.spend(len(r.attrs))
	return r
}

func (a *analyzer) resolve(n ast.Relation, s scope) relation {
	switch n := n.(type) {
	case *ast.Table:
		return a.table(n, s)
	case *ast.Source:
		return relationOf(scan(n.Table, n.Streaming))
	case *ast.Resolved:
		return relationOf(a.copyOf(n.Plan))
	case *ast.OneRow:
		return relationOf(oneRow())
	case *ast.Values:
		return a.values(n, s)
	case *ast.TableFunction:
		return a.tableFunction(n, s)
	case *ast.Project:
		return a.project(n, s)
	case *ast.Aggregate:
		return a.selection(a.relation(n.Input, s), s, n.Columns, n, nil)
	case *ast.WithColumns:
		return a.withColumns(n, s, true)
	case *ast.Filter:
		return a.filter(a.relation(n.Input, s), s, n.Condition)
	case *ast.Distinct:
		return a.distinct(a.relation(n.Input, s))
	case *ast.Deduplicate:
		return a.deduplicate(n, s)
	case *ast.Join:
		return a.join(n, s)
	case *ast.SetOp:
		return a.setOp(n, s)
	case *ast.Sort:
		return a.sort(n, s)
	case *ast.Limit:
		return a.limit(n, s)
	case *ast.Sample:
		return a.sample(n, s)
	case *ast.Repartition:
		return a.repartition(a.relation(n.Input, s), s, n.Keys, n.Partitions)
	case *ast.Alias:
		if v, ok := n.Input.(*ast.Values); ok && n.Columns != nil && len(n.Columns) != len(v.Rows[0]) {
			a.fail("INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH", "%d names are given for rows of %d values. Give one for each.", len(n.Columns), len(v.Rows[0]))
		}
		return a.alias(a.relation(n.Input, s), n.Name, n.Columns)
	case *ast.Watermark:
		return a.watermark(n, s)
	case *ast.LateralView:
		return a.lateralView(n, s)
	case *ast.Pivot:
		return a.pivot(n, s)
	case *ast.Unpivot:
		return a.unpivot(n, s)
	case *ast.With:
		return a.with(n, s)
	case *ast.WithWindows:
		s.windows = n.Windows
		return a.relation(n.Input, s)
	case *ast.WithParameters:
		s.parameters = n
		return a.relation(n.Input, s)
	case *ast.Hint:
		return a.hint(n, s)
	}
	panic(fmt.Sprintf("analyzer: no rule for %T", n))
}

func (a *analyzer) alias(r relation, table string, names []string) relation {
	r = r.closed()
	if names != nil && len(names) != len(r.attrs) {
		a.fail("ASSIGNMENT_ARITY_MISMATCH", "%d names are given for %d columns. Give one for each.", len(names), len(r.attrs))
	}
	for i := range r.attrs {
		if table != "" {
			r.attrs[i].table = table
		}
		if names != nil {
			r.attrs[i].Name = names[i]
		}
	}
	return r.closed()
}

func (a *analyzer) filter(r relation, s scope, condition ast.Expr) relation {
	b := a.binder(r, s, inWhere)
	b.fallback = r.dropped
	return r.over(b.filter(r.node, b.conjuncts(condition)))
}

func (a *analyzer) distinct(r relation) relation {
	r = r.closed()
	a.checkComparable(r.attrs)
	return r.over(distinct(r.node))
}

func distinct(n plan.Node) plan.Node { return &plan.Aggregate{Input: n, Keys: plan.Pass(n.Output())} }

func (a *analyzer) checkComparable(attrs []attr) {
	for _, c := range attrs {
		switch {
		case c.Type.Contains(types.KindMap):
			a.fail("UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE", "Rows cannot be compared by `%s`, which holds a map. Use map_entries on it.", c.Name)
		case c.Type.Contains(types.KindVariant):
			a.fail("UNSUPPORTED_FEATURE.SET_OPERATION_ON_VARIANT_TYPE", "Rows cannot be compared by `%s`, which holds a variant. Cast it.", c.Name)
		}
	}
}

func (a *analyzer) deduplicate(n *ast.Deduplicate, s scope) relation {
	r := a.relation(n.Input, s).closed()
	b, keys := a.binder(r, s, inOther), r.attrs
	if len(n.Columns) > 0 {
		keys = mapSlice(n.Columns, func(e ast.Expr) attr { return attr{Column: b.asColumn(b.bind(e), b.columnName(e))} })
	}
	a.checkComparable(keys)
	keyRefs := refs(columnsOf(keys))
	return r.over(&plan.Deduplicate{Input: b.attach(r.node, keyRefs...), Keys: expr.Columns(keyRefs...), WithinWatermark: n.WithinWatermark})
}

func (a *analyzer) sort(n *ast.Sort, s scope) relation {
	switch input := n.Input.(type) {
	case *ast.Project:
		return a.selection(a.relation(input.Input, s), s, input.Columns, nil, n)
	case *ast.Aggregate:
		return a.selection(a.relation(input.Input, s), s, input.Columns, input, n)
	case *ast.WithWindows:
		above, below := *input, *n
		above.Input, below.Input = &below, input.Input
		return a.relation(&above, s)
	case *ast.Hint:
		if !repartitions(input) {
			above, below := *input, *n
			above.Input, below.Input = &below, input.Input
			return a.relation(&above, s)
		}
	}
	r := a.relation(n.Input, s)
	b := a.binder(r, s, inOrderBy)
	b.fallback = r.dropped
	sort := &plan.Sort{Keys: b.orderBy(n, r.attrs), PerPartition: n.PerPartition}
	if len(b.measures) > 0 {
		a.fail("UNSUPPORTED_EXPR_FOR_OPERATOR", "ORDER BY cannot compute an aggregate here. Select it, and order by its name.")
	}
	return r.over(b.complete(sort, r.node))
}

// orderBy binds the keys of a sort, whose ordinals count among output.
func (b *binder) orderBy(n *ast.Sort, output []attr) []plan.SortKey {
	if name, ok := n.Keys[0].Expr.(*ast.Name); ok && n.Ordinals && len(n.Keys) == 1 && isKeyword(name, "all") && b.lookup(name) == nil {
		return mapSlice(output, func(c attr) plan.SortKey { return b.sortKey(c.Ref(), n.Keys[0]) })
	}
	return mapSlice(n.Keys, func(key ast.SortKey) plan.SortKey {
		if i, ok := ordinal(key.Expr); ok && n.Ordinals {
			if i < 1 || i > len(output) {
				b.failAt(key.Expr.Pos(), "ORDER_BY_POS_OUT_OF_RANGE", "ORDER BY %d names no column: there are %d.", i, len(output))
			}
			return b.sortKey(output[i-1].Ref(), key)
		}
		return b.bindSortKey(key)
	})
}

func (b *binder) bindSortKey(key ast.SortKey) plan.SortKey {
	if _, name := b.collated(key.Expr); name != "" {
		return b.sortKey(b.compared(key.Expr)[0], key)
	}
	return b.sortKey(b.bind(key.Expr), key)
}

func (b *binder) sortKey(e *expr.Expr, key ast.SortKey) plan.SortKey {
	if e.Type.Contains(types.KindMap) || e.Type.Contains(types.KindVariant) || e.Type.Contains(types.KindInterval) {
		b.failAt(key.Expr.Pos(), "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "Cannot sort by %s: the type %s has no order.", e, e.Type.SQL())
	}
	return plan.SortKey{Expr: e, Descending: key.Descending, NullsFirst: key.NullsFirst}
}

func ordinal(e ast.Expr) (int, bool) {
	if literal, ok := e.(*ast.Literal); ok && literal.Type.Kind == types.KindInt && literal.Value != nil {
		return int(literal.Value.(int32)), true
	}
	return 0, false
}

func isKeyword(name *ast.Name, keyword string) bool {
	return len(name.Parts) == 1 && strings.EqualFold(name.Parts[0], keyword)
}

func (a *analyzer) limit(n *ast.Limit, s scope) relation {
	r := a.relation(n.Input, s)
	count := func(e ast.Expr, clause string, absent int64) int64 {
		if e == nil {
			return absent
		}
		bound := a.binder(r, s, inOther).bind(e)
		refuse := func(reason, problem string) {
			a.failAt(e.Pos(), "INVALID_LIMIT_LIKE_EXPRESSION."+reason, "%s needs a constant INT that is not negative, but %s %s.", clause, bound, problem)
		}
		if !foldable(bound) {
			refuse("IS_UNFOLDABLE", "is not constant")
		} else if bound.Type.Kind != types.KindInt {
			refuse("DATA_TYPE", "is "+bound.Type.SQL())
		}
		value, ok := a.fold(bound).(int32)
		if !ok {
			refuse("IS_NULL", "is null")
		} else if value < 0 {
			refuse("IS_NEGATIVE", "is negative")
		}
		return int64(value)
	}
	return r.over(&plan.Limit{Input: r.node, Count: count(n.Count, "LIMIT", -1), Offset: count(n.Offset, "OFFSET", 0)})
}

func (a *analyzer) sample(n *ast.Sample, s scope) relation {
	r := a.relation(n.Input, s)
	if !(n.Fraction >= 0 && n.Fraction <= 1) {
		a.check(sqlerr.New("INVALID_FRACTION_VALUE", "A sample must be between 0 and 100 percent, not %g.", n.Fraction*100))
	}
	var seed []*expr.Expr
	if n.Seed != nil {
		seed = append(seed, a.scalar(n.Seed, s))
	}
	return r.over(&plan.Filter{Input: r.node, Condition: a.call("<", a.call("rand", seed...), expr.Literal(types.Double, n.Fraction))})
}

func (a *analyzer) repartition(r relation, s scope, keys []ast.Expr, partitions int) relation {
	b := a.binder(r, s, inOther)
	b.fallback = r.dropped
	return r.over(b.complete(&plan.Repartition{Keys: mapSlice(keys, b.bind), Partitions: partitions}, r.node))
}

func repartitions(h *ast.Hint) bool {
	return slices.Contains([]string{"repartition", "repartition_by_range", "rebalance", "coalesce"}, h.Name)
}

// hint ignores the hints that it does not know, as Spark does: none changes an answer.
func (a *analyzer) hint(n *ast.Hint, s scope) relation {
	broadcast := slices.Contains([]string{"broadcast", "broadcastjoin", "mapjoin"}, n.Name)
	for _, arg := range n.Args {
		if name, ok := arg.(*ast.Name); ok && broadcast {
			s.broadcast = append(slices.Clip(s.broadcast), name.Parts[len(name.Parts)-1])
		}
	}
	r := a.relation(n.Input, s)
	r.broadcast = r.broadcast || broadcast && len(n.Args) == 0
	if !repartitions(n) {
		return r
	}
	if len(n.Args) > 0 {
		if partitions, ok := ordinal(n.Args[0]); ok {
			if partitions < 1 {
				a.fail("INVALID_PARTITION_NUMBER", "The hint %s needs at least one partition, not %d.", strings.ToUpper(n.Name), partitions)
			}
			if n.Name == "coalesce" && isSorted(r.node) {
				return r // spreading the rows again would lose their order
			}
			return a.repartition(r, s, n.Args[1:], partitions)
		}
	}
	return a.repartition(r, s, n.Args, 0)
}

func isSorted(n plan.Node) bool {
	switch n.(type) {
	case *plan.Sort:
		return true
	case *plan.Project, *plan.Filter, *plan.Limit:
		return isSorted(n.Inputs()[0])
	}
	return false
}
