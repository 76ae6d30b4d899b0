package json_test

import (
	"bytes"
	standard "encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/format"
	ft "github.com/gnista-io/gnista/internal/format/formattest"
	"github.com/gnista-io/gnista/internal/format/json"
	"github.com/gnista-io/gnista/internal/format/variant"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/types"
)

func TestRoundTrip(t *testing.T) {
	schema := ft.Schema(t, ft.Scalars+", "+ft.Nested)
	rows := ft.Random(1, schema, 600)
	for name, options := range map[string][]string{
		"plain": nil, "a.gz": {"compression", "gzip"}, "a.zst": {"compression", "zstd"}, "a.deflate": {"compression", "deflate"},
		"wide": {"encoding", "UTF-16"}, "separated": {"lineSep", "\x1e\n"}, "zoned": {"timeZone", "Asia/Kolkata"},
	} {
		c := ft.Config(t, json.Format, options...)
		result, err := ft.Read(t, json.Format, c, format.Request{Schema: schema}, name, ft.Write(t, json.Format, c, schema, rows), 50_000)
		if err != nil || result.Reports() != "" {
			t.Fatalf("%s: %v %s", name, err, result.Reports())
		}
		ft.WantEqual(t, ft.Text(t, schema, result.Batches...), ft.Text(t, schema, rows))
	}
}

func TestReports(t *testing.T) {
	schema := ft.Schema(t, "id INT, at DATE")
	for text, want := range map[string]string{
		"{\"id\":1}\n\n{\"id\":\"x\"}":     `file, line 3: id is "x", which is not of the type INT`,
		"{}\r\n{\"at\":\"1.2.2024\"}":      "(see the option dateFormat)",
		`{"id":1,"å":}`:                    "line 1: not JSON: expected a value at column 13, found '}'",
		"{\n \"id\": 1\n}":                 "set the option multiLine",
		`{"id":1}{"id":2}`:                 `this is ignored, here and wherever else it occurs: {"id":2}`,
		`{"ID":1}`:                         `the key "ID" is not read as the column id`,
		"\xff\xfe{\x00}\x00":               "set the option encoding to 'UTF-16'",
		"{\"s\":\"g\xe5s\"}":               "not UTF-8",
		"\x1f\x8b\x08\x00":                 "end its name with .gz",
		`{"a":` + strings.Repeat("[", 1e6): "at most 1000 levels",
	} {
		for _, step := range []int{0, max(3, len(text)/5)} {
			result, err := ft.Read(t, json.Format, ft.Config(t, json.Format), format.Request{Schema: schema}, "file", []byte(text), step)
			if err != nil || !strings.Contains(result.Reports(), want) {
				t.Errorf("%.40q: got %s, %v; want %s", text, result.Reports(), err, want)
			}
		}
	}
	_, err := ft.Read(t, json.Format, ft.Config(t, json.Format, "mode", "failfast"), format.Request{Schema: schema}, "file", []byte("{}\n{}\n{}\n[\n"), 4)
	if err == nil || !strings.Contains(err.Error(), "[MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION] Malformed record in file, line 4") {
		t.Errorf("FAILFAST gave %v", err)
	}
}

func TestInfer(t *testing.T) {
	for text, want := range map[string]string{
		"{\"b\":1,\"a\":null}\n[{\"b\":1.5,\"c\":{\"d\":[]}}]": "struct<a:string,b:double,c:struct<d:array<string>>>",
		"{\"a\":[1]}\n{\"a\":{\"b\":1}}\n{\"z\":1,":            "struct<_corrupt_record:string,a:string>",
		"{\"a\":\"\",\"e\":{}}\n{\"a\":99999999999999999999}":  "struct<a:decimal(20,0)>",
	} {
		if schema, err := ft.Infer(t, json.Format, ft.Config(t, json.Format), []byte(text)); err != nil || types.Struct(schema...).String() != want {
			t.Errorf("%s: got %s, %v; want %s", text, types.Struct(schema...), err, want)
		}
	}
}

// FuzzRecord holds the scanner to the standard library's, and reading with predicted keys to reading without.
func FuzzRecord(f *testing.F) {
	schema := ft.Schema(f, "i INT, l BIGINT, s STRING, ts TIMESTAMP, p DECIMAL(5,1), "+ft.Nested)
	for seed := range uint64(8) {
		f.Add(ft.Text(f, schema, ft.Random(seed, schema, 1)))
	}
	f.Add(`[{"i":1,"i":2.5e1, "s" : "\ud83d\ude80\n"}]`)
	const primer = `{"i":1,"l":2,"s":"x","other":3,"ts":"2024-03-09", "p": 4,"st":{"k":"y","u":{"w":5}}}`
	for _, number := range []string{"0", "01", "1234567", "12345678", "2147483648", "999999999999999999", "9999999999999999999", "1e1", "-1", `"1"`, ""} {
		f.Add(strings.NewReplacer("1", number, "2,", number+",", "3,", number+",", "5", number).Replace(primer))
	}
	f.Fuzz(func(t *testing.T, text string) {
		c := ft.Config(t, json.Format, "lineSep", "\x01")
		alone, _ := ft.Read(t, json.Format, c, format.Request{Schema: schema}, "file", []byte("{}\x01"+text), 0)
		primed, _ := ft.Read(t, json.Format, c, format.Request{Schema: schema}, "file", []byte(primer+"\x01"+text), 0)
		a, b := alone.Batches[0], primed.Batches[0]
		ft.WantEqual(t, ft.Text(t, schema, b.Slice(1, b.Rows)), ft.Text(t, schema, a.Slice(1, a.Rows)))
		_, _ = ft.Infer(t, json.Format, c, []byte(text))
		path, _ := json.ParsePath("$.aa[*][*]")
		json.ParsePath(text)
		new(json.Picker).Pick(nil, text, path)

		whole, err := new(json.VariantParser).Parse("[" + text + "]")
		if err != nil {
			if standard.Valid([]byte(text)) && utf8.ValidString(text) && len(text) < 1000 && !strings.Contains(err.Error(), "twice") {
				t.Fatalf("valid JSON was refused: %v", err)
			}
			return
		}
		if !standard.Valid([]byte("["+text+"]")) && !strings.Contains(text, "]") {
			t.Fatal("invalid JSON was accepted")
		}
		if _, err := variant.Check(variant.Split(string(whole))); err != nil || !standard.Valid(json.AppendVariant(nil, string(whole), datetime.UTC)) {
			t.Fatalf("the variant is malformed: %v", err)
		}
	})
}

// FuzzVariant checks that whatever passes Check can be read.
func FuzzVariant(f *testing.F) {
	whole, _ := new(json.VariantParser).Parse(`{"a":[1,2.5,1e9,"` + strings.Repeat("x", 70) + `"],"b":{"c":null}}`)
	metadata, value := variant.Split(string(whole))
	f.Add(metadata, value)
	f.Fuzz(func(t *testing.T, metadata, value string) {
		if whole, err := variant.Check(metadata, value); err == nil {
			if text := json.AppendVariant(nil, whole, datetime.UTC); !standard.Valid(text) {
				t.Fatalf("not JSON: %s", text)
			}
			new(variant.Builder).Copy(variant.Of(whole))
		}
	})
}

func BenchmarkBids(b *testing.B) {
	c, rows, schema := ft.Config(b, json.Format), ft.Bids(b, 50_000), ft.Schema(b, ft.BidSchema)
	data := ft.Write(b, json.Format, c, schema, rows)
	b.Run("read all", func(b *testing.B) { ft.BenchmarkRead(b, json.Format, schema, schema, data, rows.Rows) })
	b.Run("read numbers", func(b *testing.B) { ft.BenchmarkRead(b, json.Format, schema, schema[:3], data, rows.Rows) })
	b.Run("encoding/json", func(b *testing.B) {
		var bid struct {
			Auction, Bidder, Price  int64
			Channel, URL, Ts, Extra string
		}
		for b.Loop() {
			for line := range bytes.Lines(data) {
				if err := standard.Unmarshal(line, &bid); err != nil {
					b.Fatal(err)
				}
			}
		}
	})
	b.Run("write", func(b *testing.B) { ft.BenchmarkWrite(b, json.Format, schema, rows) })
}

// FuzzLines holds reading runs of like lines to reading one line at a time, which a set lineSep makes it do.
func FuzzLines(f *testing.F) {
	schema := ft.Schema(f, "i INT, l BIGINT, s STRING, d DOUBLE, b BOOLEAN, ts TIMESTAMP, p DECIMAL(5,1), absent STRING, st STRUCT<k: STRING, n: TINYINT>, _corrupt_record STRING")
	const line = `{"i":@,"l":@,"s":"@","d":@,"b":true,"ts":"2024-03-09T10:11:1@Z", "p": "@","other":[@,{"x":"@"}],"st":{"n":@,"k":@,"u":@}}` + "\n"
	plain := strings.ReplaceAll(line, "@", "1")
	for _, value := range []string{
		"0", "01", "-5", "12345678", "123456789", "2147483648", "9999999999999999999", "1e1", "1.5", "1,5", "", " ", "null", "nul", "NaN",
		`"2"`, `"a,b"`, `'c'`, `\n`, `\x`, "å", "\xe5", "[", "[]", "{}", "\t", strings.Repeat("long", 20),
	} {
		for at := range len(line) {
			if line[at] == '@' {
				odd := strings.ReplaceAll(line[:at]+value+line[at+1:], "@", "1")
				f.Add(strings.Repeat(plain, 3) + odd + plain + strings.Repeat(odd, 5) + plain + plain)
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text = strings.ReplaceAll(text, "\r", ""); !strings.HasPrefix(text, "{") {
			return
		}
		read := func(text string, step int, options ...string) string {
			result, err := ft.Read(t, json.Format, ft.Config(t, json.Format, options...), format.Request{Schema: schema}, "file", []byte(text), step)
			if err != nil {
				t.Fatal(err)
			}
			return ft.Text(t, schema, result.Batches...) + result.Reports()
		}
		want := read(text, 0, "lineSep", "\n")
		ft.WantEqual(t, read(text, 0), want)
		ft.WantEqual(t, read(strings.ReplaceAll(text, "\n", "\r\n"), 0), want)
		ft.WantEqual(t, read(text, 700), read(text, 700, "lineSep", "\n"))
	})
}
