// Package plantest runs text files of queries and their plans, for the tests of the analyzer and the optimizer.
//
// Invariant: it reads no data. A table is only a name and a schema.
package plantest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/gnista-io/gnista/internal/sql/analyzer"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/optimizer"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Tables are in every Catalog from the start.
const Tables = `
CREATE TABLE events (k STRING, v INT, ts TIMESTAMP, tags ARRAY<STRING>, at STRUCT<x: INT, y: INT>) USING json;
CREATE TABLE names (k STRING, name STRING, n INT) USING csv;
CREATE TABLE cities (name STRING, size INT) USING parquet`

var settings = expr.Settings{ANSI: true, TimeZone: "UTC"}

// Catalog holds what CREATE statements have defined.
type Catalog struct {
	tables    map[string]analyzer.Entry
	functions map[string]*ast.CreateFunction
}

// NewCatalog returns a Catalog of Tables.
func NewCatalog(t testing.TB) *Catalog {
	c := &Catalog{map[string]analyzer.Entry{}, map[string]*ast.CreateFunction{}}
	if _, err := c.Plan(Tables); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *Catalog) Table(_ context.Context, name string) (analyzer.Entry, bool, error) {
	entry, ok := c.tables[name]
	return entry, ok, nil
}

func (c *Catalog) Path(context.Context, string, string, map[string]string) (*plan.Table, error) {
	return nil, nil
}

func (c *Catalog) TableNames() []string                     { return slices.Sorted(maps.Keys(c.tables)) }
func (c *Catalog) Function(name string) *ast.CreateFunction { return c.functions[name] }
func (c *Catalog) Variable(string) *expr.Expr               { return nil }

// Plan applies the definitions in a script, and returns the optimized plan of its last query or INSERT, if it has one.
func (c *Catalog) Plan(script string) (n plan.Node, err error) {
	ctx := context.Background()
	for _, src := range parser.Split(script) {
		statement, err := parser.Statement(src, nil)
		switch s := statement.(type) {
		case *ast.CreateTable:
			c.tables[s.Table.Name] = analyzer.Entry{Table: &s.Table}
		case *ast.CreateView:
			c.tables[s.Name] = analyzer.Entry{View: s.Query}
		case *ast.CreateFunction:
			c.functions[s.Name], err = s, analyzer.CheckFunction(ctx, s, c, settings)
		case *ast.Insert:
			if table := c.tables[s.Name].Table; table != nil {
				n, _, err = analyzer.Insert(ctx, s, table, c, settings)
			}
		case *ast.Query:
			n, err = analyzer.Analyze(ctx, s.Relation, c, settings)
		}
		if err != nil {
			return nil, err
		}
	}
	if n == nil {
		return nil, nil
	}
	return optimizer.Optimize(n, settings)
}

// Run checks the files in testdata. The command `plan` prints the plan of a script, and `schema` the
// columns of each line's query. Either prints an error with its place.
func Run(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		if !strings.HasSuffix(path, ".txt") {
			return
		}
		catalog := NewCatalog(t)
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "plan" {
				return catalog.show(t, d.Input, plan.Explain)
			}
			var out strings.Builder
			for line := range strings.Lines(d.Input) {
				out.WriteString(catalog.show(t, line, func(n plan.Node) string { return types.Struct(expr.Fields(n.Output())...).String() + "\n" }))
			}
			return out.String()
		})
	})
}

func (c *Catalog) show(t *testing.T, script string, describe func(plan.Node) string) string {
	n, err := c.Plan(script)
	var refusal *sqlerr.Error
	switch {
	case errors.As(err, &refusal):
		return fmt.Sprintf("%d:%d %v\n", refusal.Pos.Line, refusal.Pos.Column, refusal)
	case err != nil:
		t.Fatalf("%s: %v", script, err)
	case n == nil:
		return "ok\n"
	}
	return describe(n)
}
