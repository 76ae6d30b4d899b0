package engine

import (
	"slices"

	"github.com/gnista-io/gnista/internal/connector/registry"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// changesBetweenBatches reports whether a static plan reads a live table, the batch's time or random values.
func changesBetweenBatches(root plan.Node) (changes bool) {
	varies := func(e *expr.Expr) bool {
		return e.Op == expr.OpCall && len(expr.Columns(e)) == 0 && !function.Foldable(e)
	}
	physical.Walk(root, func(n plan.Node) {
		source, isSource := n.(*physical.Source)
		changes = changes || isSource && isLive(source) ||
			slices.ContainsFunc(physical.Exprs(n), func(e *expr.Expr) bool { return expr.Any(e, varies) })
	})
	return changes
}

func isLive(n *physical.Source) bool {
	spec, err := registry.Lookup(n.Scan.Table.Format)
	return err == nil && spec.Live
}
