package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/sql/expr"
)

// Describe returns a line for a node: what its Describe method gives, or else its Go type.
func Describe(n Node) string {
	if d, ok := n.(interface{ Describe() string }); ok {
		return strings.TrimSpace(d.Describe())
	}
	return fmt.Sprintf("%T", n)
}

// Explain prints a plan as a tree, a line for each node.
func Explain(root Node) string {
	var out strings.Builder
	var draw func(n Node, first, rest string)
	draw = func(n Node, first, rest string) {
		out.WriteString(first + Describe(n) + "\n")
		inputs := n.Inputs()
		for i, in := range inputs {
			if i < len(inputs)-1 {
				draw(in, rest+":- ", rest+":  ")
			} else {
				draw(in, rest+"+- ", rest+"   ")
			}
		}
	}
	draw(root, "", "")
	return out.String()
}

func listOf[T any](items []T, show func(T) string) string {
	return "[" + strings.Join(mapSlice(items, show), ", ") + "]"
}

func columnList(columns []expr.Column) string {
	return listOf(columns, func(c expr.Column) string { return c.Name })
}

func exprList(exprs []*expr.Expr) string { return "[" + expr.Join(exprs) + "]" }

func nameIn(n Node, id expr.ColumnID) string {
	columns := n.Output()
	return columns[slices.IndexFunc(columns, func(c expr.Column) bool { return c.ID == id })].Name
}

func flag(set bool, text string) string {
	if set {
		return text
	}
	return ""
}

func duration(micros int64) string { return (time.Duration(micros) * time.Microsecond).String() }

func alias(text, name string) string { return text + flag(text != name, " AS "+name) }

func (n Named) String() string { return alias(n.Expr.String(), n.Column.Name) }

func (k SortKey) String() string {
	return k.Expr.String() + flag(k.Descending, " DESC") +
		flag(k.NullsFirst && k.Descending, " NULLS FIRST") + flag(!k.NullsFirst && !k.Descending, " NULLS LAST")
}

func (m Measure) String() string { return alias(m.Call.String(), m.Column.Name) }

func (f WindowFunction) String() string {
	bound := func(b FrameBound) string {
		switch {
		case b.Unbounded:
			return "UNBOUNDED"
		case b.Value != nil:
			return b.Value.String()
		case b.Rows != 0:
			return fmt.Sprintf("%+d", b.Rows)
		}
		return "CURRENT"
	}
	return f.Measure.String() + flag(f.Range, " RANGE ") + flag(!f.Range, " ROWS ") + bound(f.Start) + ".." + bound(f.End)
}

func (k JoinKind) String() string {
	return [...]string{"Inner", "LeftOuter", "RightOuter", "FullOuter", "LeftSemi", "LeftAnti", "LeftSingle", "LeftMark"}[k]
}

// Describe leaves out the table's options, which may hold secrets.
func (n *Scan) Describe() string {
	hints := listOf(n.Hints, func(h Hint) string { return fmt.Sprint(h.Column, " ", h.Op, " ", h.Values) })
	return flag(n.Streaming, "Stream") + "Scan " + n.Table.Format + flag(n.Table.Name != "", " "+n.Table.Name) + " " +
		columnList(n.Columns) + flag(len(n.Hints) > 0, " hints="+hints)
}

func (n *Values) Describe() string {
	return fmt.Sprintf("Values %s rows=%d", columnList(n.Columns), len(n.Rows))
}

func (n *Range) Describe() string { return fmt.Sprintf("Range %d..%d step=%d", n.Start, n.End, n.Step) }

func (n *Project) Describe() string { return "Project " + listOf(n.Columns, Named.String) }

func (n *Filter) Describe() string { return "Filter " + n.Condition.String() }

func (n *Expand) Describe() string {
	return "Expand " + columnList(n.Columns) + " from " + listOf(n.Projections, exprList)
}

func (n *Generate) Describe() string {
	return "Generate " + flag(n.Outer, "outer ") + columnList(n.Columns) + " from " + n.List.String()
}

func (n *Sort) Describe() string {
	return "Sort " + listOf(n.Keys, SortKey.String) + flag(n.PerPartition, " within partitions")
}

func (n *Limit) Describe() string {
	return "Limit" + flag(n.Count >= 0, fmt.Sprint(" ", n.Count)) + flag(n.Offset > 0, fmt.Sprint(" offset=", n.Offset))
}

func (n *Repartition) Describe() string {
	return "Repartition " + exprList(n.Keys) + flag(n.Partitions > 0, fmt.Sprint(" partitions=", n.Partitions))
}

func (n *Aggregate) Describe() string {
	return flag(n.Session != 0, "Session") + "Aggregate keys=" + listOf(n.Keys, Named.String) + " " + listOf(n.Measures, Measure.String)
}

func (n *Deduplicate) Describe() string {
	return "Deduplicate " + listOf(n.Keys, func(id expr.ColumnID) string { return nameIn(n, id) }) + flag(n.WithinWatermark, " within watermark")
}

func (n *Window) Describe() string {
	return "Window " + listOf(n.Functions, WindowFunction.String) + " partition=" + exprList(n.PartitionBy) + " order=" + listOf(n.OrderBy, SortKey.String)
}

func (n *Join) Describe() string {
	text := "Join " + n.Kind.String()
	if n.Condition != nil {
		text += " " + n.Condition.String()
	}
	return text + flag(n.Broadcast == LeftSide, " broadcast=left") + flag(n.Broadcast == RightSide, " broadcast=right")
}

func (n *Union) Describe() string { return "Union " + columnList(n.Columns) }

func (n *Watermark) Describe() string {
	return "Watermark " + nameIn(n, n.Column) + " delay=" + duration(n.Delay)
}

func (n *TimeWindow) Describe() string {
	return "TimeWindow " + n.Time.String() + " size=" + duration(n.Size) +
		flag(n.Slide != n.Size, " slide="+duration(n.Slide)) + flag(n.Offset != 0, " offset="+duration(n.Offset))
}

func (n *SessionWindow) Describe() string {
	return "SessionWindow " + n.Start.String() + ".." + n.End.String()
}
