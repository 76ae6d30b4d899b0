package analyzer

import (
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

var setNames = [...]string{ast.Union: "UNION", ast.Intersect: "INTERSECT", ast.Except: "EXCEPT"}

func (a *analyzer) setOp(n *ast.SetOp, s scope) relation {
	return a.combine(n, mapSlice(n.Parts, func(part ast.Relation) relation { return a.relation(part, s) }))
}

func (a *analyzer) combine(n *ast.SetOp, parts []relation) relation {
	if len(parts) == 1 {
		return parts[0]
	}
	if n.ByName {
		a.alignByName(parts, n.AllowMissing)
	}
	nodes := a.widen(setNames[n.Kind], parts)
	out := relationOf(nodes[0])
	if n.Kind != ast.Union || !n.All {
		a.checkComparable(out.attrs)
	}
	if n.Kind == ast.Union {
		out = relationOf(&plan.Union{Parts: nodes, Columns: mapSlice(out.attrs, func(c attr) expr.Column { return plan.NewColumn(c.Name, c.Type) })})
	} else {
		for _, right := range nodes[1:] {
			out.node = a.matchRows(out.exact(), right, n)
		}
	}
	if out = out.closed(); !n.All {
		out.node = distinct(out.node)
	}
	for i, c := range parts[0].attrs {
		out.attrs[i].table = c.table
	}
	return out
}

// matchRows is INTERSECT or EXCEPT. With ALL, the n'th copy of a row matches only the other side's n'th.
func (a *analyzer) matchRows(left, right plan.Node, n *ast.SetOp) plan.Node {
	if n.All {
		left, _ = a.numbered(left, left.Output(), nil)
		right, _ = a.numbered(right, right.Output(), nil)
	}
	join := &plan.Join{Kind: plan.LeftSemi, Left: left, Right: right, Condition: plan.And(a.same(left.Output(), right.Output()))}
	if n.Kind == ast.Except {
		join.Kind = plan.LeftAnti
	}
	return join
}

func (a *analyzer) checkWidths(operator string, parts []relation) {
	for i, part := range parts {
		if len(part.attrs) != len(parts[0].attrs) {
			a.fail("NUM_COLUMNS_MISMATCH", "Part %d of this %s has %d columns, but the first has %d.", i+1, operator, len(part.attrs), len(parts[0].attrs))
		}
	}
}

// widen casts each column of each part to the type that all parts can take.
func (a *analyzer) widen(operator string, parts []relation) []plan.Node {
	a.checkWidths(operator, parts)
	wide := make([]*types.Type, len(parts[0].attrs))
	for i := range wide {
		column, ok := mapSlice(parts, func(part relation) *expr.Expr { return part.attrs[i].Ref() }), false
		if wide[i], ok = a.commonType(column); !ok {
			a.fail("INCOMPATIBLE_COLUMN_TYPE", "Column %d of this %s mixes the types %s. Cast them to one.", i+1, operator, typeList(column))
		}
	}
	return mapSlice(parts, func(part relation) plan.Node {
		n := part.exact()
		project := &plan.Project{Input: n, Columns: plan.Pass(n.Output())}
		for i, c := range project.Columns {
			if !c.Column.Type.Equal(wide[i]) {
				project.Columns[i], n = named(c.Column.Name, a.cast(c.Expr, wide[i])), project
			}
		}
		return n
	})
}
