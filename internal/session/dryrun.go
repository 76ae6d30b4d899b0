package session

import (
	"context"

	"github.com/gnista-io/gnista/internal/sql/analyzer"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/stream"
)

// Rehearse checks a statement as Execute would, and defines its names, but runs no query and writes nothing.
// For a stream it returns what would become of its checkpoint.
func (s *Session) Rehearse(ctx context.Context, statement ast.Statement) (changes *stream.Changes, err error) {
	switch st := statement.(type) {
	case *ast.Query:
		_, err = s.planOf(ctx, st)
	case *ast.Insert:
		_, err = s.analyzeInsert(ctx, st)
	case *ast.CreateTable:
		err = s.rehearseTable(ctx, st)
	case *ast.CreateStreamingTable:
		changes, err = s.rehearseStream(ctx, st)
	case *ast.Cache:
		if st.Query != nil {
			err = s.CreateView(ctx, &ast.CreateView{Name: st.Name, Query: st.Query})
		}
	case *ast.SetVariable:
		_, err = s.assignment(ctx, st)
	case *ast.Truncate:
		_, err = s.mustLookUp(st.Name)
	case *ast.ShowPartitions:
		_, err = s.mustLookUp(st.Name)
	case *ast.StopStream:
	default:
		_, err = s.Execute(ctx, st)
	}
	return changes, sqlerr.At(err, statement.Pos())
}

// Lacks lists every unknown function in a statement, of which Rehearse reports only the first.
func (s *Session) Lacks(statement ast.Statement) []error {
	return analyzer.Lacks(statement, catalog{s})
}

// rehearseTable lets a table that would be written stand for its query, since its files are not there.
func (s *Session) rehearseTable(ctx context.Context, st *ast.CreateTable) error {
	if st.Query == nil {
		return s.createTable(ctx, st)
	}
	w, err := s.declareTable(ctx, st)
	if w != nil && err == nil {
		s.define(&table{key: s.keyFor(st.Table.Name, st.Temporary), viewIn: s.Database(), name: st.Table.Name, external: &w.table, view: st.Query})
	}
	return err
}

func (s *Session) rehearseStream(ctx context.Context, st *ast.CreateStreamingTable) (*stream.Changes, error) {
	declared, err := s.streamOf(ctx, st)
	if declared == nil {
		return nil, err
	}
	d, output := s.completeStream(*declared)
	s.defineOutput(output)
	changes, err := stream.DryRun(ctx, s.engine, d)
	if err != nil {
		return nil, err
	}
	return &changes, nil
}
