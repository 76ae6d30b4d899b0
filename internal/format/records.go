package format

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	// maxBatchBytes ends a batch of long records early.
	maxBatchBytes = 8 << 20
	// maxExcerptBytes bounds a record's text in a message.
	maxExcerptBytes = 200
)

// The options that say what becomes of a malformed record.
var (
	ModeOption = option.Option{Name: "mode", Default: "PERMISSIVE", Check: option.OneOf("PERMISSIVE", "DROPMALFORMED", "FAILFAST"),
		Doc: "A malformed record is kept with nulls for what cannot be read (`PERMISSIVE`), dropped (`DROPMALFORMED`), or fails the query (`FAILFAST`)."}
	CorruptColumnOption = option.Overriding("columnNameOfCorruptRecord", conf.CorruptRecordColumn.Info)
)

// Decoder turns the text of one record into rows.
type Decoder interface {
	// Decode appends the record's rows to the columns, which hold so many already, and returns how
	// many it added. The cause is "" unless the record is malformed.
	Decode(record []byte, columns []*vector.Builder, held int) (added int, cause string)
}

// LineDecoder is a Decoder that has a quicker way for many lines at once.
type LineDecoder interface {
	// DecodeLines appends a row for each of up to room whole lines at the start of ahead, all well-formed, and
	// returns how many those were and their bytes. It may take none. The line before them is last, with its ending.
	DecodeLines(last, ending, ahead []byte, columns []*vector.Builder, held, room int) (rows, bytes int)
}

// Records gathers decoded records into batches, and treats malformed ones as the option mode says.
type Records struct {
	types   []*types.Type
	corrupt int // the column for the text of malformed records, or -1
	drop    bool
	fail    bool

	batch *vector.BatchBuilder
	data  []*vector.Builder // without the corrupt column
	bytes int
}

// NewRecords returns an empty Records of the columns.
func NewRecords(c Config, columns []types.Field) *Records {
	mode := strings.ToUpper(c.Options.String("mode"))
	return &Records{types: types.OfFields(columns), corrupt: corruptColumn(c, columns), drop: mode == "DROPMALFORMED", fail: mode == "FAILFAST"}
}

func corruptColumn(c Config, fields []types.Field) int {
	name := c.Options.String(CorruptColumnOption.Name)
	return slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == name && name != "" })
}

// DataFields returns the fields that a Decoder fills: all but the one for malformed records.
func DataFields(c Config, fields []types.Field) []types.Field {
	if i := corruptColumn(c, fields); i >= 0 {
		return slices.Concat(fields[:i], fields[i+1:])
	}
	return fields
}

// Reserve starts a batch with room for so many rows, unless one is started.
func (r *Records) Reserve(rows int) {
	if r.batch != nil {
		return
	}
	r.batch = vector.NewBatchBuilder(r.types, rows)
	if r.data = r.batch.Columns; r.corrupt >= 0 {
		r.data = slices.Concat(r.data[:r.corrupt], r.data[r.corrupt+1:])
	}
}

// Add decodes a record into the batch that Reserve started. It returns the rows added, and the Decoder's cause.
func (r *Records) Add(d Decoder, record []byte) (added int, cause string) {
	added, cause = d.Decode(record, r.data, r.batch.Rows)
	if cause != "" && r.drop {
		for _, column := range r.data {
			column.Truncate(r.batch.Rows)
		}
		return 0, cause
	}
	if r.corrupt >= 0 {
		r.fillCorrupt(record, added, cause != "")
	}
	r.batch.Rows += added
	r.bytes += len(record)
	return added, cause
}

func (r *Records) fillCorrupt(record []byte, rows int, malformed bool) {
	text := ""
	if malformed {
		text = string(record)
	}
	for range rows {
		if column := r.batch.Columns[r.corrupt]; malformed {
			vector.Append(column, text)
		} else {
			column.AppendNull()
		}
	}
}

// AddNulls adds a row of nulls to the batch that Reserve started.
func (r *Records) AddNulls() {
	for _, column := range r.batch.Columns {
		column.AppendNull()
	}
	r.batch.Rows++
}

// Finish returns the batch that Reserve started.
func (r *Records) Finish() *vector.Batch {
	batch := r.batch.Finish()
	r.batch, r.data, r.bytes = nil, nil, 0
	return batch
}

// MalformedCondition is the condition of a record that cannot be read.
const MalformedCondition = "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION"

// Refuse returns the error for a malformed record under FAILFAST, and otherwise nil.
func (r *Records) Refuse(place string, record []byte, cause string) error {
	if !r.fail {
		return nil
	}
	return sqlerr.New(MalformedCondition,
		"Malformed record in %s: %s. The record is: %s\nMend it, or set the option mode to PERMISSIVE to read such values as nulls.",
		place, cause, Excerpt(record))
}

// RecordSource yields the records of one input.
type RecordSource interface {
	Next() ([]byte, bool)
	Place() string // of the last record
	Err() error
	Close()
}

// Read decodes all records of an input, and passes their rows on.
func (r *Records) Read(ctx context.Context, in Input, source RecordSource, d Decoder, to Receiver) error {
	lines, _ := source.(*Lines)
	quick, _ := d.(LineDecoder)
	for left := in.To - in.From; ; {
		record, more := source.Next()
		if !more {
			break
		}
		if r.batch == nil { // small files get small buffers
			r.Reserve(int(min(vector.BatchRows, max(left, 0)/int64(len(record)/2+1)+16)))
		}
		left -= int64(len(record))
		if _, cause := r.Add(d, record); cause != "" {
			if err := r.Refuse(source.Place(), record, cause); err != nil {
				return err
			}
			to.Bad(BadRecord{Place: source.Place(), Cause: cause, Text: string(record), Dropped: r.drop})
		} else if lines != nil && quick != nil {
			left -= int64(r.addLines(quick, lines, record))
		}
		if r.batch.Rows >= vector.BatchRows || r.bytes >= maxBatchBytes {
			if err := r.flush(ctx, to); err != nil {
				return err
			}
		}
	}
	if err := source.Err(); err != nil {
		return err
	}
	return r.flush(ctx, to)
}

// addLines returns the bytes that it has read.
func (r *Records) addLines(d LineDecoder, lines *Lines, last []byte) int {
	ending, ahead := lines.around(last)
	if len(ahead) == 0 {
		return 0
	}
	rows, size := d.DecodeLines(last, ending, ahead[:min(len(ahead), maxBatchBytes)], r.data, r.batch.Rows, vector.BatchRows-r.batch.Rows)
	lines.skip(rows, size)
	if r.corrupt >= 0 {
		r.fillCorrupt(nil, rows, false)
	}
	r.batch.Rows, r.bytes = r.batch.Rows+rows, r.bytes+size
	return size
}

func (r *Records) flush(ctx context.Context, to Receiver) error {
	if err := ctx.Err(); err != nil || r.batch == nil || r.batch.Rows == 0 {
		return err
	}
	return to.Rows(r.Finish())
}

// Excerpt returns the start of some text, fit for a message.
func Excerpt(text []byte) string {
	if len(text) > maxExcerptBytes {
		return strings.ToValidUTF8(string(text[:maxExcerptBytes]), "") + "..."
	}
	return strings.ToValidUTF8(string(text), string(utf8.RuneError))
}

// CheckTypes refuses a schema with a type, at any depth, that the format cannot hold.
func CheckTypes(c Config, name string, schema []types.Field, holds func(*types.Type) bool) error {
	if i := corruptColumn(c, schema); i >= 0 && schema[i].Type.Kind != types.KindString {
		return sqlerr.New("INVALID_CORRUPT_RECORD_TYPE", "The column %s takes malformed records, so it must be a STRING, not %s.",
			types.QuoteIfNeeded(schema[i].Name), schema[i].Type.SQL())
	}
	var refused func(t *types.Type) bool
	refused = func(t *types.Type) bool { return !holds(t) || slices.ContainsFunc(t.Children(), refused) }
	for _, f := range schema {
		if refused(f.Type) {
			return sqlerr.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "The format %s cannot hold the column %s of the type %s. Cast it, or use another format.",
				name, types.QuoteIfNeeded(f.Name), f.Type.SQL())
		}
	}
	return nil
}
