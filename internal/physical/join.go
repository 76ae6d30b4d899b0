package physical

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

func (p *planner) join(n *plan.Join, left, right part) (out part, err error) {
	keys := splitCondition(n.Condition, left.node.Output(), right.node.Output())
	if left.streaming && right.streaming {
		return p.streamJoin(n, keys, left, right)
	}
	kind, swapped := n.Kind, swapSides(n, left, right)
	if swapped {
		left, right, keys.Left, keys.Right = right, left, keys.Right, keys.Left
		if kind == plan.RightOuter {
			kind = plan.LeftOuter
		}
	}
	if right.streaming && kind != plan.Inner || left.streaming && kind == plan.FullOuter {
		return part{}, unsupported("a join that must know which static rows no row of the stream will ever match",
			"make the stream the side that is kept")
	}
	small := n.Broadcast != plan.NoSide && (n.Broadcast == plan.LeftSide) == swapped || right.bytes <= float64(p.BroadcastBytes)
	switch {
	case left.single && right.single && !left.streaming:
	case kind != plan.FullOuter && (small || len(keys.Left) == 0):
		p.exchanges++
		right.node = &Broadcast{over(right.node), p.exchanges}
	default:
		partitions := p.partitionsFor(len(keys.Left))
		left, right = p.shuffleByKey(left, keys.Left, partitions), p.shuffleByKey(right, keys.Right, partitions)
	}
	output := (&plan.Join{Kind: kind, Left: left.node, Right: right.node, Mark: n.Mark}).Output()
	out = left.with(&Join{Shape{[]plan.Node{left.node, right.node}, output}, kind, keys})
	if out.bytes += right.bytes; len(keys.Left) == 0 {
		out.bytes += (left.bytes + 1) * (right.bytes + 1)
	}
	if swapped {
		project := &plan.Project{Input: out.node}
		for _, c := range n.Output() {
			project.Columns = append(project.Columns, plan.Named{Column: c, Expr: c.Ref()})
		}
		out.node = project
	}
	return out, nil
}

// swapSides reports whether the hash table should hold the left side.
func swapSides(n *plan.Join, left, right part) bool {
	switch {
	case n.Kind != plan.Inner:
		return n.Kind == plan.RightOuter
	case left.streaming || right.streaming:
		return right.streaming
	case n.Broadcast != plan.NoSide:
		return n.Broadcast == plan.LeftSide
	}
	return left.bytes < right.bytes && (!left.single || !right.single)
}

// splitCondition finds the equalities between the two sides.
func splitCondition(condition *expr.Expr, left, right []expr.Column) (keys JoinKeys) {
	var rest []*expr.Expr
	for _, term := range plan.Conjuncts(condition) {
		if (term.IsCall("=") || term.IsCall("<=>")) && function.Deterministic(term) {
			a, b := term.Args[0], term.Args[1]
			if !readsOnly(a, left) {
				a, b = b, a
			}
			if readsOnly(a, left) && readsOnly(b, right) && !readsOnly(a, nil) && !readsOnly(b, nil) {
				keys.Left, keys.Right = append(keys.Left, a), append(keys.Right, b)
				keys.NullSafe = append(keys.NullSafe, term.Name == "<=>")
				continue
			}
		}
		rest = append(rest, term)
	}
	keys.Rest = plan.And(rest)
	return keys
}

func readsOnly(e *expr.Expr, columns []expr.Column) bool {
	for _, id := range expr.Columns(e) {
		if !slices.ContainsFunc(columns, func(c expr.Column) bool { return c.ID == id }) {
			return false
		}
	}
	return true
}
