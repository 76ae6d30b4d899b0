// Package session executes statements: it holds a user's settings, names and running streams.
// The command line, the Go API and Spark Connect are all clients of it.
//
// Invariant: a query takes a copy of the settings when it starts, so a later SET never changes it.
// A Session is safe for concurrent use, and holds no lock while a query runs.
package session

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"sync"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/sql/analyzer"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/stream"
	"github.com/gnista-io/gnista/internal/vector"
)

// Session is one user's view of an engine.
type Session struct {
	engine  *engine.Engine
	logger  *slog.Logger
	initial conf.Conf
	global  *Session // nil unless views are shared

	mu        sync.Mutex
	conf      conf.Conf // replaced, never changed
	database  string    // the current one
	databases map[string]bool
	tables    map[string]*table // by their keys
	functions map[string]*ast.CreateFunction
	variables map[string]*variable
	scratch   string // the folder of tables that have no path, once there is one
	streams   []*stream.Query
	listeners []stream.Listener
}

// Rows is the result of a statement.
type Rows struct {
	Schema  []types.Field
	Batches []*vector.Batch
	IsText  bool // the rows are lines for people to read, such as a plan
}

// New returns a session whose settings have passed CheckSettings.
func New(e *engine.Engine, c conf.Conf) *Session {
	return &Session{
		engine: e, logger: e.Env(c).Logger, initial: c, conf: maps.Clone(c), database: DefaultDatabase, databases: map[string]bool{DefaultDatabase: true},
		tables: map[string]*table{}, functions: map[string]*ast.CreateFunction{}, variables: map[string]*variable{},
	}
}

// Close stops the session's streams and frees what it holds. The engine goes on.
func (s *Session) Close() (err error) {
	for _, q := range s.Streams() {
		q.Stop()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tables {
		t.release()
	}
	if s.scratch != "" {
		err = os.RemoveAll(s.scratch)
	}
	return err
}

// Conf returns the settings as they now stand. The caller must not change them.
func (s *Session) Conf() conf.Conf {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conf
}

func (s *Session) settings() (expr.Settings, error) {
	settings, err := function.SettingsFrom(s.Conf())
	settings.Database = s.Database()
	return settings, err
}

// Analyze resolves a query's names and types.
func (s *Session) Analyze(ctx context.Context, query ast.Relation) (plan.Node, error) {
	return s.analyzeIn(ctx, catalog{s}, query)
}

func (s *Session) analyzeIn(ctx context.Context, names analyzer.Catalog, query ast.Relation) (plan.Node, error) {
	settings, err := s.settings()
	if err != nil {
		return nil, err
	}
	return analyzer.Analyze(ctx, query, names, settings)
}

// Collect runs a batch query.
func (s *Session) Collect(ctx context.Context, query ast.Relation) (*Rows, error) {
	analyzed, err := s.Analyze(ctx, query)
	if err != nil {
		return nil, err
	}
	batches, err := s.engine.Collect(ctx, analyzed, s.Conf())
	if err != nil {
		return nil, err
	}
	return &Rows{Schema: expr.Fields(analyzed.Output()), Batches: batches}, nil
}

// NewRows returns a result of rows that are at hand.
func NewRows(schema []types.Field, rows ...[]any) *Rows {
	return &Rows{Schema: schema, Batches: []*vector.Batch{vector.BatchOf(types.OfFields(schema), rows...)}}
}

// TextRows returns a result whose columns are all strings.
func TextRows(columns []string, rows ...[]any) *Rows {
	var schema []types.Field
	for _, name := range columns {
		schema = append(schema, types.Field{Name: name, Type: types.String})
	}
	return NewRows(schema, rows...)
}

// ValuesOf returns the rows of batches, each as its values.
func ValuesOf(batches ...*vector.Batch) (rows [][]any) {
	for _, b := range batches {
		for i := range b.Rows {
			rows = append(rows, b.Row(i))
		}
	}
	return rows
}
