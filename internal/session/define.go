package session

import (
	"context"

	"github.com/gnista-io/gnista/internal/sql/analyzer"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// Views, functions and variables: the names that stand for no outside data.

type variable struct{ value *expr.Expr }

// CreateView names a query, once it has been checked.
func (s *Session) CreateView(ctx context.Context, st *ast.CreateView) error {
	view := &table{key: s.keyFor(st.Name, !st.InDatabase), name: st.Name, view: st.Query, viewIn: s.Database()}
	old, taken := s.at(view.key), "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS"
	if st.InDatabase {
		taken = "TABLE_OR_VIEW_ALREADY_EXISTS"
	}
	if ok, err := mayDefine(old, st.Replace, st.IfNotExists, taken); !ok {
		return err
	}
	if st.InDatabase && old != nil && old.external != nil {
		return sqlerr.New("EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE", "%s is a table, which no view replaces. Drop it first.", st.Name)
	}
	if _, err := s.analyzeIn(ctx, withView{catalog{s}, view}, st.Query); err != nil {
		return err
	}
	s.define(view)
	s.uncacheReadersOf(st.Name)
	return nil
}

// withView is the catalog as it would be with a view replaced, in which a cycle shows before the old one is lost.
type withView struct {
	catalog
	view *table
}

func (c withView) Table(ctx context.Context, name string) (analyzer.Entry, bool, error) {
	t := c.lookUp(name)
	switch {
	case t != nil && (t.key == c.view.key || WithoutCatalog(name) == c.view.key):
		return c.viewEntry(c.view), true, nil
	case t != nil && t.view != nil && t.external == nil: // cached rows would hide a cycle
		return c.viewEntry(t), true, nil
	}
	return c.catalog.Table(ctx, name)
}

func (s *Session) createFunction(ctx context.Context, st *ast.CreateFunction) error {
	if exists := (catalog{s}).Function(st.Name) != nil; exists && st.IfNotExists {
		return nil
	} else if exists && !st.Replace {
		return sqlerr.New("ROUTINE_ALREADY_EXISTS", "The function %s exists. Drop it first, or write OR REPLACE.", st.Name)
	}
	settings, err := s.settings()
	if err != nil {
		return err
	}
	if err := analyzer.CheckFunction(ctx, st, catalog{s}, settings); err != nil {
		return err
	}
	s.uncacheReadersOf(st.Name)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.functions[nameKey(st.Name)] = st
	return nil
}

func (s *Session) declareVariable(ctx context.Context, st *ast.DeclareVariable) error {
	settings, err := s.settings()
	if err != nil {
		return err
	}
	value := expr.Literal(st.Type, nil)
	if st.Default != nil {
		if value, err = analyzer.Constant(ctx, st.Default, st.Type, catalog{s}, settings); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range st.Names {
		if s.variables[nameKey(name)] != nil && !st.Replace {
			return sqlerr.New("VARIABLE_ALREADY_EXISTS", "The variable %s exists. Write DECLARE OR REPLACE, or SET VAR.", name)
		}
		s.variables[nameKey(name)] = &variable{value}
	}
	return nil
}

func (s *Session) setVariable(ctx context.Context, st *ast.SetVariable) error {
	query, err := s.assignment(ctx, st)
	if err != nil {
		return err
	}
	rows, err := catalog{s}.Run(ctx, query)
	if err != nil {
		return err
	}
	if len(rows) > 1 {
		return sqlerr.New("ROW_SUBQUERY_TOO_MANY_ROWS", "The query for a variable gave %d rows, and may give at most one.", len(rows))
	}
	row := append(rows, make([]any, len(st.Names)))[0]
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, name := range st.Names {
		s.variables[nameKey(name)] = &variable{expr.Literal(query.Output()[i].Type, row[i])}
	}
	return nil
}

// assignment returns the statement's query, cast to the types of its variables.
func (s *Session) assignment(ctx context.Context, st *ast.SetVariable) (plan.Node, error) {
	query, err := s.Analyze(ctx, st.Query)
	if err != nil {
		return nil, err
	}
	if len(query.Output()) != len(st.Names) {
		return nil, sqlerr.New("ASSIGNMENT_ARITY_MISMATCH", "%d variables cannot take %d values.", len(st.Names), len(query.Output()))
	}
	project := &plan.Project{Input: query}
	for i, name := range st.Names {
		old := catalog{s}.Variable(name)
		if old == nil {
			return nil, sqlerr.New("UNRESOLVED_VARIABLE", "There is no variable %s. DECLARE it first.", name)
		}
		value, err := function.StoreCast(query.Output()[i].Ref(), old.Type)
		if err != nil {
			return nil, err
		}
		project.Columns = append(project.Columns, plan.Named{Column: plan.NewColumn(name, old.Type), Expr: value})
	}
	return project, nil
}

func (s *Session) drop(st *ast.Drop) error {
	found, condition := false, "TABLE_OR_VIEW_NOT_FOUND"
	switch st.Kind {
	case ast.DatabaseObject:
		return s.dropDatabase(st)
	case ast.FunctionObject:
		found, condition = forget(s, s.functions, st.Name), "ROUTINE_NOT_FOUND"
	case ast.VariableObject:
		found, condition = forget(s, s.variables, st.Name), "VARIABLE_NOT_FOUND"
	default:
		t := s.lookUp(st.Name)
		if found = t != nil; found && t.external != nil && st.Kind == ast.ViewObject && !s.infoOf(t).Temporary() {
			return sqlerr.New("WRONG_COMMAND_FOR_OBJECT_TYPE", "%s is a table. Write DROP TABLE.", st.Name)
		} else if found {
			s.undefine(t)
		}
	}
	if found && st.Kind != ast.VariableObject {
		s.uncacheReadersOf(st.Name)
	}
	if found || st.IfExists {
		return nil
	}
	return sqlerr.New(condition, "There is no %s %s. Write IF EXISTS to allow that.", st.Kind, st.Name)
}

func forget[T any](s *Session, names map[string]*T, name string) (found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found = names[nameKey(name)] != nil
	delete(names, nameKey(name))
	return found
}
