// Package json reads JSON straight into vectors, guided by a schema, and writes it as Spark does.
//
// Invariant: it accepts and refuses what Spark's parser does. A syntax error, even in a field that
// nobody reads, makes the record malformed and as a rule all null; a value of the wrong type makes
// only its own field null. No input nests deeper than maxDepth, so the recursion is bounded.
package json

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Format is JSON, one value a line.
var Format = &format.Format{
	Name: "json",
	Doc:  "One JSON object, or an array of them, on each line.",
	Options: slices.Concat(option.Set{
		format.ModeOption, format.CorruptColumnOption,
		option.Flag("multiLine", "false", "Each file is one JSON value, over any number of lines."),
		format.EncodingOption, format.LineSepOption, format.CompressionOption,
		option.Flag("allowComments", "false", "Accept `//` and `/* */` comments."),
		option.Flag("allowUnquotedFieldNames", "false", "Accept names without quotes."),
		option.Flag("allowSingleQuotes", "true", "Accept strings in single quotes."),
		option.Flag("allowNumericLeadingZeros", "false", "Accept numbers such as `007`."),
		option.Flag("allowNonNumericNumbers", "true", "Accept `NaN`, `Infinity`, `-Infinity`, `+INF` and `-INF`."),
		option.Flag("allowBackslashEscapingAnyCharacter", "false", "Accept a backslash before any character."),
		option.Flag("allowUnquotedControlChars", "false", "Accept tabs and other control characters in strings."),
		option.Flag("primitivesAsString", "false", "Infer STRING for numbers and booleans."),
		option.Flag("prefersDecimal", "false", "Infer DECIMAL, not DOUBLE, for numbers that fit one."),
		option.Flag("inferTimestamp", "false", "Infer TIMESTAMP for strings that spell one."),
		option.Flag("dropFieldIfAllNull", "false", "Infer no column for a field that is always null or empty."),
		format.SamplingOption,
		{Name: "singleVariantColumn", Check: option.NotEmpty, Doc: "Read each record whole into one VARIANT column of this name."},
		option.Overriding("ignoreNullFields", conf.JSONIgnoreNullFields.Info),
	}, format.TimeOptions),
	CheckSchema: func(c format.Config, schema []types.Field) error {
		if name, data := c.Options.String("singleVariantColumn"), format.DataFields(c, schema); name != "" &&
			(len(data) != 1 || data[0].Name != name || data[0].Type.Kind != types.KindVariant) {
			return sqlerr.New("INVALID_SINGLE_VARIANT_COLUMN", "Under singleVariantColumn the schema must be %s VARIANT.", types.QuoteIfNeeded(name))
		}
		return format.CheckTypes(c, "json", schema, func(t *types.Type) bool { return t.Kind != types.KindInterval })
	},
	Infer: inferSchema,
	Splittable: func(c format.Config, path string) bool {
		return !c.Options.Bool("multiLine") && format.LinesSplit(c, path)
	},
	NewReader: newReader,
	Extension: format.TextExtension(".json"),
	NewWriter: newWriter,
}

type reader struct {
	config  format.Config
	records *format.Records
	decoder *decoder
}

func newReader(c format.Config, request format.Request) (format.Reader, error) {
	t := types.Struct(format.DataFields(c, request.Columns)...)
	if c.Options.Has("singleVariantColumn") {
		t = types.Variant
	}
	d, err := newDecoder(c, t)
	if err != nil {
		return nil, err
	}
	d.exactText, d.arraysAreRows = true, true
	return &reader{c, format.NewRecords(c, request.Columns), d}, nil
}

func (r *reader) Read(ctx context.Context, in format.Input, to format.Receiver) error {
	source, err := openRecords(r.config, in)
	if err != nil {
		return err
	}
	defer source.Close()
	return r.records.Read(ctx, in, source, &watchedDecoder{decoder: r.decoder, lineDecoder: lineDecoder{d: r.decoder}, config: r.config, source: source}, to)
}

// watchedDecoder warns, once a file, of what Spark passes over without a word.
type watchedDecoder struct {
	*decoder
	lineDecoder
	config                  format.Config
	source                  format.RecordSource
	warnedRest, warnedDoubt bool
}

func (w *watchedDecoder) Decode(record []byte, columns []*vector.Builder, held int) (int, string) {
	added, cause := w.decoder.Decode(record, columns, held)
	if w.pos < len(record) && !w.warnedRest && len(bytes.Trim(record[w.pos:], " \t\r\n,")) > 0 && !w.atEnd() && !w.broken() {
		w.warnedRest = true
		w.config.Warn(w.source.Place(), "only the first JSON value of a record is read, and this is ignored, here and wherever else it occurs: "+
			format.Excerpt(record[w.pos:]))
	}
	if w.doubt != "" && !w.warnedDoubt {
		w.config.Warn(w.source.Place(), w.doubt)
		w.warnedDoubt = true
	}
	w.doubt = ""
	if w.broken() && len(bytes.Trim(record, " \t{[")) == 0 {
		cause += "; for JSON that spans lines, set the option multiLine"
	}
	return added, cause
}

func openRecords(c format.Config, in format.Input) (format.RecordSource, error) {
	multiLine := c.Options.Bool("multiLine")
	var mark [2]byte
	if multiLine && c.Options.String("encoding") == format.EncodingOption.Default {
		if n, _ := in.File.ReadAt(mark[:], 0); n == len(mark) && (mark == [2]byte{0xff, 0xfe} || mark == [2]byte{0xfe, 0xff}) {
			c.Options = maps.Clone(c.Options)
			c.Options["encoding"] = "UTF-16"
		}
	}
	lines, err := format.OpenLines(c, in)
	if err != nil || !multiLine {
		return lines, err
	}
	return lines.Whole(), nil
}

func newWriter(c format.Config, schema []types.Field, w io.Writer) (format.Writer, error) {
	row := types.Struct(schema...)
	encode, err := Printer(c, row)
	if err != nil {
		return nil, err
	}
	return format.NewLineWriter(c, w, nil, func(batch *vector.Batch) format.AppendRow {
		return encode(vector.OfStruct(row, batch.Rows, batch.Columns, nil))
	})
}
