package parser

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

func lookup(key string) (string, bool) {
	value, ok := map[string]string{"dir": "/a/very/long/folder", "n": "1", "lines": "1 +\n2"}[key]
	return value, ok
}

// Each line of `statements` and `expressions` is parsed alone; `script` is split first.
func TestTrees(t *testing.T) {
	datadriven.RunTest(t, "testdata/trees.txt", func(t *testing.T, d *datadriven.TestData) string {
		var out strings.Builder
		if d.Cmd == "script" {
			for _, src := range Split(d.Input) {
				fmt.Fprintf(&out, "%d:%d %s\n", src.Pos.Line, src.Pos.Column, show(Statement(src, lookup)))
			}
			return out.String()
		}
		for line := range strings.SplitSeq(d.Input, "\n") {
			if d.Cmd == "expressions" {
				fmt.Fprintln(&out, show(Expression(line)))
			} else {
				fmt.Fprintln(&out, show(Statement(Source{Text: line}, lookup)))
			}
		}
		return out.String()
	})
}

func show(node any, err error) string {
	if e := (*sqlerr.Error)(nil); errors.As(err, &e) {
		return fmt.Sprintf("error at %d:%d %v", e.Pos.Line, e.Pos.Column, e)
	}
	return dump(reflect.ValueOf(node))
}

// dump prints the fields that are set, without places.
func dump(v reflect.Value) string {
	switch n := v.Interface().(type) {
	case *types.Type:
		return n.String()
	case *ast.Name:
		return strings.Join(n.Parts, ".")
	case *ast.Literal:
		if text := expr.Literal(n.Type, n.Value).String(); n.Type.Kind == types.KindInt || !n.Type.IsNumeric() {
			return text
		} else {
			return text + ":" + n.Type.String()
		}
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return dump(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, dump(v.Index(i)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Name != "Place" && !value.IsZero() {
				parts = append(parts, field.Name+"="+dump(value))
			}
		}
		if c, ok := v.Interface().(ast.Call); ok && len(parts) == 2 && c.Args != nil {
			return c.Name + strings.TrimPrefix(parts[1], "Args=")
		}
		return v.Type().Name() + "{" + strings.Join(parts, " ") + "}"
	}
	return fmt.Sprint(v)
}

func TestSplitOfFilesAsPeopleSaveThem(t *testing.T) {
	want := []Source{{"SET a = 1", sqlerr.Pos{Line: 2, Column: 1}}, {"SELECT 'å;'", sqlerr.Pos{Line: 3, Column: 3}}}
	for _, newline := range []string{"\n", "\r\n", "\r"} {
		for _, mark := range []string{"", "\uFEFF"} {
			script := mark + strings.ReplaceAll("-- it's a title;\nSET a = 1;\n\u00a0 SELECT 'å;' -- end\n;;\n", "\n", newline)
			if got := Split(script); !reflect.DeepEqual(got, want) {
				t.Errorf("Split(%q) = %v, want %v", script, got, want)
			}
		}
	}
}

func TestSchema(t *testing.T) {
	for _, ddl := range []string{"a INT NOT NULL COMMENT 'x', `b c` array<decimal(5,2)>", "STRUCT<a: INT NOT NULL, `b c`: ARRAY<DEC(5, 2)>>"} {
		fields, err := Schema(ddl)
		if got := types.Struct(fields...).String(); err != nil || got != "struct<a:int,b c:array<decimal(5,2)>>" || !fields[0].NotNull {
			t.Errorf("Schema(%q) = %s, %v", ddl, got, err)
		}
	}
}

func TestLimits(t *testing.T) {
	const n = 20_000
	for _, text := range []string{
		"SELECT " + strings.Repeat("(", n),
		"SELECT " + strings.Repeat("- ", n) + "x",
		"SELECT " + strings.Repeat("NOT ", n) + "x",
		"SELECT " + strings.Repeat("CASE WHEN ", n),
		"SELECT " + strings.Repeat("x[", n),
		"SELECT f(" + strings.Repeat("x -> ", n),
		"SELECT f(" + strings.Repeat("x => ", n),
		"SELECT x::" + strings.Repeat("ARRAY<", n),
		"SELECT " + strings.Repeat("1,", maxTokens/2) + "1",
		"SELECT '" + strings.Repeat("a", maxStatementBytes) + "'",
		"SELECT 1 GROUP BY CUBE(" + strings.Repeat("a, ", 40) + "a)",
		strings.Repeat("EXPLAIN ", n),
		strings.Repeat("SELECT * FROM (", n),
	} {
		if _, err := Statement(Source{Text: text}, lookup); sqlerr.Condition(err) != tooComplex {
			t.Errorf("%.40s...: %v, want %s", text, err, tooComplex)
		}
	}
	for _, text := range []string{
		"SELECT " + strings.Repeat("(", maxNesting-10) + "1" + strings.Repeat(")", maxNesting-10),
		"SELECT 1 WHERE " + strings.Repeat("a AND ", n) + "b",
		strings.Repeat("SELECT 1 UNION ALL ", n) + "SELECT 1",
	} {
		if _, err := Statement(Source{Text: text}, lookup); err != nil {
			t.Errorf("%.40s...: %v", text, err)
		}
	}
}

func FuzzScript(f *testing.F) {
	datadriven.RunTestAny(f, "testdata/trees.txt", func(_ testing.TB, d *datadriven.TestData) string {
		for line := range strings.Lines(d.Input) {
			f.Add(line)
			f.Add("SELECT " + line)
		}
		return d.Expected
	})
	f.Fuzz(func(t *testing.T, script string) {
		for _, src := range Split(script) {
			s, err := Statement(src, lookup)
			var e *sqlerr.Error
			if (s == nil) != errors.As(err, &e) || e != nil && e.Pos.Line < src.Pos.Line {
				t.Fatalf("%q gives %v and %#v", src.Text, s, err)
			}
		}
		if fields, err := Schema(script); err == nil {
			ddl := types.Struct(fields...).SQL()
			if again, err := Type(ddl); err != nil || !again.Equal(types.Struct(fields...)) {
				t.Fatalf("%q prints as %q, which reads as %v, %v", script, ddl, again, err)
			}
		}
	})
}
