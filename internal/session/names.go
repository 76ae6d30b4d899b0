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
	if s.global != nil && strings.HasPrefix(WithoutCatalog(name), GlobalDatabase+".") {
		return s.global
	}
	return s
}

// TableInfo describes a table or a view.
type TableInfo struct {
	Name     string
	Database string      // empty for a temporary view of the session
	External *plan.Table // nil for a view
	Cached   bool
	Scratch  bool // its files go when the session ends
}

// Temporary is true also for a global view.
func (t TableInfo) Temporary() bool { return t.Database == "" || t.Database == GlobalDatabase }

// Type is Spark's word for the kind of table.
func (t TableInfo) Type() string {
	switch {
	case t.Temporary():
		return "TEMPORARY"
	case t.External == nil:
		return "VIEW"
	case t.Scratch:
		return "MANAGED"
	}
	return "EXTERNAL"
}

// Table looks a name up.
func (s *Session) Table(name string) (info TableInfo, found bool) {
	if t := s.lookUp(name); t != nil {
		return s.infoOf(t), true
	}
	return info, false
}

func (s *Session) infoOf(t *table) TableInfo {
	info := TableInfo{External: t.external, Cached: t.isCached()}
	if info.Database, info.Name = splitName(t.key); info.Temporary() {
		info.Name = t.name[strings.LastIndex(t.name, ".")+1:]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	info.Scratch = t.external != nil && s.scratch != "" && strings.HasPrefix(t.external.Options["path"], s.scratch)
	return info
}

func (s *Session) tableKeys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.tables))
}

// TableNames returns the session's own names, each as short as it may be written.
func (s *Session) TableNames() []string {
	names, current := s.tableKeys(), s.Database()+"."
	for i, key := range names {
		names[i] = strings.TrimPrefix(key, current)
	}
	return names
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
		return c.viewEntry(t), true, nil
	case t != nil && t.external != nil:
		entry.Table, err = c.Resolve(ctx, *t.external)
		return entry, true, err
	}
	return c.catalog.Table(ctx, name)
}
