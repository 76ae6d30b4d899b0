// Package formattest holds what the tests of all formats share.
//
// Invariant: rows are compared as the JSON that Spark's to_json gives, and random ones replay from their seed.
package formattest

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/format/json"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Session has the zone UTC.
var Session = conf.Conf{conf.SessionTimeZone.Key: "UTC"}

// Schema parses "a INT, b STRING".
func Schema(t testing.TB, ddl string) []types.Field {
	t.Helper()
	fields, err := parser.Schema(ddl)
	if err != nil {
		t.Fatal(err)
	}
	return fields
}

// Options turns names and values, in turn, into a table's options.
func Options(pairs ...string) map[string]string {
	options := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		options[strings.ToLower(pairs[i])] = pairs[i+1]
	}
	return options
}

// Config returns a format's Config for names and values, in turn.
func Config(t testing.TB, f *format.Format, pairs ...string) format.Config {
	t.Helper()
	c, err := format.NewConfig("the test", f.Options, Options(pairs...), Session)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// Result is a Receiver that keeps all that it gets.
type Result struct {
	Batches    []*vector.Batch
	BadRecords []format.BadRecord
	Warnings   []string
}

// Rows keeps a batch.
func (r *Result) Rows(batch *vector.Batch) error {
	r.Batches = append(r.Batches, batch)
	return nil
}

// Bad keeps a record.
func (r *Result) Bad(record format.BadRecord) { r.BadRecords = append(r.BadRecords, record) }

// Reports returns the warnings and the places and causes of the bad records.
func (r *Result) Reports() string {
	reports := strings.Join(r.Warnings, "\n")
	for _, bad := range r.BadRecords {
		reports += "\n" + bad.Place + ": " + bad.Cause
	}
	return reports
}

// Read reads data as the file name, in inputs of so many bytes, or whole if that is 0.
func Read(t testing.TB, f *format.Format, c format.Config, request format.Request, name string, data []byte, step int) (*Result, error) {
	result := &Result{}
	c.Warn = func(path, message string) { result.Warnings = append(result.Warnings, path+": "+message) }
	if request.Columns == nil {
		request.Columns = request.Schema
	}
	reader, err := f.NewReader(c, request)
	if step == 0 || !f.Splittable(c, name) {
		step = len(data)
	}
	for from := 0; from < len(data) && err == nil; from += step {
		in := Input(name, data)
		in.From, in.To = int64(from), int64(min(from+step, len(data)))
		err = reader.Read(t.Context(), in, result)
	}
	return result, err
}

// Input returns data as a whole file.
func Input(name string, data []byte) format.Input {
	return format.Input{Path: name, File: bytes.NewReader(data), Size: int64(len(data)), To: int64(len(data))}
}

// Infer returns the schema of one file.
func Infer(t testing.TB, f *format.Format, c format.Config, data []byte) ([]types.Field, error) {
	return f.Infer(t.Context(), c, func(yield func(format.Input, error) bool) { yield(Input("file", data), nil) })
}

// Write returns the file that holds the batches.
func Write(t testing.TB, f *format.Format, c format.Config, schema []types.Field, batches ...*vector.Batch) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := f.NewWriter(c, schema, &out)
	for i := 0; i < len(batches) && err == nil; i++ {
		err = w.Write(batches[i])
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// Text returns rows as JSON, with a space between them, and times to the microsecond.
func Text(t testing.TB, schema []types.Field, batches ...*vector.Batch) string {
	t.Helper()
	c := Config(t, json.Format, "lineSep", " ", "timestampFormat", "yyyy-MM-dd HH:mm:ss.SSSSSS", "timestampNTZFormat", "yyyy-MM-dd HH:mm:ss.SSSSSS")
	return strings.TrimSuffix(string(Write(t, json.Format, c, schema, batches...)), " ")
}

// WantEqual fails at the first place where two long texts differ.
func WantEqual(t testing.TB, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	i = max(0, i-100)
	t.Fatalf("from byte %d:\n got %s\nwant %s", i, got[i:min(i+300, len(got))], want[i:min(i+300, len(want))])
}

// The schemas of every type that is not nested, and of some that are.
const (
	Scalars = "b BOOLEAN, y TINYINT, h SMALLINT, i INT, l BIGINT, f FLOAT, d DOUBLE, m DECIMAL(9,2), n DECIMAL(18,9), o DECIMAL(23,3), " +
		"p DECIMAL(38,10), s STRING, dt DATE, ts TIMESTAMP, nz TIMESTAMP_NTZ, ym INTERVAL YEAR TO MONTH, ds INTERVAL DAY TO SECOND"
	Nested = "x BINARY, v VARIANT, a ARRAY<INT>, aa ARRAY<ARRAY<STRING>>, mp MAP<STRING, ARRAY<DOUBLE>>, " +
		"st STRUCT<k: STRING, u: STRUCT<w: BIGINT>, e: ARRAY<STRUCT<q: DATE, r: MAP<STRING, VARIANT>>>>"
)

// Random returns rows with nulls, empty lists and awkward text. Its times are whole milliseconds.
func Random(seed uint64, schema []types.Field, rows int) *vector.Batch {
	r := rand.New(rand.NewPCG(seed, 0))
	values := make([][]any, rows)
	for i := range values {
		for _, f := range schema {
			values[i] = append(values[i], randomValue(r, f.Type))
		}
	}
	return vector.BatchOf(types.OfFields(schema), values...)
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomValue(r *rand.Rand, t *types.Type) any {
	if r.IntN(6) == 0 {
		return nil
	}
	n := int64(r.Uint64()) >> r.IntN(64)
	switch t.Kind {
	case types.KindBoolean:
		return n&1 == 0
	case types.KindByte:
		return int8(n)
	case types.KindShort:
		return int16(n)
	case types.KindInt, types.KindYearMonth:
		return int32(n)
	case types.KindLong, types.KindDayTime:
		return n
	case types.KindFloat:
		return float32(n) / 7
	case types.KindDouble:
		return pick(r, float64(n)/7, 1/float64(n), math.NaN(), math.Inf(-1), r.Float64())
	case types.KindDecimal:
		most, _ := decimal.Pow10(t.Precision).Add(decimal.FromInt64(-1))
		return pick(r, most, most.Neg(), decimal.FromInt64(n%1e9))
	case types.KindString, types.KindBinary:
		return pick(r, "a", "plain text", "gås 🚀", `a "b" \ c`, "x,y;z", "#1", "tab\tinside", `"`, strings.Repeat("long", 40)) + pick(r, "", strconv.Itoa(r.IntN(9)))
	case types.KindDate:
		return int32(n % 100_000)
	case types.KindTimestamp, types.KindTimestampNTZ:
		return n % 2e12 * 1000
	case types.KindVariant:
		whole, _ := new(json.VariantParser).Parse(pick(r, "1", `"s"`, `{"b":[1.5,null,{}],"a":true}`, "[]", "12345678901234567890.5"))
		return string(whole)
	}
	return randomNested(r, t)
}

func randomNested(r *rand.Rand, t *types.Type) any {
	values := []any{}
	for _, f := range t.Fields {
		values = append(values, randomValue(r, f.Type))
	}
	var keys []any
	for i := r.IntN(4); t.Elem != nil && i > 0; i-- {
		keys, values = append(keys, "k"+strconv.Itoa(i)), append(values, randomValue(r, t.Elem))
	}
	if t.Kind == types.KindMap {
		return types.MapValue{Keys: keys, Values: values}
	}
	return values
}
