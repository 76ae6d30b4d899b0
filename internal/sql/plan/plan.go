// Package plan holds the logical plan that SQL, the Go API and Spark Connect all arrive at.
//
// Invariant: a plan is an immutable tree of plain data that gob can carry. It holds no subquery,
// and a node's expressions read only the columns of its inputs. No ColumnID stands twice in a
// node's output, nor on both sides of a join.
package plan

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
)

// Node is an operator of a plan.
type Node interface {
	// Output returns the columns of the node's rows. The caller must not change the slice.
	Output() []expr.Column
	Inputs() []Node
	// WithInputs returns a copy of the node over other inputs.
	WithInputs(inputs []Node) Node
}

// Named is an expression and the column that it makes. A column that is only passed on keeps its ID.
type Named struct {
	Column expr.Column
	Expr   *expr.Expr
}

// SortKey is one term of an ORDER BY.
type SortKey struct {
	Expr       *expr.Expr
	Descending bool
	NullsFirst bool
}

// IsStreaming reports whether any source under n is a stream.
func IsStreaming(n Node) bool {
	if scan, ok := n.(*Scan); ok {
		return scan.Streaming
	}
	return slices.ContainsFunc(n.Inputs(), IsStreaming)
}

func columnsOf(named []Named) []expr.Column {
	out := make([]expr.Column, len(named))
	for i, n := range named {
		out[i] = n.Column
	}
	return out
}
