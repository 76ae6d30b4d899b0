package session

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/stream"
)

// The statements that tell of queries, tables and functions.

func column(name string, texts []string) *Rows {
	var rows [][]any
	for _, text := range texts {
		rows = append(rows, []any{text})
	}
	return TextRows([]string{name}, rows...)
}

func lines(name string, texts ...string) *Rows {
	out := column(name, texts)
	out.IsText = true
	return out
}

func tableNamed(name string) ast.Relation { return &ast.Table{Name: strings.Split(name, ".")} }

func (s *Session) describe(ctx context.Context, query ast.Relation) (*Rows, error) {
	analyzed, err := s.Analyze(ctx, query)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, c := range analyzed.Output() {
		rows = append(rows, []any{c.Name, c.Type.String(), nil})
	}
	return TextRows([]string{"col_name", "data_type", "comment"}, rows...), nil
}

// describeTable lists the columns, and then under Spark's headings what else is known of a table.
func (s *Session) describeTable(ctx context.Context, st *ast.DescribeTable) (*Rows, error) {
	columns, err := s.describe(ctx, tableNamed(st.Name))
	info, _ := s.Table(st.Name)
	if err != nil || info.External == nil || info.Temporary() {
		return columns, err
	}
	_, described, err := s.mustBeTable(ctx, st.Name, "DESCRIBE")
	rows := ValuesOf(columns.Batches...)
	if n := len(described.PartitionBy); n > 0 && n <= len(rows) {
		rows = slices.Concat(rows, [][]any{{"# Partition Information", "", ""}, {"# col_name", "data_type", "comment"}}, rows[len(rows)-n:])
	}
	if st.Extended {
		rows = append(rows, []any{"", "", ""}, []any{"# Detailed Table Information", "", ""}, []any{"Catalog", CatalogName, ""},
			[]any{"Database", info.Database, ""}, []any{"Table", info.Name, ""}, []any{"Type", info.Type(), ""}, []any{"Provider", described.Format, ""})
		if path := described.Options["path"]; path != "" {
			rows = append(rows, []any{"Location", path, ""})
		}
	}
	return NewRows(columns.Schema, rows...), err
}

func (s *Session) explain(ctx context.Context, st *ast.Explain) (*Rows, error) {
	planned, err := s.planOf(ctx, st.Statement)
	if err != nil {
		return nil, err
	}
	return lines("plan", planned.Explain(st.Mode == "extended" || st.Mode == "logical" || st.Mode == "cost")), nil
}

func (s *Session) planOf(ctx context.Context, statement ast.Statement) (*engine.Planned, error) {
	var query ast.Relation
	switch st := statement.(type) {
	case *ast.Query:
		query = st.Relation
	case *ast.Insert:
		query = st.Query
	case *ast.CreateTable:
		query = st.Query
	case *ast.CreateStreamingTable:
		analyzed, err := s.Analyze(ctx, st.Query)
		if err != nil {
			return nil, err
		}
		return stream.Explain(ctx, s.engine, stream.Definition{Plan: analyzed, Sink: st.Table, Conf: s.Conf()})
	}
	if query == nil {
		return nil, sqlerr.Unsupported("EXPLAIN needs a statement that holds a query.")
	}
	return s.Plan(ctx, query)
}

// Plan says how a query would run. A stream is planned in the first output mode that suits it.
func (s *Session) Plan(ctx context.Context, query ast.Relation) (*engine.Planned, error) {
	analyzed, err := s.Analyze(ctx, query)
	if err != nil {
		return nil, err
	}
	if !plan.IsStreaming(analyzed) {
		return s.engine.Plan(ctx, engine.Query{Plan: analyzed, Conf: s.Conf()})
	}
	for _, mode := range []connector.Mode{connector.Append, connector.Update, connector.Complete} {
		planned, modeErr := s.engine.Plan(ctx, engine.Query{Plan: analyzed, Conf: s.Conf(), Mode: mode})
		if modeErr == nil {
			return planned, nil
		} else if err == nil {
			err = modeErr
		}
	}
	return nil, err
}

func (s *Session) showTables(st *ast.ShowTables) (*Rows, error) {
	schema := []types.Field{{Name: "namespace", Type: types.String}, {Name: "tableName", Type: types.String}, {Name: "isTemporary", Type: types.Boolean}}
	if st.Views {
		schema[1].Name = "viewName"
	}
	var rows [][]any
	tables, err := s.ListTables(st.Database, st.Pattern)
	for _, t := range tables {
		if !st.Views || t.External == nil || t.Temporary() {
			rows = append(rows, []any{t.Database, strings.ToLower(t.Name), t.Temporary()})
		}
	}
	return NewRows(schema, rows...), err
}

func (s *Session) showColumns(ctx context.Context, name string) (*Rows, error) {
	analyzed, err := s.Analyze(ctx, tableNamed(name))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, c := range analyzed.Output() {
		names = append(names, c.Name)
	}
	return column("col_name", names), nil
}

func (s *Session) showFunctions(st *ast.ShowFunctions) *Rows {
	return column("function", Matching(st.Pattern, s.FunctionNames(st.Scope)))
}

// Matching keeps the names that fit a pattern of SHOW, where * is any text and | parts choices.
func Matching(pattern string, names []string) []string {
	fits := matcher(pattern)
	return slices.DeleteFunc(names, func(name string) bool { return !fits(name) })
}

func matcher(pattern string) func(name string) bool {
	translated := strings.NewReplacer(`\*`, ".*", `\|`, "|").Replace(regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSpace(pattern), "?")))
	fits, err := regexp.Compile("(?i)^(?:" + translated + ")$")
	return func(name string) bool { return pattern == "" || err == nil && fits.MatchString(name) }
}

func (s *Session) describeFunction(st *ast.DescribeFunction) (*Rows, error) {
	const heading = "function_desc"
	if own := (catalog{s}).Function(st.Name); own != nil {
		var params []string
		for _, p := range own.Params {
			params = append(params, p.Name+" "+p.Type.SQL())
		}
		return lines(heading, "Function: "+own.Name, "Input: "+strings.Join(params, ", "), "Comment: "+own.Comment), nil
	}
	f, ok := function.Lookup(st.Name)
	if !ok {
		_, err := function.Bind(st.Name, nil, expr.Settings{}) // for its suggestions
		return nil, err
	}
	texts := []string{"Function: " + f.Name, "Usage: " + f.Usage() + " - " + f.Doc}
	if st.Extended {
		texts = append(texts, "Example: SELECT "+f.Example+" gives "+f.Want)
	}
	return lines(heading, texts...), nil
}
