package analyzer

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// metadataName is the hidden column that says which file a row came from.
const metadataName = "_metadata"

// inOrigin finds a name within _metadata, where projections have left that column behind.
func (b *binder) inOrigin(n *ast.Name) *expr.Expr {
	if !strings.EqualFold(n.Parts[0], metadataName) || !b.hasOrigin(b.input.node) {
		return nil
	}
	return b.fields(b.origin(b.input.node).Ref(), n, 0)
}

// inOriginOfFrame is inOrigin for DataFrames alone. In SQL, a subquery hides the column.
func (b *binder) inOriginOfFrame(n *ast.Name) *expr.Expr {
	if len(b.frames.uses) == 0 {
		return nil
	}
	return b.inOrigin(n)
}

// hasOrigin reports whether each row of n comes from one row of a file.
func (a *analyzer) hasOrigin(n plan.Node) bool {
	a.spend(1)
	switch n := n.(type) {
	case *plan.Scan:
		return len(n.Table.Metadata) == 1 && len(n.Columns) > len(n.Table.Schema) && n.Table.Metadata[0].Name == metadataName
	case *plan.Project, *plan.Filter, *plan.Generate, *plan.Watermark, *plan.Observe, *plan.TimeWindow, *plan.Repartition,
		*plan.Sort, *plan.Limit, *plan.Window, *plan.Deduplicate:
		return a.hasOrigin(n.Inputs()[0])
	case *plan.Join:
		return a.hasOrigin(n.Left) != (n.Kind != plan.LeftSemi && n.Kind != plan.LeftAnti && a.hasOrigin(n.Right))
	case *plan.Union:
		return !slices.ContainsFunc(n.Parts, func(part plan.Node) bool { return !a.hasOrigin(part) })
	}
	return false
}

// origin makes n pass _metadata on. It changes the nodes in place, since the operator at hand is being built on them.
func (a *analyzer) origin(n plan.Node) (c expr.Column) {
	if added, ok := a.origins[n]; ok {
		return added
	}
	switch n := n.(type) {
	case *plan.Scan:
		c = n.Columns[len(n.Columns)-1]
	case *plan.Project:
		if c = a.origin(n.Input); !plan.SetOf(n.Output())[c.ID] {
			n.Columns = append(slices.Clip(n.Columns), plan.Named{Column: c, Expr: c.Ref()})
		}
	case *plan.Join:
		c = a.origin(choose(a.hasOrigin(n.Left), n.Left, n.Right))
	case *plan.Union:
		for i, part := range n.Parts {
			columns := plan.Pass(part.Output())
			c = a.origin(part)
			n.Parts[i] = &plan.Project{Input: part, Columns: append(columns, named(c.Name, c.Ref()))}
		}
		c = plan.NewColumn(c.Name, c.Type)
		n.Columns = append(slices.Clip(n.Columns), c)
	default:
		c = a.origin(n.Inputs()[0])
	}
	a.origins[n] = c
	return c
}
