package analyzer

import (
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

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
	r := a.inputOf(n.Input, s, n.Keys)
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
	if !kernel.Orderable(e.Type) {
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
