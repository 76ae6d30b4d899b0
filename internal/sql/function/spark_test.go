package function_test

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/sessiontest"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// recordedZone is the one in which conformance/differential/record.py asks Spark.
const recordedZone = "America/Los_Angeles"

// recorded returns lines of an expression, and Spark's answers in ANSI and in legacy mode.
func recorded(t *testing.T) (lines [][]string) {
	data, err := os.ReadFile(cmp.Or(os.Getenv("GNISTA_EXPRESSIONS"), "testdata/spark.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		lines = append(lines, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	return lines
}

func newSession(t *testing.T, app *sessiontest.App, ansi bool, zone string) (*session.Session, expr.Settings) {
	s := app.NewSession(conf.Conf{conf.ANSI.Key: strconv.FormatBool(ansi), conf.SessionTimeZone.Key: zone})
	t.Cleanup(func() { _ = s.Close() })
	settings, err := function.SettingsFrom(s.Conf())
	if err != nil {
		t.Fatal(err)
	}
	return s, settings
}

func parse(selection string) (ast.Relation, error) {
	statement, err := parser.Statement(parser.Split("SELECT " + selection)[0], nil)
	if err != nil {
		return nil, err
	}
	return statement.(*ast.Query).Relation, nil
}

// firstValue runs SELECT and returns the type and the text, or nil, of its first value.
func firstValue(s *session.Session, settings expr.Settings, selection string) (*types.Type, any, error) {
	query, err := parse(selection)
	if err != nil {
		return nil, nil, err
	}
	rows, err := s.Collect(context.Background(), query)
	if err != nil {
		return nil, nil, err
	}
	text, err := function.Text(vector.ConcatBatches(types.OfFields(rows.Schema), rows.Batches).Columns[0], settings)
	if err != nil {
		return nil, nil, err
	}
	return rows.Schema[0].Type, text.Get(0), nil
}

// agrees lets doubles differ in their last digits, and takes any condition where Spark has none.
func agrees(want string, t *types.Type, value any, err error) bool {
	if condition, fails := strings.CutPrefix(want, "!"); fails || err != nil {
		got, _, _ := strings.Cut(sqlerr.Condition(err), ".")
		return fails && got != "" && (condition == got || condition == "?")
	}
	var wanted any
	text, sameType := strings.CutPrefix(want, t.String()+" ")
	if !sameType || json.Unmarshal([]byte(text), &wanted) != nil {
		return false
	}
	got, isText := value.(string)
	if spark, ok := wanted.(string); ok && isText && got != spark && t.Kind == types.KindDouble {
		x, _ := strconv.ParseFloat(got, 64)
		y, _ := strconv.ParseFloat(spark, 64)
		return math.Abs(x-y) < 1e-13*math.Abs(y)
	}
	return value == wanted || isText && string([]rune(got)) == wanted
}

func TestSparkAnswers(t *testing.T) {
	app := sessiontest.Start(t, "local[1]", nil)
	for i, mode := range []string{"ANSI", "legacy"} {
		s, settings := newSession(t, app, i == 0, recordedZone)
		for _, line := range recorded(t) {
			if typ, value, err := firstValue(s, settings, line[0]); !agrees(line[1+i], typ, value, err) {
				t.Errorf("%s: %s\n\tSpark %s, got %v %q %v", mode, line[0], line[1+i], typ, value, err)
			}
		}
	}
}

// TestRowsAreIndependent puts each recorded call among rows in which its first argument is null,
// in vectors that are slices of longer ones, and evaluates it twice.
func TestRowsAreIndependent(t *testing.T) {
	s, settings := newSession(t, sessiontest.Start(t, "local[1]", nil), true, recordedZone)
	checked := 0
	for _, line := range recorded(t) {
		call := boundCall(s, line[0])
		if call == nil {
			continue
		}
		first := call.Args[0]
		value, err1 := function.Fold(first, settings)
		want, err2 := function.Fold(call, settings)
		wantForNull, err3 := function.Fold(withFirst(call, expr.Literal(first.Type, nil)), settings)
		if cmp.Or(err1, err2, err3) != nil {
			continue
		}
		checked++
		input := expr.Column{ID: math.MaxInt64, Type: first.Type}
		eval, err := function.Compile(withFirst(call, input.Ref()), []expr.Column{input}, &function.Context{Settings: settings})
		if err != nil {
			t.Fatal(err)
		}
		column := vector.Repeat(first.Type, value, 5).WithNulls([]bool{false, true, value == nil, true, value == nil})
		for start := 1; start <= 5; start += 2 {
			got, err := eval(&vector.Batch{Rows: 5 - start, Columns: []*vector.Vector{column.Slice(start, 5)}})
			if err != nil || got.Len() != 5-start || !got.Type.Equal(call.Type) {
				t.Fatalf("%s: got %v, %v", line[0], got, err)
			}
			for i := range got.Len() {
				if want := expr.Literal(call.Type, []any{wantForNull, want}[i%2]); !expr.Equal(expr.Literal(call.Type, got.Get(i)), want) {
					t.Errorf("%s: row %d is %v, want %s", line[0], i, got.Get(i), want)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no call was checked")
	}
}

// boundCall returns the constant call that a selection is, if it is one with arguments.
func boundCall(s *session.Session, selection string) *expr.Expr {
	query, err := parse(selection)
	if err != nil {
		return nil
	}
	n, err := s.Analyze(context.Background(), query)
	if err != nil {
		return nil
	}
	if all := plan.Exprs(n); len(all) == 1 && len(all[0].Args) > 0 && function.Foldable(all[0]) {
		return all[0]
	}
	return nil
}

func withFirst(call, first *expr.Expr) *expr.Expr {
	return expr.Call(call.Name, call.Type, append([]*expr.Expr{first}, call.Args[1:]...)...)
}
