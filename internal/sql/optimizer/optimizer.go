// Package optimizer rewrites a logical plan into one that gives the same rows with less work.
//
// Invariant: the root keeps its columns, and no rewrite makes a query fail that Spark would run:
// what can fail stays behind the conditions before it, unless Spark moves it below a watermark, and
// a constant that fails is left to fail when a row reaches it. A stream keeps its watermarks, and the keys and measures of its state.
package optimizer

import (
	"fmt"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// Optimize returns a plan with the rows and the output columns of root.
func Optimize(root plan.Node, s expr.Settings) (plan.Node, error) { return optimize(root, s, prune) }

// OptimizeWholeRows is Optimize for a query whose rows must keep the columns that it does not use.
func OptimizeWholeRows(root plan.Node, s expr.Settings) (plan.Node, error) {
	return optimize(root, s, func(n plan.Node, _ plan.ColumnSet) plan.Node { return n })
}

func optimize(root plan.Node, s expr.Settings, prune func(plan.Node, plan.ColumnSet) plan.Node) (plan.Node, error) {
	o := optimizer{s}
	output := root.Output()
	wanted := plan.SetOf(output)
	n := plan.Transform(prune(root, wanted), o.simplify)
	n = o.pushFilters(n, nil)
	n = plan.Transform(prune(n, wanted), o.simplify)
	n = plan.Transform(prune(n, wanted), o.simplify) // reading a field of a new struct frees the columns of the others
	n = plan.Transform(n, addHints)
	if !slices.Equal(n.Output(), output) {
		n = o.simplify(&plan.Project{Input: n, Columns: plan.Pass(output)})
	}
	if err := plan.Check(n); err != nil {
		return nil, fmt.Errorf("optimize the query: %w", err)
	}
	return n, nil
}

type optimizer struct{ settings expr.Settings }

// simplify improves one node, whose inputs are already simplified.
func (o optimizer) simplify(n plan.Node) plan.Node {
	switch n := plan.MapExprs(n, o.fold).(type) {
	case *plan.Project:
		return o.collapse(n)
	case *plan.Filter:
		return plan.Where(n.Input, undecided(n.Condition))
	case *plan.Join:
		n.Condition = plan.And(undecided(n.Condition))
		return n
	case *plan.Watermark:
		if !plan.IsStreaming(n) {
			return n.Input
		}
		return n
	case *plan.Union:
		var parts []plan.Node
		for _, part := range n.Parts {
			if inner, ok := part.(*plan.Union); ok {
				parts = append(parts, inner.Parts...)
			} else {
				parts = append(parts, part)
			}
		}
		return n.WithInputs(parts)
	default:
		return n
	}
}

// undecided returns the conjuncts of a condition that are not plainly true.
func undecided(condition *expr.Expr) []*expr.Expr {
	return slices.DeleteFunc(plan.Conjuncts(condition), func(e *expr.Expr) bool { return e.Op == expr.OpLiteral && e.Value == true })
}
