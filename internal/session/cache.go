package session

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/gnista-io/gnista/internal/sql/analyzer"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// hold returns an empty table in the block manager, whose column names need not differ.
func (s *Session) hold(name string, columns []expr.Column) *heldRows {
	scan, project := &plan.Scan{}, &plan.Project{}
	var schema []types.Field
	for i, c := range columns {
		stored := plan.NewColumn(c.Name+"#"+strconv.Itoa(i), c.Type)
		schema, scan.Columns = append(schema, types.Field{Name: stored.Name, Type: c.Type}), append(scan.Columns, stored)
		project.Columns = append(project.Columns, plan.Named{Column: plan.NewColumn(c.Name, c.Type), Expr: stored.Ref()})
	}
	held := s.engine.Hold(name, schema)
	scan.Table, project.Input = held.Table(), scan
	return &heldRows{HeldTable: held, plan: project}
}

// Persist runs a query now, and returns a plan that reads its rows from the block manager until release is called.
func (s *Session) Persist(ctx context.Context, query plan.Node) (cached plan.Node, release func(), err error) {
	held, err := s.fill(ctx, "", query)
	if err != nil {
		return nil, nil, err
	}
	return held.plan, held.Release, nil
}

// Hold is Persist for rows that are at hand.
func (s *Session) Hold(columns []expr.Column, rows []*vector.Batch) (cached plan.Node, release func()) {
	held := s.hold("", columns)
	held.Add(rows, false)
	return held.plan, held.Release
}

func (s *Session) fill(ctx context.Context, name string, query plan.Node) (*heldRows, error) {
	rows, err := s.engine.Collect(ctx, query, s.Conf())
	if err != nil {
		return nil, err
	}
	held := s.hold(name, query.Output())
	held.Add(rows, false)
	return held, nil
}

func (s *Session) cache(ctx context.Context, st *ast.Cache) error {
	if st.Query != nil {
		if err := s.CreateView(ctx, &ast.CreateView{Name: st.Name, Query: st.Query}); err != nil {
			return err
		}
	}
	t, err := s.mustLookUp(st.Name)
	if err != nil || t.held != nil {
		return err
	}
	names := tracingCatalog{catalog{s}, map[string]bool{}}
	query, err := s.analyzeIn(ctx, names, tableNamed(st.Name))
	if err != nil {
		return err
	}
	cached := *t
	if cached.held, err = s.fill(ctx, t.name, query); err != nil {
		return err
	}
	cached.held.reads = names.reads
	s.define(&cached)
	return nil
}

// tracingCatalog notes the names that a query depends on.
type tracingCatalog struct {
	catalog
	reads map[string]bool
}

func (c tracingCatalog) Table(ctx context.Context, name string) (analyzer.Entry, bool, error) {
	c.note(name)
	if t := c.lookUp(name); t != nil && t.held != nil {
		maps.Copy(c.reads, t.held.reads)
	}
	return c.catalog.Table(ctx, name)
}

func (c tracingCatalog) Function(name string) *ast.CreateFunction {
	c.note(name)
	return c.catalog.Function(name)
}

func (c tracingCatalog) note(name string) {
	_, plain := splitName(name)
	c.reads[plain] = true
}

// uncacheReadersOf drops the cached rows that came from a name, whose meaning has changed.
func (s *Session) uncacheReadersOf(name string) {
	_, plain := splitName(name)
	s.dropCaches(slices.DeleteFunc(s.tableKeys(), func(reader string) bool {
		t := s.lookUp(reader)
		return t == nil || t.held == nil || !t.held.reads[plain]
	})...)
}

func (s *Session) uncache(st *ast.Uncache) error {
	if st.Name == "" {
		s.dropCaches(s.tableKeys()...)
		return nil
	}
	if _, err := s.mustLookUp(st.Name); err != nil && !st.IfExists {
		return err
	}
	s.dropCaches(st.Name)
	return nil
}

// dropCaches returns those of the names that were cached.
func (s *Session) dropCaches(names ...string) (dropped []string) {
	for _, name := range names {
		if t := s.lookUp(name); t != nil && t.isCached() {
			plain := *t
			plain.held = nil
			s.define(&plain)
			dropped = append(dropped, name)
		}
	}
	return dropped
}

// RefreshCaches reads every cached table again after a write, which any of them may depend on.
func (s *Session) RefreshCaches(ctx context.Context) error {
	for _, name := range s.dropCaches(s.tableKeys()...) {
		if err := s.cache(ctx, &ast.Cache{Name: name}); err != nil {
			return err
		}
	}
	return nil
}
