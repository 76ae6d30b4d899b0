package gnista

import (
	"cmp"
	"errors"
	"time"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// DataFrame is a query, over tables or streams, that has not run. It never changes: each method returns a new one.
type DataFrame struct {
	session  *Session
	relation ast.Relation
	err      error
}

func (df DataFrame) next(relation ast.Relation, errs ...error) DataFrame {
	return DataFrame{df.session, relation, cmp.Or(df.check(), cmp.Or(errs...))}
}

func (df DataFrame) check() error {
	if df.session == nil {
		return errors.New("a DataFrame is empty: get one from a Session")
	}
	return df.err
}

// Select computes columns.
func (df DataFrame) Select(columns ...Column) DataFrame {
	nodes, err := nodesOf(columns)
	return df.next(&ast.Project{Input: df.relation, Columns: nodes}, err)
}

// WithColumn adds a column, or replaces the one of that name.
func (df DataFrame) WithColumn(name string, c Column) DataFrame {
	named := c.As(name)
	return df.next(&ast.WithColumns{Input: df.relation, Columns: []ast.Expr{named.node}, Replace: true}, named.err)
}

// Drop removes columns.
func (df DataFrame) Drop(names ...string) DataFrame {
	rest := &ast.Star{}
	for _, name := range names {
		rest.Except = append(rest.Except, &ast.Name{Parts: []string{name}})
	}
	return df.Select(Column{node: rest})
}

// Where keeps the rows for which a condition is true.
func (df DataFrame) Where(condition Column) DataFrame {
	nodes, err := nodesOf([]Column{condition})
	return df.next(&ast.Filter{Input: df.relation, Condition: nodes[0]}, err)
}

// As gives the columns a qualifier, as in Col("name.k"), to tell the sides of a join apart.
func (df DataFrame) As(name string) DataFrame {
	return df.next(&ast.Alias{Input: df.relation, Name: name})
}

// JoinKind says which rows a join gives.
type JoinKind struct{ kind plan.JoinKind }

// The kinds of join.
var (
	Inner      = JoinKind{plan.Inner}
	LeftOuter  = JoinKind{plan.LeftOuter}
	RightOuter = JoinKind{plan.RightOuter}
	FullOuter  = JoinKind{plan.FullOuter}
	LeftSemi   = JoinKind{plan.LeftSemi}
	LeftAnti   = JoinKind{plan.LeftAnti}
)

// Join pairs the rows for which a condition is true.
func (df DataFrame) Join(kind JoinKind, right DataFrame, on Column) DataFrame {
	nodes, err := nodesOf([]Column{on})
	return df.next(&ast.Join{Kind: kind.kind, Left: df.relation, Right: right.relation, On: nodes[0]}, right.check(), err)
}

// JoinUsing pairs the rows that agree in the named columns, which come out once.
func (df DataFrame) JoinUsing(kind JoinKind, right DataFrame, names ...string) DataFrame {
	return df.next(&ast.Join{Kind: kind.kind, Left: df.relation, Right: right.relation, Using: names}, right.check())
}

// Union gives the rows of both, duplicates too, matching columns by position.
func (df DataFrame) Union(other DataFrame) DataFrame { return df.union(other, false) }

// UnionByName is Union, matching columns by name.
func (df DataFrame) UnionByName(other DataFrame) DataFrame { return df.union(other, true) }

func (df DataFrame) union(other DataFrame, byName bool) DataFrame {
	return df.next(&ast.SetOp{Kind: ast.Union, All: true, ByName: byName, Parts: []ast.Relation{df.relation, other.relation}}, other.check())
}

// OrderBy sorts all rows.
func (df DataFrame) OrderBy(columns ...Column) DataFrame {
	keys, err := sortKeys(columns)
	return df.next(&ast.Sort{Input: df.relation, Keys: keys}, err)
}

// Limit keeps the first n rows.
func (df DataFrame) Limit(n int) DataFrame {
	return df.next(&ast.Limit{Input: df.relation, Count: Lit(n).node})
}

// Repartition spreads the rows over so many tasks: by some keys, or evenly without any.
func (df DataFrame) Repartition(partitions int, keys ...Column) DataFrame {
	nodes, err := nodesOf(keys)
	return df.next(&ast.Repartition{Input: df.relation, Keys: nodes, Partitions: max(partitions, 0)}, err)
}

// WithWatermark declares a column to be event time, whose rows may come late by up to delay.
func (df DataFrame) WithWatermark(column string, delay time.Duration) DataFrame {
	return df.next(&ast.Watermark{Input: df.relation, Time: Col(column).node, Delay: Lit(intervalText(delay)).node})
}

// DropDuplicates keeps the first row of each value of the named columns, or of all. A stream remembers
// a key until the watermark passes it if event time is among the columns, and else for ever.
func (df DataFrame) DropDuplicates(names ...string) DataFrame { return df.deduplicate(names, false) }

// DropDuplicatesWithinWatermark is DropDuplicates that remembers a key for the watermark's delay after its first row.
func (df DataFrame) DropDuplicatesWithinWatermark(names ...string) DataFrame {
	return df.deduplicate(names, true)
}

func (df DataFrame) deduplicate(names []string, withinWatermark bool) DataFrame {
	n := &ast.Deduplicate{Input: df.relation, WithinWatermark: withinWatermark}
	for _, name := range names {
		n.Columns = append(n.Columns, Col(name).node)
	}
	return df.next(n)
}

// Grouped is a DataFrame with keys, to aggregate or to give to a stateful function.
type Grouped struct {
	input DataFrame
	keys  []Column
}

// GroupBy groups by some keys. Without any, all rows are one group.
func (df DataFrame) GroupBy(keys ...Column) Grouped { return Grouped{df, keys} }

// Agg gives a row for each group: its keys, then the aggregates.
func (g Grouped) Agg(aggregates ...Column) DataFrame {
	keys, keysErr := nodesOf(g.keys)
	columns, err := nodesOf(aggregates)
	return g.input.next(&ast.Aggregate{Input: g.input.relation, GroupBy: keys, Columns: columns, KeysFirst: true}, keysErr, err)
}
