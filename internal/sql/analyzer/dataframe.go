package analyzer

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// frames is what an analysis knows of DataFrames. Each use of one has columns with IDs of its own,
// so the IDs that reach an operator say which use a name means.
type frames struct {
	uses   map[ast.FrameID][]frameUse
	level  int // how many DataFrames enclose the node at hand
	shapes map[*ast.Shape]relation
	// wanted counts the filters and sorts above the node at hand that read each name, in lower case.
	wanted map[string]int
}

func newFrames() frames {
	return frames{uses: map[ast.FrameID][]frameUse{}, shapes: map[*ast.Shape]relation{}, wanted: map[string]int{}}
}

type frameUse struct {
	relation
	level int
}

func (a *analyzer) tagged(n *ast.Tagged, s scope) relation {
	a.frames.level++
	r := a.relation(n.Input, s)
	a.frames.level--
	if n.Cached != nil && !plan.IsStreaming(r.node) {
		r = a.cached(r.closed(), n)
	}
	a.frames.uses[n.ID] = append(a.frames.uses[n.ID], frameUse{r, a.frames.level})
	return r
}

// cached keeps the IDs of r's columns, so that names from the DataFrames below still find them.
func (a *analyzer) cached(r relation, n *ast.Tagged) relation {
	kept, err := n.Cached(a.ctx, r.node)
	a.check(err)
	if kept == r.node {
		return r
	}
	project := &plan.Project{Input: a.copyOf(kept)}
	columns := r.node.Output()
	for i, c := range project.Input.Output() {
		project.Columns = append(project.Columns, plan.Named{Column: columns[i], Expr: c.Ref()})
	}
	return r.over(project)
}

// inFrame finds a name that was taken from a DataFrame. It gives nil if that column has since been
// made anew, as by a union; the name alone then decides.
func (b *binder) inFrame(n *ast.Name) *expr.Expr {
	uses := b.frames.uses[n.Of]
	if len(uses) == 0 {
		b.fail("CANNOT_RESOLVE_DATAFRAME_COLUMN", "The column `%s` was taken from a DataFrame that this one is not made from. Use col(%[1]q).", strings.Join(n.Parts, "."))
	}
	for at := b; at != nil; at = at.outer {
		var found, direct []*expr.Expr
		for _, use := range uses {
			b.spend(1)
			e := b.binder(use.relation, scope{}, b.clause).inInput(n)
			if e == nil || !at.reaches(expr.Columns(e)) {
				continue
			}
			if found = append(found, e); use.level == b.frames.level {
				direct = append(direct, e)
			}
		}
		switch {
		case len(found) == 1:
			return found[0]
		case len(direct) == 1:
			return direct[0]
		case len(found) > 1:
			b.fail("AMBIGUOUS_COLUMN_REFERENCE", "The column `%s` reaches both sides of a join from one DataFrame. "+
				`Give each side an alias, and write col("alias.%[1]s").`, strings.Join(n.Parts, "."))
		}
	}
	return nil
}

// inputOf resolves the input of a filter or a sort. In a DataFrame, those may read columns that any number of calls have dropped.
func (a *analyzer) inputOf(input ast.Relation, s scope, reads any) relation {
	if _, ok := input.(*ast.Tagged); !ok {
		return a.relation(input, s)
	}
	count := func(by int) {
		eachNode(reads, func(node any) {
			a.spend(1)
			if name, ok := node.(*ast.Name); ok {
				a.frames.wanted[strings.ToLower(name.Parts[0])] += by
			}
		})
	}
	count(1)
	r := a.relation(input, s)
	count(-1)
	return r
}

// stillWanted returns the dropped columns of r that an operator above may read: of each name, the last to be dropped.
func (a *analyzer) stillWanted(r relation) (kept []attr) {
	for _, c := range slices.Backward(r.dropped) {
		sameName := func(other attr) bool { return strings.EqualFold(other.Name, c.Name) }
		if a.frames.wanted[strings.ToLower(c.Name)] > 0 && !slices.ContainsFunc(r.attrs, sameName) && !slices.ContainsFunc(kept, sameName) {
			kept = append(kept, c)
		}
	}
	return kept
}

func (b *binder) reaches(ids []expr.ColumnID) bool {
	return slices.ContainsFunc([][]attr{b.input.attrs, b.input.hidden, b.input.metadata, b.fallback}, func(attrs []attr) bool {
		return slices.ContainsFunc(attrs, func(c attr) bool { return slices.Contains(ids, c.ID) })
	})
}

// ofFrame returns the columns of a DataFrame's star.
func (b *binder) ofFrame(id ast.FrameID) []attr {
	reached := plan.SetOf(columnsOf(slices.Concat(b.input.attrs, b.input.hidden)))
	var found []frameUse
	for _, use := range b.frames.uses[id] {
		if !slices.ContainsFunc(use.attrs, func(c attr) bool { return !reached[c.ID] }) {
			found = append(found, use)
		}
	}
	if len(found) == 0 {
		b.fail("CANNOT_RESOLVE_DATAFRAME_COLUMN", "The columns of `*` were taken from a DataFrame whose columns do not all reach this one.")
	} else if len(found) > 1 {
		b.fail("AMBIGUOUS_COLUMN_REFERENCE", "The columns of `*` reach both sides of a join from one DataFrame. Give each side an alias.")
	}
	return found[0].attrs
}

func (a *analyzer) reshape(n *ast.Reshape, s scope) relation {
	input := a.relation(n.Input, s)
	shape := &ast.Shape{Columns: columnsOf(input.attrs)}
	shape.Find = func(name *ast.Name) (expr.Column, bool) {
		if name.Of == 0 || len(a.frames.uses[name.Of]) > 0 {
			e := a.binder(input, s, inOther).lookup(name)
			if i := slices.IndexFunc(input.attrs, func(c attr) bool { return e != nil && c.ID == e.Column }); i >= 0 {
				return input.attrs[i].Column, true
			}
		}
		return expr.Column{}, false
	}
	shape.Select = func(exprs ...ast.Expr) []expr.Column {
		b := a.binder(input, s, inSelect)
		for _, e := range exprs {
			b.selectColumn(e)
		}
		return columnsOf(b.selected)
	}
	built, err := n.Build(shape)
	a.check(err)
	a.frames.shapes[shape] = input
	defer delete(a.frames.shapes, shape)
	return a.relation(built, s)
}

// withField sets or drops a field. A null struct stays null.
func (b *binder) withField(of *expr.Expr, path []string, value *expr.Expr) *expr.Expr {
	if of.Type.Kind != types.KindStruct {
		b.fail("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "Only a struct has fields to set or drop, but %s is %s.", of, of.Type.SQL())
	}
	items := b.fieldItems(b.weigh(of))
	matches := func(it item) bool { return strings.EqualFold(it.name, path[0]) }
	switch {
	case len(path) > 1:
		i := b.fieldIndex(of.Type, path[0], of)
		items[i].value = b.withField(items[i].value, path[1:], value)
	case value == nil:
		if items = slices.DeleteFunc(items, matches); len(items) == 0 {
			b.fail("DATATYPE_MISMATCH.CANNOT_DROP_ALL_FIELDS", "`%s` is the last field of its struct. Drop the struct.", path[0])
		}
	case slices.ContainsFunc(items, matches):
		items = mapSlice(items, func(it item) item { return choose(matches(it), item{value: value, name: path[0]}, it) })
	default:
		items = append(items, item{value: value, name: path[0]})
	}
	return b.weigh(b.call("when", b.call("isnotnull", of), b.structOfItems(items)))
}

func (a *analyzer) observe(n *ast.Observe, s scope) relation {
	r := a.relation(n.Input, s)
	b := a.binder(r, s, inSelect)
	observe := &plan.Observe{Name: n.Name}
	for _, metric := range n.Metrics {
		e := b.bind(metric)
		observe.Metrics = append(observe.Metrics, named(b.columnName(metric), e))
	}
	observe.Measures = b.measures
	measured := plan.ColumnSet{}
	for _, m := range b.measures {
		if measured[m.Column.ID] = true; m.Call.Distinct {
			a.fail("INVALID_OBSERVED_METRICS.AGGREGATE_EXPRESSION_WITH_DISTINCT_UNSUPPORTED", "An observed metric cannot be DISTINCT. Use approx_count_distinct.")
		}
	}
	for _, metric := range observe.Metrics {
		if !measured.Covers(metric.Expr) {
			a.fail("INVALID_OBSERVED_METRICS.NON_AGGREGATE_FUNC_ARG_IS_ATTRIBUTE", "The observed metric `%s` reads a column outside an aggregate.", metric.Column.Name)
		}
	}
	return r.over(b.complete(observe, r.node))
}
