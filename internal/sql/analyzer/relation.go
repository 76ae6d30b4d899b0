package analyzer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// relation is a plan with the names by which a query sees its columns. The plan may have more columns than that.
type relation struct {
	node  plan.Node
	attrs []attr // one column may stand twice, and under another spelling than in node
	// hidden are the keys that a USING join merged. A qualified name still reaches them.
	hidden []attr
	// dropped are columns that a projection left out. A filter or a sort above still reaches them.
	dropped []attr
	// metadata are a table's columns that only their name reaches, such as _metadata.
	metadata  []attr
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
	switch n := n.(type) { // these are no operators, and count against no limit
	case *ast.Tagged:
		return a.tagged(n, s)
	case *ast.Reshape:
		return a.reshape(n, s)
	case *ast.Shape:
		return a.frames.shapes[n]
	}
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
		return scanned(scan(n.Table, n.Streaming), "")
	case *ast.Resolved:
		return relationOf(a.copyOf(n.Plan))
	case *ast.PythonMap:
		return a.pythonMap(n, s)
	case *ast.PythonGroups:
		return a.pythonGroups(n, s)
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
		return a.filter(a.inputOf(n.Input, s, n.Condition), s, n.Condition)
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
		return a.aliasOf(n, s)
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
	case *ast.Observe:
		return a.observe(n, s)
	case *ast.Hint:
		return a.hint(n, s)
	}
	panic(fmt.Sprintf("analyzer: no rule for %T", n))
}

func (a *analyzer) aliasOf(n *ast.Alias, s scope) relation {
	r := a.relation(n.Input, s)
	condition := "ASSIGNMENT_ARITY_MISMATCH"
	if _, ok := n.Input.(*ast.Values); ok {
		condition = "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH"
	}
	if n.OfView {
		condition = "CREATE_VIEW_COLUMN_ARITY_MISMATCH"
	}
	a.checkNames(r, n.Columns, condition)
	if r = a.alias(r, n.Name, n.Columns); n.OfView {
		a.checkDistinctNames(r.attrs)
	}
	return r
}

func (a *analyzer) checkNames(r relation, names []string, condition string) {
	if names != nil && len(names) != len(r.attrs) {
		a.fail(condition, "%d names are given for %d columns. Give one for each.", len(names), len(r.attrs))
	}
}

func (a *analyzer) checkDistinctNames(attrs []attr) {
	seen := map[string]bool{}
	for _, c := range attrs {
		if seen[strings.ToLower(c.Name)] {
			a.fail("COLUMN_ALREADY_EXISTS", "Two columns are called `%s`. Rename one.", c.Name)
		}
		seen[strings.ToLower(c.Name)] = true
	}
}

func (a *analyzer) alias(r relation, table string, names []string) relation {
	has := plan.SetOf(r.node.Output())
	if metadata := slices.DeleteFunc(slices.Clone(r.metadata), func(c attr) bool { return !has[c.ID] }); len(metadata) > 0 && names == nil {
		visible := len(r.attrs)
		r = a.alias(relation{node: r.node, attrs: slices.Concat(r.attrs, metadata), broadcast: r.broadcast}, table, nil)
		r.attrs, r.metadata = r.attrs[:visible:visible], r.attrs[visible:]
		return r
	}
	r = r.closed()
	a.checkNames(r, names, "ASSIGNMENT_ARITY_MISMATCH")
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

func (a *analyzer) sample(n *ast.Sample, s scope) relation {
	r := a.relation(n.Input, s)
	if !(n.Fraction >= 0 && n.Fraction <= 1) {
		a.fail("INVALID_FRACTION_VALUE", "A sample must be between 0 and 100 percent, not %g.", n.Fraction*100)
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
