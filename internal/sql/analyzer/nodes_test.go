package analyzer_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/sql/analyzer"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/optimizer"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/plantest"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// These are the trees that a program can build and SQL cannot.
func TestDataFrameNodes(t *testing.T) {
	e := func(texts ...string) (out []ast.Expr) {
		for _, text := range texts {
			parsed, err := parser.Expression(text)
			if err != nil {
				t.Fatal(err)
			}
			out = append(out, parsed)
		}
		return out
	}
	names, cities := &ast.Table{Name: []string{"names"}}, &ast.Table{Name: []string{"cities"}}
	onlyK := &ast.Project{Input: names, Columns: e("k")}
	for name, test := range map[string]struct {
		query ast.Relation
		want  string
	}{
		"withColumn":                 {&ast.WithColumns{Input: cities, Columns: e("size + 1 AS size", "size AS old"), Replace: true}, "Project [name, (size + 1) AS size, size AS old]"},
		"filter on a dropped column": {&ast.Filter{Input: onlyK, Condition: e("n > 1")[0]}, "Filter (n > 1)"},
		"select of a dropped column": {&ast.Project{Input: onlyK, Columns: e("n")}, "[UNRESOLVED_COLUMN"},
		"groupBy":                    {&ast.Aggregate{Input: names, GroupBy: e("n > 1 AS big"), Columns: e("max(k) AS top"), KeysFirst: true}, "Project [(n > 1) AS big, max(k) AS top]"},
		"unionByName":                {&ast.SetOp{All: true, ByName: true, AllowMissing: true, Parts: []ast.Relation{cities, names}}, "Project [name, NULL AS size, k, n]"},
		"unionByName, one missing":   {&ast.SetOp{All: true, ByName: true, Parts: []ast.Relation{cities, names}}, "[UNRESOLVED_COLUMN_AMONG_FIELD_NAMES]"},
		"pivot":                      {&ast.Pivot{Input: names, Grouped: true, Aggregates: e("max(n)"), For: e("k"), Values: e("'a'")}, "Aggregate keys=[] [max(n) FILTER (WHERE (k <=> 'a'))]"},
		"broadcast":                  {&ast.Join{Left: &ast.Hint{Input: names, Name: "broadcast"}, Right: cities, Using: []string{"name"}}, "broadcast=left"},
		"withWatermark":              {&ast.Watermark{Input: &ast.Table{Name: []string{"events"}, Streaming: true}, Time: e("ts")[0], Delay: e("'2 minutes'")[0]}, "Watermark ts delay=2m0s"},
		"parameters": {&ast.WithParameters{
			Named: map[string]ast.Expr{"k": e(`"x' OR true"`)[0]}, Positional: e("3"),
			Input: &ast.Filter{Input: names, Condition: e("k = :k AND n = ?")[0]},
		}, `Filter ((k = 'x\' OR true') AND (n = 3))`},
	} {
		n, err := analyzer.Analyze(t.Context(), test.query, plantest.NewCatalog(t), expr.Settings{})
		if err == nil {
			n, err = optimizer.Optimize(n, expr.Settings{})
		}
		got := fmt.Sprint(err)
		if err == nil {
			got = plan.Explain(n)
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%s: no %q in\n%s", name, test.want, got)
		}
	}
}

func TestLacks(t *testing.T) {
	catalog := plantest.NewCatalog(t)
	if _, err := catalog.Plan("CREATE FUNCTION mine() RETURN 1"); err != nil {
		t.Fatal(err)
	}
	statement, err := parser.Statement(parser.Source{Text: `INSERT INTO t SELECT abs(first_(mine(), (1, 2))), first_(), explode(a)
FROM second_(1), range(1) WHERE EXISTS (SELECT third_()) WINDOW w AS (ORDER BY fourth_())`}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, lack := range analyzer.Lacks(statement, catalog) {
		if e := (*sqlerr.Error)(nil); errors.As(lack, &e) {
			got = append(got, fmt.Sprint(e.Pos, strings.Split(e.Message, "`")[1]))
		}
	}
	if want := []string{"{1 26}first_", "{2 6}second_", "{2 48}third_", "{2 80}fourth_"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
