package session

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connector/file"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// The statements that change a table that exists.

func (s *Session) refresh(ctx context.Context, name string) error {
	if _, err := s.mustLookUp(name); name != "" && err != nil {
		return err
	}
	return s.RefreshCaches(ctx)
}

func (s *Session) rename(st *ast.Rename) error {
	old, err := s.mustLookUp(st.Name)
	if err != nil {
		return err
	}
	from, _ := splitName(old.key)
	to, key := splitName(st.To)
	if cmp.Or(to, from) != from {
		return sqlerr.Unsupported("%s cannot move to the database %s. Use CREATE TABLE ... AS.", st.Name, to)
	} else if from != "" {
		key = from + "." + key
	}
	if _, err := mayDefine(s.at(key), false, false, "TABLE_OR_VIEW_ALREADY_EXISTS"); err != nil {
		return err
	}
	s.uncacheReadersOf(old.key)
	s.dropCaches(old.key)
	home := s.home(key)
	home.mu.Lock()
	defer home.mu.Unlock()
	if t := home.tables[old.key]; t != nil { // not through define, which would free a memory sink's rows
		renamed := *t
		renamed.key, renamed.name = key, st.To
		delete(home.tables, old.key)
		home.tables[key] = &renamed
	}
	return nil
}

func (s *Session) addColumns(ctx context.Context, st *ast.AddColumns) error {
	old, widened, err := s.mustBeTable(ctx, st.Name, "ALTER TABLE")
	if err != nil {
		return err
	}
	for _, f := range st.Columns {
		if format.Index(widened.Schema, f.Name) >= 0 {
			return sqlerr.New("COLUMN_ALREADY_EXISTS", "The table has a column `%s`. Choose another name.", f.Name)
		}
		widened.Schema = append(slices.Clip(widened.Schema), f)
	}
	s.define(&table{key: old.key, name: old.name, external: &widened})
	s.uncacheReadersOf(old.key)
	return nil
}

// truncate overwrites with no rows. As in Spark, it never removes files at a path that the user gave.
func (s *Session) truncate(ctx context.Context, st *ast.Truncate) error {
	t, _, err := s.mustBeTable(ctx, st.Name, "Removing rows")
	if err != nil {
		return err
	}
	if !s.infoOf(t).Scratch {
		return sqlerr.Unsupported("%s has a path of its own, so TRUNCATE and DROP PARTITION leave it alone. INSERT OVERWRITE replaces its rows.", st.Name)
	}
	for _, partition := range st.Partitions {
		others := &ast.Star{}
		for _, v := range partition {
			if v.Value == nil {
				return sqlerr.New("INVALID_SQL_SYNTAX.EMPTY_PARTITION_VALUE", "The partition column `%s` needs a value.", v.Column)
			}
			others.Except = append(others.Except, &ast.Name{Parts: []string{v.Column}})
		}
		none := &ast.Project{Input: &ast.Filter{Input: tableNamed(t.key), Condition: &ast.Literal{Type: types.Boolean, Value: false}}, Columns: []ast.Expr{others}}
		insert := &ast.Insert{Name: t.key, Overwrite: true, Partition: partition, Query: none, Options: map[string]string{"partitionoverwritemode": "static"}}
		if err := s.insert(ctx, insert); err != nil {
			return err
		}
	}
	return nil
}

// like gives a new table the columns of another, and unless it has its own, the format and partitions.
func (s *Session) like(ctx context.Context, st *ast.CreateTable, w *write) error {
	_, model, err := s.mustBeTable(ctx, st.Like, "LIKE")
	w.table.Schema, w.table.PartitionBy = model.Schema, model.PartitionBy
	w.table.Format = cmp.Or(w.table.Format, model.Format)
	return err
}

func (s *Session) showPartitions(ctx context.Context, name string) (*Rows, error) {
	_, described, err := s.mustBeTable(ctx, name, "SHOW PARTITIONS")
	if err != nil {
		return nil, err
	}
	if len(described.PartitionBy) == 0 {
		return nil, sqlerr.New("INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY", "The table %s has no partition columns.", name)
	}
	values := &ast.Project{Input: tableNamed(name)}
	for _, c := range described.PartitionBy {
		values.Columns = append(values.Columns, &ast.Cast{Value: &ast.Name{Parts: []string{c}}, To: types.String})
	}
	rows, err := s.Collect(ctx, &ast.Distinct{Input: values})
	if err != nil {
		return nil, err
	}
	var partitions []string
	for _, row := range ValuesOf(rows.Batches...) {
		var folders []string
		for i, value := range row {
			text, _ := value.(string)
			folders = append(folders, string(file.AppendFolder(nil, described.PartitionBy[i], []byte(text))))
		}
		partitions = append(partitions, strings.Join(folders, "/"))
	}
	slices.Sort(partitions)
	return column("partition", partitions), nil
}
