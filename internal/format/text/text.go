// Package text reads and writes files of plain lines.
//
// Invariant: a line's bytes pass unchanged, and every line is a row, blank ones too.
package text

import (
	"context"
	"io"
	"iter"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Format is text, one row a line.
var Format = &format.Format{
	Name: "text",
	Doc:  "Each line is a row of one STRING column, named `value` unless the schema says otherwise.",
	Options: option.Set{
		option.Flag("wholetext", "false", "Each file is one row."),
		format.EncodingOption, format.LineSepOption, format.CompressionOption,
	},
	CheckSchema: func(c format.Config, schema []types.Field) error {
		if len(schema) > 1 {
			return sqlerr.New("TEXT_DATA_SOURCE_MULTIPLE_COLUMNS", "The format text has one column, not %d. Join them with concat_ws, or use csv.", len(schema))
		}
		return format.CheckTypes(c, "text", schema, func(t *types.Type) bool { return t.Kind == types.KindString })
	},
	Infer: func(context.Context, format.Config, iter.Seq2[format.Input, error]) ([]types.Field, error) {
		return []types.Field{{Name: "value", Type: types.String}}, nil
	},
	Splittable: func(c format.Config, path string) bool {
		return !c.Options.Bool("wholetext") && format.LinesSplit(c, path)
	},
	NewReader: func(c format.Config, request format.Request) (format.Reader, error) {
		return reader{c, format.NewRecords(c, request.Columns)}, nil
	},
	Extension: format.TextExtension(".txt"),
	NewWriter: func(c format.Config, _ []types.Field, w io.Writer) (format.Writer, error) {
		return format.NewLineWriter(c, w, nil, lineOf)
	},
}

type reader struct {
	config  format.Config
	records *format.Records
}

func (r reader) Read(ctx context.Context, in format.Input, to format.Receiver) error {
	lines, err := format.OpenLines(r.config, in)
	if err != nil {
		return err
	}
	defer lines.Close()
	if r.config.Options.Bool("wholetext") {
		return r.records.Read(ctx, in, lines.Whole(), r, to)
	}
	return r.records.Read(ctx, in, lines, r, to)
}

func (reader) Decode(line []byte, columns []*vector.Builder, _ int) (int, string) {
	for _, column := range columns {
		column.AppendBytes(line)
	}
	return 1, ""
}

func lineOf(batch *vector.Batch) format.AppendRow {
	column := batch.Columns[0]
	lines := vector.Values[string](column)
	return func(out []byte, row int) []byte {
		if column.IsNull(row) {
			return out
		}
		return append(out, lines[row]...)
	}
}
