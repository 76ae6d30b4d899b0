package console

import (
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/connector"
	ft "github.com/gnista-io/gnista/internal/format/formattest"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var (
	schema = []types.Field{{Name: "n", Type: types.Int}, {Name: "word", Type: types.String}}
	rows   = vector.BatchOf(types.OfFields(schema), []any{int32(10), "日本"}, []any{nil, "a\x1b\"b, and twenty more"}, []any{int32(3), ""})
)

func TestPrinter(t *testing.T) {
	for style, want := range map[string]string{
		"json": `{"n":10,"word":"日本"}` + "\n" + `{"word":"a\u001B\"b, and twenty more"}` + "\n" + `{"n":3,"word":""}` + "\n",
		"csv":  "n,word\n10,日本\n,\"a\x1b\"\"b, and twenty more\"\n3,\"\"\n",
		"table": `+------+--------------------------+
|    n | word                     |
+------+--------------------------+
|   10 | 日本                     |
| NULL | a\x1b"b, and twenty more |
|    3 |                          |
+------+--------------------------+
`,
	} {
		var out strings.Builder
		printer, err := NewPrinter(&out, style, schema, ft.Session)
		if err != nil {
			t.Fatal(err)
		}
		if err := printer.Write(rows); err != nil || printer.Close() != nil || out.String() != want {
			t.Errorf("%s gave %v and\n%s", style, err, out.String())
		}
	}
}

func TestSink(t *testing.T) {
	var out strings.Builder
	sink, err := open(t.Context(), connector.Env{Conf: ft.Session, Stdout: &out},
		connector.Target{Table: &plan.Table{Schema: schema, Options: ft.Options("numRows", "2")}})
	if err != nil {
		t.Fatal(err)
	}
	const want = `-------------------------------------------
Batch: 7
-------------------------------------------
+----+--------------------+
|   n|                word|
+----+--------------------+
|  10|                日本|
|NULL|a\x1b"b, and twen...|
+----+--------------------+
only showing top 2 rows

`
	if err := sink.AddBatch(t.Context(), 7, []*vector.Batch{rows.Slice(0, 1), rows.Slice(1, 3), rows}); err != nil || out.String() != want {
		t.Errorf("got %v and\n%s", err, out.String())
	}
}
