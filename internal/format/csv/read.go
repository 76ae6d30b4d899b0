package csv

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// decoder reads some columns of each record.
type decoder struct {
	splitter
	schema   []types.Field
	wanted   []wantedColumn
	doubted  []doubtedColumn
	null     string
	anyWidth bool // Spark does not count a record's fields when it reads only some
}

type doubtedColumn struct {
	position int
	doubt    func(text []byte) string
}

type wantedColumn struct {
	position int
	parse    format.Parse
}

// NewDecoder returns a Decoder of the columns, for records that have the schema.
func NewDecoder(c format.Config, schema, columns []types.Field) (format.Decoder, error) {
	return newDecoder(c, schema, columns)
}

func newDecoder(c format.Config, schema, columns []types.Field) (*decoder, error) {
	d := &decoder{splitter: newSplitter(c.Options), schema: format.DataFields(c, schema), null: c.Options.String("nullValue")}
	for _, column := range format.DataFields(c, columns) {
		parse, err := c.Parser(column.Type)
		if err != nil {
			return nil, err
		}
		position := slices.IndexFunc(d.schema, func(f types.Field) bool { return f.Name == column.Name })
		d.wanted = append(d.wanted, wantedColumn{position, parse})
		if doubt := c.Doubter(column.Type); doubt != nil {
			d.doubted = append(d.doubted, doubtedColumn{position, doubt})
		}
	}
	d.anyWidth = len(d.wanted) < len(d.schema) && c.Options.Bool("columnPruning") && !c.Options.Bool("multiLine")
	return d, nil
}

func (d *decoder) Decode(record []byte, columns []*vector.Builder, _ int) (added int, cause string) {
	if cause = d.split(record); cause != "" {
		d.fields = d.fields[:0]
	} else if len(d.fields) != len(d.schema) && !d.anyWidth {
		cause = d.widthProblem(record)
	}
	for i, wanted := range d.wanted {
		var field []byte
		if wanted.position < len(d.fields) {
			field = d.fields[wanted.position]
		}
		if field == nil || string(field) == d.null {
			columns[i].AppendNull()
		} else if !wanted.parse(field, columns[i]) {
			columns[i].AppendNull()
			if f := d.schema[wanted.position]; cause == "" {
				cause = format.Misfit(f.Name, f.Type, fmt.Appendf(nil, "%q", field))
			}
		}
	}
	return 1, cause
}

func (d *decoder) widthProblem(record []byte) string {
	problem := fmt.Sprintf("the schema has %d columns, and the record %d", len(d.schema), len(d.fields))
	if other := d.otherSeparator(record); other != 0 && len(d.fields) < len(d.schema) {
		problem += fmt.Sprintf("; if the separator is %q, set the option sep", other)
	}
	return problem
}

// otherSeparator returns the usual separator that a record holds more often than the one set, or 0.
func (s *splitter) otherSeparator(record []byte) (other rune) {
	most := len(s.fields) - 1
	for _, candidate := range ";\t|," {
		if n := bytes.Count(record, []byte{byte(candidate)}); n > most && !bytes.ContainsRune(s.separator, candidate) {
			other, most = candidate, n
		}
	}
	return other
}

func (d *decoder) namesColumns() bool {
	return slices.EqualFunc(d.fields, d.schema, func(name []byte, f types.Field) bool { return strings.EqualFold(string(name), f.Name) })
}

// reader watches, file by file, for what Spark reads wrongly without a word.
type reader struct {
	*decoder
	config  format.Config
	records *format.Records

	source *source
	header []byte
	first  bool
}

func newReader(c format.Config, request format.Request) (format.Reader, error) {
	d, err := newDecoder(c, request.Schema, request.Columns)
	return &reader{decoder: d, config: c, records: format.NewRecords(c, request.Columns)}, err
}

func (r *reader) Read(ctx context.Context, in format.Input, to format.Receiver) (err error) {
	if r.source, err = openSource(r.config, in); err != nil {
		return err
	}
	defer r.source.Close()
	r.header, r.first = nil, in.From == 0
	if in.From == 0 && r.config.Options.Bool("header") {
		if err := r.readHeader(); err != nil {
			return err
		}
	}
	return r.records.Read(ctx, in, r.source, r, to)
}

func (r *reader) readHeader() error {
	header, found := r.source.Next()
	r.header = bytes.Clone(header)
	if r.split(header); !found || r.namesColumns() || r.hasInventedNames() {
		return nil
	}
	var names []string
	for _, f := range r.schema {
		names = append(names, f.Name)
	}
	problem := fmt.Sprintf("the header is %q, but the columns are taken by position as %s", format.Excerpt(header), format.Excerpt([]byte(strings.Join(names, ", "))))
	if other := r.otherSeparator(header); other != 0 {
		problem += fmt.Sprintf("; if the separator is %q, set the option sep", other)
	}
	if !r.config.Options.Bool("enforceSchema") {
		return sqlerr.New("CSV_HEADER_MISMATCH", "In %s %s. Mend the schema, or set the option enforceSchema to true.", r.source.Place(), problem)
	}
	r.config.Warn(r.source.Place(), problem)
	return nil
}

// hasInventedNames reports whether the schema is what inference makes of the header just split.
func (r *reader) hasInventedNames() bool {
	return slices.EqualFunc(columnNames(r.fields, r.null), r.schema, func(name string, f types.Field) bool { return name == f.Name })
}

func (r *reader) Decode(record []byte, columns []*vector.Builder, held int) (int, string) {
	added, cause := r.decoder.Decode(record, columns, held)
	switch {
	case r.doubled:
		r.source.warn(`a field has a doubled quote, which is not read as one quote; if the file means that, set the option escape to '"'`)
	case r.stray:
		r.source.warn("a field goes on after its closing quote; check the options sep, quote and escape")
	case r.open && !r.source.multiLine:
		r.source.warn("a line ends inside quotes; if fields hold line breaks, set the option multiLine")
	case r.anyWidth && len(r.fields) != len(r.schema) && !r.source.warned[widthWarning]:
		r.source.warn(widthWarning, r.widthProblem(record))
	case r.header != nil && bytes.Equal(record, r.header):
		r.source.warn("the header stands again inside the file, and is read as a row")
	case len(r.fields) > 1 && len(record) == (len(r.fields)-1)*len(r.separator):
		r.source.warn("a line of only separators, as spreadsheets leave, is read as a row of nulls")
	}
	for _, column := range r.doubted {
		if column.position < len(r.fields) {
			if doubt := column.doubt(r.fields[column.position]); doubt != "" {
				r.source.warn("%s", doubt)
			}
		}
	}
	if r.first {
		r.first = false
		r.checkFirst(record)
	}
	return added, cause
}

const widthWarning = "%s; such records are read as far as they go"

func (r *reader) checkFirst(record []byte) {
	if r.namesColumns() && !r.config.Options.Bool("header") {
		r.source.warn("the first line names the columns, and is read as a row; set the option header to true")
	}
	if other := r.otherSeparator(record); other != 0 && len(r.fields) == 1 && len(r.schema) == 1 {
		r.source.warn("each line is read as one column, but this holds %q; if that is the separator, set the option sep", other)
	}
}
