package optimizer

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// maxInlined bounds the expressions that are written into others, so that a long chain of
// projections does not become one deep expression.
const maxInlined = 200

// collapse removes a Project that changes nothing, and merges it with one below if nothing is then computed twice.
func (o optimizer) collapse(n *plan.Project) plan.Node {
	if !slices.ContainsFunc(n.Columns, func(c plan.Named) bool { return !c.Passes() }) && slices.Equal(n.Output(), n.Input.Output()) {
		return n.Input
	}
	below, ok := n.Input.(*plan.Project)
	if !ok {
		return n
	}
	uses := usage{}
	for _, c := range n.Columns {
		uses.count(c.Expr, 1)
	}
	definitions := plan.Substitution{}
	for _, c := range below.Columns {
		if c.Passes() {
			continue
		}
		if !isCheap(c.Expr) && !uses.allowsInlining(c, n) {
			return n
		}
		definitions[c.Column.ID] = c.Expr
	}
	merged := plan.MapExprs(n, func(e *expr.Expr) *expr.Expr {
		if changed := definitions.Apply(e); changed != e {
			return o.fold(changed)
		}
		return e
	}).(*plan.Project)
	merged.Input = below.Input
	return o.collapse(merged)
}

// usage counts the reads of whole columns, and of single fields of them.
type usage map[use]int

type use struct {
	column expr.ColumnID
	field  int // counted from 1; 0 is the whole column, and -1 any field
}

func (u usage) count(e *expr.Expr, times int) {
	switch {
	case e.Op == expr.OpColumn:
		u[use{e.Column, 0}] += times
		return
	case e.IsCall("getfield") && e.Args[0].Op == expr.OpColumn:
		u[use{e.Args[0].Column, int(e.Args[1].Value.(int32)) + 1}] += times
		u[use{e.Args[0].Column, -1}] += times
		return
	case e.Op == expr.OpLambda:
		times = 2 // its body runs for each element
	}
	for _, arg := range e.Args {
		u.count(arg, times)
	}
}

func (u usage) allowsInlining(c plan.Named, into *plan.Project) bool {
	id := c.Column.ID
	whole, fields := u[use{id, 0}], u[use{id, -1}]
	if whole+fields == 1 && slices.ContainsFunc(into.Columns, func(n plan.Named) bool { return n.Expr.Column == id }) {
		return true // it is only handed on
	}
	if !function.Deterministic(c.Expr) || size(c.Expr) > maxInlined {
		return whole+fields == 0
	}
	if whole > 0 || len(c.Expr.Type.Fields) == 0 || builtField(c.Expr, 0) == nil {
		return whole+fields <= 1
	}
	for i := range c.Expr.Type.Fields {
		if u[use{id, i + 1}] > 1 && !isCheap(builtField(c.Expr, i)) {
			return false
		}
	}
	return true
}

// isCheap reports whether computing e again costs nothing.
func isCheap(e *expr.Expr) bool {
	return e.Op == expr.OpColumn || e.Op == expr.OpLiteral || e.IsCall("getfield") && isCheap(e.Args[0])
}

func size(e *expr.Expr) int {
	n := 1
	for _, arg := range e.Args {
		n += size(arg)
	}
	return n
}
