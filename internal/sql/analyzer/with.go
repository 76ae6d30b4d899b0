package analyzer

import (
	"math"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// Spark's defaults for spark.sql.cteRecursionLevelLimit and spark.sql.cteRecursionRowLimit.
const (
	maxRecursionLevels = 100
	maxComputedRows    = 1_000_000
)

// commonTable is a table of a WITH clause, and a link to those defined before it.
type commonTable struct {
	name     string
	node     plan.Node     // nil while the first part of a recursive table is resolved
	columns  []expr.Column // of node at its first use, which may add _metadata to it
	uses     int
	previous *commonTable
}

func (a *analyzer) with(n *ast.With, s scope) relation {
	for _, t := range n.Tables {
		a.moveTo(t.Pos())
		var node plan.Node
		if n.Recursive {
			node = a.recursiveTable(t, rowsRead(n, t), s)
		} else {
			node = a.alias(a.relation(t.Query, s), "", t.Columns).exact()
		}
		if isRandom(node) && mentions(n, t.Name) > 1 && !plan.IsStreaming(node) && plan.Check(node) == nil {
			node = a.settle(t, node)
		}
		s.tables = &commonTable{name: t.Name, node: node, previous: s.tables}
	}
	return a.relation(n.Input, s)
}

func isRandom(root plan.Node) (random bool) {
	plan.Walk(root, func(n plan.Node) {
		random = random || slices.ContainsFunc(plan.Exprs(n), func(e *expr.Expr) bool { return !function.Deterministic(e) })
	})
	return random
}

func mentions(with *ast.With, table string) (n int) {
	eachNode(with, func(node any) {
		if t, ok := node.(*ast.Table); ok && len(t.Name) == 1 && strings.EqualFold(t.Name[0], table) {
			n++
		}
	})
	return n
}

// settle computes a table with random values now, so that all its uses see the same ones.
func (a *analyzer) settle(t ast.CommonTable, n plan.Node) plan.Node {
	rows := a.execute(&plan.Limit{Input: n, Count: maxComputedRows + 1})
	if len(rows) > maxComputedRows {
		a.fail(tooComplex, "`%s` has random values, is used twice, and has more than %d rows. Keep it with CACHE TABLE %[1]s AS ... instead.", t.Name, maxComputedRows)
	}
	return &plan.Values{Columns: n.Output(), Rows: rows}
}

func (a *analyzer) commonTable(name []string, s scope) plan.Node {
	for t := s.tables; t != nil && len(name) == 1; t = t.previous {
		if !strings.EqualFold(t.name, name[0]) {
			continue
		}
		if t.node == nil {
			a.fail("INVALID_RECURSIVE_CTE", "`%s` can refer to itself only after the last UNION ALL of its definition.", t.name)
		}
		if t.uses++; t.uses == 1 {
			t.columns = t.node.Output()
			return t.node
		}
		return a.copyOf(relation{node: t.node, attrs: attrsOf(t.columns, "")}.exact())
	}
	return nil
}

// recursiveTable computes the rows of a table that refers to itself, since a plan has no loops.
func (a *analyzer) recursiveTable(t ast.CommonTable, enough int, s scope) plan.Node {
	self := &commonTable{name: t.Name, previous: s.tables}
	s.tables = self
	union, ok := t.Query.(*ast.SetOp)
	if !ok || union.Kind != ast.Union {
		return a.alias(a.relation(t.Query, s), "", t.Columns).exact()
	}
	last := len(union.Parts) - 1
	parts := mapSlice(union.Parts[:last], func(part ast.Relation) relation { return a.relation(part, s) })
	anchor := a.alias(a.combine(union, parts), "", t.Columns)
	previous := &plan.Values{Columns: mapSlice(anchor.attrs, func(c attr) expr.Column { return plan.NewColumn(c.Name, c.Type) })}
	self.node = previous
	step := a.relation(union.Parts[last], s)
	switch {
	case self.uses == 0:
		return a.alias(a.combine(union, []relation{anchor, step}), "", nil).exact()
	case self.uses > 1:
		a.fail("INVALID_RECURSIVE_REFERENCE.NUMBER", "`%s` can refer to itself only once.", t.Name)
	case !union.All:
		a.fail("UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE", "The recursive table `%s` needs UNION ALL, not UNION.", t.Name)
	}
	a.checkWidths("UNION", []relation{anchor, step})
	next := &plan.Project{Input: step.node}
	for i, c := range step.attrs {
		if common, ok := a.commonType([]*expr.Expr{previous.Columns[i].Ref(), c.Ref()}); !ok || !common.Equal(previous.Columns[i].Type) {
			a.fail("CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE", "Column %d of `%s` starts as %s but continues as %s. Cast the first part.", i+1, t.Name, previous.Columns[i].Type.SQL(), c.Type.SQL())
		}
		next.Columns = append(next.Columns, named(c.Name, a.cast(c.Ref(), previous.Columns[i].Type)))
	}
	return &plan.Values{Columns: previous.Columns, Rows: a.iterate(t, enough, anchor.exact(), previous, next)}
}

// iterate runs step, with the rows of the level before in place of previous, until it gives none or there are enough.
func (a *analyzer) iterate(t ast.CommonTable, enough int, anchor plan.Node, previous *plan.Values, step plan.Node) [][]any {
	levels := maxRecursionLevels
	if t.MaxLevel > 0 {
		levels = t.MaxLevel
	}
	var all [][]any
	for rows, level := a.execute(anchor), 1; len(rows) > 0; level++ {
		if all = append(all, rows...); len(all) >= enough {
			break
		} else if level > levels {
			a.fail("RECURSION_LEVEL_LIMIT_EXCEEDED", "`%s` has not ended after %d levels. End it with a WHERE, or allow more with MAX RECURSION LEVEL n before AS.", t.Name, levels)
		} else if len(all) > maxComputedRows {
			a.fail("RECURSION_ROW_LIMIT_EXCEEDED", "`%s` has more than %d rows.", t.Name, maxComputedRows)
		}
		rows = a.execute(plan.Transform(step, func(n plan.Node) plan.Node {
			if values, ok := n.(*plan.Values); ok && slices.Equal(values.Columns, previous.Columns) {
				return &plan.Values{Columns: previous.Columns, Rows: rows}
			}
			return n
		}))
	}
	return all
}

// rowsRead returns n where a query only shows columns of the first n rows of its last table, t, which then need not end.
func rowsRead(with *ast.With, t ast.CommonTable) int {
	limit, ok := with.Input.(*ast.Limit)
	if !ok || limit.Offset != nil || with.Tables[len(with.Tables)-1].Name != t.Name {
		return math.MaxInt
	}
	count, constant := ordinal(limit.Count)
	project, ok := limit.Input.(*ast.Project)
	if !constant || !ok || slices.ContainsFunc(project.Columns, func(e ast.Expr) bool { return !isRowwise(e, 0) }) {
		return math.MaxInt
	}
	if table, ok := project.Input.(*ast.Table); !ok || !strings.EqualFold(strings.Join(table.Name, "."), t.Name) {
		return math.MaxInt
	}
	return count
}

// isRowwise reports whether e is plainly computed from one row alone.
func isRowwise(e ast.Expr, depth int) bool {
	switch e := e.(type) {
	case *ast.Name, *ast.Star, *ast.Literal:
		return true
	case *ast.As:
		return isRowwise(e.Value, depth)
	case *ast.Call:
		f, ok := function.Lookup(e.Name)
		return ok && f.Kind == function.Scalar && depth < maxDepth && !slices.ContainsFunc(e.Args, func(arg ast.Expr) bool { return !isRowwise(arg, depth+1) })
	}
	return false
}
