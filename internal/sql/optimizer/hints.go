package optimizer

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// mirrored gives the comparison that holds with its operands swapped.
var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// addHints tells a Scan what the Filter just above it compares with constants.
func addHints(n plan.Node) plan.Node {
	filter, ok := n.(*plan.Filter)
	if !ok {
		return n
	}
	scan, ok := filter.Input.(*plan.Scan)
	if !ok {
		return n
	}
	hinted := *scan
	hinted.Hints = nil
	add := func(op string, column *expr.Expr, constants ...*expr.Expr) {
		i := slices.IndexFunc(scan.Columns, func(c expr.Column) bool { return c.ID == column.Column })
		if i < 0 || column.Type.IsNested() {
			return
		}
		hint := plan.Hint{Column: scan.Columns[i].Name, Op: op}
		for _, c := range constants {
			if c.Op != expr.OpLiteral || c.Value == nil || !c.Type.Equal(column.Type) {
				return
			}
			hint.Values = append(hint.Values, c.Value)
		}
		hinted.Hints = append(hinted.Hints, hint)
	}
	for _, e := range plan.Conjuncts(filter.Condition) {
		switch {
		case e.IsCall("in"):
			add("=", e.Args[0], e.Args[1:]...)
		case e.IsCall("between"):
			add(">=", e.Args[0], e.Args[1])
			add("<=", e.Args[0], e.Args[2])
		case e.Op == expr.OpCall && mirrored[e.Name] != "":
			add(e.Name, e.Args[0], e.Args[1])
			add(mirrored[e.Name], e.Args[1], e.Args[0])
		}
	}
	return &plan.Filter{Input: &hinted, Condition: filter.Condition}
}
