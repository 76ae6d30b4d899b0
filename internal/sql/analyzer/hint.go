package analyzer

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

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
