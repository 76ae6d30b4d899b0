package csv

import (
	"bytes"
	standard "encoding/csv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/format"
	ft "github.com/gnista-io/gnista/internal/format/formattest"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

func TestRoundTrip(t *testing.T) {
	schema := ft.Schema(t, ft.Scalars)
	rows := ft.Random(1, schema, 600)
	for _, options := range [][]string{
		nil, {"header", "true", "sep", `\t`}, {"escape", `"`, "multiLine", "true", "quoteAll", "true"}, {"sep", "<>", "nullValue", "NA", "quote", "'"},
	} {
		c := ft.Config(t, Format, options...)
		result, err := ft.Read(t, Format, c, format.Request{Schema: schema}, "file", ft.Write(t, Format, c, schema, rows), 9000)
		if err != nil || result.Reports() != "" {
			t.Fatalf("%v: %v %s", options, err, result.Reports())
		}
		ft.WantEqual(t, ft.Text(t, schema, result.Batches...), ft.Text(t, schema, rows))
	}
}

func TestReports(t *testing.T) {
	const two = "a STRING, b STRING"
	for _, test := range []struct {
		schema, text string
		options      []string
		want         string
	}{
		{two, "b,a\nx,y", []string{"header", "true"}, `line 1: the header is "b,a", but the columns are taken by position as a, b`},
		{two, "b,a\nx,y", []string{"header", "true", "enforceSchema", "false"}, "CSV_HEADER_MISMATCH"},
		{two, "a,b\nx,y\na,b", []string{"header", "true"}, "line 3: the header stands again"},
		{two, "A,B\nx,y", nil, "set the option header"},
		{two, "x,y\n,", nil, "line 2: a line of only separators"},
		{"a DECIMAL(9,2)", "\"1,250.5\"\n\"12,50\"", nil, `line 2: the comma in "12,50" is dropped`},
		{"d DATE", "2024\n45429", nil, "line 2: 45429 is read as a year"},
		{two, "x;y", nil, "the schema has 2 columns, and the record 1; if the separator is ';'"},
		{"a STRING", "x\ty", nil, `each line is read as one column, but this holds '\t'`},
		{two, `x,"say ""hi"""`, nil, "set the option escape"},
		{two, "x,\"y\nz\",", nil, "set the option multiLine"},
		{two, "x,\"y\nz,w", []string{"multiLine", "true"}, "never closed"},
		{two, "x,g\xe5s", nil, "set the option encoding"},
		{two, "x\x00,\x00y\x00", nil, "UTF-16LE"},
		{two, "x,y,z", []string{"maxColumns", "2"}, "more than maxColumns"},
		{"a INT", "1\n\n1.5", nil, `line 3: a is "1.5", which is not of the type INT`},
	} {
		result, err := ft.Read(t, Format, ft.Config(t, Format, test.options...), format.Request{Schema: ft.Schema(t, test.schema)}, "file", []byte(test.text), 0)
		got := result.Reports()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%q: got %q, want %q", test.text, got, test.want)
		}
	}
}

func TestInfer(t *testing.T) {
	text := []byte("n,N,,when,day,mixed\n1,1,true,2024-01-01,2024-01-01,1\n3000000000,1.5,,2024-01-01 10:00:00,,x\n")
	for want, options := range map[string][]string{
		"struct<_c0:string,_c1:string,_c2:string,_c3:string,_c4:string,_c5:string>":    nil,
		"struct<n0:bigint,N1:double,_c2:boolean,when:timestamp,day:date,mixed:string>": {"header", "true", "inferSchema", "true"},
	} {
		if schema, err := ft.Infer(t, Format, ft.Config(t, Format, options...), text); err != nil || types.Struct(schema...).String() != want {
			t.Errorf("got %s, %v; want %s", types.Struct(schema...), err, want)
		}
	}
}

// FuzzField reads any text without a panic, and reads back what the standard library and our writer make of it.
func FuzzField(f *testing.F) {
	for _, seed := range []string{`a,"b""c" d`, "\"x\\\"\ny", " ", `""`} {
		f.Add(seed)
	}
	schema := ft.Schema(f, "a STRING, b STRING")
	f.Fuzz(func(t *testing.T, field string) {
		for _, stray := range []string{stopAtDelimiter, stopAtClosingQuote, backToDelimiter, skipValue} {
			c := ft.Config(t, Format, "unescapedQuoteHandling", stray, "multiLine", "true", "inferSchema", "true", "sep", ", ")
			if _, err := ft.Infer(t, Format, c, []byte(field)); err != nil {
				t.Fatal(err)
			}
		}
		if field == "" || !utf8.ValidString(field) || strings.Contains(field, "\r") {
			return
		}
		row := vector.BatchOf(types.OfFields(schema), []any{"x", field})
		var theirs bytes.Buffer
		if err := standard.NewWriter(&theirs).WriteAll([][]string{{"x", field}}); err != nil {
			t.Fatal(err)
		}
		for _, escape := range []string{`"`, `\`} {
			c := ft.Config(t, Format, "escape", escape, "multiLine", "true", "ignoreLeadingWhiteSpace", "false", "ignoreTrailingWhiteSpace", "false")
			data := theirs.Bytes()
			if escape != `"` {
				data = ft.Write(t, Format, c, schema, row)
			}
			result, _ := ft.Read(t, Format, c, format.Request{Schema: schema}, "file", data, 0)
			ft.WantEqual(t, ft.Text(t, schema, result.Batches...), ft.Text(t, schema, row))
		}
	})
}

func BenchmarkBids(b *testing.B) {
	rows, schema := ft.Bids(b, 50_000), ft.Schema(b, ft.BidSchema)
	data := ft.Write(b, Format, ft.Config(b, Format), schema, rows)
	b.Run("read", func(b *testing.B) { ft.BenchmarkRead(b, Format, schema, schema, data, rows.Rows) })
	b.Run("write", func(b *testing.B) { ft.BenchmarkWrite(b, Format, schema, rows) })
}
