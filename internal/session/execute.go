package session

import (
	"context"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// Parse reads a statement, with each ${key} replaced by that setting as it now stands.
func (s *Session) Parse(source parser.Source) (ast.Statement, error) {
	return parser.Statement(source, s.Setting)
}

// Execute runs a statement, and returns nil for one that has no rows. A stream that
// ends by itself is waited for, and stopped if ctx ends first.
func (s *Session) Execute(ctx context.Context, statement ast.Statement) (*Rows, error) {
	rows, err := s.query(ctx, statement)
	if rows == nil && err == nil {
		err = s.command(ctx, statement)
	}
	return rows, sqlerr.At(err, statement.Pos())
}

// query returns nil and no error for a statement that is not one.
func (s *Session) query(ctx context.Context, statement ast.Statement) (*Rows, error) {
	switch st := statement.(type) {
	case *ast.Query:
		return s.Collect(ctx, st.Relation)
	case *ast.Explain:
		return s.explain(ctx, st)
	case *ast.DescribeQuery:
		return s.describe(ctx, st.Query)
	case *ast.DescribeTable:
		return s.describeTable(ctx, st)
	case *ast.DescribeFunction:
		return s.describeFunction(st)
	case *ast.ShowFunctions:
		return s.showFunctions(st), nil
	case *ast.ShowTables:
		return s.showTables(st)
	case *ast.ShowDatabases:
		return s.showDatabases(st.Pattern), nil
	case *ast.ShowColumns:
		return s.showColumns(ctx, st.Name)
	case *ast.ShowPartitions:
		return s.showPartitions(ctx, st.Name)
	case *ast.ShowStreams:
		return s.showStreams(), nil
	case *ast.Set:
		if !st.HasValue {
			return s.showSettings(st.Key), nil
		}
	}
	return nil, nil
}

func (s *Session) command(ctx context.Context, statement ast.Statement) error {
	switch st := statement.(type) {
	case *ast.Set:
		return s.Set(st.Key, st.Value)
	case *ast.SetTimeZone:
		return s.Set(conf.SessionTimeZone.Key, st.Zone)
	case *ast.Reset:
		s.Reset(st.Key)
		return nil
	case *ast.CreateTable:
		return s.createTable(ctx, st)
	case *ast.CreateStreamingTable:
		return s.createStreamingTable(ctx, st)
	case *ast.StopStream:
		return s.stopStream(st.Name)
	case *ast.CreateView:
		return s.CreateView(ctx, st)
	case *ast.CreateFunction:
		return s.createFunction(ctx, st)
	case *ast.DeclareVariable:
		return s.declareVariable(ctx, st)
	case *ast.SetVariable:
		return s.setVariable(ctx, st)
	case *ast.CreateDatabase:
		return s.createDatabase(st)
	case *ast.Use:
		return s.use(st.Database)
	case *ast.Refresh:
		return s.refresh(ctx, st.Name)
	case *ast.Rename:
		return s.rename(st)
	case *ast.AddColumns:
		return s.addColumns(ctx, st)
	case *ast.Truncate:
		return s.truncate(ctx, st)
	case *ast.Drop:
		return s.drop(st)
	case *ast.Insert:
		return s.insert(ctx, st)
	case *ast.Cache:
		return s.cache(ctx, st)
	case *ast.Uncache:
		return s.uncache(st)
	}
	return sqlerr.Unsupported("Gnista cannot execute a statement of the kind %T.", statement)
}
