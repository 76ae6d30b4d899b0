package analyzer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/sql/plantest"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// chain repeats pattern, in which %[1]d counts from 1 and %[2]s is the number before.
func chain(n int, pattern string) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, pattern+"%.0[2]s", i+1, fmt.Sprint(i))
	}
	return out.String()
}

func nested(n int, before, middle, after string) string {
	return strings.Repeat(before, n) + middle + strings.Repeat(after, n)
}

func TestLargeQueriesArePlanned(t *testing.T) {
	for name, query := range map[string]string{
		"sum":     "SELECT v" + strings.Repeat(" + v", 1500) + " FROM events",
		"and":     "SELECT k FROM events WHERE v > 0" + chain(5000, " AND v <> %[1]d"),
		"in":      "SELECT k FROM events WHERE v IN (0" + chain(20000, ", %[1]d") + ")",
		"union":   "SELECT v FROM events" + chain(2000, " UNION ALL SELECT %[1]d"),
		"values":  "VALUES (0, 'a')" + chain(20000, ", (%[1]d, 'b')"),
		"wide":    "SELECT k" + chain(2000, ", sum(v + %[1]d)") + " FROM events GROUP BY k",
		"aliases": "SELECT v AS c0" + chain(100, ", c%[2]s + c%[2]s AS c%[1]d") + " FROM events",
		"with":    "WITH t0 AS (SELECT v FROM events)" + chain(300, ", t%[1]d AS (SELECT v + v AS v FROM t%[2]s WHERE v > 0)") + " TABLE t300",
		"joins":   "SELECT e0.v FROM events e0" + chain(100, " JOIN events e%[1]d ON e%[1]d.k = e%[2]s.k"),
		"between": "SELECT " + nested(60, "(", "v > 0", " BETWEEN true AND true)") + " FROM events",
		"filters": "SELECT * FROM " + nested(100, "(SELECT v + v AS v, ts FROM ", "STREAM events WATERMARK ts DELAY OF INTERVAL 1 SECOND", ")") + " WHERE v > 0",
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := plantest.NewCatalog(t).Plan(query); err != nil {
				t.Errorf("%.200v", err)
			}
		})
	}
}

func TestExplodingQueriesAreRefused(t *testing.T) {
	for name, query := range map[string]string{
		"sum":       "SELECT v" + strings.Repeat(" + v", 50_000) + " FROM events",
		"fields":    "SELECT at" + strings.Repeat("[0]", 50_000) + " FROM events",
		"pipes":     "FROM events" + strings.Repeat(" |> WHERE true", 50_000),
		"operators": "SELECT 1" + strings.Repeat(" UNION SELECT 1 EXCEPT SELECT 1", 5000),
		"with":      "WITH t0 AS (SELECT 1)" + chain(60, ", t%[1]d AS (TABLE t%[2]s UNION ALL TABLE t%[2]s)") + " TABLE t60",
		"views":     "CREATE VIEW t0 AS SELECT 1;" + chain(60, "CREATE VIEW t%[1]d AS TABLE t%[2]s UNION ALL TABLE t%[2]s;") + " TABLE t60",
		"functions": "CREATE FUNCTION f(x INT) RETURN x + x; SELECT " + nested(60, "f(", "v", ")") + " FROM events",
		"case":      "SELECT " + nested(60, "CASE ", "v", " WHEN 1 THEN 1 WHEN 2 THEN 2 END") + " FROM events",
		"not in":    nested(60, "SELECT v FROM events WHERE v NOT IN (", "SELECT 1", ")"),
		"stack":     "SELECT stack(2000000000, 1)",
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := plantest.NewCatalog(t).Plan(query); sqlerr.Condition(err) != "QUERY_TOO_COMPLEX" {
				t.Errorf("got %.200v, want QUERY_TOO_COMPLEX", err)
			}
		})
	}
}

// Any script gives a plan that passes plan.Check, or an error with a condition.
func FuzzPlan(f *testing.F) {
	paths, _ := filepath.Glob("../*/testdata/*.txt")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if strings.HasPrefix(line, "SELECT") {
				f.Add(line)
			}
		}
	}
	f.Fuzz(func(t *testing.T, script string) {
		if _, err := plantest.NewCatalog(t).Plan(script); err != nil && sqlerr.Condition(err) == "" {
			t.Fatal(err)
		}
	})
}
