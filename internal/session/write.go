package session

import (
	"cmp"
	"context"
	"maps"
	"os"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/registry"
	"github.com/gnista-io/gnista/internal/sql/analyzer"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// write is a batch write that has been checked.
type write struct {
	query plan.Node
	table plan.Table
	mode  connector.Mode
}

// DefaultFormat is the format of a table that names none.
func (s *Session) DefaultFormat() string { return strings.ToLower(conf.DefaultFormat.Get(s.Conf())) }

// Write runs a batch query into a table.
func (s *Session) Write(ctx context.Context, query plan.Node, t plan.Table, mode connector.Mode) error {
	if err := s.engine.Write(ctx, query, s.Conf(), t, mode); err != nil {
		return err
	}
	return s.RefreshCaches(ctx)
}

func (s *Session) createTable(ctx context.Context, st *ast.CreateTable) error {
	w, err := s.declareTable(ctx, st)
	if w == nil || err != nil {
		return err
	}
	if w.query != nil {
		if err := s.Write(ctx, w.query, w.table, w.mode); err != nil {
			return err
		}
	}
	s.define(&table{key: s.keyFor(st.Table.Name, st.Temporary), name: w.table.Name, external: &w.table})
	s.uncacheReadersOf(w.table.Name)
	return nil
}

// declareTable returns nil if there is nothing to do, and no query if there is nothing to write.
func (s *Session) declareTable(ctx context.Context, st *ast.CreateTable) (w *write, err error) {
	if ok, err := mayDefine(s.at(s.keyFor(st.Table.Name, st.Temporary)), st.Replace, st.IfNotExists, "TABLE_OR_VIEW_ALREADY_EXISTS"); !ok {
		return nil, err
	}
	w = &write{table: st.Table, mode: connector.ErrorIfExists}
	if st.Replace {
		w.mode = connector.Overwrite
	}
	if st.Like != "" {
		if err := s.like(ctx, st, w); err != nil {
			return nil, err
		}
	}
	w.table.Format = cmp.Or(w.table.Format, s.DefaultFormat())
	spec, err := registry.Lookup(w.table.Format)
	if err != nil {
		return nil, err
	}
	if st.Query != nil {
		if w.query, err = s.Analyze(ctx, st.Query); err != nil {
			return nil, err
		}
		w.table.Schema = expr.Fields(w.query.Output())
	}
	if _, placed := w.table.Options["path"]; !placed && spec.InFiles && w.table.Schema != nil {
		s.logger.Warn("the table has no path, so its rows last only for this run", "table", w.table.Name)
		path, err := s.scratchFolder()
		w.table.Options = map[string]string{"path": path}
		maps.Copy(w.table.Options, st.Table.Options)
		return w, err
	}
	return w, nil
}

func (s *Session) scratchFolder() (path string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scratch == "" {
		if s.scratch, err = os.MkdirTemp("", "gnista-tables-"); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(s.scratch, "table-")
}

func (s *Session) insert(ctx context.Context, st *ast.Insert) error {
	w, err := s.analyzeInsert(ctx, st)
	if err != nil {
		return err
	}
	return s.Write(ctx, w.query, w.table, w.mode)
}

func (s *Session) analyzeInsert(ctx context.Context, st *ast.Insert) (w *write, err error) {
	w = &write{mode: connector.Append}
	if st.Overwrite {
		w.mode = connector.Overwrite
	}
	if st.Directory != nil {
		w.table = *st.Directory
		w.query, err = s.Analyze(ctx, st.Query)
		return w, err
	}
	if _, w.table, err = s.mustBeTable(ctx, st.Name, "INSERT"); err != nil {
		return nil, err
	}
	maps.Copy(w.table.Options, st.Options)
	settings, err := s.settings()
	if err != nil {
		return nil, err
	}
	var fixed []plan.Hint
	if w.query, fixed, err = analyzer.Insert(ctx, st, &w.table, catalog{s}, settings); err != nil {
		return nil, err
	}
	if st.Overwrite && len(fixed) > 0 {
		w.table.Replaces = fixed
		if len(fixed) == len(w.table.PartitionBy) { // a partition that is named whole is emptied even by no rows
			w.table.Options["partitionoverwritemode"] = "static"
		}
	}
	return w, nil
}

// mustBeTable also returns a copy of the description, with its columns known.
func (s *Session) mustBeTable(ctx context.Context, name, statement string) (*table, plan.Table, error) {
	t, err := s.mustLookUp(name)
	if err != nil {
		return nil, plan.Table{}, err
	}
	if t.external == nil {
		return nil, plan.Table{}, sqlerr.New("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", "%s is a view, and %s needs a table.", name, statement)
	}
	target := *t.external
	target.Options = map[string]string{}
	maps.Copy(target.Options, t.external.Options)
	if target.Schema == nil {
		resolved, err := s.Resolve(ctx, target)
		if err != nil {
			return nil, plan.Table{}, err
		}
		target.Schema, target.PartitionBy = resolved.Schema, resolved.PartitionBy
	}
	return t, target, nil
}
