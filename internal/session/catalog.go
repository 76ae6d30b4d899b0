package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/registry"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/sql/analyzer"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// table is a name for outside data, a view or a memory sink. It is replaced, never changed.
type table struct {
	key      string // in lower case, and after its database unless it is temporary
	name     string // as it was written
	external *plan.Table
	view     ast.Relation
	viewIn   string    // the database that was current when the view was made
	held     *heldRows // a memory sink's rows, or the cached ones of either of the above
	ofStream bool      // it reads a stream's output, so that stream may start again under its name
}

// heldRows is rows in the block manager, with the plan that reads them.
type heldRows struct {
	*engine.HeldTable
	plan  plan.Node
	reads map[string]bool // the names, without databases, of the tables, views and functions that cached rows come from
}

// isCached is false for a memory sink, whose held rows are all that it has.
func (t *table) isCached() bool { return t.held != nil && (t.external != nil || t.view != nil) }

func (t *table) release() {
	if t.held != nil {
		t.held.Release()
	}
}

// nameKey is the key of a function or a variable.
func nameKey(name string) string {
	return strings.TrimPrefix(WithoutCatalog(name), DefaultDatabase+".")
}

// keyFor returns the key under which a name is defined.
func (s *Session) keyFor(name string, temporary bool) string {
	if temporary {
		return WithoutCatalog(name)
	}
	return s.Qualified(name)
}

func (s *Session) at(key string) *table {
	s = s.home(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tables[key]
}

// lookUp lets a temporary view hide a table of the current database.
func (s *Session) lookUp(name string) *table {
	return cmp.Or(s.at(WithoutCatalog(name)), s.at(s.Qualified(name)))
}

func (s *Session) mustLookUp(name string) (*table, error) {
	if t := s.lookUp(name); t != nil {
		return t, nil
	}
	return nil, sqlerr.New("TABLE_OR_VIEW_NOT_FOUND", "There is no table or view %s. SHOW TABLES lists them.", name)
}

// define makes the table's database if that is missing, since there is no metastore that could have kept it.
func (s *Session) define(t *table) {
	s = s.home(t.key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.tables[t.key]; old != nil {
		old.release()
	}
	s.tables[t.key] = t
	if database, _ := splitName(t.key); database != "" && database != GlobalDatabase {
		s.databases[database] = true
	}
}

func (s *Session) undefine(t *table) {
	s = s.home(t.key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.tables[t.key]; old != nil {
		old.release()
	}
	delete(s.tables, t.key)
}

// mayDefine reports whether a CREATE should go on. old has the name now, or is nil.
func mayDefine(old *table, replace, ifNotExists bool, condition string) (bool, error) {
	if old == nil || replace {
		return true, nil
	}
	if ifNotExists {
		return false, nil
	}
	return false, sqlerr.New(condition, "The name %s is taken. Choose another, drop the old one, or write OR REPLACE or IF NOT EXISTS.", old.name)
}

// Resolve checks a table's options and completes its schema, as reading it needs.
func (s *Session) Resolve(ctx context.Context, t plan.Table) (*plan.Table, error) {
	spec, err := registry.Lookup(t.Format)
	if err != nil {
		return nil, err
	}
	if spec.Resolve == nil {
		return nil, sqlerr.Unsupported("The format %s cannot be read.", spec.Name)
	}
	return spec.Resolve(ctx, s.engine.Env(s.Conf()), t)
}

// catalog is the session as the analyzer sees it.
type catalog struct{ *Session }

func (c catalog) Table(ctx context.Context, name string) (entry analyzer.Entry, ok bool, err error) {
	switch t := c.lookUp(name); {
	case t == nil:
		return entry, false, nil
	case t.held != nil:
		entry.Plan = t.held.plan
	case t.view != nil:
		entry = c.viewEntry(t)
	default:
		entry.Table, err = c.Resolve(ctx, *t.external)
	}
	return entry, true, err
}

// viewEntry keeps the names in a view from following USE.
func (c catalog) viewEntry(t *table) analyzer.Entry {
	if database, _ := splitName(t.key); t.viewIn == c.Database() && (database == "" || database == GlobalDatabase) {
		return analyzer.Entry{View: t.view}
	}
	return analyzer.Entry{View: t.view, Database: t.viewIn}
}

func (c catalog) Path(ctx context.Context, format, path string, options map[string]string) (*plan.Table, error) {
	if !slices.ContainsFunc(registry.All(), func(spec *connector.Spec) bool { return spec.Name == format }) {
		return nil, nil
	}
	all := map[string]string{"path": path}
	maps.Copy(all, options)
	return c.Resolve(ctx, plan.Table{Format: format, Options: all})
}

func (c catalog) Function(name string) *ast.CreateFunction {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.functions[nameKey(name)]
}

func (c catalog) Variable(name string) *expr.Expr {
	c.mu.Lock()
	defer c.mu.Unlock()
	if v := c.variables[nameKey(name)]; v != nil {
		return v.value
	}
	return nil
}

// Run serves recursive queries, whose steps the analyzer evaluates.
func (c catalog) Run(ctx context.Context, query plan.Node) ([][]any, error) {
	batches, err := c.engine.Collect(ctx, query, c.Conf())
	return ValuesOf(batches...), err
}
