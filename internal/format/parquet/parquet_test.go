package parquet

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/format"
	ft "github.com/gnista-io/gnista/internal/format/formattest"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

func TestRoundTrip(t *testing.T) {
	schema := ft.Schema(t, ft.Scalars+", "+ft.Nested)
	for seed, codec := range []string{"snappy", "none", "gzip", "zstd", "lz4"} {
		rows := ft.Random(uint64(seed), schema, []int{5000, 1, 300, 300, 300}[seed])
		c := ft.Config(t, Format, "compression", codec, "parquet.block.size", "2500000")
		data := ft.Write(t, Format, c, schema, rows.Slice(0, rows.Rows/9), rows.Slice(rows.Rows/9, rows.Rows))
		inferred, err := ft.Infer(t, Format, c, data)
		if err != nil || !types.Struct(inferred...).Equal(types.Struct(schema...)) {
			t.Fatalf("inferred %v, %v", types.Struct(inferred...), err)
		}
		result, err := ft.Read(t, Format, c, format.Request{Schema: schema}, "file", data, len(data)/5)
		if err != nil {
			t.Fatal(err)
		}
		ft.WantEqual(t, ft.Text(t, schema, result.Batches...), ft.Text(t, schema, rows))
	}
}

func TestReadAsAnotherSchema(t *testing.T) {
	c := ft.Config(t, Format)
	schema := ft.Schema(t, "i INT, f FLOAT, s STRUCT<a: INT, b: STRING>, l ARRAY<STRUCT<a: INT>>")
	data := ft.Write(t, Format, c, schema, vector.BatchOf(types.OfFields(schema),
		[]any{int32(300), float32(1.5), []any{int32(1), "x"}, []any{[]any{int32(2)}, nil}}, []any{nil, nil, nil, nil}))
	for ddl, want := range map[string]string{
		"F DOUBLE, I BIGINT, absent MAP<INT, INT>":  `{"F":1.5,"I":300} {}`,
		"i DECIMAL(12,2), s STRUCT<B: STRING>":      `{"i":300.00,"s":{"B":"x"}} {}`,
		"s STRUCT<z: INT>, l ARRAY<STRUCT<z: INT>>": `{"s":{},"l":[{},null]} {}`,
		"i STRING":     "In file the column i is INT, which cannot be read as STRING",
		"s ARRAY<INT>": "cannot be read as ARRAY<INT>",
		"i TINYINT":    "300 does not fit TINYINT",
		"other INT":    "none of the table's columns",
	} {
		wanted := ft.Schema(t, ddl)
		result, err := ft.Read(t, Format, c, format.Request{Schema: wanted}, "file", data, 0)
		got := ft.Text(t, wanted, result.Batches...) + result.Reports()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", ddl, got, want)
		}
	}
}

func TestHintsSkipRowGroups(t *testing.T) {
	c, schema := ft.Config(t, Format, "parquet.block.size", "1"), ft.Schema(t, "n BIGINT, s STRING")
	var groups []*vector.Batch
	for i, s := range []string{"", "b", "å"} {
		groups = append(groups, vector.BatchOf(types.OfFields(schema), slices.Repeat([][]any{{int64(i), s}, {int64(i), "b"}}, sampleRows/2)...))
	}
	data := ft.Write(t, Format, c, schema, groups...)
	for _, test := range []struct {
		hint   format.Hint
		groups int
	}{
		{format.Hint{Column: "n", Op: "=", Values: []any{int64(0), int64(2)}}, 2},
		{format.Hint{Column: "n", Op: "<", Values: []any{int64(0)}}, 0},
		{format.Hint{Column: "n", Op: ">=", Values: []any{int64(1)}}, 2},
		{format.Hint{Column: "s", Op: ">", Values: []any{"z"}}, 1},
		{format.Hint{Column: "s", Op: "<=", Values: []any{""}}, 1},
	} {
		result, err := ft.Read(t, Format, c, format.Request{Schema: schema, Hints: []format.Hint{test.hint}}, "file", data, 0)
		if err != nil || len(result.Batches) != test.groups {
			t.Errorf("%v read %d row groups, want %d; %v", test.hint, len(result.Batches), test.groups, err)
		}
	}
}

// readAll fails unless the file gives rows that can be printed, or an error that names it.
func readAll(t *testing.T, data []byte) (rows int, err error) {
	c := ft.Config(t, Format)
	schema, err := ft.Infer(t, Format, c, data)
	if err == nil && len(schema) > 0 {
		var result *ft.Result
		result, err = ft.Read(t, Format, c, format.Request{Schema: schema}, "file", data, 0)
		ft.Text(t, schema, result.Batches...)
		for _, batch := range result.Batches {
			rows += batch.Rows
		}
	}
	if err != nil && (sqlerr.Condition(err) == "" || !strings.Contains(err.Error(), "file") && !strings.Contains(err.Error(), "variant")) {
		t.Fatalf("the error does not name the file: %v", err)
	}
	return rows, err
}

func smallFile(t testing.TB) []byte {
	schema := ft.Schema(t, "i INT, p DECIMAL(38,10), "+ft.Nested)
	return ft.Write(t, Format, ft.Config(t, Format, "compression", "none"), schema, ft.Random(1, schema, 8))
}

func TestDamagedFiles(t *testing.T) {
	data, r, failures := smallFile(t), rand.New(rand.NewPCG(1, 2)), 0
	for range 100 {
		damaged := slices.Clone(data)
		damaged[r.IntN(len(data))] ^= 1 << r.IntN(8)
		if _, err := readAll(t, damaged); err != nil {
			failures++
		}
	}
	if _, err := readAll(t, data[:len(data)/2]); err == nil || failures == 0 {
		t.Fatalf("half a file gave %v, and %d flipped bits were noticed", err, failures)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(smallFile(f))
	f.Fuzz(func(t *testing.T, data []byte) { _, _ = readAll(t, data) })
}

func TestFilesOfManyWriters(t *testing.T) {
	if os.Getenv("GNISTA_DATA") == "" {
		t.Skip("GNISTA_DATA is not set")
	}
	paths, _ := filepath.Glob(filepath.Join(os.Getenv("GNISTA_DATA"), "parquet", "*.parquet"))
	known := map[string]int{"byte_array_decimal": 24, "byte_stream_split.zstd": 300, "map_no_value": 3, "non_hadoop_lz4_compressed": 4, "repeated_no_annotation": 6}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		name := strings.TrimSuffix(filepath.Base(path), ".parquet")
		if rows, err := readAll(t, data); err != nil || known[name] != 0 && rows != known[name] {
			t.Errorf("%s: %d rows, %v", name, rows, err)
		}
		delete(known, name)
	}
	if len(known) > 0 {
		t.Errorf("missing files: %v", known)
	}
}

func BenchmarkBids(b *testing.B) {
	c, rows := ft.Config(b, Format), ft.Bids(b, 200_000)
	schema := ft.Schema(b, ft.BidSchema)
	data := ft.Write(b, Format, c, schema, rows)
	b.Run("write", func(b *testing.B) { ft.BenchmarkWrite(b, Format, schema, rows) })
	b.Run("read", func(b *testing.B) { ft.BenchmarkRead(b, Format, schema, schema, data, rows.Rows) })
}
