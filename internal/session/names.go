package session

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/analyzer"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// What a program can ask of a session's names, beyond SQL's statements.

// GlobalDatabase holds the views that sessions share.
const GlobalDatabase = "global_temp"

// ShareViews keeps the names in GlobalDatabase in another session. It must come before any statement.
func (s *Session) ShareViews(in *Session) { s.global = in }

// home returns the session that keeps a name.
func (s *Session) home(name string) *Session {
	if s.global != nil && strings.HasPrefix(nameKey(name), GlobalDatabase+".") {
		return s.global
	}
	return s
}

// TableInfo describes a table or a view.
type TableInfo struct {
	Name     string
	External *plan.Table // nil for a view
	Cached   bool
	Scratch  bool // its files go when the session ends
}

// Table looks a name up.
func (s *Session) Table(name string) (info TableInfo, found bool) {
	t := s.lookUp(name)
	if t == nil {
		return info, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return TableInfo{
		Name: t.name, External: t.external, Cached: t.isCached(),
		Scratch: t.external != nil && s.scratch != "" && strings.HasPrefix(t.external.Options["path"], s.scratch),
	}, true
}

// TableNames returns the session's own names, in order.
func (s *Session) TableNames() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.tables))
}

// FunctionNames returns, in order, the names in a scope of SHOW FUNCTIONS.
func (s *Session) FunctionNames(scope string) (names []string) {
	if scope != "user" {
		for _, f := range function.All() {
			names = append(append(names, f.Name), f.Aliases...)
		}
	}
	if scope != "system" {
		s.mu.Lock()
		names = slices.AppendSeq(names, maps.Keys(s.functions))
		s.mu.Unlock()
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// AnalyzeUncached is Analyze for a plan that must outlast the caches of the tables that it reads.
func (s *Session) AnalyzeUncached(ctx context.Context, query ast.Relation) (plan.Node, error) {
	return s.analyzeIn(ctx, uncached{catalog{s}}, query)
}

type uncached struct{ catalog }

func (c uncached) Table(ctx context.Context, name string) (entry analyzer.Entry, found bool, err error) {
	switch t := c.lookUp(name); {
	case t != nil && t.view != nil:
		return analyzer.Entry{View: t.view}, true, nil
	case t != nil && t.external != nil:
		entry.Table, err = c.Resolve(ctx, *t.external)
		return entry, true, err
	}
	return c.catalog.Table(ctx, name)
}
